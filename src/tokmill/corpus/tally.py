"""Numbers the lines of each input as its blocks arrive in order, and stops at a bad record or lists it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tokmill.corpus.blocks import BadRecord, Reading
from tokmill.corpus.identity import public_path
from tokmill.corpus.inputs import Input
from tokmill.corpus.manifest import Skipped
from tokmill.corpus.reading import place
from tokmill.errors import CorpusError

MAX_LISTED = 100_000


class Report(NamedTuple):
    """Some lines of an input (its first, if `is_start`), `skipped` of them bad. `bad` may leave out the later ones."""

    source: Input
    is_start: bool
    lines: int
    skipped: int
    bad: Sequence[BadRecord]


class Counts(NamedTuple):
    """In the journal, `listed` has only what is new since the entry before."""

    lines: int
    skipped: int
    listed: list[Skipped]


class Tally:
    def __init__(self, reading: Reading, earlier: Iterable[Counts | None] = ()) -> None:
        self._reading = reading
        self._lines = self._skipped = 0
        self._listed: list[Skipped] = []
        for counts in filter(None, earlier):
            self._lines, self._skipped = counts.lines, counts.skipped
            self._listed += counts.listed
        self._recorded = len(self._listed)

    def add(self, report: Report) -> None:
        if report.is_start:
            self._lines = 0
        if report.bad and not self._reading.skip_bad:
            where = place(report.source, self._reading, self._lines + report.bad[0].line)
            raise CorpusError(f"{where}: {report.bad[0].problem}. Or pass skip_bad=True to leave bad records out.")
        for line, problem in report.bad[: MAX_LISTED - len(self._listed)]:
            self._listed.append(Skipped(public_path(report.source), self._lines + line, problem))
        self._lines += report.lines
        self._skipped += report.skipped

    def news(self) -> Counts:
        start, self._recorded = self._recorded, len(self._listed)
        return Counts(self._lines, self._skipped, self._listed[start:])

    def total(self) -> Counts:
        return Counts(self._lines, self._skipped, self._listed)
