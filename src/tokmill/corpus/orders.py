"""The order in which the documents of a split's parts go into shards: as they came, or shuffled."""

import os
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tokmill.corpus.blocks import BLOCK_BYTES
from tokmill.corpus.layouts import Layout
from tokmill.corpus.writing import Draft, DraftWriter, fitting
from tokmill.engine import compiled

Numbers = NDArray[np.int64]
BATCH_DOCUMENTS = 1 << 16
BATCH_BYTES = 8 * BLOCK_BYTES
SHUFFLE_ROUNDS = 8


class Order(Protocol):
    work: str
    layout: Layout

    def ends(self) -> Iterator[Any]:
        """For each stretch of documents, the count of its ids up to each one's end."""

    def copy(self, documents: range, writer: DraftWriter) -> Iterator[None]:
        """Writes the documents at these places in the order, and yields now and then."""


def plan_shards(order: Order, limit: int) -> Iterator[range]:
    """The places of each shard's documents."""
    start = before = held = 0
    for ends in order.ends():
        first = 0
        while (stop := fitting(ends, first, held, limit)) < len(ends):
            yield range(start, before + stop)
            start, first, held = before + stop, stop, 0
        before, held = before + len(ends), held + ends[-1] - (ends[first - 1] if first else 0)
    if before:
        yield range(start, before)


class InputOrder:
    def __init__(self, work: str, layout: Layout, parts: Sequence[Draft]) -> None:
        self.work, self.layout, self._parts = work, layout, parts
        self._starts = np.cumsum([0, *(part.documents for part in parts)])

    def ends(self) -> Iterator[Any]:
        for part in self._parts:
            yield np.memmap(self._path(part, "ends"), np.int64, "r", shape=part.documents).data

    def copy(self, documents: range, writer: DraftWriter) -> Iterator[None]:
        first, last = (self._starts.searchsorted([documents[0], documents[-1]], "right") - 1).tolist()
        for part, start in zip(self._parts[first : last + 1], self._starts[first : last + 1].tolist(), strict=True):
            writer.copy(part, max(0, documents.start - start), min(part.documents, documents.stop - start))
            yield

    def _path(self, part: Draft, kind: str) -> str:
        return os.path.join(self.work, f"{part.stem}.{kind}")


class ShuffledOrder(InputOrder):
    """A permutation of all documents that is computed place by place, so its memory does not grow with the corpus."""

    def __init__(self, work: str, layout: Layout, parts: Sequence[Draft], seed: int) -> None:
        super().__init__(work, layout, parts)
        self._seed, self._count = seed, int(self._starts[-1])

    def ends(self) -> Iterator[Any]:
        for _, _, lengths in self._batches(range(self._count)):
            yield lengths.cumsum().data

    def copy(self, documents: range, writer: DraftWriter) -> Iterator[None]:
        width = self.layout.width
        for parts, extents, lengths in self._batches(documents):
            ends, first = lengths.cumsum(), 0
            while first < len(ends):
                stop = fitting(ends.data, first, 0, BATCH_BYTES // width)
                if stop == first + 1:  # it may be too long to hold
                    number = int(extents[first, 0])
                    writer.copy(self._parts[parts[first]], number, number + 1)
                else:
                    offsets = self.layout.header_size + extents[first:stop, 1] * width
                    writer.write_ends(ends[first:stop].data, int(ends[first] - lengths[first]))
                    writer.write_ids(self._gather("ids", parts[first:stop], offsets, lengths[first:stop] * width))
                first = stop
                yield

    def _batches(self, places: range) -> Iterator[tuple[Numbers, Numbers, Numbers]]:
        """For each document: its part; its number and first id there; and its length."""
        for start in places[::BATCH_DOCUMENTS]:
            documents = permuted(np.arange(start, min(places.stop, start + BATCH_DOCUMENTS)), self._count, self._seed)
            parts = self._starts.searchsorted(documents, "right") - 1
            numbers = documents - self._starts[parts]
            is_later = numbers > 0  # so that the end of the one before is read too
            ends = np.frombuffer(self._gather("ends", parts, 8 * (numbers - is_later), 8 + 8 * is_later), np.int64)
            last = (1 + is_later).cumsum() - 1
            firsts = ends[last - 1] * is_later
            yield parts, np.column_stack([numbers, firsts]), ends[last] - firsts

    def _gather(self, kind: str, parts: Numbers, offsets: Numbers, sizes: Numbers) -> bytearray:
        """The given ranges of the parts' files, joined. Each file is opened once, and read from its start on."""
        target = bytearray(int(sizes.sum()))
        by_place = np.lexsort((offsets, parts))
        reads = np.column_stack([offsets, sizes, sizes.cumsum() - sizes])[by_place]
        present, firsts = np.unique(parts[by_place], return_index=True)
        for part, group in zip(present, np.split(reads, firsts[1:]), strict=True):
            with open(self._path(self._parts[part], kind), "rb", buffering=0) as file:
                compiled("runs").gather(file.fileno(), group, target)
        return target


def permuted(places: Numbers, count: int, seed: int) -> Numbers:
    """Where a seeded permutation of `range(count)` sends each place. Users' orders depend on it, so it never changes.

    A Feistel network permutes the numbers below a power of four. One that lands outside the range is sent on again.
    """
    half = np.uint64(max(4, ((count - 1).bit_length() + 1) // 2))
    mask = (np.uint64(1) << half) - np.uint64(1)
    keys = [
        int.from_bytes(sha256(f"{seed} {round}".encode()).digest()[:8], "little") for round in range(SHUFFLE_ROUNDS)
    ]
    values, pending = places.astype(np.uint64), np.arange(len(places))
    while len(pending):
        left, right = values[pending] >> half, values[pending] & mask
        for key in keys:
            mixed = (right ^ np.uint64(key)) * np.uint64(0xBF58476D1CE4E5B9)
            mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0x94D049BB133111EB)
            left, right = right, left ^ mixed >> (np.uint64(64) - half)
        values[pending] = left << half | right
        pending = pending[values[pending] >= count]
    return values.astype(np.int64)
