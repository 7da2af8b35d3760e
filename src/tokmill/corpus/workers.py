"""Shares a stream of jobs among threads that each keep some state of their own."""

from collections.abc import Callable, Iterable, Iterator
from queue import SimpleQueue
from threading import Semaphore, Thread
from typing import TypeVar

Job = TypeVar("Job")

WAITING_JOBS = 1
# After a failure or Ctrl-C, a thread that is deep in one long job is left to end by itself.
GRACE_SECONDS = 0.1


class _Stopped(Exception):
    pass


def share_out(jobs: Iterable[Job], work: Callable[[Iterator[Job]], None], threads: int) -> None:
    """Calls `work` in each thread with that thread's jobs, which the calling thread draws only as they are needed."""
    if threads == 1:
        work(iter(jobs))
        return
    waiting: SimpleQueue[Job | None] = SimpleQueue()
    room = Semaphore(WAITING_JOBS)
    failures: list[BaseException] = []
    workers: list[Thread] = []

    def own_jobs() -> Iterator[Job]:
        while (job := waiting.get()) is not None and not failures:
            room.release()
            yield job
        if failures:
            raise _Stopped

    def run() -> None:
        try:
            work(own_jobs())
        except BaseException as failure:
            failures.append(failure)
            room.release()

    try:
        for job in jobs:
            room.acquire()
            if failures:
                break
            waiting.put(job)
            if len(workers) < threads:
                workers.append(Thread(target=run, daemon=True))
                workers[-1].start()
        _dismiss(workers, waiting, None)
    except BaseException as failure:
        failures.append(failure)
        _dismiss(workers, waiting, GRACE_SECONDS / threads)
        raise
    if failures:
        raise failures[0]


def _dismiss(workers: list[Thread], waiting: SimpleQueue[Job | None], timeout: float | None) -> None:
    for _ in workers:
        waiting.put(None)
    for worker in workers:
        if worker.is_alive():
            worker.join(timeout)
