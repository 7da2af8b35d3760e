"""Turns `split=` into splitters that a tokenizer.json can hold."""

from collections.abc import Iterator
from typing import Literal

from tokmill.errors import ArgumentError
from tokmill.pattern import NAMED
from tokmill.pattern.parser import parse
from tokmill.pattern.tree import (
    Atomic,
    Backreference,
    Capture,
    Characters,
    Choice,
    End,
    Look,
    Node,
    Repeat,
    Sequence,
    Start,
    may_be_empty,
    walk,
)
from tokmill.pattern.writing import Writer
from tokmill.spec import Pattern, Split
from tokmill.unicode.sets import Ranges, difference, overlap

WORD_MARKS = (*",.:;?_!\"()'", "--")
WORDS = Pattern(r"""([,.:;?_!"()']|--|\s)""", "python")

_SPACES = Pattern(r"\s+", "python")
_OUTER_SPACES = Pattern(r"\A\s+|(?<!\s)\s+\Z", "python")


def split_pattern(split: str, dialect: Literal["python", "tiktoken"]) -> Pattern:
    """A bare word is more likely a misspelt name than a pattern."""
    named = NAMED | {"words": WORDS}
    if split not in named and split.isascii() and split.isidentifier() and len(split) > 2:
        raise ArgumentError(f"{split!r} names no pattern. Use {', '.join(named)}, or write (?:{split}) to match it.")
    return named.get(split) or Pattern(split, dialect)


def word_splitters(split: str) -> tuple[Split, ...]:
    """Gives `[word.strip() for word in re.split(split, text) if word.strip()]`. A published pattern finds the words."""
    pattern = split_pattern(split, "python")
    branches = list(_branches(parse(pattern)))
    strip = Split(_SPACES if _isolates_spaces([node for node, _ in branches]) else _OUTER_SPACES, "removed")
    if split in NAMED or all(is_kept or _is_blank(node) for node, is_kept in branches):
        return Split(pattern), strip
    if not any(is_kept for _, is_kept in branches):
        return Split(pattern, "removed"), strip
    return Split(pattern), Split(_dropped_matches(branches), "removed"), strip


def _branches(node: Node, is_kept: bool = False) -> Iterator[tuple[Node, bool]]:
    """Each alternative, and whether `re.split` keeps what it matches."""
    groups = sum(isinstance(part, Capture) for part in walk(node))
    solid = [item for item in node.items if not _is_blank(item)] if isinstance(node, Sequence) else []
    if isinstance(node, Choice):
        for item in node.items:
            yield from _branches(item, is_kept)
    elif not groups:
        yield node, is_kept
    elif groups == 1 and not is_kept and isinstance(node, Capture):
        yield from _branches(node.item, is_kept=True)
    elif groups == 1 and not is_kept and len(solid) == 1 and isinstance(solid[0], Capture):
        yield node, True  # as in \s*(,)\s*, whose spaces are stripped anyway
    else:
        raise ArgumentError(
            "A group in the split pattern is nested or repeated, or holds only part of a match, which a tokenizer.json "
            "cannot express. Write (?:...) for that group."
        )


def _whitespace() -> Ranges:
    return next(node.ranges for node in walk(parse(_SPACES)) if isinstance(node, Characters))


def _is_blank(node: Node) -> bool:
    """Whether it takes nothing but whitespace."""
    match node:
        case Characters(ranges):
            return not difference(ranges, _whitespace())
        case Sequence(items) | Choice(items):
            return all(map(_is_blank, items))
        case Repeat(item) | Atomic(item) | Capture(item):
            return _is_blank(item)
    return not isinstance(node, Backreference)


def _isolates_spaces(branches: list[Node]) -> bool:
    """Then no word holds a space, and a plain pattern can drop them all, which is much faster than stripping."""
    others = [node for node in branches if node not in (Characters(_whitespace()), parse(_SPACES))]
    sets = (part.ranges for node in others for part in walk(node) if isinstance(part, Characters))
    has_spaces = any(overlap(ranges, _whitespace()) for ranges in sets)
    return len(others) < len(branches) and not has_spaces and not any(map(may_be_empty, others))


def _dropped_matches(branches: list[tuple[Node, bool]]) -> Pattern:
    """Matches a whole piece whose first fitting alternative has no group."""
    if any(isinstance(part, Look | Start | End | Backreference) for node, _ in branches for part in walk(node)):
        raise ArgumentError(
            "The split pattern keeps some matches and drops others, and looks around them too, which a tokenizer.json "
            "cannot express. Put all of it in one group, or none of it."
        )
    rest: Node = Characters(())
    for node, is_kept in reversed(branches):
        whole = Sequence((node, End()))
        rest = Sequence((Look(whole, negative=True), rest)) if is_kept else Choice((whole, rest))
    return Pattern(Writer({}).write(Sequence((Start(), rest))))
