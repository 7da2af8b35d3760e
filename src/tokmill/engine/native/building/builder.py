"""The unit that builds tries and BPE tables."""

# unit: baseline

from tokmill.engine.native.building.merges import PairTable, mark_joins
from tokmill.engine.native.building.tries import lay_out_trie
from tokmill.engine.native.building.vocabulary import (
    holds_pair,
    number_merges,
    single_characters,
    token_lengths,
    unspell_all,
)

__all__ = [
    "PairTable",
    "lay_out_trie",
    "mark_joins",
    "number_merges",
    "holds_pair",
    "single_characters",
    "token_lengths",
    "unspell_all",
]
