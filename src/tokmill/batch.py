"""The ids of many texts, in one array."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from tokmill.engine import compiled


class Batch:
    """`ids` (uint32) holds every text's ids in order; text `i` has `ids[bounds[i]:bounds[i + 1]]` (int64)."""

    __slots__ = ("bounds", "ids")

    def __init__(self, ids: NDArray[np.uint32], bounds: NDArray[np.int64]) -> None:
        self.ids, self.bounds = ids, bounds

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, index: int) -> NDArray[np.uint32]:
        index = range(len(self))[index]
        return self.ids[self.bounds[index] : self.bounds[index + 1]]

    def __iter__(self) -> Iterator[NDArray[np.uint32]]:
        return map(self.__getitem__, range(len(self)))

    def tolist(self) -> list[list[int]]:
        return compiled("encoder").to_lists(self.ids, self.bounds)

    def __repr__(self) -> str:
        return f"<Batch of {len(self):,} texts, {len(self.ids):,} ids>"
