"""One run: a fresh process, pinned to its cores, that reads a pickled order and writes a pickled report."""

import array
import gc
import os
import pickle
import sys
import tempfile
import time
import zlib
from pathlib import Path

import numpy as np

from bench.cell import Task, child_peaks, megabytes

TOUCHED_BYTES = 2**30


def forget_peak():
    Path("/proc/self/clear_refs").write_text("5")


def touch_memory(size):
    """A virtual machine hands idle pages back to its host, and the first touch of one is then 60 times as slow."""
    np.ones(size, np.uint8)


def digest(row):
    if isinstance(row, str):
        return zlib.crc32(row.encode())
    if isinstance(row, list):
        return zlib.crc32(array.array("I", row))
    if isinstance(row, np.ndarray):
        return zlib.crc32(np.ascontiguousarray(row, np.uint32))
    return zlib.crc32(b"" if row is None else row)


def work(order, scratch):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-order["cores"] :])
    items = pickle.loads(order["items"].read_bytes()) if order["items"] else []
    forget_peak()
    held = megabytes("VmRSS")
    task = Task(order["library"], items[:: order["step"]], order["files"], order["options"], order["cores"], scratch)
    timed = order["entry"](task)
    gc.collect()
    peak = megabytes("VmHWM")
    touch_memory(TOUCHED_BYTES if order["timing"] else TOUCHED_BYTES // 4)
    forget_peak()
    child_peaks.clear()
    clock = time.perf_counter if order["timing"] else time.process_time  # a screen then holds on a busy machine too
    start = clock()
    result = timed.run()
    seconds = clock() - start
    peak = max(child_peaks, default=max(peak, megabytes("VmHWM")) - held)
    digests = array.array("I", map(digest, timed.rows(result))) if order["checking"] else None
    return {"seconds": seconds, "peak": peak, "digests": digests}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Path(sys.argv[1]).write_bytes(pickle.dumps(work(pickle.load(sys.stdin.buffer), Path(folder))))
    os._exit(0)  # freeing millions of objects would take longer than the run
