"""Threads live for one call only, so a fork never inherits half a pool."""

from __future__ import annotations

import os

from tokmill.errors import ArgumentError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def thread_count(threads: int | None) -> int:
    """The checked number, or by default the cores that this process may use."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not hasattr(threads, "__index__") or threads < 1:
        raise ArgumentError(f"threads must be a whole number from 1 up, or None for all cores, not {threads!r}.")
    return min(int(threads), 1024)


def run_together(work: Callable[[], None], count: int, cancel: Callable[[], None] | None = None) -> None:
    """Runs `work` in this thread and in `count - 1` others, and raises the first error once all have ended.

    `cancel` makes the others end soon, if this one is interrupted.
    """
    from threading import Thread

    errors: list[BaseException] = []

    def attempt() -> None:
        try:
            work()
        except BaseException as error:
            errors.append(error)

    helpers = [Thread(target=attempt, name="tokmill") for _ in range(count - 1)]
    try:
        for helper in helpers:
            helper.start()
        attempt()
    finally:
        if cancel:
            cancel()
        for helper in filter(Thread.is_alive, helpers):
            helper.join()
    if errors:
        raise errors[0]
