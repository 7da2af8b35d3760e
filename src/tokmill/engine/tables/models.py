"""The tables of the models that search a trie."""

from array import array
from typing import Any

from tokmill.engine.tables.packing import NONE, byte_tokens, words
from tokmill.engine.tables.trie import build_search_trie, build_trie
from tokmill.spec import Unigram, WordLevel, WordPiece

_UNKNOWN_PENALTY = 10.0


def build_word_level(model: WordLevel, ids: dict[bytes, int]) -> dict[str, Any]:
    return {"trie": build_trie(ids), "unknown": NONE if model.unk is None else model.vocab.get(model.unk, NONE)}


def build_word_piece(model: WordPiece, ids: dict[bytes, int]) -> dict[str, Any]:
    return {
        "trie": build_search_trie(ids),
        "unknown": model.vocab.get(model.unk, NONE),
        "prefix": model.prefix.encode(),
        "most_characters": max(0, min(model.max_word_length, 2**32)),
    }


def build_unigram(model: Unigram, vocab: dict[str, int], ids: dict[bytes, int]) -> dict[str, Any]:
    scores = [score for _, score in model.pieces]
    if model.sentencepiece:
        unusual = {*model.atoms, *model.inert}
        lowest = min((score for piece, score in model.pieces if piece not in unusual), default=0.0)
        for atom, score in model.atom_scores().items():
            scores[vocab[atom]] = score
        *scores, unknown_score = array("f", [*scores, lowest - _UNKNOWN_PENALTY])
    else:
        unknown_score = min(scores, default=0.0) - _UNKNOWN_PENALTY
    return {
        "trie": build_search_trie(ids),
        "unknown": NONE if model.unk_id is None else model.unk_id,
        "scores": array("d", scores).tobytes(),
        "unknown_score": unknown_score,
        "byte_tokens": words(byte_tokens(vocab, model.byte_fallback)),
        "sentencepiece": model.sentencepiece,
        "longest": max(4, max(map(len, ids), default=0)),
    }
