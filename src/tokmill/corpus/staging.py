"""Packs in two stages, each of independent tasks: units of input to parts, then parts to shards.

It gives the bytes that one pass gives. It takes twice the disk, and in return it shuffles, and scales to a cluster.
"""

import math
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from functools import partial
from typing import Any, Protocol

from tokmill.corpus.blocks import Span
from tokmill.corpus.folder import Entry, Folder
from tokmill.corpus.job import Advance, Encoded, Job, Router, encode_spans
from tokmill.corpus.layouts import SPLITS
from tokmill.corpus.orders import InputOrder, Order, ShuffledOrder, plan_shards
from tokmill.corpus.pipeline import MIN_HANDED_BYTES, run_in_order
from tokmill.corpus.tally import MAX_LISTED, Counts, Report, Tally
from tokmill.corpus.units import Unit, size_of
from tokmill.corpus.writing import Draft, DraftWriter, Finished, Series

NO_LIMIT = 2**62

Tasks = Iterable[tuple[Any, int]]


class Runner(Protocol):
    """Where the tasks run. A task may run more than once, so it only makes files under names of its own."""

    cores: int
    reports_progress: bool

    def run(self, function: Callable[..., Any], shared: Any, tasks: Tasks, consume: Callable[[Any], None]) -> None:
        """Consumes `function(shared, task, threads, advance)` for each `(task, threads)`, in order."""


class _Cancelled(Exception):
    pass


class Threads:
    reports_progress = True

    def __init__(self, cores: int, advance: Advance) -> None:
        self.cores, self._advance = cores, advance

    def run(self, function: Callable[..., Any], shared: Any, tasks: Tasks, consume: Callable[[Any], None]) -> None:
        stopped, lock = threading.Event(), threading.Lock()

        def advance(stored: int, tokens: int) -> None:
            if stopped.is_set():
                raise _Cancelled
            with lock:
                self._advance(stored, tokens)

        sized = ((task, MIN_HANDED_BYTES) for task in tasks)  # their results are files, and take no memory
        run_in_order(sized, lambda task: function(shared, *task, advance), consume, self.cores, stopped)


def pack_in_stages(job: Job, units: Sequence[Unit], folder: Folder, runner: Runner, advance: Advance) -> Counts:
    counts = _encode_units(job, units, folder, runner, advance)
    for index, split in enumerate(SPLITS):
        parts = [part for entry in folder.entries if entry.is_part and (part := entry.drafts[index])]
        order: Order = InputOrder(job.work, job.layout, parts)
        if folder.recipe.shuffle is not None:
            order = ShuffledOrder(job.work, job.layout, parts, folder.recipe.shuffle)
        plans = list(enumerate(plan_shards(order, folder.recipe.shard_tokens)))[len(folder.shards[split]) :]
        tasks = [((split, *plan), 1) for plan in plans]
        runner.run(write_shard, order, tasks, lambda finished: folder.record(Entry((finished,))))
    return counts


def _encode_units(job: Job, units: Sequence[Unit], folder: Folder, runner: Runner, advance: Advance) -> Counts:
    earlier = [entry for entry in folder.entries if entry.is_part]
    tally = Tally(job.reading, (entry.counts for entry in earlier))
    sizes = [sum(map(size_of, unit)) for unit in units]
    advance(sum(sizes[: len(earlier)]), sum(_tokens(entry.drafts) for entry in earlier))
    units, sizes = units[len(earlier) :], sizes[len(earlier) :]
    # A unit has its share of the cores, so that one large archive is not left to one of them.
    total = sum(sizes)
    threads = [max(1, math.ceil(runner.cores * size / total) if size else runner.cores // len(units)) for size in sizes]
    sizes_left = iter(sizes)

    def record(result: tuple[tuple[Draft | None, ...], list[Report]]) -> None:
        parts, reports = result
        for report in reports:
            tally.add(report)
        folder.record(Entry(drafts=parts, counts=tally.news(), is_part=True))
        if not runner.reports_progress:
            advance(next(sizes_left), _tokens(parts))

    runner.run(encode_unit, job, zip(units, threads, strict=True), record)
    return tally.total()


def _tokens(drafts: Iterable[Draft | None]) -> int:
    return sum(draft.tokens for draft in drafts if draft)


class _BadRecordMet(Exception):
    """Ends a unit early. Only the tally, which has the lines of the units before, can say where the record is."""


def encode_unit(
    job: Job, unit: Sequence[Span], threads: int, advance: Advance
) -> tuple[tuple[Draft | None, ...], list[Report]]:
    reports: list[Report] = []
    listed = 0

    def consume(encoded: Encoded) -> None:
        nonlocal listed
        for report in router.add(encoded):
            reports.append(report._replace(bad=report.bad[: max(0, MAX_LISTED - listed)]))
            listed += len(report.bad)
            if report.bad and not job.reading.skip_bad:
                raise _BadRecordMet
        advance(encoded.stored, encoded.tokens)

    new_writer = partial(DraftWriter, job.work, job.layout, is_shard=False)
    series = [Series(new_writer, NO_LIMIT, DraftWriter.close) for _ in SPLITS]
    router = Router(series, new_writer)
    with closing(router):
        try:
            encode_spans(job, unit, (0, 0), consume, threads)
        except _BadRecordMet:
            return (), reports
        return tuple(one.writer.sync() if one.writer else None for one in series), reports


def write_shard(order: Order, task: tuple[str, int, range], threads: int, advance: Advance) -> Finished:
    split, number, documents = task
    with closing(DraftWriter(order.work, order.layout)) as writer:
        for _ in order.copy(documents, writer):
            advance(0, 0)  # which raises if the run is stopped
        return writer.finish(split, number)
