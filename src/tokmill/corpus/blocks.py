"""What every reader of documents takes and gives.

A reader has two stages. It cuts a file into `Piece`s, in order, which is cheap. Any thread may then parse a piece.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from tokmill.corpus.inputs import Input
from tokmill.errors import LimitError

BLOCK_BYTES = 1 << 20
MAX_DOCUMENT_BYTES = 1 << 28

Bytes = bytes | bytearray | memoryview
# Given the start of a long document, returns an offset at which it may be cut, or 0. The bytes are not yet validated.
Cut = Callable[[bytes], int]


class Reading(NamedTuple):
    """How to read. `input_format` overrides the suffix. A text file that spells `end_marker` needs a `separator`."""

    field: str = "text"
    separator: str | None = None
    encoding: str | None = None
    input_format: str | None = None
    end_marker: str | None = None


class BadRecord(NamedTuple):
    """`line` counts from 1 in its block. It is a row in a table. Part of a record that is not `skippable` is out."""

    line: int
    problem: str
    skippable: bool = True


class Block(NamedTuple):
    """Document `i` is the valid UTF-8 `data[bounds[i]:bounds[i + 1]]`. `bounds` is a buffer of int64.

    With `continues`, the last document goes on as the first of the next block.
    """

    data: Bytes
    bounds: array[int] | memoryview
    lines: int = 0
    bad: Sequence[BadRecord] = ()
    continues: bool = False

    def texts(self) -> Iterator[str]:
        data = memoryview(self.data)
        return (str(data[start:end], "utf-8") for start, end in pairwise(self.bounds))


class Piece(NamedTuple):
    """Whole records that are not parsed yet. They took about `stored` bytes of their file."""

    parse: Callable[[], Block]
    stored: int


def block_of(documents: Sequence[Bytes], lines: int, bad: Sequence[BadRecord] = (), continues: bool = False) -> Block:
    return Block(b"".join(documents), array("q", accumulate(map(len, documents), initial=0)), lines, bad, continues)


def bad_piece(problem: str, skippable: bool = True) -> Piece:
    return Piece(lambda: block_of([], 0, [BadRecord(1, problem, skippable)]), 0)


def not_text(reading: Reading) -> str:
    if reading.encoding:
        return f"it is not valid {reading.encoding}. Name the file's real encoding with --encoding"
    return "it is not valid UTF-8. If the file is Latin-1 or Windows text, pass --encoding latin-1 or --encoding cp1252"


def check_document_size(file: Input, size: int, remedy: str) -> None:
    if size > MAX_DOCUMENT_BYTES:
        raise LimitError(f"{file.name} holds a document of over {MAX_DOCUMENT_BYTES >> 20} MiB, the limit. {remedy}.")
