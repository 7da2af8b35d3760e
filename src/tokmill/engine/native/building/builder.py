"""The unit that builds tries and BPE tables."""

# unit: baseline

from tokmill.engine.native.building.merges import PairTable, mark_joins
from tokmill.engine.native.building.tries import lay_out_trie

__all__ = ["PairTable", "lay_out_trie", "mark_joins"]
