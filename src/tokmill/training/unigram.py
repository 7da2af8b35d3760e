"""Unigram vocabularies.

BPE proposes twice as many tokens as are wanted. Then, in turn, each token's score becomes the log of its share
of the corpus's likeliest spelling (Viterbi training), and the tokens that save the least are dropped. Uses are whole
numbers, so their sums do not depend on how the pieces are shared among threads.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokmill.corpus.workers import share_out
from tokmill.engine import compiled
from tokmill.engine.tables.trie import build_trie
from tokmill.spec import MAX_IDS, Unigram
from tokmill.training.counting import Counts
from tokmill.training.merging import DROP_RARE, characters, merge_characters
from tokmill.training.recipe import Recipe

DEFAULT_MAX_LENGTH = 16
MAX_LENGTH = 256  # spelling a piece takes its length times this
SURPLUS = 2  # more seeds take longer, and compress held-out text no better
SHARE_KEPT = 0.75  # in each round
SMOOTHING = 0.5  # uses that each token is granted
SCORE_DIGITS = 6
JOB_BYTES = 1 << 16


def learn_unigram(counts: Counts, recipe: Recipe) -> Unigram:
    tokens = sorted(characters(counts, recipe))
    alphabet = len(tokens)
    room = recipe.room(alphabet, "characters", DROP_RARE)
    seeding = recipe.no_longer_than(MAX_LENGTH, DEFAULT_MAX_LENGTH)
    merge_characters(counts, tokens, min(alphabet + SURPLUS * (room - alphabet), MAX_IDS), seeding)
    spellings = [token.encode() for token in tokens]
    scores = np.full(len(tokens), -1.0)
    kept = np.arange(len(tokens))
    surplus = max(len(tokens) - room, 0)
    while True:
        recipe.progress("Pruning", surplus - max(len(kept) - room, 0), surplus)
        values = {spellings[id]: id for id in kept.tolist()}
        trie = build_trie(values)
        uses = _count_uses(counts, trie, scores, recipe.threads)
        scores = np.log((uses + SMOOTHING) / (uses.sum() + SMOOTHING * len(kept))).round(SCORE_DIGITS)
        if len(kept) <= room:
            break
        savings = uses[kept] * (np.array(_segmenter(trie, scores).detours(values)) - 1.0)
        savings[:alphabet] = np.inf
        size = min(int(len(kept) * SHARE_KEPT), np.count_nonzero(savings))
        kept = np.sort(kept[np.argsort(-savings, kind="stable")[: max(size, room)]])
    by_score = kept[np.argsort(-scores[kept], kind="stable")]
    scored = dict(zip([tokens[id] for id in by_score.tolist()], scores[by_score].tolist(), strict=True))
    vocab = recipe.numbered(list(scored))
    return Unigram([(token, scored.get(token, 0.0)) for token in vocab], vocab.get(recipe.unknown))


def _segmenter(trie: bytes, scores: NDArray[np.float64]) -> Any:
    return compiled("segmenter").Segmenter(trie, scores)


def _count_uses(counts: Counts, trie: bytes, scores: NDArray[np.float64], threads: int) -> NDArray[np.int64]:
    shares = []

    def work(jobs: Iterator[tuple[int, int]]) -> None:
        segmenter, uses = _segmenter(trie, scores), np.zeros(len(scores), np.int64)
        for first, last in jobs:
            segmenter.count_uses(counts, first, last, uses)
        shares.append(uses)

    firsts = np.searchsorted(counts.bounds, range(0, len(counts.data), JOB_BYTES)).tolist()
    share_out(pairwise([*firsts, counts.size]), work, threads)
    return np.sum(shares, axis=0)
