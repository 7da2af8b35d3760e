"""What a file of `cells/` works with. Each such file has `cells(inputs)`, which yields `Cell`s.

A cell's `entry` is a function of that file. It runs in a fresh process, once for each library and run, and returns a
`Timed`. All that it does itself, such as loading, is off the clock.
"""

import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("TOKMILL_DATA") or ROOT.parent / "shared" / "data")
WORK = Path(os.environ.get("TOKMILL_BENCH") or ROOT / ".bench")
ALL_CORES = len(os.sched_getaffinity(0))

child_peaks: list[float] = []  # of the processes that `python` ran


@dataclass(frozen=True)
class Items:
    """A pickled list that entries work through, and what it amounts to: bytes of text, or calls."""

    path: Path
    amount: int


@dataclass(frozen=True)
class Task:
    library: str
    items: list[Any]
    files: dict[str, Any]  # the vocabulary in each form: "source", "json", "ranks", ...
    options: dict[str, Any]
    cores: int
    scratch: Path  # an empty folder, removed after the run


@dataclass(frozen=True)
class Timed:
    """`run` is timed. `rows` turns its result into what is compared with the reference's: ids, a str or bytes each."""

    run: Callable[[], Any]
    rows: Callable[[Any], Iterable[Any]] = lambda result: ()


@dataclass(frozen=True)
class Cell:
    name: str
    entry: Callable[[Task], Timed]
    peers: Sequence[str]
    reference: str | None = None  # with none, nothing is compared
    items: Callable[[], Items] | None = None  # called only if the cell runs, as `files` is
    files: Callable[[], dict[str, Any]] = dict
    options: dict[str, Any] = field(default_factory=dict)
    cores: int = 1
    unit: Literal["MB/s", "ns", "ms", "s"] = "MB/s"
    goal: float | None = 2  # the ratio to reach
    screened: bool = True  # whether a tenth of the items tells which peers are worth a full run


def each(call: Callable[[Any], Any], items: list[Any], row: Callable[[Any], Any] = lambda result: result) -> Timed:
    """Times a call on each item. Results are dropped, as holding them would time the garbage collector."""

    def run() -> None:
        for item in items:
            call(item)

    return Timed(run, lambda _: (row(call(item)) for item in items))


def python(code: str, **environment: str) -> str:
    """Runs code in a new Python process, and returns what it prints. Python's tidying up at exit is not waited for."""
    ending = "import os; print(end='\\0' + open('/proc/self/status').read(), flush=True); os._exit(0)"
    command = [sys.executable, "-c", f"{code}\n{ending}"]
    printed = subprocess.check_output(command, env=os.environ | environment, encoding="utf-8")
    printed, _, status = printed.rpartition("\0")
    child_peaks.append(megabytes("VmHWM", status))
    return printed


def command(*arguments: object) -> str:
    """Runs the tokmill command in a new process."""
    return python(f"from tokmill.cli import main; main({[*map(str, arguments)]!r}, standalone_mode=False)")


def megabytes(field: str, status: str = "") -> float:
    """A figure of a process's memory; this one's by default."""
    return int(re.findall(rf"{field}:\s+(\d+)", status or Path("/proc/self/status").read_text())[0]) / 1024
