"""Parses a pattern into a tree, as the engine of its dialect would."""

from functools import cache, lru_cache

from tokmill.errors import LimitError
from tokmill.pattern.characters import CharacterReader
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
    size,
)
from tokmill.spec import Pattern
from tokmill.unicode.classes import cases, long_cases
from tokmill.unicode.sets import EVERYTHING, complement, of_text

MAX_LENGTH = 100_000  # characters
MAX_REPEAT = 100_000  # as in Oniguruma
MAX_SIZE = 150_000  # see `size`; o200k's pattern has under 10,000

_NEWLINE = Characters(of_text("\n"))
_NOT_NEWLINE = Characters(complement(_NEWLINE.ranges))
_LINE_END = Look(Choice((_NEWLINE, End())))
_LAST_LINE_END = Look(Sequence((Repeat(_NEWLINE, 0, 1), End())))
_AFTER_NEWLINE = Look(_NEWLINE, behind=True)
_LINE_BREAK = Atomic(
    Choice((Sequence((Characters(of_text("\r")), _NEWLINE)), Characters(of_text("\n\v\f\r\x85\u2028\u2029"))))
)
_COMMON_ESCAPES: dict[str, Node] = {"A": Start(), "z": End()}
_RUBY_ESCAPES: dict[str, Node] = {"R": _LINE_BREAK, "N": _NOT_NEWLINE, "O": Characters(EVERYTHING)}
_ESCAPES: dict[str, dict[str, Node]] = {
    "onig": _COMMON_ESCAPES | _RUBY_ESCAPES | {"Z": _LAST_LINE_END},
    "tiktoken": _COMMON_ESCAPES | _RUBY_ESCAPES | {"Z": Look(Sequence((Repeat(_NEWLINE, 0, None), End())))},
    "python": _COMMON_ESCAPES | {"Z": End()},
}
_FLAGS = {"i": "i", "x": "x", "m": "m", "s": "s"}
_ONIG_FLAGS = {"i": "i", "x": "x", "m": "s"}
_SIMPLE_REPEATS = {"?": (0, 1), "*": (0, None), "+": (1, None)}


@lru_cache(maxsize=64)
def parse(pattern: Pattern) -> Node:
    return Parser(pattern).whole()


def _sequence(items: list[Node]) -> Node:
    return items[0] if len(items) == 1 else Sequence(tuple(items))


def _one_case(text: str) -> str:
    return "".join(cases().get(character, character)[0] for character in text)


@cache
def _long_folds() -> dict[str, str]:
    """From each spelling of a character such as ß, in one case, to the character."""
    return {_one_case(spelling): whole for whole, fold in long_cases().items() for spelling in (whole, fold)}


