"""Overlaps reading, encoding and writing, and keeps their order.

The caller's thread reads. A result is consumed by whichever thread finds that its turn has come, so none waits for
another. `concurrent.futures` could do this, but its import is a thirtieth of packing 30 MB.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from queue import SimpleQueue
from threading import Event, Lock
from typing import Any, TypeVar

from tokmill.corpus.blocks import BLOCK_BYTES
from tokmill.corpus.workers import share_out

Item = TypeVar("Item")
Result = TypeVar("Result")
Numbered = tuple[int, Any, int]  # an item's place in the order, the item, and its size

BYTES_AHEAD_PER_THREAD = 3 * BLOCK_BYTES
# Smaller items are quicker to do than to start a thread for.
MIN_HANDED_BYTES = 1 << 15


def run_in_order(
    items: Iterable[tuple[Item, int]],
    work: Callable[[Item], Result],
    consume: Callable[[Result], None],
    threads: int,
    stopped: Event | None = None,
) -> None:
    """Does `consume(work(item))` for each item, which comes with its size in bytes.

    The error that is raised is the earliest item's. Nothing is consumed after that item, nor after the call has ended.
    From then on `stopped` is set, which long work may watch.
    """
    line = _Line(work, consume, stopped or Event())
    try:
        share_out(line.admit(items, threads * BYTES_AHEAD_PER_THREAD), line.serve, threads)
    finally:
        line.stop()


class _Line:
    def __init__(self, work: Callable[[Any], Any], consume: Callable[[Any], None], stopped: Event) -> None:
        self._work, self._consume = work, consume
        self._ready: dict[int, tuple[Any, int]] = {}
        self._freed: SimpleQueue[int] = SimpleQueue()  # the sizes of consumed items
        self._consuming = Lock()  # guards changes to the two below
        self._turn, self._stopped = 0, stopped

    def admit(self, items: Iterable[tuple[Any, int]], most_bytes: int) -> Iterator[Numbered]:
        number = pending = 0
        try:
            for item, size in items:
                if size < MIN_HANDED_BYTES and not number:
                    self._consume(self._work(item))
                    continue
                yield number, item, (size := max(size, MIN_HANDED_BYTES))
                number, pending = number + 1, pending + size
                while pending > most_bytes:
                    pending -= self._freed.get()
        except Exception:
            while pending > 0:
                pending -= self._freed.get()
            if not self._stopped.is_set():
                raise

    def serve(self, jobs: Iterator[Numbered]) -> None:
        for number, item, size in jobs:
            try:
                self._ready[number] = self._work(item), size
            except BaseException as error:
                self._ready[number] = error, size
            while self._turn in self._ready and not self._stopped.is_set() and self._consuming.acquire(blocking=False):
                try:
                    self._take_turn()
                finally:
                    self._consuming.release()

    def _take_turn(self) -> None:
        if self._stopped.is_set() or self._turn not in self._ready:
            return
        result, size = self._ready.pop(self._turn)
        try:
            if isinstance(result, BaseException):
                raise result
            self._consume(result)
        except BaseException:
            self._stopped.set()
            size = sys.maxsize  # so that the reader waits no more
            raise
        finally:
            self._turn += 1
            self._freed.put(size)

    def stop(self) -> None:
        with self._consuming:
            self._stopped.set()
