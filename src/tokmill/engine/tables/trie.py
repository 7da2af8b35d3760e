"""The table of a trie."""

from tokmill.engine import compiled


def build_trie(values: dict[bytes, int]) -> bytes:
    """Values are below 2**21 - 1. `native/trie.py` reads the result."""
    return compiled("builder").lay_out_trie(values)
