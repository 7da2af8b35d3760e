"""Texts on which tokenizers are known to disagree, for the tests and for `tools/conformance.py`."""

import csv
import functools
import json
import random

from outside import data

CODE_POINTS = [*range(0xD800), *range(0xE000, 0x110000)]
# Between letters, as a word, doubled after a digit, before a contraction and a line end, and with a mark and a capital.
CONTEXTS = ("a{0}b ", " {0} ", "1{0}{0}.", "{0}'s\n", "'{0}\u0301A")
_FRAGMENTS = [
    *" \t\n\r\x0b\x0c\x00\x04\x1f\x7f\x85\xa0\xad\u2003\u2028\u200b\u200d\u3000\ufeff\ufffd▁",
    *"aeiAZsStT019'’\".,!?-_/\\<>|[]#$%(){}=+*",
    *"éÉßſİıǅﬁ½²Ⅳ٣ΣςЖж中文日本語ｶﾞ한ᄒ\u1161\u11abกำकि्\u0301\u0327\ufe0f🦉👍🏽🇫🇷\u088f\U000e0041",
    *("  ", "    ", "\r\n", "\n\n", " the", "The", "ing", "'s", "'S", "'ll", "n't", "123", "1234567", "...", "--"),
    *("<0x41>", "##", "Ġ", "http://", "a" * 40, " " * 21),
]


def jtokkit_cases(encoding):
    """(text, ids)"""
    with data(f"conformance/jtokkit/{encoding}_encodings.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file, skipinitialspace=True))[1:]
    return [(row[0], json.loads(row[1])) for row in rows if row]


def llama_cpp_cases(vocabulary):
    """(text, ids)"""
    inputs, outputs = (data(f"conformance/llama.cpp/ggml-vocab-{vocabulary}.gguf.{end}") for end in ("inp", "out"))
    texts = inputs.read_bytes().decode().split("\n__ggml_vocab_test__\n")[:-1]
    return list(zip(texts, ([*map(int, line.split())] for line in outputs.read_text().splitlines()), strict=True))


@functools.cache
def normalization_inputs():
    """Each line of Unicode's NormalizationTest.txt, as its distinct forms with spaces between."""
    lines = data("conformance/unicode-15.0/NormalizationTest.txt").read_text(encoding="utf-8").splitlines()
    rows = (dict.fromkeys(line.split(";")[:5]) for line in lines if line[:1] not in "#@")
    return [" ".join("".join(chr(int(point, 16)) for point in form.split()) for form in row) for row in rows if row]


def in_context(context, points, each=64):
    """Texts of `each` code points, every one of them in the context."""
    parts = [context.format(chr(point)) for point in points]
    return ["".join(parts[start : start + each]) for start in range(0, len(parts), each)]


def runs(longest=16):
    """A run of one character has many segmentations of equal score, so the last bit of a sum decides."""
    return [chr(point) * length for point in range(0x20, 0x7F) for length in range(2, longest)]


def random_texts(count, seed=0, more=()):
    chance, fragments = random.Random(seed), [*_FRAGMENTS, *more]
    return ["".join(chance.choices(fragments, k=chance.randrange(1, 24))) for _ in range(count)]
