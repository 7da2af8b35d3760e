"""How a cell is raced.

Each run is a fresh process (see `worker.py`) that makes one pass. Libraries take turns, and the median counts. Every
document's ids are compared with the reference's, and a peer that is wrong on over 1% of them sets no bar.

To save time, each peer is first screened on a tenth of the text. Those within reach of the fastest exact one get a full
run, and those that come close in it get the further runs. Screens and the reference's digests are kept on disk.
"""

import functools
import hashlib
import itertools
import math
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from bench.cell import ROOT, WORK, Cell
from bench.libraries import OURS

WRONG_AT_MOST = 0.01
HOPELESSLY_WRONG = 0.1  # on the screen, which is too small to tell 1% from 2%
SCREEN_STEP = 10
REACH = 1.7  # how many times slower than the fastest a peer may screen, and still get a full run
CLOSE = 1.2  # the same for its first full run, and the further ones
SECONDS_AT_MOST = 900
OWN_ENVIRONMENT = {"tokenizers-1": WORK / "tokenizers-1"}


class RunError(Exception):
    """A library cannot do what the cell asks."""


@dataclass
class Standing:
    seconds: list[float] = field(default_factory=list)
    peak: float = 0
    wrong: float = 0
    note: str = ""  # why it has no figure

    @property
    def median(self):
        return statistics.median(self.seconds)

    @property
    def sets_bar(self):
        return bool(self.seconds) and self.wrong <= WRONG_AT_MOST


@functools.cache
def version(library):
    folders = (
        [str(path) for path in OWN_ENVIRONMENT[library].glob("lib/*/site-packages")]
        if library in OWN_ENVIRONMENT
        else sys.path
    )
    found = metadata.distributions(name=library.removesuffix("-1"), path=folders)
    return next((distribution.version for distribution in found), "")


def place(folder, key):
    """The file in which what a key stands for is kept."""
    return WORK / folder / hashlib.sha256(repr(key).encode()).hexdigest()[:24]


def stored(key, make):
    """What `make` returns, made once for each key."""
    path = place("stored", key)
    if not path.exists():
        store(path, pickle.dumps(make()))
    return pickle.loads(path.read_bytes())


def store(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{os.getpid()}")
    partial.write_bytes(content)
    partial.replace(path)


def share_wrong(digests, expected):
    return sum(got != right for got, right in itertools.zip_longest(digests, expected)) / max(1, len(expected))


class Race:
    """With `quick`, ids are compared on the screen's tenth of the text alone."""

    def __init__(self, cell: Cell, peers, quick):
        self.cell, self.quick = cell, quick and cell.screened
        self.items, self.files = cell.items and cell.items(), cell.files()
        self.peers = [peer for peer in cell.peers if peers is None or peer in peers]
        self.standings = {library: Standing() for library in [OURS, *self.peers]}

    def run(self, library, *, cores, step=1, timing=False, checking=True):
        order = {"entry": self.cell.entry, "items": self.items and self.items.path, "files": self.files}
        order |= {"options": self.cell.options, "library": library, "cores": cores, "step": step}
        order |= {"timing": timing, "checking": checking and self.cell.reference is not None}
        python = OWN_ENVIRONMENT[library] / "bin/python" if library in OWN_ENVIRONMENT else sys.executable
        environment = os.environ | {"TOKMILL_CACHE": str(WORK / "cache"), "OPENBLAS_NUM_THREADS": "1"}
        environment["TIKTOKEN_CACHE_DIR"] = ""  # or it would copy a local file to its cache
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed library has its bytecode
        with tempfile.NamedTemporaryFile() as report:
            command = [python, "-m", "bench.worker", report.name]
            try:
                subprocess.run(
                    command,
                    input=pickle.dumps(order),
                    cwd=ROOT,
                    env=environment,
                    capture_output=True,
                    check=True,
                    timeout=SECONDS_AT_MOST,
                )
            except subprocess.CalledProcessError as error:
                raise RunError(error.stderr.decode("utf-8", "replace").strip() or str(error)) from error
            except (subprocess.TimeoutExpired, OSError) as error:
                raise RunError(str(error)) from error
            return pickle.loads(Path(report.name).read_bytes())

    def kept_run(self, library, step, cores):
        cell = self.cell
        key = (
            cell.entry.__module__,
            cell.entry.__name__,
            self.items,
            self.files,
            cell.options,
            library,
            version(library),
            step,
        )
        return stored(key, lambda: self.run(library, cores=cores, step=step))

    def expected(self, step):
        return self.kept_run(self.cell.reference, step, cores=1 if step > 1 else self.cell.cores)["digests"]

    def wrong(self, report, step):
        return share_wrong(report["digests"], self.expected(step)) if self.cell.reference else 0

    def fail(self, library, error):
        if library == OURS:
            raise error
        cause = str(error).rpartition("Error: ")[2].strip().splitlines()[0]
        self.standings[library] = Standing(note=f"fails: {cause[:100]}")

    def screen(self):
        """Each hopeful peer's time on a tenth of the text, on one core."""
        if not self.cell.screened:
            return dict.fromkeys(self.peers, 0)
        times = {}
        for peer in self.peers:
            try:
                report = self.kept_run(peer, SCREEN_STEP, cores=1)
            except RunError as error:
                self.fail(peer, error)
                continue
            self.standings[peer].wrong = self.wrong(report, SCREEN_STEP)
            if self.standings[peer].wrong < HOPELESSLY_WRONG:
                times[peer] = report["seconds"]
            else:
                self.standings[peer].note = f"wrong on {self.standings[peer].wrong:.0%}"
        return times

    def prepare(self):
        """Does all that is not timed."""
        self.screen()
        if self.cell.reference and not self.quick:
            self.expected(1)

    def turn(self, library):
        standing = self.standings[library]
        checking = not self.quick and (library == OURS or not standing.seconds)
        try:
            report = self.run(library, cores=self.cell.cores, timing=True, checking=checking)
        except RunError as error:
            return self.fail(library, error)
        if checking:
            standing.wrong = max(standing.wrong if standing.seconds else 0, self.wrong(report, 1))
        standing.seconds.append(report["seconds"])
        standing.peak = report["peak"]  # of the last run, as the first may have had to fill a cache
        return None

    def race(self, runs, with_ours=True):
        ours = [OURS] if with_ours else []
        screened, reach = self.screen(), math.inf
        if with_ours:
            self.turn(OURS)
        if with_ours and self.quick:
            self.standings[OURS].wrong = self.wrong(self.run(OURS, cores=1, step=SCREEN_STEP), SCREEN_STEP)
        for peer in sorted(screened, key=screened.get):
            if screened[peer] > reach:
                self.standings[
                    peer
                ].note = f"out of reach: {screened[peer] / min(screened.values()):.1f}x slower on the screen"
                continue
            self.turn(peer)
            if self.standings[peer].sets_bar:
                reach = min(reach, screened[peer] * REACH * math.sqrt(self.cell.cores))  # peers scale unequally
        first = {peer: self.standings[peer].median for peer in screened if self.standings[peer].sets_bar}
        close = [peer for peer in first if first[peer] <= CLOSE * min(first.values())]
        for _, library in itertools.product(range(runs - 1), ours + close):
            self.turn(library)
        return self.standings
