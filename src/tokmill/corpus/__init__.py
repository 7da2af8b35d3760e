"""Reads documents, packs them into training shards, and reads those shards.

Counting a small file imports this package, so each export is imported on first use.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokmill.corpus.packing import pack
    from tokmill.corpus.shards import Shards

_HOMES = {"Shards": "shards", "pack": "packing"}
__all__ = ["Shards", "pack"]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(__import__(f"{__name__}.{_HOMES[name]}", fromlist=[name]), name)
