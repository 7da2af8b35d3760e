"""Counts the distinct pieces of a corpus, on all cores.

Each thread counts chunks: the text between cuts that the pipeline cannot notice. Now and then it runs the pipeline on
each distinct chunk, once, and adds the pieces to the one tally that all threads share.
"""

import sys
from array import array
from collections.abc import Iterable, Iterator
from itertools import pairwise
from threading import Lock
from typing import Any, NamedTuple

from tokmill.corpus.blocks import Block
from tokmill.corpus.workers import share_out
from tokmill.engine import compiled
from tokmill.engine.tables.trie import build_trie
from tokmill.spec import Spec
from tokmill.tokenizer import Tokenizer

ALL_RULES = 0xFF
# A thread splits its chunks when it has this many, or this many bytes of long ones. Its table then takes 6 MB.
MAX_CHUNKS = 150_000
MAX_CHUNK_BYTES = 1 << 22
SPLIT_BYTES = 1 << 16  # at a time, so that the pieces stay in the cache


class Counts(NamedTuple):
    """Piece `i` is `data[bounds[i]:bounds[i + 1]]`, and was seen `times[i]` times. They come in no fixed order."""

    data: memoryview
    bounds: memoryview
    times: memoryview

    @property
    def size(self) -> int:
        return len(self.times)

    def texts(self, first: int = 0, last: int = sys.maxsize - 1) -> Iterator[str]:
        return (str(self.data[start:end], "utf-8") for start, end in pairwise(self.bounds[first : last + 1]))

    def release(self) -> None:
        """Frees the memory, whoever else holds this tuple."""
        for view in self:
            view.release()

    def without(self, other: "Counts") -> "Counts":
        tally = compiled("counter").Tally()
        tally.add(*self)
        tally.add(other.data, other.bounds, array("q", (-count for count in other.times)))
        return _all_of(tally)


class Counter:
    """Counts the pieces that a `Spec` with no vocabulary makes of the text between `specials`."""

    def __init__(self, empty: Spec, specials: Iterable[str], cut_anywhere: bool = False) -> None:
        self._splitter = Tokenizer.from_spec(empty)
        tables = self._splitter._tables
        rules = ALL_RULES if cut_anywhere else 0 if tables["outer"] else tables["rules"]
        spellings = [token.encode() for token in specials]
        trie = build_trie(dict.fromkeys(spellings, 0))
        self._cutter = compiled("counter").Cutter(rules, tables["edges"], spellings, trie)
        self.last_cut = self._cutter.last_cut

    def count(self, blocks: Iterable[Block], threads: int) -> Counts:
        new_tally = compiled("counter").Tally
        pieces, lock = new_tally(), Lock()

        def split(chunks: Any) -> None:
            while (taken := chunks.take(SPLIT_BYTES))[0]:
                data, bounds, times, edges = taken
                data, bounds, owners = self._splitter._pieces(data, bounds, edges)
                with lock:
                    pieces.add(data, bounds, times, owners)

        def work(jobs: Iterator[Block]) -> None:
            chunks = new_tally()
            for block in jobs:
                chunks.add_documents(self._cutter, block.data, block.bounds, block.continued, block.continues)
                if len(chunks) > MAX_CHUNKS or chunks.long_bytes > MAX_CHUNK_BYTES:
                    split(chunks)
            split(chunks)

        share_out(blocks, work, threads)
        return _all_of(pieces)


def _all_of(tally: Any) -> Counts:
    return Counts(*tally.take(sys.maxsize)[:3])