class Parser(CharacterReader):
    def __init__(self, pattern: Pattern) -> None:
        super().__init__(pattern)
        self.spellings: list[tuple[Node, str]] = []  # of groups and classes
        self._closed: list[bool] = []  # for each capture
        self._names: dict[str, int] = {}
        self._recent = ""  # the last few literal characters, while case is ignored

    def whole(self) -> Node:
        if len(self.source) > MAX_LENGTH:
            raise LimitError(f"A pattern has {len(self.source):,} characters, over {MAX_LENGTH:,}. Shorten it.")
        if self.dialect == "literal":
            return _sequence([Characters(of_text(character)) for character in self.source])
        tree = self._choice()
        if self.at < len(self.source):
            raise self.malformed("a ')' that closes nothing")
        if size(tree) > MAX_SIZE:
            raise LimitError(f"{self.where()} has over {MAX_SIZE:,} parts with its repeats written out. Simplify it.")
        return tree

    def _choice(self) -> Node:
        branches = [self._branch()]
        while self.take("|"):
            self._recent = ""
            branches.append(self._branch())
        return branches[0] if len(branches) == 1 else Choice(tuple(branches))

    def _branch(self) -> Node:
        items: list[Node] = []
        while self._skip_blanks() < len(self.source) and not self.sees(("|", ")")):
            if self.sees("(?") and (found := self.take_match(r"\(\?([a-zA-Z-]+)\)")):
                if self.is_onig:  # there, the flags open a group that takes in the later branches too
                    items.append(self._nested(self._changed_flags(found[1])))
                elif self.depth:
                    raise self.unsupported("flags with no ':' inside a group")
                else:
                    self.flags = self._changed_flags(found[1])
                continue
            start, atom = self.at, self._atom()
            if self.source.startswith(("(", "[", "\\"), start):
                self.spellings.append((atom, self.source[start : self.at]))
            items.append(self._repeated(atom))
        return _sequence(items)

    def _skip_blanks(self) -> int:
        blanks = r" \t\n\r" + {"onig": r"\f", "python": r"\f\v"}.get(self.dialect, "")
        while (self.sees("(?#") and self.take_match(r"(?s)\(\?#(?:[^\\)]|\\.)*+\)")) or (
            "x" in self.flags and self.take_match(rf"[{blanks}]+|#.*")
        ):
            pass
        return self.at

    def _changed_flags(self, letters: str) -> frozenset[str]:
        known = _ONIG_FLAGS if self.is_onig else _FLAGS
        on, _, off = letters.partition("-")
        on = on if self.is_onig else on.replace("u", "")  # Unicode is always on
        for letter in on + off:
            if letter not in known:
                raise self.unsupported(f"the flag {letter!r}")
        return (self.flags | {known[letter] for letter in on}) - {known[letter] for letter in off}

    def _nested(self, flags: frozenset[str]) -> Node:
        outer, self.flags = self.flags, flags
        self.depth += 1
        self.check_depth(self.depth)
        inner = self._choice()
        self.depth -= 1
        self.flags = outer
        return inner

    def _bounds(self) -> tuple[int, int | None] | None:
        if self.sees(("?", "*", "+")):
            return _SIMPLE_REPEATS[self.next_character()]
        if not self.sees("{") or self.sees("{}") or (self.is_onig and self.sees("{,}")):
            return None
        if not (found := self.take_match(r"\{([0-9]*+)(,?)([0-9]*+)\}")):
            if self.dialect == "tiktoken" and "x" in self.flags:
                raise self.unsupported("a bare '{' under the flag 'x'")
            return None
        if any(len(number) > 9 or int(number or 0) > MAX_REPEAT for number in (found[1], found[3])):
            raise LimitError(f"{self.where()} repeats over {MAX_REPEAT:,} times. Lower the count.")
        least = int(found[1] or 0)
        most = int(found[3]) if found[3] else None if found[2] else least
        if most is not None and most < least:
            raise self.unsupported("a repeat whose upper bound is below its lower")
        return least, most

    def _repeated(self, item: Node) -> Node:
        """Oniguruma reads `{1,3}+` and `{2}?` as two repeats, one around the other. The others allow only one."""
        stacked = 0
        while True:
            start = self._skip_blanks()
            if (bounds := self._bounds()) is None:
                return item
            counted = self.source[start] == "{"
            if stacked and not self.is_onig:
                raise self.unsupported("a repeat straight after a repeat")
            if (stacked := stacked + 1) > 2:
                raise self.unsupported("three repeats in a row")
            if max(bounds[0], bounds[1] or 0) > 1 and may_be_empty(item):
                raise self.unsupported("a counted repeat of what may be empty")  # engines differ on an empty round
            is_exact = counted and "," not in self.source[start : self.at]
            if self.dialect == "tiktoken":
                self._skip_blanks()
            lazy = not (self.is_onig and is_exact) and self.take("?")
            item = Repeat(item, *bounds, lazy)
            if not (self.is_onig and (counted or lazy)) and self.take("+"):
                item = Atomic(item)

    def _atom(self) -> Node:
        if self._bounds() is not None:
            raise self.malformed("a repeat of nothing")
        match character := self.next_character():
            case "(":
                return self._group()
            case "[":
                self._recent = ""
                return Characters(self.brackets())
            case "\\":
                return self._escape()
            case ".":
                self._recent = ""
                return Characters(EVERYTHING) if "s" in self.flags else _NOT_NEWLINE
            case "^" if self.is_onig:
                return Choice((Start(), Sequence((_AFTER_NEWLINE, Look(End(), negative=True)))))
            case "^":
                return Choice((Start(), _AFTER_NEWLINE)) if "m" in self.flags else Start()
            case "$" if self.is_onig or "m" in self.flags:
                return _LINE_END
            case "$":
                return _LAST_LINE_END if self.dialect == "python" else End()
        return self._literal(character)

    def _literal(self, character: str) -> Node:
        if self.is_onig and "i" in self.flags:
            self._recent = self._recent[-2:] + _one_case(character)
            for start in range(len(self._recent)):
                if whole := _long_folds().get(self._recent[start:]):
                    raise self.unsupported_folding(whole)
        return Characters(self.folded(of_text(character)))

    def _escape(self) -> Node:
        if (members := self.class_escape(in_brackets=False)) is not None:
            self._recent = ""
            return Characters(members)
        if (letter := self.source[self.at : self.at + 1]) in _ESCAPES[self.dialect]:
            self.at += 1
            return _ESCAPES[self.dialect][letter]
        if found := self.take_match(r"[bB<>](?!\{[a-z])" if self.dialect == "tiktoken" else "[bB]"):
            return self._word_boundary(found[0])
        if self.sees("b"):
            raise self.unsupported("a named word boundary")
        if found := self.take_match(r"([1-9])(?![0-9])|k<(\w+)>"):
            return self._backreference(int(found[1]) if found[1] else self._names.get(found[2], 0))
        return self._literal(chr(self.escaped_point()))

    def _word_boundary(self, letter: str) -> Node:
        word = Characters(self.counted(self.word()))
        sides = {"<": [(False, True)], ">": [(True, False)], "b": [(False, True), (True, False)]}
        return Choice(
            tuple(
                Sequence((Look(word, behind=True, negative=not before), Look(word, negative=not after)))
                for before, after in sides.get(letter, [(False, False), (True, True)])
            )
        )

    def _backreference(self, number: int) -> Node:
        if not (0 < number <= len(self._closed) and self._closed[number - 1]):
            raise self.unsupported("a reference to a group that has not closed before it")
        if "i" in self.flags:
            raise self.unsupported("a backreference that ignores case")
        return Backreference(number)

    def _group(self) -> Node:
        if found := self.take_match(r"\?([a-zA-Z-]*):"):
            return self._rest_of_group(self._changed_flags(found[1]))
        if found := self.take_match(r"\?(<?)([=!])"):
            return Look(self._rest_of_group(self.flags), behind=bool(found[1]), negative=found[2] == "!")
        if self.take("?>"):
            return Atomic(self._rest_of_group(self.flags))
        if self.dialect == "python" and (found := self.take_match(r"\?P=(\w+)\)")):
            return self._backreference(self._names.get(found[1], 0))
        number = len(self._closed) + 1
        if found := self.take_match(r"\?<(\w+)>" if self.is_onig else r"\?P?<(\w+)>"):
            if self._names.setdefault(found[1], number) != number:
                raise self.unsupported("one name for two groups")
        elif self.sees(("?", "*")):
            raise self.unsupported(f"the group {self.source[self.at - 1 : self.at + 2]!r}")
        self._closed.append(False)
        inner = self._rest_of_group(self.flags)
        self._closed[number - 1] = True
        return Capture(inner)

    def _rest_of_group(self, flags: frozenset[str]) -> Node:
        inner = self._nested(flags)
        if not self.take(")"):
            raise self.malformed("a '(' that is never closed")
        return inner
