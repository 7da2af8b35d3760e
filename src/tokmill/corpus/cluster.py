"""Runs the tasks of packing on Ray, which schedules them, and retries those whose worker or node dies."""

from __future__ import annotations

import logging
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from tokmill.errors import CorpusError, TokmillError

try:
    import ray
except ImportError:
    raise CorpusError("Packing on a cluster needs Ray. Install it with: pip install 'tokmill[ray]'") from None

TASKS_AHEAD = 20_000
RETRIES = 8


@contextmanager
def connected(work: str, workers: int | None) -> Iterator[Cluster]:
    """To the cluster that this process already uses, or that RAY_ADDRESS names, or else to a new local one."""
    if ray.is_initialized():
        yield Cluster(work)
        return
    if address := os.environ.get("RAY_ADDRESS"):
        options: dict[str, Any] = {}
    else:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        # Tasks return a few numbers, so the smallest object store will do.
        options = {"num_cpus": workers, "include_dashboard": False, "object_store_memory": 1 << 27}
        options["_node_ip_address"] = "127.0.0.1"
    try:
        ray.init(address or "local", logging_level=logging.ERROR, log_to_driver=False, **options)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise CorpusError(f"Cannot reach Ray: {_one_line(error)}. Check RAY_ADDRESS, or unset it.") from error
    try:
        yield Cluster(work)
    finally:
        ray.shutdown()


class Cluster:
    reports_progress = False

    def __init__(self, work: str) -> None:
        nodes = [int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]]
        self.cores, self._work = max(1, sum(nodes)), work
        self._most_threads = min(filter(None, nodes), default=1)  # so that a task can be retried on any node

    def run(self, function: Callable[..., Any], shared: Any, tasks: Iterable[tuple[Any, int]]) -> Iterator[Any]:
        remote, shared = ray.remote(max_retries=RETRIES)(_run_task), ray.put(shared)

        def submit(task: Any, threads: int) -> Any:
            threads = min(threads, self._most_threads)
            options = remote.options(num_cpus=threads, name=f"tokmill.{function.__name__}")
            return options.remote(self._work, function, shared, task, threads)

        submitted = (submit(*task) for task in tasks)
        waiting = deque(islice(submitted, TASKS_AHEAD))
        try:
            while waiting:
                yield ray.get(waiting[0])
                waiting.popleft()
                waiting.extend(islice(submitted, 1))
        except ray.exceptions.RayError as error:
            if isinstance(cause := getattr(error, "cause", None), TokmillError | OSError):
                raise cause from None
            raise CorpusError(f"Ray gave up: {_one_line(cause or error)}. Run the same command to resume.") from error
        finally:
            for task in waiting:
                ray.cancel(task)


def _run_task(work: str, function: Callable[..., Any], shared: Any, task: Any, threads: int) -> Any:
    if not os.path.isdir(work):
        raise CorpusError(f"A node cannot see {work}. Pack into a folder that every node has mounted at the same path.")
    return function(shared, task, threads, lambda stored, tokens: None)


def _one_line(error: BaseException) -> str:
    return " ".join(str(error).split())[:300].rstrip(".")
