"""A base vocabulary grows, and stays what it was."""

import functools

import pytest
from outside import data, sample

import tokmill

BASES = {
    "merges": lambda: tokmill.train(texts=sample("prose"), vocab_size=1000),
    "fallback": lambda: tokmill.train(texts=sample("prose"), vocab_size=1000, style="sentencepiece"),
    "ranks": lambda: tokmill.load(data("vocab/openai/r50k_base.tiktoken")),
    "scores": lambda: tokmill.load(data("vocab/llama2/tokenizer.model")),
}
NEW = 1500


@functools.cache
def pair(name):
    base = BASES[name]()
    texts = sample("multi", 150, 1000) + sample("code", 20)
    return base, tokmill.train(texts=texts, base=base, vocab_size=len(base) + NEW, special_tokens=["<|new|>"])


@pytest.mark.parametrize("name", BASES)
def test_old_ids_stay_and_the_new_text_gets_shorter(name):
    base, tok = pair(name)
    assert list(tok.vocab.items())[: len(base.vocab)] == list(base.vocab.items())
    assert len(tok) == len(base) + NEW
    assert tok.specials == {**base.specials, "<|new|>": len(tok) - 1}
    assert tok.roles == base.roles
    held_out = "".join(sample("multi", 37, 1000))
    assert tok.count(held_out) < 0.85 * base.count(held_out)
    assert tok.decode(tok.encode(held_out)) == held_out


@pytest.mark.parametrize("name", BASES)
def test_in_hugging_face_the_ids_are_the_same_and_each_new_token_is_reached(name, tmp_path):
    tokenizers = pytest.importorskip("tokenizers")
    base, tok = pair(name)
    tok.save(tmp_path)
    theirs = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    for text in sample("multi", 37, 1000) + sample("code", 7):
        assert tok.encode(text) == theirs.encode(text, add_special_tokens=False).ids
    theirs.model.ignore_merges = False
    for id in range(len(base), len(tok) - 1):
        assert [token.id for token in theirs.model.tokenize(tok.token(id))] == [id]


def test_no_new_token_is_overtaken_by_an_old_one_that_merging_could_not_make():
    ranks = {bytes([byte]): byte for byte in range(256)} | {b"abc": 256}
    base = tokmill.from_vocab(ranks, model="bpe", split="gpt2")
    tok = tokmill.train(texts=["ab"] * 9 + ["cd", "cde"] * 4 + ["abcde"] * 3 + ["xy"], base=base, vocab_size=261)
    assert list(tok.vocab)[256:] == ["abc", "ab", "cd", "cde", "xy"]


def test_on_the_same_text_it_goes_on_where_training_stopped():
    options = {"texts": sample("code"), "special_tokens": []}
    extended = tokmill.train(base=tokmill.train(vocab_size=700, **options), vocab_size=2000, **options)
    assert extended.spec == tokmill.train(vocab_size=2000, **options).spec


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vocab_size": None}, "final size"),
        ({"vocab_size": 258}, "has 258 ids"),
        ({"vocab_size": 259, "special_tokens": ["<a>", "<b>"]}, "vocab_size=260"),
        ({"split": "o200k"}, "Leave out split"),
        ({"specials_first": True}, "Leave out specials_first"),
        ({"base": "gpt2"}, "must be a tokenizer"),
        ({"model": "unigram"}, "no use for base"),
    ],
)
def test_what_cannot_extend_is_refused(options, message):
    with pytest.raises(tokmill.TokmillError, match=message):
        tokmill.train(texts=["abc"], **{"base": tokmill.train(texts=["ab"]), "vocab_size": 300, **options})


def test_only_bpe_is_extended():
    with pytest.raises(tokmill.TrainingError, match="WordLevel"):
        tokmill.train(texts=["a"], base=tokmill.from_vocab({"a": 0}), vocab_size=9)
