"""Reads a `str`'s own storage as UTF-8. `PyUnicode_AsUTF8` is slower, and leaves a copy attached to the string.

As in tiktoken, a pair of surrogates is one character and a lone one is U+FFFD.
"""

import cython as c
from cython.cimports.cpython.unicode import PyUnicode_DATA, PyUnicode_GET_LENGTH, PyUnicode_KIND
from cython.cimports.libc.stdint import uint8_t as u8
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64
from cython.cimports.libc.string import memcpy
from cython.cimports.machine import is_ascii_string, lowest_bit, prefetch, unlikely

from tokmill.engine.native.memory import Buffer, load64, reserve
from tokmill.engine.native.utf8 import write_point

UTF8 = c.declare(c.const[u32], 0)
HIGH_BITS = c.declare(c.const[u64], 0x8080808080808080)

# `length` units of `kind` bytes each (1, 2 or 4), or `length` bytes if the kind is UTF8.
Source = c.struct(data=c.p_uchar, length=c.size_t, kind=u32)
Unit = c.fused_type(c.uchar, c.ushort, c.uint)


@c.cfunc
@c.inline
@c.exceptval(check=False)
def source_of(text: object) -> Source:
    """The text is a `str`, which the caller keeps alive."""
    source = c.declare(Source)
    source.data, source.length = c.cast(c.p_uchar, PyUnicode_DATA(text)), PyUnicode_GET_LENGTH(text)
    source.kind = UTF8 if is_ascii_string(text) else PyUnicode_KIND(text)
    return source


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def unit_at(source: c.pointer[Source], index: c.size_t) -> u32:
    if source.kind == 2:
        return c.cast(c.p_ushort, source.data)[index]
    if source.kind == 4:
        return c.cast(c.p_uint, source.data)[index]
    return source.data[index]


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def is_surrogate_pair(first: u32, second: u32) -> c.bint:
    return first >> 10 == 0x36 and second >> 10 == 0x37


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def write_unit(units: c.pointer[Unit], end: c.pointer[Unit], out: c.pointer[c.p_uchar]) -> c.pointer[Unit]:
    """Writes one character and returns the next."""
    point: u32 = units[0]
    if unlikely(point >> 11 == 0x1B):
        if units + 1 < end and is_surrogate_pair(point, units[1]):
            units += 1
            point = (point << 10) + units[0] - 0x35FDC00
        else:
            point = 0xFFFD
    out[0] = write_point(out[0], point)
    return units + 1


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def copy_ascii(units: c.pointer[Unit], out: c.p_uchar) -> c.size_t:
    """Copies 32 units as if they were ASCII, which vectorises, and returns how many were."""
    narrow = c.declare(u8[32])
    seen: u64 = 0
    i: c.size_t
    for i in range(32):
        unit: Unit = units[i]
        most: Unit = 0x80
        narrow[i] = c.cast(u8, min(unit, most))
    memcpy(out, narrow, 32)
    for i in range(4):
        seen |= load64(c.address(narrow[8 * i]))
    if not seen & HIGH_BITS:
        return 32
    for i in range(3):
        if load64(c.address(narrow[8 * i])) & HIGH_BITS:
            return 8 * i + (lowest_bit(load64(c.address(narrow[8 * i])) & HIGH_BITS) >> 3)
    return 24 + (lowest_bit(load64(c.address(narrow[24])) & HIGH_BITS) >> 3)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def write_mixed(units: c.pointer[Unit], out: c.p_uchar) -> c.p_uchar:
    """Writes 32 units with no branch on their widths, or returns NULL if one is a surrogate or past U+FFFF."""
    spelled = c.declare(u32[32])
    widths = c.declare(u32[32])
    is_odd: u32 = 0
    i: c.size_t
    for i in range(32):
        point: c.int = units[i]
        two: u32 = 0x80C0 | point >> 6 | (point & 63) << 8
        three: u32 = 0x8080E0 | point >> 12 | (point & 0xFC0) << 2 | (point & 63) << 16
        spelled[i] = point if point < 0x80 else two if point < 0x800 else three
        widths[i] = 1 + (point > 0x7F) + (point > 0x7FF)
        is_odd |= (point >> 11 == 0x1B) | point >> 16
    if is_odd:
        return c.NULL
    for i in range(32):
        memcpy(out, c.address(spelled[i]), 4)
        out += widths[i]
    return out


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def write_units(units: c.pointer[Unit], end: c.pointer[Unit], out: c.p_uchar) -> c.p_uchar:
    while end - units > 32:
        prefetch(units + 1024)
        copied: c.size_t = copy_ascii(units, out)
        units, out = units + copied, out + copied
        if copied < 4 and end - units > 32:
            after: c.p_uchar = write_mixed(units, out)
            stop: c.pointer[Unit] = units + 32
            if after != c.NULL:
                units, out = stop, after
            while units < stop:
                units = write_unit(units, end, c.address(out))
        elif copied < 32:
            units = write_unit(units, end, c.address(out))
    while units < end:
        units = write_unit(units, end, c.address(out))
    return out


@c.cfunc
@c.nogil
def append_utf8(source: c.pointer[Source], start: c.size_t, end: c.size_t, buffer: c.pointer[Buffer]) -> c.int:
    """Appends the units from `start` to `end`."""
    out: c.p_uchar = c.cast(c.p_uchar, reserve(buffer, (end - start) * min(source.kind + 1, 4)))
    if source.kind == UTF8:
        out = c.cast(c.p_uchar, memcpy(out, source.data + start, end - start)) + (end - start)
    elif source.kind == 1:
        out = write_units(source.data + start, source.data + end, out)
    elif source.kind == 2:
        out = write_units(c.cast(c.p_ushort, source.data) + start, c.cast(c.p_ushort, source.data) + end, out)
    else:
        out = write_units(c.cast(c.p_uint, source.data) + start, c.cast(c.p_uint, source.data) + end, out)
    buffer.size = out - buffer.data
    return 0


@c.cfunc
@c.nogil
def index_bytes(source: c.pointer[Source], start: c.size_t, end: c.size_t, buffer: c.pointer[Buffer]) -> c.pointer[u32]:
    """For each byte that `append_utf8` writes, and for their end: how many units precede its character."""
    buffer.size = 0
    indices: c.pointer[u32] = c.cast(c.pointer[u32], reserve(buffer, 4 * (end - start) * min(source.kind + 1, 4)))
    out: c.pointer[u32] = indices
    i: c.size_t = start
    while i < end:
        point: u32 = unit_at(source, i)
        out[0] = out[1] = out[2] = out[3] = i - start
        i += 1
        if point < 0x80 or source.kind == UTF8:
            out += 1
        elif i < end and is_surrogate_pair(point, unit_at(source, i)):
            out, i = out + 4, i + 1
        else:
            out += 2 + (point >= 0x800) + (point >= 0x10000)
    out[0] = end - start
    return indices
