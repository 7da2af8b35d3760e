"""Turns an Arrow column of text, in any of its layouts, into pieces. Nothing in a file's column is trusted."""

from array import array
from collections.abc import Iterator
from functools import partial
from typing import Any

import pyarrow

from tokmill.corpus import blocks
from tokmill.corpus.blocks import BadRecord, Block, Piece, Reading
from tokmill.corpus.inputs import Input
from tokmill.corpus.streams import check_expansion
from tokmill.errors import CorpusError


class Column:
    """The column of one file of `size` bytes, which comes in batches."""

    def __init__(self, source: Input, size: int, schema: Any, reading: Reading) -> None:
        self._source, self._size, self._reading, self._expanded = source, size, reading, 0
        field = reading.field
        if schema.names.count(field) != 1:
            raise CorpusError(f"{source.name} needs one column {field!r}. Pass --field with one of {schema.names}.")
        kind = schema.field(field).type
        values = kind.value_type if pyarrow.types.is_dictionary(kind) else kind
        if str(values).removeprefix("large_").removesuffix("_view") not in ("string", "binary", "null"):
            raise CorpusError(f"Column {field!r} of {source.name} holds {str(kind)!r}, not text. Pass another --field.")

    def pieces(self, batch: Any, stored: int) -> Iterator[Piece]:
        """Rows may share their text, so its size is found before any is copied."""
        cells, words = batch.column(self._reading.field), None
        if pyarrow.types.is_dictionary(cells.type):
            from pyarrow import compute

            cells, words = cells.indices, _as_binary(cells.dictionary)
            check_expansion(self._source, self._size, _size_of(words))
            words = words.cast(pyarrow.large_binary())
            size = compute.sum(compute.binary_length(words).take(cells)).as_py() or 0
        else:
            size = _size_of(cells := _as_binary(cells))
        self._expanded += size
        check_expansion(self._source, self._size, self._expanded)
        rows = max(1, len(cells) * blocks.BLOCK_BYTES // (size + blocks.ITEM_BYTES * len(cells) + 1))
        for start in range(0, len(cells), rows):
            part = cells.slice(start, rows)
            share = len(part) / len(cells)
            yield Piece(partial(self._parse, part, words), int(size * share), int(stored * share))

    def _parse(self, cells: Any, words: Any) -> Block:
        cells = cells.cast(pyarrow.large_binary()) if words is None else words.take(cells)
        try:
            texts = cells.cast(pyarrow.large_string())
        except pyarrow.ArrowInvalid:
            return self._parse_rows(cells)
        if texts.null_count:
            return self._parse_rows(cells)
        _, offsets, data = texts.buffers()
        bounds = memoryview(offsets).cast("B")[8 * texts.offset : 8 * (texts.offset + len(texts) + 1)].cast("q")
        blocks.check_document_size(self._source, (bounds[-1] - bounds[0]) // len(texts), "Divide it into several rows")
        text = memoryview(data or b"").cast("B")[bounds[0] : bounds[-1]]
        return Block(text, array("q", map(bounds[0].__rsub__, bounds)), len(texts))

    def _parse_rows(self, cells: Any) -> Block:
        documents, bad = [], []
        for row, cell in enumerate(cells.to_pylist(), 1):
            if cell is None:
                bad.append(BadRecord(row, f"{self._reading.field!r} is null. Mend the row"))
            elif cell.decode(errors="ignore").encode() != cell:
                bad.append(BadRecord(row, "it is not valid UTF-8. Mend the row"))
            else:
                documents.append(cell)
        return blocks.block_of(documents, len(cells), bad)


def _as_binary(cells: Any) -> Any:
    """Checks the offsets, which reading does not. Invalid UTF-8 is a fault of its row alone, and is found later."""
    cells = cells.view(pyarrow.type_for_alias(str(cells.type).replace("string", "binary")))
    cells.validate(full=True)
    return cells


def _size_of(cells: Any) -> int:
    if not (len(cells) and str(cells.type).endswith("_view")):
        return cells.nbytes
    views = memoryview(cells.buffers()[1]).cast("B")[16 * cells.offset : 16 * (cells.offset + len(cells))]
    return sum(views.cast("I")[::4])  # each starts with its length
