"""Threads live for one call only, so a fork never inherits half a pool."""

from __future__ import annotations

import os

from tokmill.arguments import whole_number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def thread_count(threads: int | None) -> int:
    """The checked number, or by default the cores that this process may use."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(whole_number("threads", threads, least=1), 1024)


def check_abandoned() -> None:
    """Signals reach the main thread alone, so a helper in a long step asks whether its result is still wanted."""
    from threading import current_thread

    if getattr(current_thread(), "is_abandoned", False):
        raise KeyboardInterrupt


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
        for helper in helpers if not errors else ():
            helper.join()
    finally:
        if cancel:
            cancel()
        for helper in helpers:
            vars(helper)["is_abandoned"] = True
        for helper in filter(Thread.is_alive, helpers):
            helper.join()
    if errors:
        raise errors[0]
