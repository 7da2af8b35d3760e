"""BPE learns the merges that tokenizers learns."""

import json
import random
import warnings
from array import array

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from outside import corpus, sample

import tokmill
from tokmill.pattern import NAMED, to_onig
from tokmill.spec import Pattern
from tokmill.training import merging
from tokmill.training.counting import Counts
from tokmill.training.recipe import Recipe

tokenizers = pytest.importorskip("tokenizers")
splitters = tokenizers.pre_tokenizers


def reference_merges(texts, splitter, **options):
    reference = tokenizers.Tokenizer(tokenizers.models.BPE())
    reference.pre_tokenizer = splitter
    reference.train_from_iterator(texts, tokenizers.trainers.BpeTrainer(show_progress=False, **options))
    return [tuple(merge) for merge in json.loads(reference.to_str())["model"]["merges"]]


def byte_level_merges(texts, size, split="gpt2", **options):
    splitter = splitters.ByteLevel(add_prefix_space=False, use_regex=split == "gpt2")
    if split != "gpt2":
        pattern = tokenizers.Regex(to_onig(NAMED.get(split) or Pattern(split, "tiktoken")))
        splitter = splitters.Sequence([splitters.Split(pattern, "isolated"), splitter])
    options.update(initial_alphabet=splitters.ByteLevel.alphabet(), special_tokens=["<|endoftext|>"])
    return reference_merges(texts, splitter, vocab_size=size, **options)


def merges(texts, size, **options):
    with warnings.catch_warnings(action="ignore"):
        return tokmill.train(texts=texts, model="bpe", vocab_size=size, **options).spec.model.merges


@pytest.mark.parametrize("split", ["gpt2", "cl100k", "o200k", r"\p{L}+", r"(?<=e) |\n"])
def test_real_text_under_any_pattern(split):
    texts = [*sample("prose", 20), *sample("code", 20), *sample("multi", 40, 500)]
    assert merges(texts, 3000, split=split) == byte_level_merges(texts, 3000, split)


@pytest.mark.long
@pytest.mark.parametrize("name", ["prose", "code", "multi"])
def test_whole_corpora(name):
    assert merges(corpus(name), 32768) == byte_level_merges(corpus(name), 32768)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    st.lists(st.text("aab é", min_size=1, max_size=60), min_size=1), st.sampled_from([1, 3, 2500]), st.integers(1, 40)
)
def test_runs_and_ties(texts, times, count):
    texts = texts[:1] * times + texts
    assert merges(texts, 257 + count) == byte_level_merges(texts, 257 + count)


def test_counts_that_fall_steeply_are_followed_to_the_end():
    texts = ["ab " * 300_000, *sample("prose", 3)]
    assert merges(texts, 700) == byte_level_merges(texts, 700)


def test_a_minimum_count():
    texts = sample("prose")
    assert merges(texts, 9000, min_count=7) == byte_level_merges(texts, 9000, min_frequency=7)


def test_the_longest_token_may_have_the_stated_length():
    texts = sample("code")
    ours = merges(texts, 2000, max_token_length=5)
    assert max(len(left + right) for left, right in ours) == 5
    assert ours == byte_level_merges(texts, 2000, max_token_length=6)  # its bound is exclusive
    assert merges(texts, 2000, max_token_length=1) == []


def test_the_sentencepiece_style_merges_characters():
    texts = sample("multi", 40, 500)
    expected = reference_merges([" " + text for text in texts], splitters.Metaspace(), vocab_size=3000)
    assert merges(texts, 3000 + 256 + 1, style="sentencepiece") == expected


def test_the_sentencepiece_style_loses_no_text():
    tok = tokmill.train(texts=["<0x41> a<0x41> rare 🦉 rare"] * 2 + ["é"], style="sentencepiece", min_count=2)
    assert "é" not in tok.vocab
    for text in ("<0x41>", " a<0x41>", "  é\n字 ", "🦉"):
        assert tok.decode(tok.encode(text)) == text


def test_a_pair_that_is_seen_over_two_to_the_32_times_still_comes_first():
    counts = Counts(*map(memoryview, (b"abcdabx", array("q", [0, 2, 4, 7]), array("q", [2**32 - 1, 2**31, 2]))))
    assert merging.learn_byte_level(counts, Recipe("bpe", (), size=259)).merges == [("a", "b"), ("c", "d"), ("ab", "x")]


@pytest.mark.parametrize("model", ["bpe", "wordpiece", "unigram"])
def test_one_piece_of_a_million_bytes(model):
    dna = "".join(random.Random(0).choices("ACGT", k=1_000_000))
    assert len(tokmill.train(texts=[dna], model=model, vocab_size=4000)) == 4000


def test_a_run_of_one_letter_doubles():
    assert merges(["a" * 2**20], 1000) == [("a" * 2**power,) * 2 for power in range(20)]


def test_wordpiece_learns_no_token_that_is_longer_than_its_longest_word():
    vocab = tokmill.train(texts=["a" * 5000], model="wordpiece").vocab
    assert 64 <= max(len(token.removeprefix("##")) for token in vocab) <= 100


def test_tokens_that_grow_without_bound_are_refused(monkeypatch):
    monkeypatch.setattr(merging, "MAX_VOCABULARY_CHARACTERS", 1000)
    with pytest.raises(tokmill.LimitError, match="max_token_length"):
        merges(["a" * 2**21], 1000)


@pytest.mark.parametrize("options", [{}, {"split": "o200k", "specials_first": True}])
def test_tiktoken_gives_the_same_ids_from_the_ranks_file(options, tmp_path, monkeypatch):
    tiktoken, load = pytest.importorskip("tiktoken"), pytest.importorskip("tiktoken.load")
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    tok = tokmill.train(texts=sample("code") + sample("multi"), vocab_size=3000, **options)
    tok.save_ranks(tmp_path / "own.tiktoken")
    ranks, pattern = load.load_tiktoken_bpe(str(tmp_path / "own.tiktoken")), NAMED[options.get("split", "gpt2")].source
    theirs = tiktoken.Encoding("own", pat_str=pattern, mergeable_ranks=ranks, special_tokens=dict(tok.specials))
    assert theirs.n_vocab == 3000
    for text in sample("code", 31) + sample("multi", 31):
        assert tok.encode(text) == theirs.encode(text)
