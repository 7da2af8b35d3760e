"""Reads a text file as one document, or as the documents between separators."""

import re
from collections.abc import Iterator
from functools import partial

from tokmill.corpus import blocks
from tokmill.corpus.blocks import BadRecord, Block, Cut, Piece, Reading
from tokmill.corpus.streams import Stream
from tokmill.engine import compiled
from tokmill.errors import CorpusError


def text_pieces(stream: Stream, data: bytearray, reading: Reading, cut: Cut | None) -> Iterator[Piece]:
    """`data` is the start of the stream."""
    separator, marker = (reading.separator or "").encode(), (reading.end_marker or "").encode()
    # A separator or marker that the end of a read cuts through must stay in what is kept for the next.
    margin = 2 * len(separator) + len(marker)
    part = b""  # the newest of a document that has not ended

    def piece(documents: list[bytes], before: bytes = b"", continues: bool = False) -> Piece:
        parse = partial(_parse, documents, reading, before, continues)
        return Piece(parse, sum(map(len, documents)), stream.progress())

    if b"\n" in separator and b"\r" not in separator and b"\n" not in data and b"\r" in data.rstrip():
        with_cr = (reading.separator or "").replace("\n", "\r")
        raise CorpusError(
            f"The lines of {stream.source.name} end in CR alone. Save it with LF, or pass --separator {with_cr!r}."
        )
    while True:
        if marker and not separator and marker in data:
            raise CorpusError(
                f"{stream.source.name} holds {reading.end_marker!r}, which may divide it into documents or be text. "
                f"To cut it there, pass --separator {reading.end_marker!r}. Any other --separator keeps it as text."
            )
        whole = _split(bytes(data), separator)
        blocks.check_document_size(stream.source, max(map(len, whole)), "Divide it with --separator")
        rest = b"" if stream.ended and not stream.damage else whole.pop()
        if part and whole:
            yield piece([whole.pop(0)], part)
            part = b""
        if whole:
            yield piece(whole)
        if stream.ended:
            break
        if cut and len(rest) > blocks.BLOCK_BYTES + margin and (offset := cut(rest[:-margin] if margin else rest)):
            before, part, rest = part, rest[:offset], rest[offset:]
            yield piece([part], before, continues=True)
        data = stream.read_text(rest, blocks.next_read(len(rest)))
    if stream.damage:
        yield blocks.bad_piece(stream.damage, continued=bool(part))


def _split(data: bytes, separator: bytes) -> list[bytes]:
    """A line feed in the separator also matches CRLF."""
    if not separator:
        return [data]
    if b"\n" in separator and b"\r" not in separator and b"\r" in data:
        return re.split(b"\r?\n".join(map(re.escape, separator.split(b"\n"))), data)
    return data.split(separator)


def _parse(documents: list[bytes], reading: Reading, before: bytes, continues: bool) -> Block:
    """Like a blank line of JSON Lines, the white space between two separators is not a document."""
    separator = (reading.separator or "").encode()
    is_valid, lines = compiled("records").examine(b"\0".join(documents))
    lines += separator.count(b"\n") * (len(documents) - continues)
    bad: list[BadRecord] = []
    if not is_valid:
        documents = list(_valid(documents, reading, bad))
    if separator and not (before or continues):
        documents = [document for document in documents if document and not document.isspace()]
    return blocks.block_of(documents, lines, bad)._replace(continued=bool(before), continues=continues, before=before)


def _valid(documents: list[bytes], reading: Reading, bad: list[BadRecord]) -> Iterator[bytes]:
    line = 1
    for document in documents:
        try:
            document.decode()
        except UnicodeDecodeError as error:
            bad.append(BadRecord(line + document.count(b"\n", 0, error.start), blocks.not_text(reading)))
        else:
            yield document
        line += document.count(b"\n") + (reading.separator or "").count("\n")
