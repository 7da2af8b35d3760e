"""Checks UTF-8. Whether a byte is right depends on it and the three before it, so the loop has no branch."""

import cython as c
from cython.cimports.libc.stdint import uint8_t as u8
from cython.cimports.libc.string import memcpy, memset

STRETCH = c.declare(c.const[c.size_t], 256)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def has_fault(at: c.p_uchar, size: c.size_t) -> u8:
    """Reads three bytes before `at`."""
    fault: u8 = 0
    i: c.size_t
    for i in range(size):
        byte: u8 = at[i]
        before: u8 = (at - 1)[i]
        must_continue: u8 = (before >= 0xC0) | ((at - 2)[i] >= 0xE0) | ((at - 3)[i] >= 0xF0)
        fault |= must_continue ^ (byte & 0xC0 == 0x80)
        fault |= (byte >= 0xF5) | (byte & 0xFE == 0xC0)
        fault |= ((before == 0xE0) & (byte < 0xA0)) | ((before == 0xF0) & (byte < 0x90))  # too long a form
        fault |= ((before == 0xED) & (byte >= 0xA0)) | ((before == 0xF4) & (byte >= 0x90))  # no such character
    return fault


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def has_high_byte(at: c.p_uchar, size: c.size_t) -> c.bint:
    bits: u8 = 0
    i: c.size_t
    for i in range(size):
        bits |= at[i]
    return bits >= 0x80


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def edge_has_fault(data: c.p_uchar, start: c.size_t, stop: c.size_t, is_end: c.bint) -> c.bint:
    """Checks at most a STRETCH in a copy with zeros around it, so that an unfinished last character shows."""
    padded = c.declare(u8[264])
    history: c.size_t = min(start, 3)
    memset(padded, 0, c.sizeof(padded))
    memcpy(padded + 3 - history, data + start - history, history + stop - start)
    return has_fault(padded + 3, stop - start + is_end)


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def is_valid_utf8(data: c.p_uchar, size: c.size_t) -> c.bint:
    start: c.size_t = 0
    if size > STRETCH:
        if edge_has_fault(data, 0, STRETCH, False):
            return False
        start = STRETCH
    while start + STRETCH < size:
        if (has_high_byte(data + start, STRETCH) or data[start - 1] >= 0x80) and has_fault(data + start, STRETCH):
            return False
        start += STRETCH
    return not edge_has_fault(data, start, size, True)
