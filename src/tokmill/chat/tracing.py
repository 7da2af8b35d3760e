"""Which characters a template wrote itself.

A template's literals are `Traced` strings, and each operation hands the trace on. A plain `str` counts as the caller's,
so no way of cutting, joining or escaping a message can make a marker of it. The text itself is never altered.
"""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from typing import Any

from markupsafe import Markup

from tokmill.chat.markers import Markers
from tokmill.errors import ChatError

OWN = b"\1"
FOREIGN_RUN = re.compile(rb"\0+")
_MAX_FIELD_VALUES = 32


class Traced(str):
    """`_mask` has a byte for each character: 1 if the template wrote it. The sandbox hides names with an underscore."""

    __slots__ = ("_mask",)
    _mask: bytes

    def __str__(self) -> str:
        return self


class _TracedMarkup(Markup):
    """What `|safe` returns escapes whatever is added to it, and must go on doing so."""

    _mask: bytes

    def __str__(self) -> str:
        return traced(str.__str__(self), mask_of(self))


def is_traced(value: object) -> bool:
    return isinstance(value, str) and hasattr(value, "_mask")


def traced(text: str, mask: bytes) -> str:
    if 1 not in mask:
        return text
    result = _TracedMarkup(text) if isinstance(text, Markup) else Traced(text)
    result._mask = mask
    return result


def own(text: str) -> str:
    return traced(text, OWN * len(text))


def mask_of(text: str) -> bytes:
    return getattr(text, "_mask", None) or bytes(len(text))


def joined(parts: Sequence[str]) -> str:
    mask = b"".join([getattr(part, "_mask", None) or bytes(len(part)) for part in parts])
    if 1 not in mask:
        return "".join(parts)
    result = Traced("".join(parts))
    result._mask = mask
    return result


def follow_cut(result: Any, source: str, start: int = 0, gap: int = 0) -> Any:
    """Traces one slice of the source, or several that stand in it in order, from `start` and at least `gap` apart.

    What was cut out may spell the same as what follows it, so it must be skipped and not searched.
    """
    mask, pieces = mask_of(source), []
    for piece in [result] if isinstance(result, str) else result:
        start = source.find(piece, start)
        pieces.append(traced(piece, mask[start : start + len(piece)]))
        start += len(piece) + gap
    return pieces[0] if isinstance(result, str) else type(result)(pieces)


def follow_format(result: str, layout: str, values: Sequence[Any]) -> str | None:
    """Traces `layout % values` or `layout.format(*values)`, if each field only names a value. Else it gives None."""
    texts = sorted(map(str, values), key=lambda text: (-len(text), mask_of(text)))
    if len(texts) > _MAX_FIELD_VALUES:
        return None
    mask, position, written, parts = mask_of(layout), 0, 0, []
    for number, field in enumerate(re.finditer(r"%[sd]|\{\w*\}", layout)):
        written += field.start() - position
        is_positional = field[0] in ("%s", "%d", "{}")
        candidates = map(str, values[number : number + 1]) if is_positional else texts
        value = next((text for text in candidates if result.startswith(text, written)), "")
        parts += [traced(layout[position : field.start()], mask[position : field.start()]), value]
        written += len(value)
        position = field.end()
    return joined([*parts, traced(layout[position:], mask[position:])])


def follow(result: str, operands: Sequence[Any], markers: Markers) -> str:
    """Traces the result of any other operation, by the markers that went in and came out."""
    sources = list(_strings(operands))
    if not any(map(is_traced, sources)):
        return result
    before = [found for source in sources for found in _occurrences(source, markers)]
    after = list(markers.pattern.finditer(result))
    went_in, came_out = Counter(before), Counter(match[0] for match in after)
    unchanged = len(sources) == 1 and [marker for marker, _ in before] == [match[0] for match in after]
    mask = bytearray(len(result))
    for number, match in enumerate(after):
        marker = match[0]
        is_own = before[number][1] if unchanged else went_in[marker, True] > 0
        if is_own and not unchanged and (went_in[marker, False] or came_out[marker] > went_in[marker, True]):
            raise ChatError(
                f"The chat template mixes its own {marker!r} with one that a message spells, so that they cannot be "
                "told apart. Take that spelling out of the message."
            )
        if is_own:
            mask[match.start() : match.end()] = OWN * len(marker)
    return traced(result, bytes(mask))


def completed(text: str, markers: Markers, words: Container[str]) -> str:
    """Gives the template each marker that it opens and closes around a number, or one of `words` in lower case."""
    mask = bytearray(mask_of(text))
    for match in markers.pattern.finditer(text):
        start, end = match.span()
        if mask[start] and mask[end - 1]:
            gaps = [text[gap.start() : gap.end()] for gap in FOREIGN_RUN.finditer(mask, start, end)]
            if all(gap.isdigit() or gap.lower() in words for gap in gaps):
                mask[start:end] = OWN * (end - start)
    return traced(text, bytes(mask))


def own_markers(text: str, markers: Markers, start: int, end: int) -> list[re.Match[str]]:
    if not is_traced(text):
        return []
    mask = mask_of(text)
    return [match for match in markers.pattern.finditer(text, start, end) if 0 not in mask[slice(*match.span())]]


def _occurrences(text: str, markers: Markers) -> Iterator[tuple[str, bool]]:
    mask = mask_of(text)
    return ((match[0], 0 not in mask[slice(*match.span())]) for match in markers.pattern.finditer(text))


def _strings(values: Sequence[Any]) -> Iterator[str]:
    pending = list(values)
    for value in pending:
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            pending += value
            pending += value.values()
        elif isinstance(value, list | tuple):
            pending += value
