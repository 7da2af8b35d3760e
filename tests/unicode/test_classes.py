"""The committed classes are those of the reference libraries."""

import itertools
from bisect import bisect_left

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tokmill.pattern.parser import parse
from tokmill.spec import Pattern
from tokmill.unicode import classes, sets

tokenizers = pytest.importorskip("tokenizers")
tiktoken = pytest.importorskip("tiktoken")

BYTES = {bytes([byte]): byte for byte in range(256)}
COMMON = [r"\s", r"\d", r"\w", r"[\w]", r"\p{Han}", *(rf"\p{{{name}}}" for name in "L Lu Ll Lt Lm Lo M N P S".split())]  # noqa: SIM905


def characters(points):
    return "".join(chr(point) for point in points if 0 <= point <= 0x10FFFF and not 0xD800 <= point <= 0xDFFF)


def around_edges(ranges):
    return characters(
        sorted({point for low, high in ranges for point in (low - 1, low, high, high + 1)} | {*range(256)})
    )


def inside(ranges, text):
    return "".join(character for character in text if sets.contains(ranges, ord(character)))


def matched_by_reference(source, dialect, text):
    if dialect == "onig":
        others = tokenizers.Regex(f"(?m:(?!{source}).)")
        return tokenizers.normalizers.Replace(others, "").normalize_str(text)
    encoding = tiktoken.Encoding("probe", pat_str=source, mergeable_ranks=BYTES, special_tokens={})
    return bytes(encoding.encode_ordinary(text)).decode()


@pytest.mark.parametrize("dialect", ["onig", "tiktoken"])
def test_every_property_has_the_references_edges(dialect):
    names = {name.partition("=")[2] for name in classes._lines() if name.startswith(("gc=", "sc=", "is="))}
    for source in [*COMMON, *(rf"\p{{{name}}}" for name in sorted(names))]:
        ranges = parse(Pattern(source, dialect)).ranges
        text = around_edges(ranges)
        assert inside(ranges, text) == matched_by_reference(source, dialect, text), source


@pytest.mark.long
@pytest.mark.parametrize("dialect", ["onig", "tiktoken"])
@pytest.mark.parametrize("source", COMMON)
def test_common_classes_agree_on_every_code_point(source, dialect):
    ranges = parse(Pattern(source, dialect)).ranges
    members = characters(point for low, high in ranges for point in range(low, high + 1))
    assert members == matched_by_reference(source, dialect, characters(range(0x110000)))


def test_each_character_has_the_same_cases_in_oniguruma():
    cased = "".join(classes.cases())
    for orbit in {*classes.cases().values()}:
        if not classes.long_cases().keys() & set(orbit):
            others = tokenizers.Regex(f"(?i)[^{orbit[0]}]+")
            assert tokenizers.normalizers.Replace(others, "").normalize_str(cased) == orbit


@pytest.mark.parametrize(("name", "splitter"), [("numeric", "Digits"), ("bert_punctuation", "Punctuation")])
def test_a_splitters_class_is_what_it_isolates(name, splitter):
    text = around_edges(classes.ranges(name))
    pieces = getattr(tokenizers.pre_tokenizers, splitter)().pre_tokenize_str("aa".join(["", *text, ""]))
    assert "".join(piece for piece, _ in pieces if len(piece) == 1) == inside(classes.ranges(name), text)


def test_scripts_change_where_the_reference_splits():
    runs = classes.script_runs()
    text = around_edges([(point, point) for point, _ in runs])
    scripts = [runs[bisect_left(runs, (ord(character) + 1,)) - 1][1] for character in text]
    known = [(at, script) for at, script in enumerate(scripts) if script]
    starts = [next(group)[0] for _, group in itertools.groupby(known, key=lambda item: item[1])]
    assert starts == [start for _, (start, _) in tokenizers.pre_tokenizers.UnicodeScripts().pre_tokenize_str(text)]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.sets(st.integers(0, 20)), st.sets(st.integers(0, 20)))
def test_ranges_behave_as_sets(one, other):
    left, right = sets.of_points(one), sets.of_points(other)
    assert sets.union(left, right) == sets.of_points(one | other)
    assert sets.intersection(left, right) == sets.of_points(one & other)
    assert sets.difference(left, right) == sets.of_points(one - other)
    assert sets.overlap(left, right) == bool(one & other)
    assert {point for point in range(22) if sets.contains(left, point)} == one
