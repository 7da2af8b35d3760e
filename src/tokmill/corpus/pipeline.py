"""Overlaps reading, encoding and writing, and keeps their order."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from tokmill.corpus.blocks import BLOCK_BYTES

Item = TypeVar("Item")
Result = TypeVar("Result")

BYTES_AHEAD_PER_THREAD = 3 * BLOCK_BYTES
# A smaller item is quicker to do than to hand to another thread.
MIN_HANDED_BYTES = 1 << 15


def run_in_order(
    items: Iterable[tuple[Item, int]], work: Callable[[Item], Result], consume: Callable[[Result], None], threads: int
) -> None:
    """Does `consume(work(item))` for each item, which comes with its size in bytes.

    The error that is raised is the earliest item's, and nothing after that item is consumed.
    """
    waiting: deque[tuple[Future[None], int]] = deque()
    pending = 0

    def consume_after(before: Future[None] | None, result: Future[Result]) -> None:
        if before:
            before.result()
        consume(result.result())

    with ThreadPoolExecutor(threads) as workers, ThreadPoolExecutor(1) as consumer:
        try:
            for item, size in items:
                if threads == 1 or (size < MIN_HANDED_BYTES and not waiting):
                    consume(work(item))
                    continue
                before, size = waiting[-1][0] if waiting else None, max(size, MIN_HANDED_BYTES)
                waiting.append((consumer.submit(consume_after, before, workers.submit(work, item)), size))
                pending += size
                while waiting and (pending > threads * BYTES_AHEAD_PER_THREAD or waiting[0][0].done()):
                    waiting[0][0].result()
                    pending -= waiting.popleft()[1]
        finally:
            if waiting:
                waiting[-1][0].result()
