"""A pattern with no automaton gets time for as long as it gets on through the text."""

import re

import pytest

from tokmill.errors import LimitError
from tokmill.pattern import backtracking, find_matches
from tokmill.spec import Pattern
from tokmill.unicode.classes import ranges

ENDLESS = Pattern("(?<!x)(a|aa)+$")


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(backtracking, "BASE_SECONDS", 0.03)
    monkeypatch.setattr(backtracking, "_debt", backtracking._Debt())


@pytest.mark.parametrize("text", ["a" * 80 + "b", "x" * 100_000 + "a" * 80 + "b"], ids=len)
def test_endless_backtracking_is_refused(impatient, text):
    with pytest.raises(LimitError, match="nested or overlapping repeats"):
        list(find_matches(ENDLESS, text))


def test_matches_that_each_cost_too_much_are_refused(impatient):
    with pytest.raises(LimitError):
        list(find_matches(Pattern("(?<!x)(a|aa)+$|b"), ("a" * 18 + "b") * 5000))


def test_pieces_that_each_cost_too_much_are_refused_and_the_next_text_is_not(impatient):
    with pytest.raises(LimitError):
        for _ in range(5000):
            list(find_matches(ENDLESS, "a" * 18 + "b"))
    assert list(find_matches(ENDLESS, "baa")) == [(1, 3)]


@pytest.mark.parametrize("source", [r"\b[a-z]+", r"[a-z]*", r"(?<=l)|[a-z]"])
def test_a_search_that_is_interrupted_goes_on_where_it_was(monkeypatch, source):
    monkeypatch.setattr(backtracking, "_SLICE_SECONDS", 0.0002)
    text = "the mill,  wheel " * 2000
    assert list(find_matches(Pattern(source, "python"), text)) == [match.span() for match in re.finditer(source, text)]


@pytest.mark.parametrize("dialect", ["python", "onig"])
def test_a_long_search_for_a_rare_match_earns_its_time(impatient, monkeypatch, dialect):
    monkeypatch.setattr(backtracking, "_SLICE_SECONDS", 0.0002)
    monkeypatch.setattr(backtracking, "SEARCH_SECONDS_PER_CHARACTER", 0)
    monkeypatch.setattr(backtracking, "SECONDS_PER_CHARACTER", 1)
    monkeypatch.setattr(backtracking, "_STRIDE", 500)
    source, text = r"(?<=\w)(\w)\1", "".join("水车\n" * gap + "mill" for gap in (100_000, 0, 499, 500, 3000))
    assert list(find_matches(Pattern(source, dialect), text)) == [match.span() for match in re.finditer(source, text)]


@pytest.mark.parametrize(("source", "is_inside"), [(r"\w", True), (r"\W", False)])
def test_a_large_class_has_each_of_its_ends(source, is_inside):
    ends = [point for span in ranges("word") for point in span]
    beside = [point for first, last in ranges("word") for point in (first - 1, last + 1)]
    text = "".join(map(chr, ends + beside))
    wanted = range(len(ends)) if is_inside else range(len(ends), len(text))
    assert [start for start, _ in find_matches(Pattern(source, "tiktoken"), text)] == list(wanted)
