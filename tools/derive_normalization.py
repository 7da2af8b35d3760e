"""Writes src/tokmill/unicode/normalization.json by asking tokenizers about every code point.

That library mixes Unicode versions (9 for the forms, 8 for BERT's classes, 17 for case and graphemes), so no other
source agrees with it. Run this when the reference release changes: python tools/derive_normalization.py
"""

import itertools
import json
import struct
from collections.abc import Iterable, Sequence
from pathlib import Path

from tokenizers import normalizers

TARGET = Path(__file__).resolve().parents[1] / "src/tokmill/unicode/normalization.json"
SEPARATOR = "\N{SNOWMAN}"  # no normalizer changes it, makes it, or composes it
EVERY = [chr(point) for point in range(0x110000) if not 0xD800 <= point < 0xE000]
BATCH = 20_000

ACUTE, JOINER, PICTURE, PREPEND = "\u0301", "\u200d", "\N{COPYRIGHT SIGN}", "\u0600"
LOWEST_MARK, HIGHEST_MARK = "\u0334", "\u0345"
KA, VIRAMA = "\u0915", "\u094d"
LEADING, VOWEL, TRAILING = "\u1100", "\u1161", "\u11a8"


def ask(normalizer: normalizers.Normalizer, texts: Sequence[str], separator: str = SEPARATOR) -> list[str]:
    answers = []
    for start in range(0, len(texts), BATCH):
        answers += normalizer.normalize_str(separator.join(texts[start : start + BATCH])).split(separator)
    assert len(answers) == len(texts)
    return answers


def changes(normalizer: normalizers.Normalizer) -> dict[str, str]:
    asked = [character for character in EVERY if character != SEPARATOR]
    return {old: new for old, new in zip(asked, ask(normalizer, asked), strict=True) if old != new}


def ranges(characters: Iterable[str]) -> list[list[int]]:
    """The first and last code point of each run."""
    found: list[list[int]] = []
    for point in sorted(map(ord, characters)):
        if found and found[-1][1] == point - 1:
            found[-1][1] = point
        else:
            found.append([point, point])
    return found


def becoming(changed: dict[str, str], result: str) -> list[list[int]]:
    return ranges(old for old, new in changed.items() if new == result)


def compositions(canonical: dict[str, str]) -> dict[str, str]:
    """Marks compose in order, so a composite's last part joins what the parts before it have become."""
    compose = normalizers.NFC().normalize_str
    return {compose(parts[:-1]) + parts[-1]: whole for whole, parts in canonical.items() if compose(whole) == whole}


def combining_classes(decomposed: dict[str, str]) -> dict[str, int]:
    """Only the order of the classes shows, so they are numbered from 1 with no gaps."""
    nfd = normalizers.NFD()
    asked = [character for character in EVERY if character not in decomposed and character != SEPARATOR]
    answers = ask(nfd, [HIGHEST_MARK + character + LOWEST_MARK for character in asked])
    marks = nfd.normalize_str("".join(c for c, new in zip(asked, answers, strict=True) if new[-1] != LOWEST_MARK))
    classes = {marks[0]: 1}
    for before, mark in itertools.pairwise(marks):
        classes[mark] = classes[before] + (nfd.normalize_str(mark + before) != mark + before)
    return dict(sorted(classes.items()))


def counting_normalizer() -> normalizers.Normalizer:
    """Keeps line feeds, and writes one x for a grapheme of under six bytes, or for each character of a longer one.

    Its character map is a double array in which every single byte is a key.
    """
    children, leaves, has_leaf, is_leaf = 256, 512, 1 << 8, 1 << 31
    units = [children << 10] + [is_leaf] * 767
    for byte in range(1, 256):
        units[children + byte] = (children ^ leaves) << 10 | has_leaf | byte
    units[leaves + ord("\n")] |= 2
    return normalizers.Precompiled(struct.pack("<769I", 4 * len(units), *units) + b"x\0\n\0")


def probe(characters: Iterable[str], before: str, after: str, count: int) -> set[str]:
    """The characters for which the counting normalizer, in this context, counts `count`."""
    asked = list(characters)
    answers = ask(counting_normalizer(), [before + character + after for character in asked], "\n")
    return {character for character, answer in zip(asked, answers, strict=True) if len(answer) == count}


def grapheme_properties() -> dict[str, set[str]]:
    """The sides of the rules of UAX #29. Flags are left out: they are too long for Precompiled to treat as one."""
    asked = [character for character in EVERY if character not in "\0\r\n"]  # a map cannot see the first
    control = probe(asked, "", ACUTE * 2, 2) | set("\0\r\n")
    attaches = probe(asked, "a", "", 1)
    prepend = probe(asked, "", "a", 1)
    bases = sorted(set(asked) - control - attaches - prepend)
    before_vowel = probe(bases, "", VOWEL + ACUTE, 3)
    before_trailing = probe(bases, "", TRAILING + ACUTE, 3)
    hangul = before_vowel | before_trailing
    return {
        "control": control,
        "attaches": attaches,
        "prepend": prepend,
        "extend": probe(attaches, PICTURE, JOINER + PICTURE + ACUTE, 5),
        "picture": probe(bases, "", JOINER + PICTURE + ACUTE, 4),
        "consonant": probe(bases, "", VIRAMA + KA + ACUTE, 4),
        "linker": probe(attaches, KA, KA + ACUTE, 4),
        "in_conjunct": probe(attaches, KA, VIRAMA + KA + ACUTE, 5),
        "leading": before_vowel - before_trailing,
        "ends_in_vowel": before_vowel & before_trailing,
        "ends_in_trailing": before_trailing - before_vowel,
        "after_leading": probe(hangul, PREPEND + LEADING, "", 3),
        "after_vowel": probe(hangul, PREPEND + VOWEL, "", 3),
        "after_trailing": probe(hangul, PREPEND + TRAILING, "", 3),
    }


def bert(option: str) -> dict[str, str]:
    options = dict.fromkeys(["clean_text", "handle_chinese_chars", "strip_accents", "lowercase"], False)
    return changes(normalizers.BertNormalizer(**options | {option: True}))


def derive() -> dict[str, object]:
    decomposed = changes(normalizers.NFD())
    canonical = {whole: parts for whole, parts in decomposed.items() if not "\uac00" <= whole <= "\ud7a3"}
    cleaned, nmt = bert("clean_text"), changes(normalizers.Nmt())
    return {
        "canonical": canonical,
        "compatible": {old: new for old, new in changes(normalizers.NFKD()).items() if decomposed.get(old) != new},
        "compositions": compositions(canonical),
        "combining_classes": combining_classes(decomposed),
        "lowercase": changes(normalizers.Lowercase()),
        "marks": becoming(changes(normalizers.StripAccents()), ""),
        "nmt_dropped": becoming(nmt, ""),
        "nmt_spaces": becoming(nmt, " "),
        "bert_dropped": becoming(cleaned, ""),
        "bert_spaces": becoming(cleaned, " "),
        "bert_chinese": ranges(bert("handle_chinese_chars")),
        "bert_accents": becoming(bert("strip_accents"), ""),
        "graphemes": {name: ranges(members) for name, members in grapheme_properties().items()},
    }


if __name__ == "__main__":
    lines = [f'"{name}":{json.dumps(table, separators=(",", ":"))}' for name, table in derive().items()]
    TARGET.write_text("{\n" + ",\n".join(lines) + "\n}\n", "ascii")
