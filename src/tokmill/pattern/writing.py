"""Writes a pattern out again: for the Oniguruma of a tokenizer.json, and for the `regex` library."""

from tokmill.errors import TokmillError, UnsupportedError
from tokmill.pattern.parser import Parser, parse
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
from tokmill.spec import Pattern
from tokmill.unicode.sets import EVERYTHING, Ranges, complement, difference

_SPECIAL = "\\^$.|?*+()[]{}"
_SPECIAL_IN_BRACKETS = "\\^[]-&~|:"
_CONTROLS = {"\t": r"\t", "\n": r"\n", "\r": r"\r"}
_SIMPLE_REPEATS = {(0, 1): "?", (0, None): "*", (1, None): "+"}
_SURROGATES = ((0xD800, 0xDFFF),)


def to_onig(pattern: Pattern) -> str:
    """A source that means the same to Oniguruma. What already does keeps its spelling."""
    tree = parse(pattern)
    if pattern.dialect == "onig":
        return pattern.source
    if any(isinstance(node, Look) and node.behind and not _onig_can_look_behind(node) for node in walk(tree)):
        raise UnsupportedError(
            f"The pattern {pattern.source[:60]!r} has an anchor, a lookahead or a group inside a lookbehind, which a "
            "tokenizer.json cannot hold. Move it out of the lookbehind."
        )
    if _means_in_onig(pattern.source, tree):
        return pattern.source
    parser = Parser(pattern)
    parser.whole()
    # Named groups, kept as they are, would change the numbers of the others.
    has_references = any(isinstance(node, Backreference) for node in walk(tree))
    return Writer({} if has_references else dict(parser.spellings)).write(tree)


def onig_class(ranges: Ranges) -> str:
    return Writer({}).characters(ranges)


def _onig_can_look_behind(look: Look) -> bool:
    refused = (Look, End, Backreference, Capture) if look.negative else (Look, End, Backreference)
    return not any(isinstance(node, refused) for node in walk(look.item))


def _means_in_onig(source: str, node: Node) -> bool:
    if any(isinstance(part, Repeat) and may_be_empty(part.item) for part in walk(node)):
        return False
    try:
        return Parser(Pattern(source, "onig")).whole() == node
    except TokmillError:
        return False


class Writer:
    """Writes Oniguruma's syntax. `spellings` proposes sources for groups and classes."""

    end = r"\z"

    def __init__(self, spellings: dict[Node, str]) -> None:
        self.spellings = spellings

    def code(self, point: int) -> str:
        return f"\\x{{{point:X}}}"

    def reference(self, number: int) -> str:
        return f"(?:\\{number})"

    def character(self, point: int, special: str) -> str:
        if 0x20 <= point < 0x7F:
            return "\\" * (chr(point) in special) + chr(point)
        return _CONTROLS.get(chr(point)) or self.code(point)

    def brackets(self, ranges: Ranges, negated: bool = False) -> str:
        spans = (dict.fromkeys(span) for span in ranges)
        members = ("-".join(self.character(point, _SPECIAL_IN_BRACKETS) for point in span) for span in spans)
        return f"[{'^' * negated}{''.join(members)}]"

    def characters(self, ranges: Ranges) -> str:
        inside, outside = difference(ranges, _SURROGATES), difference(complement(ranges), _SURROGATES)
        if len(inside) == 1 and inside[0][0] == inside[0][1]:
            return self.character(inside[0][0], _SPECIAL)
        if not inside or not outside:
            return self.brackets(EVERYTHING, negated=not inside)
        return self.brackets(outside, negated=True) if len(outside) < len(inside) else self.brackets(inside)

    def kept(self, node: Node) -> str | None:
        spelling = self.spellings.get(node)
        is_whole = spelling and (spelling[-1] in ")]}" or spelling[1:] in ("s", "S", "d", "D", "w", "W"))
        return spelling if spelling and is_whole and _means_in_onig(spelling, node) else None

    def atom(self, node: Node) -> str:
        """In a form that a repeat may follow."""
        if isinstance(node, Characters | Capture):
            return self.write(node)
        return self.kept(node) or f"(?:{self.write(node)})"

    def repeat(self, node: Repeat) -> str:
        least, most = node.least, node.most
        # Oniguruma refuses to repeat a plain group that has an anchor for a branch, but not a group with flags.
        item = f"(?-i:{self.write(node.item)})" if may_be_empty(node.item) else self.atom(node.item)
        if least == most:
            return f"{item}{{{least}}}"
        count = _SIMPLE_REPEATS.get((least, most)) or f"{{{least},{'' if most is None else most}}}"
        return item + count + "?" * node.lazy

    def write(self, node: Node) -> str:
        if kept := self.kept(node):
            return kept
        match node:
            case Characters(ranges):
                return self.characters(ranges)
            case Sequence(items):
                return "".join(self.atom(item) if isinstance(item, Choice) else self.write(item) for item in items)
            case Choice(items):
                return "|".join(map(self.write, items))
            case Repeat():
                return self.repeat(node)
            case Atomic(Repeat(least=least, most=most, lazy=False) as item) if (least, most) in _SIMPLE_REPEATS:
                return self.repeat(item) + "+"
            case Atomic(item):
                return f"(?>{self.write(item)})"
            case Look(item, behind, negative):
                return f"(?{'<' * behind}{'!' if negative else '='}{self.write(item)})"
            case Capture(item):
                return f"({self.write(item)})"
            case Backreference(number):
                return self.reference(number)
        return {Start(): r"\A", End(): self.end}[node]
