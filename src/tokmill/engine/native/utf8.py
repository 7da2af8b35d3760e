"""Reads and writes single characters of valid UTF-8."""

import cython as c
from cython.cimports.libc.stdint import uint8_t as u8
from cython.cimports.libc.stdint import uint32_t as u32


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def width(lead: u8) -> u32:
    return 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def is_continuation(byte: u8) -> c.bint:
    return byte & 0xC0 == 0x80


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def read_point(at: c.p_uchar, point: c.pointer[u32]) -> c.p_uchar:
    """Stores the code point at `at`, and returns where the next one starts."""
    if at[0] < 0x80:
        point[0] = at[0]
        return at + 1
    if at[0] < 0xE0:
        point[0] = (at[0] << 6) + at[1] - 0x3080
        return at + 2
    if at[0] < 0xF0:
        point[0] = (at[0] << 12) + (at[1] << 6) + at[2] - 0xE2080
        return at + 3
    point[0] = (at[0] << 18) + (at[1] << 12) + (at[2] << 6) + at[3] - 0x3C82080
    return at + 4


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def point_before(at: c.p_uchar, point: c.pointer[u32]) -> c.p_uchar:
    """Stores the code point that ends at `at`, and returns where it starts."""
    at -= 1
    while is_continuation(at[0]):
        at -= 1
    read_point(at, point)
    return at


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def write_point(out: c.p_uchar, point: u32) -> c.p_uchar:
    if point < 0x80:
        out[0] = point
        return out + 1
    if point < 0x800:
        out[0], out[1] = 0xC0 | point >> 6, 0x80 | point & 63
        return out + 2
    if point < 0x10000:
        out[0], out[1], out[2] = 0xE0 | point >> 12, 0x80 | point >> 6 & 63, 0x80 | point & 63
        return out + 3
    out[0], out[1] = 0xF0 | point >> 18, 0x80 | point >> 12 & 63
    out[2], out[3] = 0x80 | point >> 6 & 63, 0x80 | point & 63
    return out + 4


@c.cfunc
def characters_in(token: bytes) -> c.Py_ssize_t:
    """0 unless the bytes are valid UTF-8."""
    try:
        return len(token.decode("utf-8"))
    except UnicodeDecodeError:
        return 0
