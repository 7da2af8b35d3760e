"""Reads one column of a Parquet or Arrow file."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO

import pyarrow
from pyarrow import ipc

from tokmill.corpus import blocks
from tokmill.corpus.blocks import Piece, Reading, Span
from tokmill.corpus.columns import Column
from tokmill.corpus.inputs import Input
from tokmill.corpus.streams import Stream, check_expansion

MAX_BATCH_ROWS = 1024
MAX_REPEATED_ROWS = 1 << 16  # each batch of them has a copy of the dictionary


def table_pieces(span: Span, kind: str, reading: Reading) -> Iterator[Piece]:
    source = span.source
    with source.open() as stored:
        try:
            with _seekable(source, stored) as (file, size):
                yield from (_parquet if kind == "parquet" else _arrow)(span, file, size, reading)
        except Exception as error:
            piece = _damaged(error, kind.title())
            if span.start == 0:  # the other spans meet the same fault
                yield piece


def _damaged(error: Exception, kind: str, rows: int = 0) -> Piece:
    is_content = isinstance(error, pyarrow.ArrowException | OSError | EOFError | UnicodeDecodeError)
    if not is_content or getattr(error, "errno", None):
        raise error
    cause = ascii(" ".join(str(error).split()))[1:-1]
    extent = f"{rows:,} rows from here cannot be read" if rows else "nothing from here on can be read"
    return blocks.bad_piece(f"{extent}: the file is cut off, damaged or not {kind} ({cause}). Get it again", rows)


@contextmanager
def _seekable(source: Input, file: BinaryIO) -> Iterator[tuple[BinaryIO, int]]:
    """Both formats keep their table of contents at the end, so an archive or a pipe goes to a temporary file."""
    if source.size is not None and not source.is_compressed:
        yield file, source.size
        return
    stream = Stream(source, file, None)
    with tempfile.TemporaryFile() as copy:
        while not stream.ended:
            copy.write(stream.read_bytes(b"", blocks.BLOCK_BYTES))
        if stream.damage:
            raise EOFError("its archive is damaged")
        size = copy.tell()
        copy.seek(0)
        yield copy, size


def _parquet(span: Span, file: BinaryIO, size: int, reading: Reading) -> Iterator[Piece]:
    """Row groups are dealt to spans as if they were all of one size."""
    from pyarrow.parquet import ParquetFile

    source, field = span.source, reading.field
    opened = partial(ParquetFile, file, buffer_size=blocks.BLOCK_BYTES, pre_buffer=False)
    table = opened()
    column = Column(source, size, table.schema_arrow, reading)
    place = [one.path for one in table.schema].index(field)
    for number in range(table.num_row_groups):
        if span.stop is not None and not span.start <= number * size // table.num_row_groups < span.stop:
            continue
        group = table.metadata.row_group(number)
        chunk, unread = group.column(place), group.num_rows
        check_expansion(source, chunk.total_compressed_size, chunk.total_uncompressed_size)
        rows = max(1, min(MAX_BATCH_ROWS, unread * blocks.BLOCK_BYTES // max(1, chunk.total_uncompressed_size)))
        reader = table
        if _repeats_itself(chunk):
            reader, rows = opened(metadata=table.metadata, read_dictionary=[field]), MAX_REPEATED_ROWS
        try:
            for batch in reader.iter_batches(rows, [number], [field], use_threads=False):
                yield from column.pieces(batch, (source.size or 0) * batch.num_rows // max(1, table.metadata.num_rows))
                unread -= batch.num_rows
        except Exception as error:
            yield _damaged(error, "Parquet", unread)


def _repeats_itself(chunk: Any) -> bool:
    """With under a byte for each row besides its dictionary, a chunk's size says nothing about that of its text."""
    start = chunk.dictionary_page_offset
    return bool(start) and start + chunk.total_compressed_size - chunk.data_page_offset < chunk.num_values


def _arrow(span: Span, file: BinaryIO, size: int, reading: Reading) -> Iterator[Piece]:
    is_stream = file.read(6) != b"ARROW1"  # `datasets` writes streams
    file.seek(0)
    table = ipc.open_stream(file) if is_stream else ipc.open_file(file)
    column = Column(span.source, size, table.schema, reading)
    unread = whole = span.source.size or 0
    for batch in table if is_stream else map(table.get_batch, range(table.num_record_batches)):
        stored = min(unread, batch.get_total_buffer_size() if is_stream else whole // table.num_record_batches)
        unread -= stored
        yield from column.pieces(batch, stored)
