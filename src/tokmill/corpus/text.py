"""Reads a text file as one document, or as the documents between separators."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from tokmill.corpus import blocks
from tokmill.corpus.blocks import BadRecord, Block, Cut, Piece, Reading
from tokmill.corpus.streams import Stream
from tokmill.errors import CorpusError

# A shorter document is never given in parts, so that it can be skipped whole if it is bad.
LONG_DOCUMENT_BYTES = 1 << 22


def text_pieces(stream: Stream, data: bytearray, reading: Reading, cut: Cut | None) -> Iterator[Piece]:
    """`data` is the start of the stream."""
    separator = (reading.separator or "").encode()
    # A separator or marker that the end of a read cuts through must stay in what is kept for the next.
    margin = 2 * len(separator) + len((reading.end_marker or "").encode())
    is_open = False
    while True:
        if not separator and reading.end_marker and reading.end_marker.encode() in data:
            raise CorpusError(
                f"{stream.source.name} holds {reading.end_marker!r}, which may divide it into documents or be text. "
                f"To cut it there, pass --separator {reading.end_marker!r}; any other --separator keeps it as text."
            )
        *parts, rest = _split(bytes(data), separator)
        is_last, continues = stream.ended and not stream.damage, False
        if is_last:
            parts.append(rest)
        elif cut and len(rest) >= (blocks.BLOCK_BYTES if is_open and not parts else LONG_DOCUMENT_BYTES):
            offset = cut(rest[: len(rest) - margin])
            if continues := offset > 0:
                parts, rest = [*parts, rest[:offset]], rest[offset:]
        longest = max(map(len, [*parts, rest]))
        blocks.check_document_size(stream.source, longest, "Divide it into documents with --separator")
        if parts:
            yield Piece(partial(_parse, parts, reading, is_open, continues), stream.progress())
            is_open = continues
        if stream.ended:
            break
        # Reads grow with a long document, so that scanning it again and again takes linear time.
        data = stream.read_text(rest, max(blocks.BLOCK_BYTES, min(len(rest), blocks.MAX_DOCUMENT_BYTES // 4)))
    if stream.damage:
        yield blocks.bad_piece(stream.damage, skippable=not is_open)


def _split(data: bytes, separator: bytes) -> list[bytes]:
    """A line feed in the separator also matches CRLF."""
    if not separator:
        return [data]
    if b"\n" in separator and b"\r" not in separator and b"\r" in data:
        return re.split(b"\r?\n".join(map(re.escape, separator.split(b"\n"))), data)
    return data.split(separator)


def _parse(parts: list[bytes], reading: Reading, is_open: bool, continues: bool) -> Block:
    documents, bad, lines = [], [], 0
    separator_lines = (reading.separator or "").count("\n")
    for number, part in enumerate(parts):
        is_whole = not (is_open and number == 0) and not (continues and number == len(parts) - 1)
        try:
            part.isascii() or part.decode()
        except UnicodeDecodeError as error:
            bad.append(BadRecord(lines + part.count(b"\n", 0, error.start) + 1, blocks.not_text(reading), is_whole))
        else:
            if not (is_whole and reading.separator and (not part or part.isspace())):
                documents.append(part)
        lines += part.count(b"\n") + separator_lines
    return blocks.block_of(documents, lines - separator_lines * continues, bad, continues)
