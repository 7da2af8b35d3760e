"""Reads ranks files."""

import hashlib
import os
from pathlib import Path

from tokmill.corpus.inputs import Input
from tokmill.errors import LoadError
from tokmill.formats import downloads, known
from tokmill.formats.ranks import parse_ranks


def load_tiktoken_bpe(tiktoken_bpe_file: str | os.PathLike[str], expected_hash: str | None = None) -> dict[bytes, int]:
    """`{token: rank}` from a path or a URL. `expected_hash` is the file's SHA-256."""
    data = _read(os.fspath(tiktoken_bpe_file))
    if expected_hash and hashlib.sha256(data).hexdigest() != expected_hash:
        raise LoadError(f"The SHA-256 of {tiktoken_bpe_file} is not {expected_hash}. Get the file again.")
    return parse_ranks(data)


def _read(place: str) -> bytes:
    if "://" not in place:
        return Path(place).read_bytes()
    for name in known.DOWNLOADS:
        if place == downloads.url_of(name):
            return downloads.published_file(name)
    if place.startswith(("http://", "https://")):
        return downloads.download(place, "Get the file in another way, and pass its path.")
    with Input(place).open() as file:
        return file.read()
