# unit: every level
"""Validates text and reads JSON Lines, without the GIL."""

import cython as c
from cython.cimports.cpython.bytes import PyBytes_FromStringAndSize
from cython.cimports.libc.stdint import int64_t as i64
from cython.cimports.libc.stdint import uint8_t as u8
from cython.cimports.libc.string import memchr

from tokmill.engine.native.corpus.json_field import Scan, scan_record, skip_space
from tokmill.engine.native.corpus.validation import is_valid_utf8
from tokmill.engine.native.memory import Buffer, address_of, extend, release

# A line that is left to a full parser: its number from 1, where it lies, and how many documents come before it.
Unusual = c.struct(line=i64, start=i64, stop=i64, document=i64)


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def count_line_feeds(at: c.p_uchar, size: c.size_t) -> c.size_t:
    total: c.size_t = 0
    i: c.size_t
    while size:
        step: c.size_t = min(size, 192)  # a count in one byte vectorises best
        count: u8 = 0
        for i in range(step):
            count += at[i] == ord("\n")
        total, at, size = total + count, at + step, size - step
    return total


def examine(data: bytes | bytearray) -> tuple[bool, int]:
    """Whether the bytes are UTF-8, and how many line feeds they hold."""
    start: c.p_uchar = c.cast(c.p_uchar, address_of(data))
    size: c.size_t = len(data)
    with c.nogil:
        is_valid: c.bint = is_valid_utf8(start, size)
        lines: c.size_t = count_line_feeds(start, size)
    return is_valid, lines


@c.cfunc
@c.nogil
def scan_lines(scan: c.pointer[Scan], data: c.p_uchar, bounds: c.pointer[Buffer], unusual: c.pointer[Buffer]) -> i64:
    is_valid: c.bint = is_valid_utf8(data, scan.end - data)
    text: c.p_uchar = scan.out
    at: c.p_uchar = data
    lines: i64 = 0
    c.cast(c.pointer[i64], extend(bounds, 8))[0] = 0
    while at < scan.end:
        lines += 1
        kept: c.p_uchar = scan.out
        stop: c.p_uchar = skip_space(at)
        if stop[0] != ord("\n"):
            stop = scan_record(scan, stop)
            if stop != c.NULL and (is_valid or is_valid_utf8(at, stop - at)):
                c.cast(c.pointer[i64], extend(bounds, 8))[0] = scan.out - text
            else:
                scan.out, stop = kept, c.cast(c.p_uchar, memchr(at, ord("\n"), scan.end - at))
                line: Unusual = Unusual(lines, at - data, stop - data, bounds.size // 8 - 1)
                c.cast(c.pointer[Unusual], extend(unusual, c.sizeof(Unusual)))[0] = line
        at = stop + 1
    return lines


@c.cfunc
def as_numbers(buffer: c.pointer[Buffer]) -> object:
    return memoryview(PyBytes_FromStringAndSize(c.cast(c.p_char, buffer.data), buffer.size)).cast("q")


def extract_field(data: bytearray, size: c.Py_ssize_t, field: bytes) -> tuple[object, object, int, object]:
    """Reads the lines of `data[:size]`: the texts, their bounds, the count of lines, and each `Unusual`, flat."""
    if not 0 < size <= len(data) or data[size - 1] != ord("\n"):
        raise ValueError("the lines must end in a line feed")
    text = PyBytes_FromStringAndSize(c.NULL, size + 1)
    start: c.p_uchar = c.cast(c.p_uchar, address_of(data))
    out: c.p_uchar = c.cast(c.p_uchar, address_of(text))
    scan: Scan = Scan(start + size, out, 0, c.cast(c.p_uchar, address_of(field)), len(field), False)
    bounds: Buffer = Buffer(c.NULL, 0, 0)
    unusual: Buffer = Buffer(c.NULL, 0, 0)
    try:
        with c.nogil:
            lines: i64 = scan_lines(c.address(scan), start, c.address(bounds), c.address(unusual))
        return memoryview(text)[: scan.out - out], as_numbers(c.address(bounds)), lines, as_numbers(c.address(unusual))
    finally:
        release(c.address(bounds))
        release(c.address(unusual))
