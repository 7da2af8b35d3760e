"""Unigram and WordPiece vocabularies compress unseen text as well as those of the references."""

import io
import math

import pytest
from outside import sample

import tokmill

tokenizers = pytest.importorskip("tokenizers")
SIZE = 4000


def halves(name):
    texts = sample(name, 300, 400 if name == "multi" else 1500)
    return texts[::2], texts[1::2]


def our_count(model, seen, unseen):
    return sum(map(tokmill.train(texts=seen, model=model, vocab_size=SIZE).count, unseen))


def their_count(reference, trainer, seen, unseen):
    reference.train_from_iterator(seen, trainer)
    return sum(map(len, reference.encode_batch(unseen)))


@pytest.mark.parametrize("name", ["prose", "code", "multi"])
def test_unigram_against_sentencepiece(name):
    sentencepiece = pytest.importorskip("sentencepiece")
    (seen, unseen), model = halves(name), io.BytesIO()
    lossless = {"character_coverage": 1.0, "normalization_rule_name": "identity", "remove_extra_whitespaces": False}
    options = {"vocab_size": SIZE, "max_sentence_length": 10_000, "num_threads": 1, "minloglevel": 2, **lossless}
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(seen), model_writer=model, **options)
    theirs = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue()).encode(unseen)
    assert our_count("unigram", seen, unseen) <= 1.01 * sum(map(len, theirs))


@pytest.mark.long
@pytest.mark.parametrize("name", ["prose", "code", "multi"])
def test_unigram_against_tokenizers(name):
    reference = tokenizers.Tokenizer(tokenizers.models.Unigram())
    reference.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    options = {"special_tokens": ["<|endoftext|>", "<|unk|>"], "unk_token": "<|unk|>", "show_progress": False}
    trainer = tokenizers.trainers.UnigramTrainer(vocab_size=SIZE, **options)
    assert our_count("unigram", *halves(name)) <= 1.01 * their_count(reference, trainer, *halves(name))


@pytest.mark.parametrize("name", ["prose", "code", "multi"])
def test_wordpiece_against_tokenizers(name):
    reference = tokenizers.Tokenizer(tokenizers.models.WordPiece())
    reference.normalizer = tokenizers.normalizers.BertNormalizer(lowercase=False)
    reference.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    trainer = tokenizers.trainers.WordPieceTrainer(vocab_size=SIZE, special_tokens=specials, show_progress=False)
    assert our_count("wordpiece", *halves(name)) <= 1.01 * their_count(reference, trainer, *halves(name))


def test_unigram_scores_are_log_probabilities_of_tokens_no_longer_than_allowed():
    tok = tokmill.train(texts=sample("prose"), model="unigram", vocab_size=1000, max_token_length=4)
    pieces = tok.spec.model.pieces[:-2]
    assert sum(math.exp(score) for _, score in pieces) == pytest.approx(1, abs=1e-4)
    assert max(len(piece) for piece, _ in pieces) == 4


@pytest.mark.parametrize("model", ["unigram", "wordpiece"])
def test_a_rare_character_is_unknown_under_a_minimum_count(model):
    tok = tokmill.train(texts=["ab ab aéb"], model=model, min_count=2)
    assert tok.unk_id in tok.encode("é") and tok.unk_id not in tok.encode("ab")
