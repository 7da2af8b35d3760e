"""Runs the tasks of packing on Ray, which schedules them, and retries those whose worker or node dies."""

from __future__ import annotations

import logging
import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice
from typing import Any
from unittest.mock import patch

from tokmill.corpus.staging import Tasks
from tokmill.errors import CorpusError, TokmillError

try:
    import ray
except ImportError:
    raise CorpusError("Packing on a cluster needs Ray. Install it with: pip install 'tokmill[ray]'") from None

TASKS_AHEAD = 20_000
RETRIES = 8
STORE_BYTES = 1 << 27  # tasks return only a few numbers


@contextmanager
def connected(work: str, workers: int | None) -> Iterator[Cluster]:
    """To the cluster that this process already uses, or that RAY_ADDRESS names, or else to a new local one."""
    if ray.is_initialized():
        yield Cluster(work)
        return
    address = os.environ.get("RAY_ADDRESS")
    local = {"num_cpus": workers, "include_dashboard": False, "object_store_memory": STORE_BYTES}
    options: dict[str, Any] = {} if address else local
    with nullcontext() if address else kept_to_this_machine():
        try:
            ray.init(address or "local", logging_level=logging.ERROR, log_to_driver=False, **options)
        except Exception as error:  # Ray raises plain ones
            remedy = "Check RAY_ADDRESS, or unset it" if address else "Try again, or leave out ray=True"
            raise CorpusError(f"Cannot start on Ray: {_one_line(error)}. {remedy}.") from error
        try:
            yield Cluster(work)
        finally:
            ray.shutdown()


@contextmanager
def kept_to_this_machine() -> Iterator[None]:
    """A cluster that is started in here listens on loopback, and calls no other host.

    Ray has no option for either. It swaps a loopback address for the machine's own, and with the dashboard and usage
    statistics off its API server still starts, only to ask the clouds' metadata services where it runs.
    """
    from ray._private import node, ray_constants

    with (
        patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False, create=True),
        patch.object(node.Node, "start_api_server", create=True),
    ):
        yield


class Cluster:
    reports_progress = False

    def __init__(self, work: str) -> None:
        nodes = [int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]]
        self.cores, self._work = max(1, sum(nodes)), work
        self._most_threads = min(filter(None, nodes), default=1)  # so that a task can be retried on any node

    def run(self, function: Callable[..., Any], shared: Any, tasks: Tasks, consume: Callable[[Any], None]) -> None:
        remote, shared = ray.remote(max_retries=RETRIES)(_run_task), ray.put(shared)

        def submit(task: Any, threads: int) -> Any:
            threads = min(threads, self._most_threads)
            options = remote.options(num_cpus=threads, name=f"tokmill.{function.__name__}")
            return options.remote(self._work, function, shared, task, threads)

        submitted = (submit(*task) for task in tasks)
        waiting = deque(islice(submitted, TASKS_AHEAD))
        try:
            while waiting:
                consume(ray.get(waiting[0]))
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
