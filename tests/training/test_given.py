"""`from_vocab` keeps the ids that it is given, or says what is wrong with them."""

import pytest

import tokmill


def test_ids_are_kept_whatever_their_order():
    tok = tokmill.from_vocab({"tea": 2, "<stop>": 0, "?": 1}, special_tokens=["<stop>"])
    assert tok.encode("tea?<stop>tea", special="parse") == [2, 1, 0, 2]
    assert list(tok.vocab) == ["<stop>", "?", "tea"]


def test_well_known_markers_are_special_unless_a_list_says_otherwise():
    vocab = {"a": 0, "<|endoftext|>": 1, "<|unk|>": 2}
    tok = tokmill.from_vocab(vocab)
    assert (tok.eos_id, tok.unk_id, tok.encode("a b")) == (1, 2, [0, 2])
    assert tokmill.from_vocab(vocab, special_tokens=[]).specials == {}


def test_characters():
    tok = tokmill.from_vocab({"<BOS>": 0, "a": 1, " ": 2}, model="char", special_tokens=["<BOS>"])
    assert tok.encode("a a", bos=True, eos=True) == [0, 1, 2, 1, 0]
    assert tok.decode([1, 2, 1]) == "a a"


def test_ranks():
    ranks = {bytes([byte]): byte for byte in range(256)} | {b"ab": 256}
    tok = tokmill.from_vocab(ranks, model="bpe", split="gpt2", special_tokens={"<|endoftext|>": 300})
    assert tok.encode("abc", eos=True) == [256, 99, 300]


@pytest.mark.parametrize(
    ("vocab", "options", "message"),
    [
        ({"a": 0, "b": 2}, {}, "'b' leaves a gap, since no token has the id 1"),
        ({"a": 1}, {}, "'a' leaves a gap"),
        ({"a": 0, "b": 2**40}, {}, "'b' leaves a gap"),
        ({"a": 0, "b": -1}, {}, "'b' is negative"),
        ({"a": 0, "b": 0}, {}, "'a' and 'b' share the id 0"),
        ({"a": 0}, {"special_tokens": ["<x>"]}, "'<x>' is not in the vocabulary"),
        ({"a": 0, "<x>": 1}, {"special_tokens": ["<x>", "<x>"]}, "'<x>' is given twice"),
        ({"a": 0, "<x>": 1}, {"model": "char"}, "'<x>' is not one character"),
        ({"a": 0}, {"special_tokens": "a"}, "special_tokens must be a list"),
        ({"a": 0.0}, {}, "id of 'a' must be an int"),
        ({0: "a"}, {}, "must be a str"),
        ({"": 0}, {}, "no text can spell"),
        (["a"], {}, "vocab must be a dict"),
        ({}, {}, "empty"),
        ({"a": 0}, {"model": "unigram"}, "word, char, bpe"),
        ({b"a": 0}, {"model": "bpe"}, "split"),
    ],
)
def test_a_faulty_vocabulary_is_refused(vocab, options, message):
    with pytest.raises(tokmill.TokmillError, match=message):
        tokmill.from_vocab(vocab, **options)
