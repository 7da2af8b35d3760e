"""Small tables in the layouts that the native code reads."""

from array import array
from collections.abc import Iterable, Sequence
from typing import Any

NONE = 0x1FFFFF  # no id
_PLANE = 0x10000


def words(numbers: Iterable[int]) -> bytes:
    return array("I", numbers).tobytes()


def point_map(runs: Sequence[tuple[int, int]]) -> dict[str, Any]:
    """The tables of `native/points.py`, from the (first code point, number) of runs that cover all code points."""
    ends = [*(start for start, _ in runs[1:]), 0x110000]
    low = (bytes([number]) * (min(end, _PLANE) - start) for (start, number), end in zip(runs, ends, strict=True))
    high = [run for run, end in zip(runs, ends, strict=True) if end > _PLANE]
    return {"plane": b"".join(low), "starts": words(start for start, _ in high), "numbers": bytes(n for _, n in high)}


def byte_tokens(vocab: dict[str, int], enabled: bool) -> list[int]:
    """The id of each byte's fallback token."""
    return [vocab.get(f"<0x{byte:02X}>", NONE) if enabled else NONE for byte in range(256)]
