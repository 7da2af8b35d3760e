"""Keeps finished tables on disk, so that loading a tokenizer a second time is one read.

A file holds a copy of all that its tables were built from, then their image. It is used only if that copy equals the
source byte for byte, which is surer than a hash, and quicker than importing one. A file that is missing, damaged or
unwritable only makes loading slower.
"""

import os
import sys

from tokmill.engine import compiled
from tokmill.engine.image import checksum, read_image, write_image

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from io import FileIO
    from typing import Any

MOST_FILES = 48
# With the encoder's, the folders of the code that tables depend on. To look at all of tokmill takes 1 ms longer.
BUILDERS = (".", "engine", "engine/built/baseline", "engine/decoders", "engine/tables", "formats", "pattern", "unicode")
_STRETCH = 1 << 16  # compared at a time, so that the same pages serve again


def cache_folder() -> str:
    # platformdirs knows these places too, but importing it takes longer than the rest of a load.
    usual = "~/Library/Caches" if sys.platform == "darwin" else os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return os.path.expanduser(os.environ.get("TOKMILL_CACHE") or os.path.join(usual, "tokmill"))


def _version() -> bytes:
    package = os.path.dirname(os.path.dirname(__file__))
    folders = [os.path.dirname(str(compiled("encoder").__file__)), *(f"{package}/{folder}" for folder in BUILDERS)]
    stamps = sorted(
        (entry.name, (status := entry.stat()).st_size, status.st_mtime_ns)
        for folder in filter(os.path.isdir, folders)  # a frozen application has no folders of source
        for entry in os.scandir(folder)
        if entry.is_file()
    )
    return ascii((sys.version, stamps)).encode()


_VERSION = _version()  # taken at import, so that it describes the code that runs even if that is upgraded meanwhile


def _starts_with(file: "FileIO", parts: list[bytes]) -> bool:
    for part in parts:
        for start in range(0, len(part), _STRETCH):
            stretch = part[start : start + _STRETCH]
            if file.read(len(stretch)) != stretch:
                return False
    return True


def _store(path: str, parts: list[bytes], image: memoryview, key: int) -> None:
    folder = os.path.dirname(path)
    os.makedirs(folder, mode=0o700, exist_ok=True)
    partial = f"{path}.{os.urandom(8).hex()}"
    try:
        with open(partial, "xb") as file:
            file.writelines(parts)
            write_image(file, image, key)
        os.replace(partial, path)
    finally:
        if os.path.exists(partial):
            os.remove(partial)
    for entry in sorted(os.scandir(folder), key=lambda entry: -entry.stat().st_atime)[MOST_FILES:]:
        os.remove(entry.path)


def cached_tables(source: "Iterable[bytes]", build: "Callable[[], dict[str, Any]]") -> "dict[str, Any]":
    """The tables that `build` gives, which must depend on nothing but `source`."""
    parts = [_VERSION, *source]
    outline = ascii([(len(part), checksum(part)) for part in parts]).encode()
    parts, key = [outline, *map(bytes, parts)], checksum(outline)
    path = os.path.join(cache_folder(), "tables", f"{key:016x}")
    try:
        with open(path, "rb", buffering=0) as file:
            if _starts_with(file, parts) and (tables := read_image(file, key)):
                return tables
    except OSError:
        pass
    tables = build()
    try:  # noqa: SIM105 (contextlib is slow to import)
        _store(path, parts, tables["image"], key)
    except OSError:
        pass
    return tables
