"""Reads one column of a Parquet or Arrow file."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import pyarrow
from pyarrow import ipc

from tokmill.corpus import blocks
from tokmill.corpus.blocks import Piece, Reading, Span
from tokmill.corpus.columns import Column
from tokmill.corpus.inputs import Input
from tokmill.corpus.streams import Stream, check_expansion
from tokmill.errors import LimitError

MAX_BATCH_ROWS = 1024
FIRST_BATCH_ROWS = 16


def table_pieces(span: Span, kind: str, reading: Reading) -> Iterator[Piece]:
    source = span.source
    with source.open() as stored:
        try:
            with _seekable(source, stored) as (file, size):
                yield from (_parquet if kind == "parquet" else _arrow)(span, file, size, reading)
        except Exception as error:
            piece = _damaged(source, error, kind.title())
            if span.start == 0:  # the other spans meet the same fault
                yield piece


def _damaged(source: Input, error: Exception, kind: str, rows: int = 0) -> Piece:
    if isinstance(error, MemoryError):  # it is no bad record, since sound rows must never be skipped
        raise LimitError(
            f"A batch of {source.name} does not fit in memory, or is damaged. Write the file again, in smaller batches."
        ) from error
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
    """Row groups are dealt to spans as if they were all of one size.

    It never asks for one column's metadata, since pyarrow aborts the process if that is damaged.
    """
    from pyarrow.parquet import ParquetFile

    source, fitting = span.source, FIRST_BATCH_ROWS
    table = ParquetFile(file, buffer_size=blocks.BLOCK_BYTES, pre_buffer=False)
    column = Column(source, size, table.schema_arrow, reading)
    for number in range(table.num_row_groups):
        if span.stop is not None and not span.start <= number * size // table.num_row_groups < span.stop:
            continue
        group = table.metadata.row_group(number)
        check_expansion(source, size, group.total_byte_size)
        unread = group.num_rows
        most = min(MAX_BATCH_ROWS, _rows_in_block(unread, group.total_byte_size))
        try:
            for batch in table.iter_batches(min(most, fitting), [number], [reading.field], use_threads=False):
                yield from column.pieces(batch, (source.size or 0) * len(batch) // max(1, table.metadata.num_rows))
                # Rows that repeat are stored once, so only those that were read tell how large they are.
                unread, fitting = unread - len(batch), _rows_in_block(len(batch), batch.get_total_buffer_size())
                table.reader.set_batch_size(min(most, fitting))
        except Exception as error:
            yield _damaged(source, error, "Parquet", unread)


def _rows_in_block(rows: int, size: int) -> int:
    return max(1, rows * blocks.BLOCK_BYTES // max(1, size))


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
