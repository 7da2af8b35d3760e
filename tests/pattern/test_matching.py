"""Both of our engines find what the pattern's own engine finds."""

import itertools
import json

import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from outside import data, sample
from random_patterns import marked, marked_by_onig, our_matches, random_pattern, random_text, run_automaton, views

from tokmill.errors import LoadError
from tokmill.pattern import NAMED, compile_pattern, find_matches, to_onig
from tokmill.pattern.automaton import CUT, DEAD, END, START
from tokmill.pattern.parser import parse
from tokmill.pattern.tree import may_be_empty
from tokmill.spec import Pattern

pytest.importorskip("tokenizers")
pytest.importorskip("tiktoken")
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

PUBLISHED = {
    "byte level": r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+",
    "bloom": " ?[^(\\s|[.,!?…。，、।۔،])]+",
    "clip": r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+",
    "falcon": "[0-9][0-9][0-9]",
    "spaces": " {2,}",
    "trailing spaces": r"\s+$",
    "han apart": r"[\p{Han}]+|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lo}\p{M}&&[^\p{Han}]]*[\p{Ll}\p{Lo}\p{M}&&[^\p{Han}]]+",
}
HARD_TEXTS = [
    "o'ſ'Se I'LL",
    "1234567 ½²",
    "a \n\n  b\t\r\n c  ",
    "\u088f's",
    "x\u0301/\n/ 中文。",
    "\x1c\x85\u180e a\n",
]


def assert_matches_reference(pattern, texts):
    expected, view = views(pattern, texts)
    for text, answer in zip(texts, expected, strict=True):
        for matches in our_matches(pattern, text):
            assert view(text, matches) == answer, (pattern, text)


def assert_written_alike(pattern, texts):
    source = to_onig(pattern)
    for text in texts:
        assert marked_by_onig(source, text) == marked(text, [*find_matches(pattern, text)]), (pattern, text)


@pytest.mark.parametrize("name", NAMED)
def test_a_named_pattern_has_an_automaton_and_means_the_same_when_saved(name):
    assert compile_pattern(NAMED[name])
    assert_matches_reference(NAMED[name], HARD_TEXTS)
    assert_written_alike(NAMED[name], HARD_TEXTS)


def test_named_patterns_are_those_of_their_publishers(monkeypatch):
    from tiktoken_ext import openai_public

    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda *_, **__: {})
    for name, encoding in {"gpt2": "r50k_base", "cl100k": "cl100k_base", "o200k": "o200k_base"}.items():
        assert NAMED[name].source == getattr(openai_public, encoding)()["pat_str"]
    tekken = json.loads(data("vocab/mistral/tekken_240718.json").read_bytes())
    assert NAMED["tekken"].source == tekken["config"]["pattern"]


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_published_pattern_has_an_automaton(name):
    assert compile_pattern(Pattern(PUBLISHED[name]))
    assert_matches_reference(Pattern(PUBLISHED[name]), HARD_TEXTS)


def test_deepseeks_patterns_have_automata():
    steps = json.loads(data("vocab/deepseek/tokenizer.json").read_bytes())["pre_tokenizer"]["pretokenizers"]
    for step in steps[:3]:
        assert compile_pattern(pattern := Pattern(step["pattern"]["Regex"]))
        assert_matches_reference(pattern, HARD_TEXTS + sample("multi", 20, 200))


def test_the_two_spellings_of_gpt2s_pattern_match_alike():
    automaton = compile_pattern(NAMED["gpt2"])
    for text in map("".join, itertools.product(" \n'sl1.", repeat=4)):
        assert marked(text, run_automaton(automaton, text)) == marked_by_onig(PUBLISHED["byte level"], text)


