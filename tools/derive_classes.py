"""Writes src/tokmill/unicode/classes.txt by asking tiktoken and tokenizers about every code point.

Run it from the checkout, with the test dependencies installed. The `regex` library and `str.casefold` only propose
names and spellings; whatever is written is an answer of a reference.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import tiktoken
import tokenizers
from regex import _regex
from tokenizers import normalizers, pre_tokenizers

from tokmill.unicode.sets import EVERYTHING, Ranges, difference, of_text, union

TARGET = Path(__file__).resolve().parents[1] / "src/tokmill/unicode/classes.txt"
CHARACTERS = difference(EVERYTHING, ((0xD800, 0xDFFF),))
BYTES = {bytes([byte]): byte for byte in range(256)}
POSIX = ["alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct", "space", "upper"]
POSIX += ["word", "xdigit"]


def spell(ranges: Ranges) -> str:
    return "".join("".join(map(chr, range(low, high + 1))) for low, high in ranges)


EVERY = spell(CHARACTERS)


def ask_tiktoken(pattern: str, text: str = EVERY) -> str:
    """What the pattern matches in the text."""
    encoding = tiktoken.Encoding("probe", pat_str=pattern, mergeable_ranks=BYTES, special_tokens={})
    return bytes(encoding.encode_ordinary(text)).decode()


def ask_onig(pattern: str, text: str = EVERY) -> str:
    """What is left of the text without the pattern's matches."""
    return normalizers.Replace(tokenizers.Regex(pattern), "").normalize_str(text)


def both_know(name: str) -> bool:
    try:
        ask_onig(rf"\p{{{name}}}", "")
        ask_tiktoken(rf"\p{{{name}}}", "")
    except Exception:
        return False
    return True


def synonyms(numbers: Iterable[tuple[str, int]]) -> list[list[str]]:
    groups = defaultdict(list)
    for name, number in sorted(numbers):
        if name.isalnum() and both_know(name):
            groups[number].append(name.lower())
    return list(groups.values())


def properties() -> Iterator[tuple[list[str], Ranges]]:
    proposed = _regex.get_properties()
    binary = [(name, number) for name, (number, values) in proposed.items() if "YES" in values]
    kinds = {"gc": proposed["GC"][1].items(), "sc": proposed["SC"][1].items(), "is": [*binary, ("ASCII", -1)]}
    for kind, numbers in kinds.items():
        for names in synonyms(numbers):
            yield [f"{kind}={name}" for name in names], of_text(ask_tiktoken(rf"\p{{{names[0]}}}"))


def split_off(splitter: pre_tokenizers.PreTokenizer) -> Ranges:
    """The characters that a splitter isolates. Each stands between letters, so no other is ever a piece by itself."""
    found: list[str] = []
    for start in range(0, len(EVERY), 1 << 16):
        text = "aa".join(["", *EVERY[start : start + (1 << 16)], ""])
        found += (piece for piece, _ in splitter.pre_tokenize_str(text) if len(piece) == 1)
    return of_text("".join(found))


def tokenizers_classes() -> Iterator[tuple[list[str], Ranges]]:
    kept = "".join(piece for piece, _ in pre_tokenizers.WhitespaceSplit().pre_tokenize_str(EVERY))
    yield ["whitespace"], difference(CHARACTERS, of_text(kept))
    yield ["word"], of_text(ask_tiktoken(r"\w"))
    yield ["numeric"], split_off(pre_tokenizers.Digits(individual_digits=True))
    yield ["bert_punctuation"], split_off(pre_tokenizers.Punctuation("isolated"))
    yield ["onig_word"], of_text(ask_onig(r"\W+"))
    for name in POSIX:
        yield [f"posix={name}"], of_text(ask_onig(f"[^[:{name}:]]+"))


def scripts() -> Iterator[tuple[list[str], Ranges]]:
    """UnicodeScripts' own table. It drops a leading character of no script, and joins those of one script."""
    split = pre_tokenizers.UnicodeScripts().pre_tokenize_str
    groups: dict[str, list[str]] = {}
    for piece, _ in split(EVERY):
        known = [character for character in piece if split(character)]
        like = next((first for first in reversed(groups) if len(split(first + known[0])) == 1), known[0])
        groups.setdefault(like, []).extend(known)
    for number, members in enumerate(groups.values(), 1):
        yield [f"script={number}"], of_text("".join(members))


def foldings() -> Iterator[tuple[str, list[str]]]:
    cased = ask_tiktoken(r"[\p{Cased}\p{Changes_When_Casemapped}\p{Changes_When_Casefolded}]")
    orbits = {ask_tiktoken(rf"(?i)\x{{{ord(character):x}}}", cased) for character in cased}
    yield "cases", sorted(orbit for orbit in orbits if len(orbit) > 1)
    longer = [(character, character.casefold()) for character in cased if len(character.casefold()) > 1]
    yield "long_cases", [character + fold for character, fold in longer if not ask_onig(f"(?i){character}", fold)]


def line(names: list[str], ranges: Ranges) -> str:
    edges = [0, *(edge for low, high in union(ranges) for edge in (low, high + 1))]
    return f"{' '.join(names)}\t{' '.join(str(end - start) for start, end in itertools.pairwise(edges))}\n"


def main() -> None:
    lines = [line(names, ranges) for names, ranges in (*tokenizers_classes(), *properties(), *scripts())]
    lines += [f"{name}\t{' '.join(words)}\n" for name, words in foldings()]
    TARGET.write_text("".join(lines), "utf-8", newline="\n")


if __name__ == "__main__":
    main()
