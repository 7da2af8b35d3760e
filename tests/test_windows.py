"""`truncate` and `chunks` give slices of the text that fit."""

import csv
import functools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from outside import data, hub, sample

import tokmill
from tokmill import windows
from tokmill.errors import ArgumentError, ArgumentTypeError, UnknownTokenError

SOURCES = {
    "gpt2": lambda: data("vocab/gpt2"),
    "llama2": lambda: data("vocab/llama2/tokenizer.model"),
    "bert": lambda: hub("google-bert/bert-base-uncased"),
    "t5": lambda: hub("google-t5/t5-small"),
}
PARTS = [
    " ",
    "  ",
    "\n",
    "a",
    "word",
    "unbelievably",
    ".",
    "🦉",
    "饕",
    "の",
    "ﬁ",
    "½",
    "İ",
    "e\u0301",
    "</s>",
    "\ud800",
]
tricky = st.lists(st.sampled_from(PARTS), max_size=30).map("".join)


@functools.cache
def load(name):
    return tokmill.load(SOURCES[name]())


class Metered:
    """Adds up how much text a tokenizer is given."""

    def __init__(self, tok):
        self.tok, self.characters = tok, 0

    def count(self, text):
        self.characters += len(text)
        return self.tok.count(text)

    def spans(self, text, special):
        self.characters += len(text)
        return self.tok.spans(text, special=special)


def test_truncation_gives_the_ids_that_jtokkit_expects():
    tok = tokmill.load(data("vocab/openai/cl100k_base.tiktoken"))
    with open(data("conformance/jtokkit/cl100k_base_encodings.csv"), encoding="utf-8", newline="") as file:
        _, *cases = csv.reader(file, skipinitialspace=True)
    assert len(cases) > 100
    for text, _, truncated in cases:
        assert tok.encode(tok.truncate(text, 10), special="text") == json.loads(truncated)


@pytest.mark.parametrize("name", SOURCES)
@settings(max_examples=60)
@given(tricky, st.integers(0, 12))
def test_a_truncated_text_is_a_prefix_that_fits(name, text, n):
    tok = load(name)
    prefix = tok.truncate(text, n)
    assert text.startswith(prefix)
    assert tok.count(prefix) <= n
    assert (prefix == text) == (tok.count(text) <= n)


@pytest.mark.parametrize("name", SOURCES)
def test_a_truncated_document_has_the_first_ids_of_the_whole(name):
    tok, text = load(name), data("seed/the-verdict.txt").read_text()
    ids = tok.encode(text)
    for n in (2, 100, 2000):
        assert tok.encode(tok.truncate(text, n)) == ids[:n]


@pytest.mark.parametrize("name", SOURCES)
@settings(max_examples=60)
@given(tricky, st.integers(5, 12))
def test_chunks_fit_and_join_to_the_text(name, text, n):
    tok = load(name)
    chunks = tok.chunks(text, n)
    assert "".join(chunks) == text
    assert all(chunk and tok.count(chunk) <= n for chunk in chunks)


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize("overlap", [0, 8, 31])
def test_chunks_of_documents_are_full_and_leave_nothing_out(name, overlap):
    tok = load(name)
    for text in sample("multi", 12, 300):
        chunks = tok.chunks(text, 32, overlap)
        start, covered = -1, 0
        for chunk in chunks:
            start = text.rindex(chunk, start + 1, covered + len(chunk))
            assert start + len(chunk) > covered
            assert tok.count(chunk) <= 32
            covered = start + len(chunk)
        assert covered == len(text)
        assert overlap or len(chunks) <= tok.count(text) // 24 + 1


def test_chunks_overlap_by_whole_tokens():
    assert load("gpt2").chunks("a b c d e f g", 3, 1) == ["a b c", " c d e", " e f g"]


def test_a_character_is_never_split():
    tok = load("gpt2")
    assert [tok.truncate("a🦉b", n) for n in range(6)] == ["", "a", "a", "a", "a🦉", "a🦉b"]
    with pytest.raises(ArgumentError, match="'🦉' at character 1 takes 3 tokens"):
        tok.chunks("a🦉b", 2)


def test_truncating_reads_only_the_start_of_a_huge_text():
    tok = Metered(load("gpt2"))
    assert windows.truncate(tok, "word " * 2_000_000, 3) == "word word word"
    assert tok.characters < 1000


@pytest.mark.parametrize("name", ["gpt2", "bert"])
@pytest.mark.parametrize("unit", ["word ", "a", " ", "🦉", "a" + " " * 2000])
def test_chunking_reads_the_text_a_few_times_at_most(name, unit):
    tok, text = Metered(load(name)), unit * (100_000 // len(unit))
    assert "".join(windows.chunks(tok, text, 500)) == text
    assert tok.characters < 6 * len(text)


def test_only_a_word_that_is_needed_can_be_unknown():
    tok = tokmill.from_vocab({"seventeen": 0}, model="word", special_tokens=[])
    text = "seventeen " * 500
    assert "".join(tok.chunks(text, 7)) == text
    assert tok.truncate("seventeen seventeen other", 1) == "seventeen"
    with pytest.raises(UnknownTokenError) as raised:
        tok.chunks(text + "other", 7)
    assert (raised.value.token, raised.value.position) == ("other", len(text))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda tok: tok.truncate(b"a", 1), ArgumentTypeError, "text must be a str"),
        (lambda tok: tok.truncate("a", 1.0), ArgumentTypeError, "n must be an int"),
        (lambda tok: tok.truncate("a", -1), ArgumentError, "n is -1"),
        (lambda tok: tok.chunks("a", 0), ArgumentError, "n is 0"),
        (lambda tok: tok.chunks("a", 2, -1), ArgumentError, "overlap is -1"),
        (lambda tok: tok.chunks("a", 2, 2), ArgumentError, "less than n"),
    ],
)
def test_a_bad_argument_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call(load("gpt2"))
