"""Reads one field of each line of JSON Lines. Python's `json` decides about any line that the compiled scan leaves."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import BinaryIO

from tokmill.corpus import blocks
from tokmill.corpus.blocks import BadRecord, Block, Bytes, Piece, Reading
from tokmill.corpus.inputs import Input
from tokmill.corpus.streams import Stream
from tokmill.engine import compiled

LONG_LINE_REMEDY = "JSON Lines has one record on each line"
RECORD_REMEDY = "Each line must be one JSON object"
ONE_LINE_REMEDY = f"{RECORD_REMEDY}: jq -c '.[]' converts an array of them, and jq -c . indented ones"
JSON_TYPES = {dict: "an object", list: "an array", str: "a string", float: "a number", bool: "a boolean"}


def whole_lines(source: Input, file: BinaryIO, start: int, stop: int) -> range:
    """The bytes of the lines that start from `start` up to `stop`."""

    def next_line(offset: int) -> int:
        file.seek(offset - 1)
        while (data := file.read(1 << 16)) and b"\n" not in data:
            blocks.check_document_size(source, file.tell() - offset, LONG_LINE_REMEDY)
        return file.tell() - len(data) + data.find(b"\n") + 1

    return range(start and next_line(start), next_line(stop))


def jsonl_pieces(stream: Stream, data: bytearray, reading: Reading) -> Iterator[Piece]:
    """`data` is the start of the stream."""
    while True:
        if stream.ended and not stream.damage and data and not data.endswith(b"\n"):
            data += b"\n"
        size = data.rfind(b"\n") + 1
        blocks.check_document_size(stream.source, data.find(b"\n") if size else len(data), LONG_LINE_REMEDY)
        if size:
            yield Piece(partial(_parse, data, size, reading), size, stream.progress())
        if stream.ended:
            break
        data = stream.read_text(data[size:], blocks.next_read(len(data) - size))
    if stream.damage:
        yield blocks.bad_piece(stream.damage)


def _parse(data: bytearray, size: int, reading: Reading) -> Block:
    text, bounds, lines, unusual = compiled("records").extract_field(data, size, reading.field.encode())
    bad, found = [], []
    for line, start, stop, position in zip(*[iter(unusual)] * 4, strict=True):
        try:
            if (document := _field_of(data[start:stop], reading)) is not None:
                found.append((position, document))
        except ValueError as error:
            bad.append(BadRecord(line, str(error)))
            if not reading.skip_bad:
                break
    if not found:
        return Block(text, bounds, lines, bad)
    usual = ((position, text[start:stop]) for position, (start, stop) in enumerate(pairwise(bounds)))
    return blocks.block_of([document for _, document in sorted([*found, *usual], key=lambda pair: pair[0])], lines, bad)


def _field_of(line: bytearray, reading: Reading) -> Bytes | None:
    """None for a blank line. Raises a ValueError that says what is wrong with a bad one."""
    import json

    try:
        source = line.decode("utf-8-sig")  # files that were joined keep their byte-order marks
        if not source.strip():
            return None
        record = json.loads(source, parse_int=float)
    except UnicodeDecodeError:
        raise ValueError(blocks.not_text(reading)) from None
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.pos + 1}"
        if "}\r{" in source:
            raise ValueError("its lines end in CR alone. Save it with LF or CRLF") from None
        if source.strip() in ("[", "{"):
            raise ValueError(f"it is not JSON, or starts a value that spans lines. {ONE_LINE_REMEDY}") from None
        raise ValueError(f"it is not JSON ({cause}). {RECORD_REMEDY}") from None
    except RecursionError:
        raise ValueError("its JSON is nested too deeply. Flatten the record") from None
    if not isinstance(record, dict):
        raise ValueError(f"it is {_type_of(record)}. {ONE_LINE_REMEDY if isinstance(record, list) else RECORD_REMEDY}")
    if reading.field not in record:
        keys = [key[:40] for key in record][:10]
        raise ValueError(f"it has no field {reading.field!r}, only {keys}. Name the text's field with --field")
    if not isinstance(text := record[reading.field], str):
        raise ValueError(f"{reading.field!r} is {_type_of(text)}, not a string. Mend the record")
    # A lone surrogate becomes U+FFFD, as it does in `encode`.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def _type_of(value: object) -> str:
    return JSON_TYPES.get(type(value), "null")
