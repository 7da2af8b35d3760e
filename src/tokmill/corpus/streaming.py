"""Packs in one pass, straight into shards. One thread at a time reads and one writes, which keeps a few cores busy."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial

from tokmill.corpus.blocks import Span
from tokmill.corpus.folder import Entry, Folder
from tokmill.corpus.job import Advance, Encoded, Job, Position, Router, encode_spans
from tokmill.corpus.layouts import SPLITS
from tokmill.corpus.tally import Counts, Tally
from tokmill.corpus.units import size_of
from tokmill.corpus.writing import DraftWriter, Finished, Series

# A checkpoint follows each shard, and each so many tokens within a large one.
CHECKPOINT_TOKENS = 1 << 27


def pack_in_one_pass(job: Job, spans: Sequence[Span], folder: Folder, threads: int, advance: Advance) -> Counts:
    earlier = [entry for entry in folder.entries if entry.position]
    start = earlier[-1].position if earlier else None
    tally = Tally(job.reading, (entry.counts for entry in earlier))
    finished: list[Finished] = []
    numbers = {split: len(folder.shards[split]) for split in SPLITS}
    unrecorded = 0

    def on_full(split: str, writer: DraftWriter) -> None:
        finished.append(writer.finish(split, numbers[split]))
        numbers[split] += 1

    def checkpoint(position: Position) -> None:
        drafts = tuple(one.writer.sync() if one.writer else None for one in series)
        folder.record(Entry(tuple(finished), drafts, tally.news(), position))
        finished.clear()

    def consume(encoded: Encoded) -> None:
        nonlocal unrecorded
        for report in router.add(encoded):
            tally.add(report)
        unrecorded += encoded.tokens
        if not encoded.continues and (finished or unrecorded >= CHECKPOINT_TOKENS):
            checkpoint(encoded.position)
            unrecorded = 0
        advance(encoded.stored, encoded.tokens)

    new_writer = partial(DraftWriter, job.work, job.layout)
    series = [Series(new_writer, folder.recipe.shard_tokens, partial(on_full, split)) for split in SPLITS]
    with closing(Router(series, new_writer)) as router:
        for one, draft in zip(series, earlier[-1].drafts if earlier else (), strict=False):
            one.writer = new_writer(draft) if draft else None
        if start:
            tokens = sum(shard.tokens for shards in folder.shards.values() for shard in shards)
            tokens += sum(one.writer.tokens for one in series if one.writer)
            advance(sum(map(size_of, spans[: start[0]])), tokens)
        encode_spans(job, spans, start or (0, 0), consume, threads)
        for one in series:
            one.end()
        checkpoint((len(spans), 0))
    return tally.total()
