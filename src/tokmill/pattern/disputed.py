"""The forms whose meaning tiktoken 0.14 changes as it optimises a pattern, so that no one reading of them is exact.

It reads `x+y?x+` as `x+(?:yx+)?`, takes a lazy `y??` there as greedy, and reads `(?:x+y?x*)+` as `x+(?:yx*)*`.
"""

from tokmill.pattern.parser import parse
from tokmill.pattern.tree import Node, Repeat, Sequence, walk
from tokmill.spec import Pattern


def is_disputed(pattern: Pattern) -> bool:
    return pattern.dialect == "tiktoken" and any(map(_is_rewritten, walk(parse(pattern))))


def _is_rewritten(node: Node) -> bool:
    match node:
        case Sequence(items):
            return any(map(_is_rewritten_row, items, items[1:], items[2:]))
        case Repeat(Sequence([Repeat(item, 1, None, False), *rest]), 0 | 1, None, False):
            match rest:
                case [Repeat(_, 0), tail] | [Repeat(Sequence([_, tail]), 0, 1, False)]:
                    return tail == Repeat(item, 0, None)
    return False


def _is_rewritten_row(*row: Node) -> bool:
    match row:
        case Repeat(left, first, None, False), Repeat(_, 0, _, lazy), Repeat(right, last, None, False):
            return left == right and max(first, last) <= 1 and (lazy or first == last == 1)
    return False
