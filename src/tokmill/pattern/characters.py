"""Reads the parts of a pattern that stand for one character: literals, escapes, properties and brackets."""

import re
import string

from tokmill.errors import LimitError, LoadError, UnsupportedError
from tokmill.spec import Pattern
from tokmill.unicode.classes import cases, is_class, long_cases, ranges
from tokmill.unicode.sets import (
    LAST_CODE_POINT,
    Ranges,
    complement,
    contains,
    difference,
    intersection,
    of_text,
    union,
)

MAX_NESTING = 40
MAX_RANGES = 500_000  # in all classes together; \p{L} has about 700

_CONTROLS = {"a": 7, "b": 8, "t": 9, "n": 10, "v": 11, "f": 12, "r": 13, "e": 27}
_CODES = {
    "onig": r"x\{([0-9a-fA-F]{1,8})\}|u([0-9a-fA-F]{4})|x([0-7][0-9a-fA-F]|[0-9a-fA-F](?![0-9a-fA-F]))",
    "tiktoken": r"[xuU]\{([0-9a-fA-F]{1,8})\}|x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})",
    "python": r"x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})",
}
_PLAIN_IN_ONIG = "EFIJLPQTUVijlmpqs"  # after a backslash, these are themselves
_ASCII_POSIX = {
    "alnum": string.ascii_letters + string.digits,
    "alpha": string.ascii_letters,
    "ascii": "".join(map(chr, range(128))),
    "blank": " \t",
    "cntrl": "".join(map(chr, [*range(32), 127])),
    "digit": string.digits,
    "graph": "".join(map(chr, range(33, 127))),
    "lower": string.ascii_lowercase,
    "print": "".join(map(chr, range(32, 127))),
    "punct": string.punctuation,
    "space": string.whitespace,
    "upper": string.ascii_uppercase,
    "word": string.ascii_letters + string.digits + "_",
    "xdigit": string.hexdigits,
}
_PROPERTY_KINDS = {"gc": "gc", "generalcategory": "gc", "sc": "sc", "script": "sc"}
_PYTHON_I = of_text("Iiİı")  # re takes these for one letter


