"""Checks SentencePiece's character map, which comes from a file, and builds the tables that read it.

The map is a 32-bit size, that many bytes of a darts-clone double array, and a block of replacements, each ended by
NUL. Keys share their ends as well as their starts, so the array is a graph, which is walked level by level.
"""

import functools
from operator import itemgetter
from typing import Any

from tokmill.engine import compiled
from tokmill.engine.tables.lookup import NO_LIMIT, PADDING, build_lookup, entry
from tokmill.errors import LoadError
from tokmill.unicode.normalization import normalization_data

MAX_KEY_LENGTH = 32  # characters; sentencepiece itself sees no more than 32 keys at one place
MAX_STEPS = 500_000  # the standard maps take about 100,000

Step = tuple[int, str, int, int | None]  # a node, a character, the next node, and the place of a key's replacement

_CHARACTER, _NEXT_NODE = itemgetter(1), itemgetter(2)
_BLOCK_SIZE = 1024
# In the order of the bits in native/normalizers/graphemes.py.
_GRAPHEME_PROPERTIES = (
    *("control", "attaches", "prepend", "extend", "picture", "consonant", "linker", "in_conjunct"),
    *("leading", "ends_in_vowel", "ends_in_trailing", "after_leading", "after_vowel", "after_trailing"),
)


class Charsmap:
    """An empty blob is a map with no keys."""

    def __init__(self, blob: bytes) -> None:
        size = int.from_bytes(blob[:4], "little")
        self._units = blob[4 : 4 + size] + bytes(-size % _BLOCK_SIZE if size else _BLOCK_SIZE)
        self._texts = blob[4 + size :] + b"\0"
        try:
            if blob and (size == 0 or size % 4 or size > len(blob) - 4):
                raise ValueError("it is cut short")
            self._texts.decode()
            firsts, seconds, *others = self._levels()
        except ValueError as error:
            cause = "it holds text that is not UTF-8" if isinstance(error, UnicodeError) else error
            raise LoadError(f"The normalizer's character map is damaged: {cause}. Get its file again.") from None
        except OverflowError:
            raise LoadError(
                f"The normalizer's character map has over {MAX_STEPS:,} rules, or a key of over {MAX_KEY_LENGTH} "
                "characters. Use a smaller one."
            ) from None
        branching = {source for source, _, _, _ in seconds}
        self.starts: dict[str, int | None] = {character: place for _, character, _, place in firsts}
        self.starts_longer: set[str] = {character for _, character, node, _ in firsts if node in branching}
        self.seconds: set[str] = set(map(_CHARACTER, seconds))
        self.later: set[str] = self.seconds.union(*(map(_CHARACTER, steps) for steps in others))

    def _levels(self) -> list[list[Step]]:
        """The steps that read the first character of a key, those that read the second, and so on."""
        survey = compiled("surveyor").Survey(self._units, self._texts, MAX_STEPS)
        levels = [survey.steps_from({survey.root()})]
        for _ in range(MAX_KEY_LENGTH):
            levels.append(survey.steps_from(set(map(_NEXT_NODE, levels[-1]))))
        if levels[-1]:
            raise OverflowError
        return levels

    def alone(self, character: str) -> str:
        """What a character becomes if it is in no longer key."""
        place = self.starts.get(character)
        return character if place is None else self._texts[place : self._texts.index(0, place)].decode()

    def tables(self, stops: str = "") -> dict[str, Any]:
        """The scan also stops at each of `stops`."""
        limits = dict.fromkeys(self.starts, NO_LIMIT) | dict.fromkeys(self.seconds, 1) | dict.fromkeys(stops, 0)
        limits |= {character: 0 for character, place in self.starts.items() if place is not None}
        characters = {key: entry(0, key in self.starts_longer, limit) for key, limit in limits.items()}
        return {"lookup": build_lookup((), characters), "units": self._units, "texts": self._texts + PADDING}


@functools.lru_cache(maxsize=4)  # the tables and the proof of each cut all ask for the same one
def read_charsmap(blob: bytes) -> Charsmap:
    return Charsmap(blob)


def build_graphemes() -> dict[str, bytes]:
    """Each property is a bit of the value, which flips where one of its ranges starts or ends."""
    flips: dict[int, int] = {}
    for bit, name in enumerate(_GRAPHEME_PROPERTIES):
        for low, high in normalization_data().graphemes[name]:
            for edge in (low, high + 1):
                flips[edge] = flips.get(edge, 0) ^ 1 << bit
    runs: dict[int, list[tuple[int, int]]] = {}
    value = start = 0
    for edge in sorted(flips):
        if value:
            runs.setdefault(entry(value), []).append((start, edge - 1))
        value, start = value ^ flips[edge], edge
    return build_lookup((ranges, shared) for shared, ranges in runs.items())
