"""Keeps finished tables on disk, so that loading a tokenizer a second time is one read.

A file is named by a hash of the tokenizer's source and of tokmill's own files, and is checked before use. One that is
missing, damaged or unwritable only makes loading slower.
"""

from __future__ import annotations

import os
import sys

from tokmill.engine.image import read_image, write_image

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

MOST_FILES = 48


def cache_folder() -> str:
    # platformdirs knows these places too, but importing it takes longer than the rest of a load.
    usual = "~/Library/Caches" if sys.platform == "darwin" else os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return os.environ.get("TOKMILL_CACHE") or os.path.join(os.path.expanduser(usual), "tokmill")


def _stamps(folder: str) -> Iterator[str]:
    for entry in os.scandir(folder):
        if entry.is_file():
            status = entry.stat()
            yield f"{entry.name} {status.st_size} {status.st_mtime_ns}"
        elif entry.is_dir() and entry.name != "__pycache__":
            yield from _stamps(entry.path)


# Taken at import, so that it describes the code that runs even if the package is upgraded meanwhile.
_VERSION = ascii((sys.version, sorted(_stamps(os.path.dirname(os.path.dirname(__file__)))))).encode()


def _key(source: Iterable[bytes]) -> bytes:
    from hashlib import sha256

    digest = sha256(_VERSION)
    for part in source:
        digest.update(len(part).to_bytes(8, "little"))
        digest.update(part)
    return digest.digest()


def _store(path: str, key: bytes, image: Any) -> None:
    folder = os.path.dirname(path)
    os.makedirs(folder, mode=0o700, exist_ok=True)
    partial = f"{path}.{os.urandom(8).hex()}"
    try:
        with open(partial, "xb") as file:
            write_image(file, image, key)
        os.replace(partial, path)
    finally:
        if os.path.exists(partial):
            os.remove(partial)
    for entry in sorted(os.scandir(folder), key=lambda entry: -entry.stat().st_atime)[MOST_FILES:]:
        os.remove(entry.path)


def cached_tables(source: Iterable[bytes], build: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The tables that `build` gives, which must depend on nothing but `source`."""
    key = _key(source)
    path = os.path.join(cache_folder(), "tables", key.hex())
    try:
        with open(path, "rb", buffering=0) as file:
            if tables := read_image(file, key):
                return tables
    except OSError:
        pass
    tables = build()
    try:  # noqa: SIM105 (contextlib is slow to import)
        _store(path, key, tables["image"])
    except OSError:
        pass
    return tables
