"""The metadata at the start of a GGUF file.

The gguf package makes NumPy arrays for each string, which takes seconds for a vocabulary, and maps the weights too.
"""

import struct

from tokmill.engine import compiled
from tokmill.errors import LimitError, LoadError, UnsupportedError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from io import FileIO
    from typing import Any

MAX_VALUES = 2_000_000  # Gemma's 262,144 tokens, with their scores, kinds and merges, come to 1.3 million
MAX_ENTRIES = 10_000  # published files have about 50
_UINT32, _STRING, _ARRAY, _UINT64 = 4, 8, 9, 10
_CODES = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_WANTED = (b"tokenizer.", b"general.architecture")
_COUNT_AT = 16  # after the magic word, the version and the number of tensors
_FIRST_READ = 1 << 20


class _Walk:
    """Raises EOFError where the data ends too early, and ValueError where it is damaged."""

    def __init__(self, data: bytes) -> None:
        self.data, self.at, self.values_left = data, _COUNT_AT, MAX_VALUES
        self.entries = self.number(_UINT64)
        if self.entries > MAX_ENTRIES:
            raise OverflowError

    def values(self, kind: int, count: int, decodes: bool) -> "list[Any]":
        start, values = self.at, list[object]()
        if kind == _STRING:
            self.at = compiled("reader").read_strings(self.data, start, count, values if decodes else None)
        elif kind in _CODES:
            self.at += count * struct.calcsize(f"<{_CODES[kind]}")
            if self.at > len(self.data):
                raise EOFError
            values += struct.unpack_from(f"<{count}{_CODES[kind]}", self.data, start) if decodes else ()
        else:
            raise ValueError(f"no value is of kind {kind}")
        return values

    def number(self, kind: int) -> int:
        return self.values(kind, 1, True)[0]

    def entry(self, decodes: bool) -> tuple[bytes, object]:
        """The next key and, if asked for, its value."""
        start = self.at
        self.values(_STRING, 1, False)
        key, kind = self.data[start + 8 : self.at], self.number(_UINT32)
        is_array = kind == _ARRAY
        kind, count = (self.number(_UINT32), self.number(_UINT64)) if is_array else (kind, 1)
        self.values_left -= count
        if self.values_left < 0:
            raise OverflowError
        values = self.values(kind, count, decodes)
        return key, values[0] if decodes and not is_array else values


def tokenizer_part(file: "FileIO", max_bytes: int) -> bytes:
    """A GGUF file with the tokenizer's entries, and no tensors. The metadata does not state its own size."""
    data = file.read(_FIRST_READ)
    if len(data) >= 8 and data[4:8] not in (b"\2\0\0\0", b"\3\0\0\0"):
        raise UnsupportedError(f"{file.name!r} is not little-endian GGUF of version 2 or 3. Convert the model again.")
    while True:
        try:
            return _wanted_entries(data)
        except OverflowError:
            raise LimitError(
                f"{file.name!r} has over {MAX_VALUES:,} values or {MAX_ENTRIES:,} entries of metadata, the limit, or "
                "is damaged. Download it again."
            ) from None
        except (EOFError, ValueError) as error:
            if isinstance(error, ValueError) or not (more := file.read(min(len(data), max_bytes - len(data)))):
                raise LoadError(
                    f"{file.name!r} is a GGUF file whose metadata is cut off or damaged. Download it again."
                ) from None
            data += more


def _wanted_entries(data: bytes) -> bytes:
    walk, wanted = _Walk(data), []
    for _ in range(walk.entries):
        start = walk.at
        if walk.entry(decodes=False)[0].startswith(_WANTED):
            wanted.append(memoryview(data)[start : walk.at])
    return b"".join([data[:8], struct.pack("<2Q", 0, len(wanted)), *wanted])


def read_entries(part: bytes) -> dict[str, object]:
    """Decodes what `tokenizer_part` gave."""
    walk = _Walk(part)
    try:
        entries = {key.decode(): value for key, value in (walk.entry(decodes=True) for _ in range(walk.entries))}
    except UnicodeDecodeError as error:
        raise LoadError("its GGUF metadata has text that is not UTF-8. Download or convert it again.") from error
    if len(entries) < walk.entries:
        raise LoadError("its GGUF metadata has a key twice. Download or convert it again.")
    return entries
