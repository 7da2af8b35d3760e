"""Takes one string field out of a line of JSON, and checks the rest of the line on the way.

It accepts only lines that a full parser accepts, with the same text. For any other, valid or not, a function returns
NULL and the caller asks that parser. The input ends in a line feed, at which every loop here stops.
"""

import cython as c
from cython.cimports.libc.stdint import uint8_t as u8
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64
from cython.cimports.libc.string import memcmp, memcpy
from cython.cimports.machine import lowest_bit

from tokmill.engine.native.memory import load64
from tokmill.engine.native.utf8 import write_point

MAX_DEPTH = c.declare(c.const[c.int], 64)
EACH_BYTE = c.declare(c.const[u64], 0x0101010101010101)
NOT_HEX = c.declare(c.const[u32], 0x10000)

# Every string is unescaped to `out`, and only the field's is kept there. Unescaping never makes a string longer, so
# an output as long as the input is enough.
Scan = c.struct(
    end=c.p_uchar, out=c.p_uchar, string_size=c.size_t, field=c.p_uchar, field_size=c.size_t, has_field=c.bint
)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def skip_space(at: c.p_uchar) -> c.p_uchar:
    while at[0] in b" \t\r":
        at += 1
    return at


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def stops_in(word: u64) -> u64:
    """The lowest set bit is in the first quote, backslash or control character."""
    below: u64 = ((word ^ EACH_BYTE * 0x02) - EACH_BYTE * 0x21) | ((word ^ EACH_BYTE * ord("\\")) - EACH_BYTE)
    return below & ~word & EACH_BYTE * 0x80


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def plain_run(at: c.p_uchar, end: c.p_uchar, out: c.p_uchar) -> c.size_t:
    """Copies the bytes that stand for themselves, and perhaps a few more, and counts the former."""
    size: c.size_t = 0
    while end - (at + size) >= 16:
        first: u64 = stops_in(load64(at + size))
        second: u64 = stops_in(load64(at + size + 8))
        memcpy(out + size, at + size, 16)
        if first | second:
            return size + (lowest_bit(first) >> 3 if first else 8 + (lowest_bit(second) >> 3))
        size += 16
    while at[size] >= 0x20 and at[size] not in b'"\\':
        out[size] = at[size]
        size += 1
    return size


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def code_unit(at: c.p_uchar) -> u32:
    """The value of a `u` escape, or NOT_HEX."""
    unit: u32 = 0
    i: c.int
    if at[0] != ord("\\") or at[1] != ord("u"):
        return NOT_HEX
    for i in range(2, 6):
        if not (c.cast(u8, at[i] - ord("0")) < 10) | (c.cast(u8, (at[i] | 0x20) - ord("a")) < 6):
            return NOT_HEX
        unit = unit << 4 | (at[i] & 15) + 9 * (at[i] >> 6)
    return unit


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def short_escape(letter: u8) -> u8:
    """What a backslash and a letter stand for, or 0."""
    if letter == ord("n"):
        return ord("\n")
    if letter in b'"\\/':
        return letter
    if letter == ord("t"):
        return ord("\t")
    if letter == ord("r"):
        return ord("\r")
    return ord("\b") if letter == ord("b") else ord("\f") if letter == ord("f") else 0


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def scan_string(scan: c.pointer[Scan], at: c.p_uchar) -> c.p_uchar:
    out: c.p_uchar = scan.out
    end: c.p_uchar = scan.end
    if at[0] != ord('"'):
        return c.NULL
    at += 1
    while True:
        size: c.size_t = 0 if at[0] == ord("\\") else plain_run(at, end, out)
        at, out = at + size, out + size
        if at[0] != ord("\\"):
            scan.string_size = out - scan.out
            return at + 1 if at[0] == ord('"') else c.NULL
        out[0] = short_escape(at[1])
        if out[0]:
            at, out = at + 2, out + 1
            continue
        point: u32 = code_unit(at)
        if point == NOT_HEX:
            return c.NULL
        if 0xD800 <= point < 0xE000:
            low: u32 = code_unit(at + 6)
            if point >= 0xDC00 or not 0xDC00 <= low < 0xE000:
                return c.NULL
            point, at = 0x10000 + ((point - 0xD800) << 10) + low - 0xDC00, at + 6
        at, out = at + 6, write_point(out, point)


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def scan_digits(at: c.p_uchar) -> c.p_uchar:
    start: c.p_uchar = at
    while ord("0") <= at[0] <= ord("9"):
        at += 1
    return at if at > start else c.NULL


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def scan_number(at: c.p_uchar) -> c.p_uchar:
    at += at[0] == ord("-")
    at = at + 1 if at[0] == ord("0") else scan_digits(at)
    if at != c.NULL and at[0] == ord("."):
        at = scan_digits(at + 1)
    if at != c.NULL and at[0] in b"eE":
        at = scan_digits(at + 1 + (at[1] in b"+-"))
    return at


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def scan_word(at: c.p_uchar, word: c.p_const_char) -> c.p_uchar:
    while word[0] and at[0] == word[0]:
        at, word = at + 1, word + 1
    return c.NULL if word[0] else at


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def scan_value(scan: c.pointer[Scan], at: c.p_uchar, depth: c.int) -> c.p_uchar:
    if at[0] == ord('"'):
        return scan_string(scan, at)
    if at[0] in b"{[":
        return scan_items(scan, at, depth + 1) if depth < MAX_DEPTH else c.NULL
    if at[0] == ord("t"):
        return scan_word(at, b"true")
    if at[0] == ord("f"):
        return scan_word(at, b"false")
    if at[0] == ord("n"):
        return scan_word(at, b"null")
    return scan_number(at)


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def scan_member(scan: c.pointer[Scan], at: c.p_uchar, depth: c.int) -> c.p_uchar:
    at = scan_string(scan, at)
    if at == c.NULL:
        return c.NULL
    at = skip_space(at)
    if at[0] != ord(":"):
        return c.NULL
    at = skip_space(at + 1)
    if depth > 1 or scan.string_size != scan.field_size or memcmp(scan.out, scan.field, scan.field_size):
        return scan_value(scan, at, depth)
    at = c.NULL if scan.has_field else scan_string(scan, at)
    if at != c.NULL:
        scan.out, scan.has_field = scan.out + scan.string_size, True
    return at


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def scan_items(scan: c.pointer[Scan], at: c.p_uchar, depth: c.int) -> c.p_uchar:
    """An object or an array."""
    closer: u8 = ord("}") if at[0] == ord("{") else ord("]")
    at = skip_space(at + 1)
    if at[0] == closer:
        return at + 1
    while True:
        at = scan_member(scan, at, depth) if closer == ord("}") else scan_value(scan, at, depth)
        if at == c.NULL:
            return c.NULL
        at = skip_space(at)
        if at[0] != ord(","):
            return at + 1 if at[0] == closer else c.NULL
        at = skip_space(at + 1)


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def scan_record(scan: c.pointer[Scan], at: c.p_uchar) -> c.p_uchar:
    """Adds the field's text to the output, and returns where the line feed is."""
    scan.has_field = False
    at = scan_value(scan, at, 0)
    if at == c.NULL or not scan.has_field:
        return c.NULL
    at = skip_space(at)
    return at if at[0] == ord("\n") else c.NULL
