"""The ids of many texts, in one array."""

from __future__ import annotations

from tokmill.errors import ArgumentTypeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    import numpy as np
    from numpy.typing import NDArray


class Batch:
    """`ids` (uint32) holds every text's ids in order; text `i` has `ids[bounds[i]:bounds[i + 1]]` (int64).

    `buffers` are the same two as plain memory, for callers that would rather not wait for NumPy's import.
    """

    __slots__ = ("_arrays", "buffers")

    def __init__(self, ids: Any, bounds: Any) -> None:
        self.buffers = memoryview(ids), memoryview(bounds)
        self._arrays: tuple[Any, Any] | None = None

    def _as_arrays(self) -> tuple[Any, Any]:
        if self._arrays is None:
            import numpy as np

            self._arrays = np.frombuffer(self.buffers[0], np.uint32), np.frombuffer(self.buffers[1], np.int64)
        return self._arrays

    @property
    def ids(self) -> NDArray[np.uint32]:
        return self._as_arrays()[0]

    @property
    def bounds(self) -> NDArray[np.int64]:
        return self._as_arrays()[1]

    def __len__(self) -> int:
        return self.buffers[1].nbytes // 8 - 1

    def __getitem__(self, index: int) -> NDArray[np.uint32]:
        if not hasattr(index, "__index__"):
            raise ArgumentTypeError(f"A batch takes the number of one text, not a {type(index).__name__}.")
        index = index.__index__()
        if not -len(self) <= index < len(self):
            raise IndexError(f"There is no text {index} in a batch of {len(self)}.")
        ids, bounds = self._as_arrays()
        index %= len(self)
        return ids[bounds[index] : bounds[index + 1]]

    def __iter__(self) -> Iterator[NDArray[np.uint32]]:
        return map(self.__getitem__, range(len(self)))

    def tolist(self) -> list[list[int]]:
        from tokmill.engine import compiled

        return compiled("encoder").to_lists(*self.buffers)

    def __reduce__(self) -> tuple[Any, ...]:
        return Batch, (self.ids, self.bounds)

    def __repr__(self) -> str:
        return f"<Batch of {len(self):,} texts, {self.buffers[0].nbytes // 4:,} ids>"
