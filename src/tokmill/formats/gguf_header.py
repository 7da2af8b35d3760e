"""Cuts the tokenizer's metadata out of a GGUF file, reading no weights. It only measures: `gguf_vocab` decodes."""

from __future__ import annotations

from tokmill.errors import LimitError, LoadError, UnsupportedError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

MAX_VALUES = 2_000_000  # Gemma's 262,144 tokens, with their scores, kinds and merges, come to 1.3 million
_STRING, _ARRAY = 8, 9
_WIDTHS = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}
_WANTED = (b"tokenizer.", b"general.architecture")


class _Walk:
    def __init__(self, file: BinaryIO, max_bytes: int) -> None:
        self.file, self.bytes_left, self.values_left = file, max_bytes, MAX_VALUES

    def take(self, size: int) -> bytes:
        self.bytes_left -= size
        if self.bytes_left < 0 or len(data := self.file.read(size)) < size:
            raise self.damaged()
        return data

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def count(self, values: int) -> int:
        self.values_left -= values
        if self.values_left < 0:
            raise LimitError(
                f"{self.file.name!r} has over {MAX_VALUES:,} values of metadata, the limit, or is damaged."
            )
        return values

    def pass_values(self, kind: int, count: int) -> None:
        if kind == _STRING:
            for _ in range(count):
                self.take(self.number(8))
        elif kind in _WIDTHS:
            self.take(count * _WIDTHS[kind])
        else:
            raise self.damaged()

    def damaged(self) -> LoadError:
        return LoadError(f"{self.file.name!r} is a GGUF file whose metadata is cut off or damaged. Download it again.")


def tokenizer_part(file: BinaryIO, max_bytes: int) -> bytes:
    """A GGUF file with the tokenizer's entries, and no tensors."""
    walk = _Walk(file, max_bytes)
    start = walk.take(8)
    if start[4:] not in (b"\2\0\0\0", b"\3\0\0\0"):
        raise UnsupportedError(f"{file.name!r} is not little-endian GGUF of version 2 or 3. Convert the model again.")
    walk.take(8)
    entries = []
    for _ in range(walk.count(walk.number(8))):
        offset = file.tell()
        key, kind = walk.take(walk.number(8)), walk.number(4)
        if kind == _ARRAY:
            walk.pass_values(walk.number(4), walk.count(walk.number(8)))
        else:
            walk.pass_values(kind, 1)
        if key.startswith(_WANTED):
            size = file.tell() - offset
            file.seek(offset)
            entries.append(file.read(size))
    return b"".join([start, bytes(8), len(entries).to_bytes(8, "little"), *entries])
