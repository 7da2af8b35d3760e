"""Reads one field of each line of JSON Lines."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from tokmill.corpus import blocks
from tokmill.corpus.blocks import BadRecord, Block, Piece, Reading
from tokmill.corpus.streams import Stream


def jsonl_pieces(stream: Stream, data: bytearray, reading: Reading) -> Iterator[Piece]:
    """`data` is the start of the stream."""
    while True:
        end = len(data) if stream.ended and not stream.damage else data.rfind(b"\n") + 1
        if end:
            yield Piece(partial(_parse, data, end, reading), stream.progress())
        if stream.ended:
            break
        data = stream.read_text(data[end:], max(blocks.BLOCK_BYTES, len(data) - end))
    if stream.damage:
        yield blocks.bad_piece(stream.damage)


def _parse(data: bytearray, end: int, reading: Reading) -> Block:
    import json

    documents, bad = [], []
    for number, line in enumerate(data[:end].split(b"\n"), 1):
        if line.strip():
            try:
                documents.append(json.loads(line.decode())[reading.field].encode())
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                bad.append(BadRecord(number, repr(error)))
    return blocks.block_of(documents, data.count(b"\n", 0, end), bad)
