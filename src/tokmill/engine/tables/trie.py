"""The table of a trie."""

from tokmill.engine import compiled
from tokmill.errors import LimitError

LONGEST_SEARCHED = 1024


def build_trie(values: dict[bytes, int]) -> bytes:
    """Values are below 2**21 - 1. `native/trie.py` reads the result."""
    return compiled("builder").lay_out_trie(values)


def build_search_trie(values: dict[bytes, int]) -> bytes:
    """A trie that is walked from every place in a text, so that its longest key bounds the time for each byte."""
    if len(longest := max(values, key=len, default=b"")) > LONGEST_SEARCHED:
        start = longest[:20].decode(errors="replace")
        raise LimitError(f"The token that starts {start!r} is over {LONGEST_SEARCHED:,} bytes long. Remove it.")
    return build_trie(values)
