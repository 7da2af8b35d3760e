"""Builds the table that gives a normalizer an entry for each code point.

An entry has a value of 16 bits, and two bytes for the scan that skips settled text: the scan stops at a character
whose limit is no more than the level of the one before. So a limit of 0 always stops it.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping

from tokmill.unicode.sets import LAST_CODE_POINT

PAGE = 256
NO_LIMIT = 255
PADDING = bytes(32)  # after any text in a normalizer's tables, since short text is copied in whole vectors


def entry(value: int = 0, level: int = 0, limit: int = NO_LIMIT) -> int:
    return value << 16 | level << 8 | limit


def build_lookup(
    layers: Iterable[tuple[Iterable[tuple[int, int]], int]] = (),
    characters: Mapping[str, int] | None = None,
    default: int = entry(),
) -> dict[str, bytes]:
    """Each layer gives one entry to some ranges, over the layers before. The entries of `characters` go on top."""
    blank = array("I", [default]) * PAGE
    pages: defaultdict[int, array[int]] = defaultdict(blank.__copy__)
    for ranges, shared in layers:
        filled = array("I", [shared]) * PAGE
        for low, high in ranges:
            for number in range(low // PAGE, high // PAGE + 1):
                part = slice(max(low - number * PAGE, 0), high + 1 - number * PAGE)
                pages[number][part] = filled[part]
    for character, own in (characters or {}).items():
        pages[ord(character) // PAGE][ord(character) % PAGE] = own
    distinct = {blank.tobytes(): 0}
    index = array("H", [0]) * (LAST_CODE_POINT // PAGE + 1)
    for number, entries in pages.items():
        index[number] = distinct.setdefault(entries.tobytes(), len(distinct))
    return {"pages": index.tobytes(), "entries": b"".join(distinct)}
