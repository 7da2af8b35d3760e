"""Reads a packed folder, as documents or as windows to train on. Files are mapped when they are first used."""

from __future__ import annotations

import functools
import operator
import os
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokmill.arguments import whole_number
from tokmill.corpus.layouts import MEGATRON_HEADER, SPLITS, Layout
from tokmill.corpus.manifest import Shard, check_sizes, read_manifest
from tokmill.errors import ArgumentError, ArgumentTypeError, CorpusError

MOST_MAPPED = 64  # each map holds a file descriptor, of which a process may have as few as 256

Ids = NDArray[np.integer[Any]]


def map_ids(folder: str, layout: Layout, shard: Shard) -> Ids:
    return np.asarray(np.memmap(os.path.join(folder, shard.name), layout.dtype, "r", layout.header_size, shard.tokens))


def map_index(folder: str, layout: Layout, shard: Shard) -> NDArray[np.int64]:
    """Where each document starts, in bytes, for Megatron. Where it ends, in ids, for the others."""
    offset = MEGATRON_HEADER.size + 4 * shard.documents if layout.format == "megatron" else 0
    return np.asarray(np.memmap(os.path.join(folder, shard.index), np.int64, "r", offset, shard.documents))


class Shards(Sequence[Ids]):
    """The documents of one split, "train" or "val", as read-only arrays that include their markers."""

    def __init__(self, folder: str | os.PathLike[str], split: str = "train") -> None:
        if not isinstance(folder, str | os.PathLike):
            raise ArgumentTypeError(f"folder must be a path, not {type(folder).__name__}.")
        if split not in SPLITS:
            raise ArgumentError(f'split is {split!r}. Use "train" or "val".')
        self.folder, self.split = os.path.abspath(os.path.expanduser(folder)), split
        self.manifest = read_manifest(self.folder)
        self._layout = self.manifest.layout
        self._shards = [shard for shard in self.manifest.shards if shard.split == split]
        check_sizes(self.folder, self._layout, self._shards)
        self._first_documents = list(accumulate((shard.documents for shard in self._shards), initial=0))
        self._first_tokens = list(accumulate((shard.tokens for shard in self._shards), initial=0))
        self._ids, self._index = (
            functools.lru_cache(MOST_MAPPED)(functools.partial(_map, mapper, self.folder, self._layout, self._shards))
            for mapper in (map_ids, map_index)
        )

    @property
    def tokens(self) -> int:
        return self._first_tokens[-1]

    def __len__(self) -> int:
        return self._first_documents[-1]

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[one] for one in range(len(self))[index]]
        index = _within(index, len(self), "Document")
        number = bisect_right(self._first_documents, index) - 1
        ids, table, index = self._ids(number), self._index(number), index - self._first_documents[number]
        if self._layout.format == "megatron":
            start = table[index] // ids.itemsize
            stop = table[index + 1] // ids.itemsize if index + 1 < len(table) else len(ids)
        else:
            start, stop = table[index - 1] if index else 0, table[index]
        if not 0 <= start < stop <= len(ids):
            path = os.path.join(self.folder, self._shards[number].index)
            raise CorpusError(f"{path} is damaged. Restore it, or pack into a new folder.")
        return ids[start:stop]

    def windows(self, length: int, stride: int | None = None) -> Windows:
        """Windows of `length` ids, `stride` apart (by default `length`), over all documents end to end."""
        return Windows(self, length, length if stride is None else stride)

    def _read(self, start: int, size: int) -> NDArray[np.int64]:
        parts = []
        number = bisect_right(self._first_tokens, start) - 1
        while size:
            parts.append(self._ids(number)[start - self._first_tokens[number] :][:size])
            start, size, number = start + len(parts[-1]), size - len(parts[-1]), number + 1
        return np.concatenate(parts, dtype=np.int64)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process maps the files for itself."""
        return Shards, (self.folder, self.split)

    def __repr__(self) -> str:
        return f"<Shards: {len(self):,} {self.split} documents, {self.tokens:,} tokens>"


class Windows(Sequence[tuple[NDArray[np.int64], NDArray[np.int64]]]):
    """`(inputs, targets)` pairs of int64 arrays, where `targets` is one id further on. Each array is a copy."""

    def __init__(self, shards: Shards, length: int, stride: int) -> None:
        self._shards, self._length = shards, whole_number("length", length, 1)
        self._starts = range(0, shards.tokens - self._length, whole_number("stride", stride, 1))

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[one] for one in range(len(self))[index]]
        ids = self._shards._read(self._starts[_within(index, len(self), "Window")], self._length + 1)
        return ids[:-1], ids[1:].copy()

    def __repr__(self) -> str:
        return f"<Windows: {len(self):,} of {self._length:,} tokens>"


def _map(mapper: Any, folder: str, layout: Layout, shards: list[Shard], number: int) -> Any:
    check_sizes(folder, layout, [shards[number]])
    return mapper(folder, layout, shards[number])


def _within(index: Any, count: int, what: str) -> int:
    if not -count <= (index := operator.index(index)) < count:
        raise IndexError(f"{what} {index} is out of range: there are {count:,}.")
    return index % count
