"""Reads one column of a Parquet or Arrow file."""

import tempfile
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any, BinaryIO

from tokmill.corpus import blocks
from tokmill.corpus.blocks import BadRecord, Block, Piece, Reading, Span
from tokmill.corpus.inputs import Input
from tokmill.corpus.streams import Stream, check_expansion
from tokmill.errors import CorpusError

MAX_BATCH_ROWS = 1024


def table_pieces(span: Span, kind: str, reading: Reading) -> Iterator[Piece]:
    source = span.source
    if not find_spec("pyarrow"):
        raise CorpusError(f"Reading {source.name} needs pyarrow. Install it with: pip install 'tokmill[parquet]'")
    with source.open() as stored:
        try:
            with _seekable(source, stored) as file:
                yield from (_parquet if kind == "parquet" else _arrow)(span, file, reading)
        except Exception as error:
            piece = _damaged(error, kind.title())
            if span.start == 0:  # the other spans meet the same fault
                yield piece


def _damaged(error: Exception, kind: str, rows: int = 0) -> Piece:
    import pyarrow

    is_content = isinstance(error, pyarrow.ArrowException | OSError | EOFError | UnicodeDecodeError)
    if not is_content or getattr(error, "errno", None):
        raise error
    cause = ascii(" ".join(str(error).split()))[1:-1]
    extent = f"{rows:,} rows from here cannot be read" if rows else "nothing from here on can be read"
    return blocks.bad_piece(f"{extent}: the file is cut off, damaged or not {kind} ({cause}). Get it again", rows)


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


def _parquet(span: Span, file: BinaryIO, reading: Reading) -> Iterator[Piece]:
    """Row groups are dealt to spans as if they were all of one size."""
    from pyarrow.parquet import ParquetFile

    source, size = span.source, span.source.size or 0
    table = ParquetFile(file, buffer_size=blocks.BLOCK_BYTES, pre_buffer=False)
    _check_column(source, table.schema_arrow, reading.field)
    for number in range(table.num_row_groups):
        if span.stop is not None and not span.start <= number * size // table.num_row_groups < span.stop:
            continue
        group = table.metadata.row_group(number)
        check_expansion(
            source, sum(group.column(i).total_compressed_size for i in range(group.num_columns)), group.total_byte_size
        )
        unread = group.num_rows
        rows = max(1, min(MAX_BATCH_ROWS, unread * blocks.BLOCK_BYTES // max(1, group.total_byte_size)))
        try:
            for batch in table.iter_batches(rows, [number], [reading.field], use_threads=False):
                yield from _sliced(source, batch, reading, size * batch.num_rows // max(1, table.metadata.num_rows))
                unread -= batch.num_rows
        except Exception as error:
            yield _damaged(error, "Parquet", unread)


def _arrow(span: Span, file: BinaryIO, reading: Reading) -> Iterator[Piece]:
    from pyarrow import ipc

    is_stream = file.read(6) != b"ARROW1"  # `datasets` writes streams
    file.seek(0)
    table = ipc.open_stream(file) if is_stream else ipc.open_file(file)
    _check_column(span.source, table.schema, reading.field)
    unread = span.source.size or 0
    for batch in table if is_stream else map(table.get_batch, range(table.num_record_batches)):
        stored = min(
            unread, batch.get_total_buffer_size() if is_stream else (span.source.size or 0) // table.num_record_batches
        )
        unread -= stored
        yield from _sliced(span.source, batch, reading, stored)


def _sliced(source: Input, batch: Any, reading: Reading, stored: int) -> Iterator[Piece]:
    column = batch.column(reading.field)
    size = max(1, column.get_total_buffer_size())
    rows = max(1, len(column) * blocks.BLOCK_BYTES // size)
    for start in range(0, len(column), rows):
        part = column.slice(start, rows)
        share = len(part) / len(column)
        yield Piece(partial(_parse, source, part, reading), int(size * share), int(stored * share))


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
