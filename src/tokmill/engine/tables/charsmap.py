"""Checks SentencePiece's character map, which comes from a file, and builds the tables that read it.

The map is a 32-bit size, that many bytes of a darts-clone double array, and a block of replacements, each ended by
NUL. Keys share their ends as well as their starts, so the array is a graph, which is walked once for each node.
"""

import functools
from array import array
from typing import Any, NamedTuple

from tokmill.engine.tables.lookup import NO_LIMIT, build_lookup, entry
from tokmill.errors import LoadError
from tokmill.unicode.normalization import normalization_data

MAX_KEY_LENGTH = 32  # characters; sentencepiece itself sees no more than 32 keys at one place
MAX_STEPS = 500_000  # the standard maps take about 30,000

_BLOCK = 256  # a node's children are in one block
_HAS_LEAF, _LONG_OFFSET, _IS_LEAF = 1 << 8, 1 << 9, 1 << 31
_PADDING = bytes(32)
# In the order of the bits in native/normalizers/graphemes.py.
_GRAPHEME_PROPERTIES = (
    *("control", "attaches", "prepend", "extend", "picture", "consonant", "linker", "in_conjunct"),
    *("leading", "ends_in_vowel", "ends_in_trailing", "after_leading", "after_vowel", "after_trailing"),
)


class Step(NamedTuple):
    """Where a character leads, and the place of the replacement if a key ends there."""

    node: int
    place: int | None


def _damaged(reason: str) -> LoadError:
    return LoadError(f"The normalizer's character map is damaged: {reason}. Get the tokenizer's files again.")


def _offset(unit: int) -> int:
    return unit >> 10 << (8 if unit & _LONG_OFFSET else 0)


class Charsmap:
    """An empty blob is a map with no keys."""

    def __init__(self, blob: bytes) -> None:
        size = int.from_bytes(blob[:4], "little")
        if blob and (size == 0 or size % 4 or size > len(blob) - 4):
            raise _damaged("it is cut short")
        self._array = blob[4 : 4 + size] + bytes(-size % (4 * _BLOCK) if size else 4 * _BLOCK)
        self._texts = blob[4 + size :] + _PADDING
        self._units = array("I", self._array)
        # A child's label, XOR its position, is the low byte of its parent. One long XOR finds them all.
        labels, positions = self._array[::4], bytes(range(_BLOCK)) * (len(self._units) // _BLOCK)
        self._parents = (int.from_bytes(labels) ^ int.from_bytes(positions)).to_bytes(len(labels))
        self._steps: dict[int, dict[str, Step]] = {}
        self._endings: dict[tuple[int, int], list[tuple[bytes, Step]]] = {}
        self._work = 0
        try:
            self._texts.decode()
            self.starts = self._steps_from(_offset(self._units[0]))
            self.seconds, self.later = self._walk()
        except UnicodeDecodeError:
            raise _damaged("it holds text that is not UTF-8") from None

    def _count(self, steps: int) -> None:
        self._work += steps
        if self._work > MAX_STEPS:
            raise LoadError(f"The normalizer's character map has over {MAX_STEPS:,} rules. Use one with fewer.")

    def _children(self, node: int) -> list[tuple[int, Step]]:
        start, children = node - node % _BLOCK, []
        if start >= len(self._units):
            raise _damaged("it points outside itself")
        at = start - 1
        while (at := self._parents.find(node - start, at + 1, start + _BLOCK)) >= 0:
            unit = self._units[at]
            if at != node and not unit & _IS_LEAF:
                child = at ^ _offset(unit)
                children.append((at ^ node, Step(child, self._leaf(child) if unit & _HAS_LEAF else None)))
        return children

    def _leaf(self, node: int) -> int:
        place = self._units[node] & ~_IS_LEAF if node < len(self._units) else len(self._texts)
        if place > len(self._texts) - len(_PADDING) or 0x80 <= self._texts[place] < 0xC0:
            raise _damaged("a key has no replacement")
        return place

    def _finish(self, step: Step, missing: int) -> list[tuple[bytes, Step]]:
        """The ways to read the bytes that a character still lacks."""
        if missing == 0:
            return [(b"", step)]
        if step.place is not None:
            raise _damaged("a key ends inside a character")
        if (step.node, missing) not in self._endings:
            endings = self._endings[step.node, missing] = []
            for byte, child in self._children(step.node):
                endings += [(bytes([byte]) + rest, last) for rest, last in self._finish(child, missing - 1)]
        self._count(len(self._endings[step.node, missing]))
        return self._endings[step.node, missing]

    def _steps_from(self, node: int) -> dict[str, Step]:
        if node not in self._steps:
            self._steps[node] = {
                (bytes([lead]) + rest).decode(): step
                for lead, child in self._children(node)
                for rest, step in self._finish(child, (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0))
            }
        return self._steps[node]

    def _walk(self) -> tuple[set[str], set[str]]:
        """Visits every node. Returns the characters that come second in a key, and all that come after the first."""
        found: list[set[str]] = []
        nodes = {step.node for step in self.starts.values()}
        for _ in range(MAX_KEY_LENGTH):
            reached = [self._steps_from(node) for node in nodes]
            self._count(sum(map(len, reached)))
            found.append(set().union(*reached))
            nodes = {step.node for steps in reached for step in steps.values()}
        if nodes:
            raise LoadError(
                f"The normalizer's character map has a key of over {MAX_KEY_LENGTH} characters. Shorten it."
            )
        return found[0], set().union(*found)

    def _text(self, place: int) -> str:
        return self._texts[place : self._texts.index(0, place)].decode()

    def alone(self, character: str) -> str:
        """What a character becomes if it is in no longer key."""
        step = self.starts.get(character)
        return character if step is None or step.place is None else self._text(step.place)

    def starts_longer(self, character: str) -> bool:
        return character in self.starts and bool(self._steps[self.starts[character].node])

    def tables(self, stops: str = "") -> dict[str, Any]:
        """The scan also stops at each of `stops`."""
        limits = dict.fromkeys(self.starts, NO_LIMIT) | dict.fromkeys(self.seconds, 1) | dict.fromkeys(stops, 0)
        limits |= {character: 0 for character, step in self.starts.items() if step.place is not None}
        characters = {key: entry(0, self.starts_longer(key), limit) for key, limit in limits.items()}
        return {"lookup": build_lookup((), characters), "units": self._array, "texts": self._texts}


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
