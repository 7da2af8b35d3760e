"""Reads documents from text, JSON Lines, Parquet and Arrow files, for `count`, `train` and `pack` alike."""

from collections.abc import Callable, Iterable, Iterator

from tokmill import __version__
from tokmill.corpus import blocks
from tokmill.corpus.blocks import Block, Cut, Piece, Reading, Span, codec_name
from tokmill.corpus.inputs import Input, Sources, find_inputs
from tokmill.corpus.jsonl import jsonl_pieces, whole_lines
from tokmill.corpus.streams import HEAD_BYTES, Stream, is_archive
from tokmill.corpus.text import text_pieces
from tokmill.errors import ArgumentError, ArgumentTypeError, CorpusError

__all__ = ["INPUT_FORMATS", "Block", "Input", "Reading", "find_inputs", "read_blocks", "read_documents"]

TABLES = ("parquet", "arrow")
INPUT_FORMATS = ("text", "jsonl", *TABLES)
DEFAULT = Reading()


def read_documents(sources: Sources, reading: Reading = DEFAULT) -> Iterator[str]:
    """Each document, whole."""
    for block in read_blocks(sources, reading):
        yield from block.texts()


def read_blocks(
    sources: Sources,
    reading: Reading = DEFAULT,
    *,
    cut: Cut | None = None,
    progress: Callable[[int], object] | None = None,
) -> Iterator[Block]:
    """Blocks of about a megabyte. With `cut`, a long document of a text file comes in parts, in bounded memory.

    `progress` is given each block's share of its file's `size`. A bad record is an error that names its file and line.
    """
    check_reading(reading)
    for source in find_inputs(sources):
        lines = 0
        for piece in pieces(Span(source), reading, cut):
            block = piece.parse()
            if block.bad:
                raise CorpusError(f"{place(source, reading, lines + block.bad[0].line)}: {block.bad[0].problem}.")
            lines += block.lines
            if progress:
                progress(piece.stored)
            yield block


def is_divisible(source: Input, reading: Reading) -> bool:
    """Whether a span of the file can be read without what comes before it."""
    kind, is_utf8 = reading.kind_of(source), codec_name(reading.encoding) == "utf-8"
    if source.size is None or source.is_compressed or kind not in ("jsonl", "parquet") or not is_utf8:
        return False
    with source.open() as file:
        return not is_archive(file.read(HEAD_BYTES))


def pieces(span: Span, reading: Reading, cut: Cut | None = None) -> Iterator[Piece]:
    """Where a piece ends depends on nothing but the arguments, the file's content and `pieces_version`."""
    source = span.source
    kind = reading.kind_of(source)
    if kind in TABLES:
        _pyarrow_version(source.name)  # which explains its absence
        from tokmill.corpus.tables import table_pieces

        yield from table_pieces(span, kind, reading)
        return
    if reading.field != DEFAULT.field and not reading.input_format and source.content_suffix in (".csv", ".tsv"):
        raise CorpusError(
            f"{source.name} would be read as one text, with all its columns. "
            "Save it as JSON Lines or Parquet, or pass --input-format text."
        )
    with source.open() as file:
        within = None if span.stop is None else whole_lines(source, file, span.start, span.stop)
        stream = Stream(source, file, reading.encoding, within)
        is_one_read = source.size and not source.is_compressed and source.size < blocks.BLOCK_BYTES
        data = stream.read_text(b"", (source.size or 0) + 4 if is_one_read else blocks.BLOCK_BYTES)
        is_empty_pipe = source.size is None and not data  # as a command that failed leaves
        if kind == "jsonl" or (kind == "json" and (is_empty_pipe or _starts_with_record(data, reading))):
            yield from jsonl_pieces(stream, data, reading)
        else:
            yield from text_pieces(stream, data, reading, cut)


def pieces_version(inputs: Iterable[tuple[str, str]]) -> str:
    """The code that decides where the pieces of these inputs end. Each is a name and a kind."""
    table = next((name for name, kind in inputs if kind in TABLES), None)
    return __version__ if table is None else f"{__version__} with pyarrow {_pyarrow_version(table)}"


def _pyarrow_version(name: str) -> str:
    try:
        import pyarrow
    except ImportError:
        raise CorpusError(f"Reading {name} needs pyarrow. Install it with: pip install 'tokmill[parquet]'") from None
    return pyarrow.__version__


def place(source: Input, reading: Reading, line: int) -> str:
    return f"{source.name}, {'row' if reading.kind_of(source) in TABLES else 'line'} {line}"


def check_reading(reading: Reading) -> None:
    for name in "field", "separator", "encoding", "input_format":
        value = getattr(reading, name)
        if not isinstance(value, str) and (value is not None or name == "field"):
            raise ArgumentTypeError(f"{name} must be a str, not {type(value).__name__}.")
        if value is not None and (not value or value.encode(errors="replace").decode() != value):
            raise ArgumentError(f"{name} is {value!r}. Give some valid text, or leave it out.")
    if reading.input_format not in (None, *INPUT_FORMATS):
        raise ArgumentError(f"input_format is {reading.input_format!r}. Use one of: {', '.join(INPUT_FORMATS)}.")
    try:
        "a".encode(reading.encoding or "utf-8")
    except (LookupError, ValueError):
        raise ArgumentError(f"{reading.encoding!r} is not an encoding. Use one like utf-16 or latin-1.") from None


def _starts_with_record(data: bytearray, reading: Reading) -> bool:
    line = data.lstrip().partition(b"\n")[0]
    key = '":' if reading.expects_records else f'"{reading.field}"'
    return line.startswith(b"{") and key.encode() in line
