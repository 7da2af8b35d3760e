"""Counting sees each piece once, however the text is divided among blocks and threads."""

import collections
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from outside import sample

from tokmill.corpus import blocks
from tokmill.training import counting
from tokmill.training.recipe import Recipe
from tokmill.training.sources import Corpus
from tokmill.training.trainer import Trainer

splitters = pytest.importorskip("tokenizers").pre_tokenizers

SPECIALS = ("<a b>", "<a", "b b", "\n\n")
# What each model's pieces are, by the references.
PIECES = {
    "char": list,
    "word": lambda text: re.findall(r"--|[,.:;?_!\"()']|(?:(?!--)[^\s,.:;?_!\"()'])+", text),
    "bpe": lambda text: [text[a:b] for _, (a, b) in splitters.ByteLevel(False).pre_tokenize_str(text)],
    "unigram": lambda text: [piece for piece, _ in splitters.Metaspace().pre_tokenize_str(" " + text)],
}
TRAINERS = {}


def counted(model, corpus, threads=2):
    trainer = TRAINERS.get((model, threads)) or Trainer(Recipe(model, SPECIALS, threads=threads))
    TRAINERS[model, threads] = trainer
    counts = trainer.count(trainer.blocks(corpus))
    return dict(zip(counts.texts(), counts.times, strict=True))


def expected(model, texts):
    parts = (part for text in texts for part in re.split("|".join(SPECIALS), text) if part)
    return collections.Counter(piece for part in parts for piece in PIECES[model](part))


@pytest.fixture(scope="module", autouse=True)
def tiny_blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "BLOCK_BYTES", 24)
        patch.setattr(blocks, "ITEM_BYTES", 4)
        patch.setattr(counting, "MAX_CHUNKS", 500)
        patch.setattr(counting, "SPLIT_BYTES", 100)
        yield


@pytest.mark.parametrize("model", PIECES)
@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    st.lists(st.lists(st.sampled_from([*SPECIALS, *" \0\nab.é字", "long" * 5]), max_size=60).map("".join), max_size=4)
)
def test_texts(model, texts):
    assert counted(model, Corpus(texts=texts)) == expected(model, texts)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("model", PIECES)
def test_one_long_file(model, threads, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 6000)
    monkeypatch.setattr(blocks, "MAX_DOCUMENT_BYTES", 50_000)
    whole = "".join([*sample("code", 20), "x" * 9000, *sample("multi", 40, 500), *sample("prose", 20)])
    (tmp_path / "long.txt").write_bytes(whole.encode())
    assert counted(model, Corpus(files=tmp_path), threads) == expected(model, [whole])


def test_a_lone_surrogate_is_counted_as_the_encoder_reads_it():
    assert counted("char", Corpus(texts=["\ud800", "\ud83e\udd89"])) == {"\ufffd": 1, "🦉": 1}
