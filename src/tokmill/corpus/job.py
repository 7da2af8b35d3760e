"""The work that every way of packing shares: spans of the inputs to runs of ids, in order."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice
from typing import NamedTuple

from tokmill.corpus.blocks import Piece, Reading, Span, batched, is_small, joined
from tokmill.corpus.encoding import encode_block
from tokmill.corpus.layouts import SPLITS, Layout
from tokmill.corpus.pipeline import run_in_order
from tokmill.corpus.reading import pieces
from tokmill.corpus.seams import cut_for
from tokmill.corpus.tally import Report
from tokmill.corpus.writing import DraftWriter, Series
from tokmill.engine import compiled
from tokmill.errors import CorpusError
from tokmill.tokenizer import Tokenizer

Position = tuple[int, int]  # how many spans, and pieces of the next, are done
# Takes the further bytes of input and tokens that are done.
Advance = Callable[[int, int], None]


class Job(NamedTuple):
    """`before` and `after` are the markers around a document. One whose hash is under `threshold` is for validation."""

    tok: Tokenizer
    reading: Reading
    layout: Layout
    before: tuple[int, ...]
    after: tuple[int, ...]
    threshold: int
    work: str


class Encoded(NamedTuple):
    """Some pieces' ids and ends for each split, and a report on each piece. `position` is that of the last."""

    runs: list[tuple[memoryview, memoryview]]
    reports: list[Report]
    position: Position
    stored: int
    tokens: int
    continued: bool
    continues: bool


class _Placed(NamedTuple):
    span: Span
    piece: Piece
    position: Position


def encode_spans(
    job: Job, spans: Sequence[Span], start: Position, consume: Callable[[Encoded], None], threads: int
) -> None:
    """What lies before `start` in its span is read again, but not encoded."""
    batches = batched(map(_sized, _pieces_after(job, spans, start)))
    sized = ((batch, sum(one.piece.size for one in batch)) for batch in batches)
    run_in_order(sized, partial(_encode, job, threads), consume, threads)


def _pieces_after(job: Job, spans: Sequence[Span], start: Position) -> Iterator[_Placed]:
    passed, cut = 0, partial(cut_for, job.tok)
    for index, span in islice(enumerate(spans), start[0], None):
        for done, piece in enumerate(pieces(span, job.reading, cut), 1):
            passed += piece.stored
            if (index, done) > start:
                yield _Placed(span, Piece(piece.parse, piece.size, passed), (index, done))
                passed = 0


def _sized(one: _Placed) -> tuple[_Placed, int | None]:
    """A small piece is parsed at once, where no other thread has to wait for the GIL over it."""
    span, (parse, size, stored), position = one
    if not is_small(size):
        return one, None
    block = parse()
    return _Placed(span, Piece(lambda: block, size, stored), position), None if block.is_part else size


def _encode(job: Job, threads: int, batch: list[_Placed]) -> Encoded:
    parsed, native = [one.piece.parse() for one in batch], compiled("runs")
    block = joined(parsed)
    try:
        ids, bounds = encode_block(job.tok, batch[-1].span.source, block, threads)
    except CorpusError:
        for one, own in zip(batch[:-1], parsed, strict=False):  # so that the error names the right file
            encode_block(job.tok, one.span.source, own, threads)
        raise
    splits = native.choose_splits(ids, bounds, 0 if block.continued else job.threshold)
    before, after = array("I", () if block.continued else job.before), array("I", () if block.continues else job.after)
    runs = [native.make_run(ids, bounds, splits, n, before, after, job.layout.width) for n in range(len(SPLITS))]
    reports = [
        Report(span.source, span.start == 0 and position[1] == 1, own.lines, len(own.bad), own.bad)
        for (span, _, position), own in zip(batch, parsed, strict=True)
    ]
    stored, tokens = sum(one.piece.stored for one in batch), sum(len(run) for run, _ in runs) // job.layout.width
    return Encoded(runs, reports, batch[-1].position, stored, tokens, block.continued, block.continues)


class Router:
    """Hands each document to its split's series. The parts of a long one are gathered in a draft of its own."""

    def __init__(self, series: Sequence[Series], new_writer: Callable[[], DraftWriter]) -> None:
        self._series, self._new_writer = series, new_writer
        self._long: DraftWriter | None = None
        self._long_split = 0

    def add(self, encoded: Encoded) -> list[Report]:
        """Returns the pieces' reports, in which a long document is bad at most once."""
        if not (encoded.continued or encoded.continues):
            for series, run in zip(self._series, encoded.runs, strict=True):
                series.add(*run)
        elif encoded.continued and not self._long:
            return [encoded.reports[0]._replace(skipped=0, bad=())]
        elif encoded.reports[0].bad:
            self._drop_long()
        else:
            self._add_part(encoded)
        return encoded.reports

    def _add_part(self, encoded: Encoded) -> None:
        split = next(split for split, (_, ends) in enumerate(encoded.runs) if len(ends))
        if not self._long:
            self._long, self._long_split = self._new_writer(), split
        self._long.write_ids(encoded.runs[split][0])
        if not encoded.continues:
            document, self._long = self._long, None
            document.end_document()
            self._series[self._long_split].add_long(document)

    def close(self) -> None:
        """Closes every open draft, even if one fails."""
        with ExitStack() as drafts:
            drafts.callback(self._drop_long)
            for series in self._series:
                if series.writer:
                    drafts.callback(series.writer.close)

    def _drop_long(self) -> None:
        if self._long:
            document, self._long = self._long, None
            document.discard()
