"""Fills the memo with the vocabulary's own words, so that a first pass meets fewer misses.

The words go through the encoder itself, so whatever is chosen here, no id can change.
"""

from itertools import islice
from typing import Any

from tokmill.engine import compiled
from tokmill.spec import Spec, WordLevel, WordPiece

_MOST = 1 << 17  # a quarter of the memo; tokens come in order of frequency


def _words(spec: Spec, tokens: list[bytes], byte_level: bool) -> list[bytes]:
    if byte_level:
        return tokens
    if isinstance(spec.model, WordPiece | WordLevel):
        return [b" " + token for token in tokens if token[:2] != b"##"]
    return b"\xff".join(tokens).replace("▁".encode(), b" ").split(b"\xff")  # no UTF-8 holds that byte


def build_seeds(spec: Spec, ids: dict[bytes, int], byte_level: bool, tables: dict[str, Any]) -> list[bytes]:
    if tables["outer"] or not tables["rules"] or not ids:
        return [b"", b""]
    encoder = compiled("encoder").Encoder(tables | {"seeds": [b"", b""]}, "text")
    return encoder._seeds(_words(spec, list(islice(ids, _MOST)), byte_level))
