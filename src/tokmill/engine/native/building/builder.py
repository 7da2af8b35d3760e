"""The unit that builds tries and BPE tables."""

# unit: baseline

from tokmill.engine.native.building.tries import lay_out_trie

__all__ = ["lay_out_trie"]
