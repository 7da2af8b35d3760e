"""The work that every way of packing shares: spans of the inputs to runs of ids, in order."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice
from typing import NamedTuple

from tokmill.corpus.blocks import Piece, Reading, Span
from tokmill.corpus.encoding import encode_block
from tokmill.corpus.layouts import SPLITS, Layout
from tokmill.corpus.pipeline import run_in_order
from tokmill.corpus.reading import pieces
from tokmill.corpus.seams import cut_for
from tokmill.corpus.tally import Report
from tokmill.corpus.writing import DraftWriter, Series
from tokmill.engine import compiled
from tokmill.tokenizer import Tokenizer

Position = tuple[int, int]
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
    skip_bad: bool
    work: str


class Encoded(NamedTuple):
    """A piece's ids and ends for each split. `position` is how many spans, and pieces of the next, are then done."""

    runs: list[tuple[memoryview, memoryview]]
    report: Report
    position: Position
    stored: int
    tokens: int
    continued: bool
    continues: bool


def encode_spans(
    job: Job, spans: Sequence[Span], start: Position, consume: Callable[[Encoded], None], threads: int
) -> None:
    """What lies before `start` in its span is read again, but not encoded."""

    def numbered() -> Iterator[tuple[tuple[Span, Piece, Position], int]]:
        passed = 0
        for index, span in islice(enumerate(spans), start[0], None):
            for done, piece in enumerate(pieces(span, job.reading, partial(cut_for, job.tok)), 1):
                passed += piece.stored
                if (index, done) > start:
                    yield (span, piece._replace(stored=passed), (index, done)), piece.size
                    passed = 0

    run_in_order(numbered(), lambda item: _encode(job, *item, threads), consume, threads)


def _encode(job: Job, span: Span, piece: Piece, position: Position, threads: int) -> Encoded:
    block, native = piece.parse(), compiled("runs")
    ids, bounds = encode_block(job.tok, span.source, block, threads)
    splits = native.choose_splits(ids, bounds, 0 if block.continued else job.threshold)
    before, after = array("I", () if block.continued else job.before), array("I", () if block.continues else job.after)
    runs = [native.make_run(ids, bounds, splits, n, before, after, job.layout.width) for n in range(len(SPLITS))]
    report = Report(span.source, span.start == 0 and position[1] == 1, block.lines, len(block.bad), block.bad)
    tokens = sum(len(run) for run, _ in runs) // job.layout.width
    return Encoded(runs, report, position, piece.stored, tokens, block.continued, block.continues)


class Router:
    """Hands each document to its split's series. The parts of a long one are gathered in a draft of its own."""

    def __init__(self, series: Sequence[Series], new_writer: Callable[[], DraftWriter]) -> None:
        self._series, self._new_writer = series, new_writer
        self._long: DraftWriter | None = None
        self._long_split = 0

    def add(self, encoded: Encoded) -> Report:
        """Returns the piece's report, in which a long document is bad at most once."""
        if not (encoded.continued or encoded.continues):
            for series, run in zip(self._series, encoded.runs, strict=True):
                series.add(*run)
        elif encoded.continued and not self._long:
            return encoded.report._replace(skipped=0, bad=())
        elif encoded.report.bad:
            self._drop_long()
        else:
            self._add_part(encoded)
        return encoded.report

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
