"""What every reader of documents takes and gives.

A reader has two stages. It cuts a file into `Piece`s, in order, which is cheap. Any thread may then parse a piece.
"""

import codecs
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, TypeVar

from tokmill.corpus.inputs import Input
from tokmill.errors import LimitError

BLOCK_BYTES = 1 << 20
MAX_DOCUMENT_BYTES = 1 << 28
ITEM_BYTES = 64  # what an item costs besides its text, so that a batch of empty ones ends too

Item = TypeVar("Item")
Bytes = bytes | bytearray | memoryview
# Given the start of a long document, returns an offset at which it may be cut, or 0. The bytes are not yet validated.
Cut = Callable[[bytes], int]


class Reading(NamedTuple):
    """How to read. `input_format` overrides the suffix. A text file that spells `end_marker` needs a `separator`.

    Kind "json" is JSON Lines if its first line is a record, and else text: C4 and a file of settings share that suffix.
    With `expects_records`, a `.json` file must be JSON Lines, and input with no suffix may be.
    Without `skip_bad`, a block may lack all that follows its first bad record.
    """

    field: str = "text"
    separator: str | None = None
    encoding: str | None = None
    input_format: str | None = None
    end_marker: str | None = None
    expects_records: bool = False
    skip_bad: bool = False

    def kind_of(self, source: Input) -> str:
        if self.input_format or not self.expects_records:
            return self.input_format or source.kind
        if (kind := source.kind) == "json":
            return "jsonl"
        return kind if self.separator or source.content_suffix else "json"


class Span(NamedTuple):
    """The records of a file that start from byte `start` up to byte `stop`. Spans that meet share and miss none."""

    source: Input
    start: int = 0
    stop: int | None = None


class BadRecord(NamedTuple):
    """`line` counts from 1 in its block. In a table it is a row."""

    line: int
    problem: str


class Block(NamedTuple):
    """Document `i` is the valid UTF-8 `data[bounds[i]:bounds[i + 1]]`. `bounds` is a buffer of int64 from 0.

    A part of a long document is alone in its block. It is `continued` from the part `before`, or `continues` in the
    next block, or both.
    """

    data: Bytes
    bounds: Any
    lines: int = 0
    bad: Sequence[BadRecord] = ()
    continued: bool = False
    continues: bool = False
    before: bytes = b""

    @property
    def is_part(self) -> bool:
        return self.continued or self.continues

    def texts(self) -> Iterator[str]:
        data = memoryview(self.data)
        return (str(data[start:end], "utf-8") for start, end in pairwise(self.bounds))


class Piece(NamedTuple):
    """`size` bytes of records that are not parsed yet. They took about `stored` bytes of their file."""

    parse: Callable[[], Block]
    size: int
    stored: int


def block_of(documents: Sequence[Bytes], lines: int, bad: Sequence[BadRecord] = ()) -> Block:
    return Block(b"".join(documents), array("q", accumulate(map(len, documents), initial=0)), lines, bad)


def joined(blocks: Sequence[Block]) -> Block:
    """The documents of one block, or of several that are not parts."""
    if len(blocks) == 1:
        return blocks[0]
    bounds = array("q", [0])
    for block in blocks:
        bounds.extend(map(bounds[-1].__add__, block.bounds[1:]))
    return Block(b"".join(block.data for block in blocks), bounds)


def is_small(size: int) -> bool:
    """Whether it pays to join so many bytes to others: each file of 10 KB takes longer to hand on than to encode."""
    return size < BLOCK_BYTES // 8


def batched(items: Iterable[tuple[Item, int | None]]) -> Iterator[list[Item]]:
    """Lists of about a block's size. Each item comes with its size, or with None if it must be alone."""
    batch: list[Item] = []
    held = 0
    for item, size in items:
        if batch and size is None:
            yield batch
            batch = []
        batch.append(item)
        if size is None or (held := held + size + ITEM_BYTES) >= BLOCK_BYTES:
            yield batch
            batch, held = [], 0
    if batch:
        yield batch


def bad_piece(problem: str, lines: int = 0, continued: bool = False) -> Piece:
    return Piece(lambda: block_of([], lines, [BadRecord(1, problem)])._replace(continued=continued), 0, 0)


def codec_name(encoding: str | None) -> str:
    """One spelling for each encoding."""
    return codecs.lookup(encoding or "utf-8").name.removesuffix("-sig")


def not_text(reading: Reading) -> str:
    if codec_name(reading.encoding) != "utf-8":
        return f"it is not valid {reading.encoding}. Name the file's real encoding with --encoding"
    return "it is not valid UTF-8. If the file is Latin-1 or Windows text, pass --encoding latin-1 or --encoding cp1252"


def check_document_size(file: Input, size: int, remedy: str) -> None:
    if size > MAX_DOCUMENT_BYTES:
        raise LimitError(f"{file.name} holds a document of over {MAX_DOCUMENT_BYTES >> 20} MiB, the limit. {remedy}.")


def next_read(kept: int) -> int:
    """Reads grow with a record that has not ended, so that scanning it again and again takes linear time."""
    return max(BLOCK_BYTES, min(kept, MAX_DOCUMENT_BYTES // 4))