@pytest.mark.parametrize(
    ("source", "text", "dialects"),
    [
        (r"\p{N}{1,3}+", "1234567", "onig tiktoken"),
        ("a{2}?b", "b aab", "onig tiktoken python"),
        ("a$", "a\na\n", "onig tiktoken python"),
        (r"a\Z", "a\na\n\n", "onig tiktoken python"),
        ("^.", "a\nb\n", "onig tiktoken python"),
        ("^", "a\nb\n", "onig python"),
        ("(?m:^.+$)", "a\nb\n", "onig tiktoken python"),
        ("a*", "baab", "onig python"),
        ("|a", "ab", "onig python"),
        ("a(?i)b|c", "aB c aC C", "onig tiktoken"),
        ("(?i)[a-z]", "ſ\u212aİıﬆ", "onig tiktoken python"),
        (r"(?i)\p{Lu}", "aA", "onig tiktoken"),
        (r"(?i)[^\P{Lu}]", "aA1", "onig tiktoken"),
        (r"\w", "²_\u200d‿Ⅷ", "onig tiktoken python"),
        (r"[\w]", "²_\u200d‿Ⅷ", "onig tiktoken python"),
        (r"\b.", "a²b\u200dc", "onig tiktoken python"),
        (r"\s", "\x85\x1c\u180e\xa0", "onig tiktoken python"),
        (r"\<a\>", "<a> a", "onig tiktoken python"),
        (r"\pL", "apL", "onig tiktoken"),
        ("[[:punct:]]", "$!¡€", "onig tiktoken"),
        ("[a-z&&[^b]]", "abc", "onig tiktoken"),
        ("[a-z--b]", "ab-", "onig tiktoken"),
        ("[a-c-e]", "b-de", "onig tiktoken python"),
        (r"\xc3\xa9", "éÃ©", "onig tiktoken python"),
        (r"\101|\0", "A\0", "onig python"),
        ("(?x) a [ ] b # c", "a b", "onig tiktoken python"),
        ("a(?#comment)+", "aa", "onig tiktoken python"),
        ("a{1, 2}|{b", "a{1, 2}{b", "onig tiktoken python"),
        (r"(?<x>.)\k<x>", "abb", "onig tiktoken"),
        ("(?P<x>.)(?P=x)", "abb", "python"),
        ("(?:a|$)+b", "aab", "python"),
        (r"(?<=\d)(?=(?:\d{3})+(?!\d))", "1234567", "onig python"),
    ],
)
def test_each_dialect_keeps_its_quirks(source, text, dialects):
    for dialect in dialects.split():
        assert_matches_reference(pattern := Pattern(source, dialect), [text])
        if dialect == "onig" or not may_be_empty(parse(pattern)):
            assert_written_alike(pattern, [text])


def test_a_literal_has_no_syntax():
    pattern = Pattern("a.(\\[", "literal")
    assert our_matches(pattern, "ab(\\[ a.(\\[") == [[(6, 11)]] * 2
    assert_written_alike(pattern, ["ab(\\[ a.(\\["])


def check_random_pattern(random, dialect):
    pattern = Pattern(random_pattern(random, dialect, hard=random.random() < 0.5, depth=1), dialect)
    texts = [random_text(random) for _ in range(15)]
    try:
        is_nullable = may_be_empty(parse(pattern))
    except LoadError:
        reject()
    if dialect == "tiktoken" and is_nullable:
        reject()  # tiktoken panics on an empty match
    try:
        views(pattern, texts[:1])
    except Exception:
        reject()  # the reference refuses a few patterns that have a plain meaning
    assert_matches_reference(pattern, texts)
    if not is_nullable:
        assert_written_alike(pattern, texts)


@pytest.mark.parametrize("examples", [40, pytest.param(1000, marks=pytest.mark.long)])
@pytest.mark.parametrize("dialect", ["onig", "tiktoken", "python"])
def test_random_patterns_match_as_in_the_reference(dialect, examples):
    cases = given(st.randoms(use_true_random=True), st.just(dialect))
    settings(max_examples=examples, derandomize=True, deadline=None)(cases(check_random_pattern))()


def test_a_pattern_is_saved_with_only_the_changes_that_it_needs():
    assert to_onig(NAMED["o200k"]) == NAMED["o200k"].source
    expected = NAMED["cl100k"].source.replace(r"\p{N}{1,3}+", r"(?>\p{N}{1,3})").replace("$", r"\z")
    assert to_onig(NAMED["cl100k"]) == expected
    assert compile_pattern(Pattern(expected)).steps == compile_pattern(NAMED["cl100k"]).steps


@pytest.mark.parametrize("source", ["a*", "(?<=a)b", "^a", r"\ba", r"(a)\1", "a(?=bc)", "[ab]*a[ab]{20}", "a{2100}"])
def test_a_pattern_outside_the_subset_has_no_automaton(source):
    assert compile_pattern(Pattern(source)) is None


@pytest.mark.parametrize(("source", "at_end", "at_cut"), [("a$", 1, 0), ("a(?!b)", 1, 1), ("a(?=b)", 0, 0)])
def test_a_cut_is_neither_a_character_nor_the_end(source, at_end, at_cut):
    automaton = compile_pattern(Pattern(source, "tiktoken"))
    row = automaton.steps[automaton.steps[START][dict(automaton.classes)[ord("a")]] >> 1]
    assert (row[END], row[CUT]) == (at_end, at_cut)


def test_the_automaton_dies_as_soon_as_no_match_can_follow():
    automaton = compile_pattern(Pattern("abc(?=d)e"))
    assert [set(row) for row in automaton.steps] == [{DEAD}, {DEAD}]
