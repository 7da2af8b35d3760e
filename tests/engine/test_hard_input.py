"""Long runs of one thing, and input past a limit."""

import pytest
from small_tokenizers import KINDS, expected, pair

import tokmill
from tokmill.spec import BPE, MAX_IDS, AddedToken, Lowercase, Pattern, Spec, Split, Unigram, WordLevel, WordPiece

RUNS = ["l", " ", "7", "\n", "\u0301", "🦉", "<|end of text|", "\0", "水", "<right> ", " <left>"]
LONG = "a" * 1025
PAST_A_LIMIT = {
    "id": (Spec(WordLevel({"a": MAX_IDS})), "ids run from 0 to 2,097,149"),
    "huge id": (Spec(WordLevel({"a": 0}), added=(AddedToken("<s>", 2**31),)), "'<s>' has the id 2147483648"),
    "added token": (Spec(WordLevel({"a": 0}), added=(AddedToken(LONG, 1),)), "over 1,024 bytes"),
    "word piece": (Spec(WordPiece({LONG: 0})), "over 1,024 bytes"),
    "unigram piece": (Spec(Unigram([(LONG, 0.0)])), "over 1,024 bytes"),
    "affix": (Spec(BPE({"a": 0}, [], prefix="#" * 65)), "over 64 bytes"),
    "stages": (Spec(WordLevel({"a": 0}), normalizers=(Lowercase(),) * 257), "over 256 normalizers"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_long_runs_have_the_ids_of_the_reference(kind):
    for run in RUNS:
        text = run * (5000 // len(run)) + "x"
        assert pair(kind)[0].encode(text) == expected(kind, text), ascii(run)


@pytest.mark.parametrize("kind", KINDS)
def test_a_lone_surrogate_is_the_replacement_character(kind):
    assert pair(kind)[0].encode("a\udc00" + "\ud800" * 5000) == expected(kind, "a" + "\ufffd" * 5001)


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_tokenizer_past_a_limit_is_refused(name):
    spec, message = PAST_A_LIMIT[name]
    with pytest.raises(tokmill.LimitError, match=message):
        tokmill.Tokenizer.from_spec(spec)


def test_the_highest_id_works():
    vocab = {"a": 0, "b": MAX_IDS - 2, "ab": MAX_IDS - 1}
    tok = tokmill.Tokenizer.from_spec(Spec(BPE(vocab, [("a", "b")])))
    assert tok.encode("abb") == [vocab["ab"], vocab["b"]]


@pytest.mark.parametrize(("vocab", "message"), [({"a": -1}, "'a' has the id -1"), ({"a": 0, "b": 0}, "share the id 0")])
def test_ids_that_cannot_be_are_refused(vocab, message):
    with pytest.raises(tokmill.VocabularyError, match=message):
        tokmill.Tokenizer.from_spec(Spec(WordLevel(vocab)))


def test_a_pattern_that_takes_quadratic_time_is_refused_and_the_tokenizer_lives_on():
    tok = tokmill.Tokenizer.from_spec(Spec(WordLevel({"aab": 0}), splitters=(Split(Pattern("a*b")),)))
    with pytest.raises(tokmill.LimitError, match="quadratic time"):
        tok.encode("a" * 100_000)
    assert tok.encode("aabaab") == [0, 0]
