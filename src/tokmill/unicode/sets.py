"""Sets of code points, as sorted inclusive ranges that neither overlap nor touch. Equal sets are equal tuples."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import chain

Ranges = tuple[tuple[int, int], ...]

LAST_CODE_POINT = 0x10FFFF
EVERYTHING: Ranges = ((0, LAST_CODE_POINT),)


def union(*sets: Iterable[tuple[int, int]]) -> Ranges:
    """The ranges may come in any order, and overlap."""
    merged: list[tuple[int, int]] = []
    reach = -2
    for low, high in sorted(chain(*sets)):
        if low > reach + 1:
            merged.append((low, reach := high))
        elif high > reach:
            merged[-1] = (merged[-1][0], reach := high)
    return tuple(merged)


def complement(ranges: Ranges) -> Ranges:
    lows = [0, *(high + 1 for _, high in ranges)]
    ends = [*(low for low, _ in ranges), LAST_CODE_POINT + 1]
    return tuple((low, end - 1) for low, end in zip(lows, ends, strict=True) if low < end)


def difference(ranges: Ranges, removed: Ranges) -> Ranges:
    return complement(union(complement(ranges), removed))


def intersection(one: Ranges, other: Ranges) -> Ranges:
    return difference(one, complement(other))


def of_points(points: Iterable[int]) -> Ranges:
    return union((point, point) for point in points)


def of_text(text: str) -> Ranges:
    return of_points(map(ord, text))


def touches(ranges: Ranges, low: int, high: int) -> bool:
    """Whether the set has a member between two code points, both included."""
    at = bisect_left(ranges, (high + 1,))
    return at > 0 and ranges[at - 1][1] >= low


def contains(ranges: Ranges, point: int) -> bool:
    return touches(ranges, point, point)


def overlap(one: Ranges, other: Ranges) -> bool:
    few, many = sorted((one, other), key=len)
    return any(touches(many, low, high) for low, high in few)
