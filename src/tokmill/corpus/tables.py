"""Reads one column of a Parquet or Arrow file."""

from __future__ import annotations

import io
import tempfile
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO

from tokmill.corpus import blocks
from tokmill.corpus.blocks import BadRecord, Block, Piece, Reading
from tokmill.corpus.inputs import Input
from tokmill.corpus.streams import Stream
from tokmill.errors import CorpusError

MAX_BATCH_ROWS = 1024


def table_pieces(source: Input, kind: str, reading: Reading) -> Iterator[Piece]:
    try:
        import pyarrow
    except ImportError:
        raise CorpusError(f"Reading {source.name} needs pyarrow. Install it: pip install 'tokmill[parquet]'") from None
    with source.open() as stored:
        try:
            with _seekable(source, stored) as file:
                for column, share in (_parquet if kind == "parquet" else _arrow)(source, file, reading.field):
                    rows = max(1, len(column) * blocks.BLOCK_BYTES // max(1, column.nbytes))
                    for start in range(0, len(column), rows):
                        part = column.slice(start, rows)
                        size = int((source.size or 0) * share * len(part) / len(column))
                        yield Piece(partial(_parse, source, part, reading), size)
        except (pyarrow.ArrowException, OSError, EOFError, UnicodeDecodeError) as error:
            if getattr(error, "errno", None):  # the system failed, not the file
                raise
            cause = ascii(" ".join(str(error).split()))[1:-1]
            yield blocks.bad_piece(f"the file is cut off, or is not {kind.title()} ({cause}). Get it again")


@contextmanager
def _seekable(source: Input, file: BinaryIO) -> Iterator[BinaryIO]:
    """Both formats keep their table of contents at the end, so an archive or a pipe goes to a temporary file."""
    if source.size is not None and not source.is_compressed:
        yield file
        return
    stream = Stream(source, file, None)
    with tempfile.TemporaryFile() as copy:
        while not stream.ended:
            copy.write(stream.read_bytes(b"", blocks.BLOCK_BYTES))
        if stream.damage:
            raise EOFError("its archive is damaged")
        copy.seek(0)
        yield copy


def _parquet(source: Input, file: BinaryIO, field: str) -> Iterator[tuple[Any, float]]:
    """Runs of the column, each with its share of the file."""
    from pyarrow.parquet import ParquetFile

    table = ParquetFile(file, buffer_size=blocks.BLOCK_BYTES, pre_buffer=False)
    _check_column(source, table.schema_arrow, field)
    for number in range(table.num_row_groups):
        group = table.metadata.row_group(number)
        rows = max(1, min(MAX_BATCH_ROWS, group.num_rows * blocks.BLOCK_BYTES // max(1, group.total_byte_size)))
        for batch in table.iter_batches(rows, [number], [field], use_threads=False):
            yield batch.column(field), batch.num_rows / max(1, table.metadata.num_rows)


def _arrow(source: Input, file: BinaryIO, field: str) -> Iterator[tuple[Any, float]]:
    from pyarrow import ipc

    is_stream = file.read(6) != b"ARROW1"  # `datasets` writes streams
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    table = ipc.open_stream(file) if is_stream else ipc.open_file(file)
    _check_column(source, table.schema, field)
    for batch in table if is_stream else map(table.get_batch, range(table.num_record_batches)):
        yield batch.column(field), batch.nbytes / size if is_stream else 1 / table.num_record_batches


def _check_column(source: Input, schema: Any, field: str) -> None:
    if schema.names.count(field) != 1:
        raise CorpusError(f"{source.name} needs one column {field!r}. Pass --field with one of {schema.names}.")
    kind = schema.field(field).type
    values = kind.value_type if hasattr(kind, "index_type") else kind
    if str(values).removeprefix("large_").removesuffix("_view") not in ("string", "binary", "null"):
        raise CorpusError(f"Column {field!r} of {source.name} holds {str(kind)!r}, not text. Pass another --field.")


def _parse(source: Input, column: Any, reading: Reading) -> Block:
    import pyarrow

    try:
        column.validate(full=True)  # a file's offsets and UTF-8 are not checked when it is read
        texts = column.cast(pyarrow.large_string())
    except pyarrow.ArrowException:
        return _parse_rows(column, reading)
    if texts.null_count:
        return _parse_rows(column, reading)
    _, offsets, data = texts.buffers()
    bounds = memoryview(offsets).cast("B")[8 * texts.offset : 8 * (texts.offset + len(texts) + 1)].cast("q")
    blocks.check_document_size(source, (bounds[-1] - bounds[0]) // len(texts), "Divide it into several rows")
    text = memoryview(data or b"").cast("B")[bounds[0] : bounds[-1]]
    return Block(text, array("q", map(bounds[0].__rsub__, bounds)), len(texts))


def _parse_rows(column: Any, reading: Reading) -> Block:
    import pyarrow

    documents, bad = [], []
    for row in range(len(column)):
        try:
            cell = column.slice(row, 1)
            cell.validate(full=True)
            documents.append(cell.cast(pyarrow.large_string())[0].as_py().encode())
        except pyarrow.ArrowException:
            bad.append(BadRecord(row + 1, "it is not valid UTF-8. Mend the row"))
        except AttributeError:
            bad.append(BadRecord(row + 1, f"{reading.field!r} is null. Mend the row"))
    return blocks.block_of(documents, len(column), bad)