class CharacterReader:
    """A cursor in a pattern's source. `flags` holds "i" (ignore case), "x" (extended), "s" (dot all), "m" (lines)."""

    def __init__(self, pattern: Pattern) -> None:
        self.source, self.dialect = pattern.source, pattern.dialect
        self.is_onig = self.dialect == "onig"
        self.at = self.depth = self.range_count = 0
        self.flags: frozenset[str] = frozenset()

    def where(self) -> str:
        shown = self.source if len(self.source) <= 60 else self.source[:57] + "..."
        return f"The pattern {shown!r}, near character {self.at},"

    def malformed(self, fault: str) -> LoadError:
        return LoadError(f"{self.where()} has {fault}. Correct the pattern.")

    def unsupported(self, feature: str) -> UnsupportedError:
        return UnsupportedError(f"{self.where()} uses {feature}, which tokmill does not implement. Rewrite that part.")

    def check_depth(self, depth: int) -> None:
        if depth > MAX_NESTING:
            raise LimitError(f"{self.where()} nests over {MAX_NESTING} deep. Simplify it.")

    def count(self, ranges_built: int) -> None:
        self.range_count += ranges_built
        if self.range_count > MAX_RANGES:
            raise LimitError(f"{self.where()} has over {MAX_RANGES:,} ranges of characters in all. Simplify it.")

    def counted(self, members: Ranges) -> Ranges:
        self.count(len(members))
        return members

    def sees(self, text: str | tuple[str, ...]) -> bool:
        return self.source.startswith(text, self.at)

    def take(self, text: str) -> bool:
        found = self.sees(text)
        self.at += len(text) * found
        return found

    def take_match(self, syntax: str) -> re.Match[str] | None:
        if found := re.compile(syntax).match(self.source, self.at):
            self.at = found.end()
        return found

    def next_character(self) -> str:
        if self.at == len(self.source):
            raise self.malformed("an unfinished escape or bracket")
        self.at += 1
        return self.source[self.at - 1]

    def folded(self, members: Ranges) -> Ranges:
        """The characters in all their cases, if case is ignored here."""
        if "i" not in self.flags:
            return members
        orbits = cases()
        if sum(high - low + 1 for low, high in members) < len(orbits):
            others = [orbits.get(chr(point), "") for low, high in members for point in range(low, high + 1)]
        else:
            others = [orbit if contains(members, ord(character)) else "" for character, orbit in orbits.items()]
        self.count(len(others))
        members = union(members, of_text("".join(others)))
        return union(members, _PYTHON_I) if self.dialect == "python" and intersection(members, _PYTHON_I) else members

    def unsupported_folding(self, character: str) -> UnsupportedError:
        return self.unsupported(f"case folding between {character!r} and {long_cases()[character]!r}")

    def word(self, in_brackets: bool = False) -> Ranges:
        if self.dialect == "python":
            return union(ranges("gc=l"), ranges("gc=n"), of_text("_"))
        return ranges("word" if not self.is_onig else "posix=word" if in_brackets else "onig_word")

    def class_escape(self, in_brackets: bool) -> Ranges | None:
        """After a backslash: a class such as \\d or \\p{L}, if one stands here."""
        if found := self.take_match(r"([pP])\{(\^?)([^}]*)\}" + ("" if self.is_onig else r"|([pP])([A-Za-z])")):
            letter, name = (found[1], found[3]) if found[1] else (found[4], found[5])
            members = self._property(name, in_brackets)
            members = members if self.is_onig else self.folded(members)
            return self.counted(complement(members) if (letter == "P") != bool(found[2]) else members)
        if self.sees(("p{", "P{")):
            raise self.malformed("a property with no closing brace")
        if not (found := self.take_match("[dDsSwW]" if self.dialect == "python" else "[dDsSwWhH]")):
            return None
        match found[0].lower():
            case "d":
                members = ranges("gc=nd")
            case "s":
                members = union(ranges("whitespace"), [(0x1C, 0x1F)] if self.dialect == "python" else [])
            case "w":
                members = self.word(in_brackets)
            case _:
                members = of_text(string.hexdigits)
        return self.counted(complement(members) if found[0].isupper() else members)

    def _property(self, spelling: str, in_brackets: bool) -> Ranges:
        name = re.sub("[ _-]", "", spelling).lower()
        if name == "word" and self.is_onig:
            return self.word(in_brackets)
        kinds = ["gc", "sc", "posix", "is"] if self.is_onig else ["is", "gc", "sc"]
        if not self.is_onig:
            kind, _, name = name.replace(":", "=").removeprefix("is").rpartition("=")
            kinds = [_PROPERTY_KINDS.get(kind, "unknown")] if kind else kinds
        for kind in kinds:
            if is_class(f"{kind}={name}"):
                return ranges(f"{kind}={name}")
        raise self.unsupported(f"the property {spelling[:40]!r}")

    def escaped_point(self) -> int:
        """After a backslash: the one character that it stands for."""
        if found := self.take_match(_CODES[self.dialect]):
            point = int(found[found.lastindex or 0], 16)
            if point > LAST_CODE_POINT:
                raise self.malformed("a code point beyond Unicode")
            return point
        if self.is_onig and (found := self.take_match(r"x[c-fC-F][0-9a-fA-F](?:\\x[89abAB][0-9a-fA-F])+")):
            try:
                return ord(bytes.fromhex(found[0][1:].replace("\\x", "")).decode())
            except UnicodeDecodeError:
                raise self.malformed("byte escapes that are not UTF-8") from None
        if self.dialect != "tiktoken" and (found := self.take_match("0[0-7]{0,2}|1[0-7]{2}")):
            return int(found[0], 8)
        character = self.next_character()
        if character in _CONTROLS:
            return _CONTROLS[character]
        if character.isascii() and character.isalnum() and not (self.is_onig and character in _PLAIN_IN_ONIG):
            raise self.unsupported(f"the escape \\{character}")
        return ord(character)

    def brackets(self, outermost: bool = True) -> Ranges:
        """After an opening bracket. Oniguruma folds case once, on the outermost; the others fold each member."""
        self.depth += 1
        self.check_depth(self.depth)
        negated = self.take("^")
        operators = {"onig": ("&&",), "tiktoken": ("&&", "--", "~~")}.get(self.dialect, ())
        members = self._bracket_members(operators, is_first=True)
        while not self.take("]"):
            operator = self.next_character() + self.next_character()
            other = self._bracket_members(operators, is_first=False)
            common = intersection(members, other)
            whole = union(members, other) if operator == "~~" else members
            members = self.counted(common if operator == "&&" else difference(whole, common))
        if self.is_onig and outermost and "i" in self.flags:
            for character in () if negated else long_cases():
                if contains(members, ord(character)):
                    raise self.unsupported_folding(character)
            members = self.folded(members)
        self.depth -= 1
        return self.counted(complement(members) if negated else members)

    def _bracket_members(self, operators: tuple[str, ...], is_first: bool) -> Ranges:
        classes: list[Ranges] = []
        spans: list[tuple[int, int]] = []
        if is_first and self.dialect == "tiktoken" and self.sees(("--", "]-")):
            raise self.unsupported("a bare '-' as the second character in brackets")
        while (is_first and self.sees("]")) or not self.sees(("]", *operators)):
            is_first = False
            low = self._bracket_member()
            if self.sees("-") and not self.sees(("-]", *operators)) and not (self.is_onig and self.sees("-&&")):
                self.at += 1
                high = self._bracket_member()
                if not (isinstance(low, int) and isinstance(high, int) and low <= high):
                    raise self.malformed("a range that does not lead from one character up to another")
                spans.append((low, high))
            elif isinstance(low, int):
                spans.append((low, low))
            else:
                classes.append(low)
        return union(spans if self.is_onig else self.folded(union(spans)), *classes)

    def _bracket_member(self) -> int | Ranges:
        character = self.next_character()
        if character == "\\":
            members = self.class_escape(in_brackets=True)
            return self.escaped_point() if members is None else members
        if character != "[" or self.dialect == "python":
            return ord(character)
        if not (found := self.take_match(r":(\^?)(\w*):\]")):
            return self.brackets(outermost=False)
        if found[2] not in _ASCII_POSIX:
            raise self.unsupported(f"the POSIX class {found[2][:40]!r}")
        members = ranges(f"posix={found[2]}") if self.is_onig else self.folded(of_text(_ASCII_POSIX[found[2]]))
        return self.counted(complement(members) if found[1] else members)
