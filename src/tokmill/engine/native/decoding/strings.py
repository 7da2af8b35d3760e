"""Makes a `str` of UTF-8 with no branch for each character, on which CPython's decoder loses most of its time.

The bytes must have MARGIN bytes of ASCII before them, and BLOCK + MARGIN zeros after.
"""

import cython as c
from cython.cimports.cpython.unicode import PyUnicode_DATA, PyUnicode_New
from cython.cimports.libc.stdint import int64_t as i64
from cython.cimports.libc.stdint import uint8_t as u8
from cython.cimports.libc.stdint import uint16_t as u16
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.string import memcpy

from tokmill.engine.native.memory import load64
from tokmill.engine.native.utf8 import is_continuation, read_point

MARGIN = c.declare(c.const[c.size_t], 3)
BLOCK = c.declare(c.const[c.size_t], 32)
HIGH_BITS = c.declare(c.const[i64], ~0x7F7F7F7F7F7F7F7F)

Survey = c.struct(characters=c.size_t, highest=u8, is_valid=c.bint)
Unit = c.fused_type(u8, u16, u32)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def awaits_continuation(at: c.p_uchar) -> u8:
    """Whether the bytes before `at` leave a character open."""
    return ((at - 1)[0] >= 0xC0) | ((at - 2)[0] >= 0xE0) | ((at - 3)[0] >= 0xF0)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def is_misplaced(at: c.p_uchar) -> u8:
    """Catches a stray or missing continuation, an overlong form, a surrogate, and a point past U+10FFFF."""
    byte: u8 = at[0]
    before: u8 = (at - 1)[0]
    wrong: u8 = (awaits_continuation(at) ^ c.cast(u8, is_continuation(byte))) | (byte & 0xFE == 0xC0) | (byte > 0xF4)
    wrong |= (before == 0xE0) & (byte < 0xA0) | (before == 0xED) & (byte > 0x9F)
    return wrong | (before == 0xF0) & (byte < 0x90) | (before == 0xF4) & (byte > 0x8F)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def is_ascii_block(at: c.p_uchar) -> c.bint:
    return (load64(at) | load64(at + 8) | load64(at + 16) | load64(at + 24)) & HIGH_BITS == 0


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def survey(text: c.p_uchar, size: c.size_t) -> Survey:
    found: Survey = Survey(size, 0, True)
    at: c.p_uchar = text
    offset: c.size_t
    while at <= text + size:  # the first zero after the text shows a character that is cut off
        if not is_ascii_block(at) or (at - 1)[0] >= 0x80:
            continuations: u8 = 0
            highest: u8 = found.highest
            wrong: u8 = 0
            for offset in range(BLOCK):
                continuations += c.cast(u8, is_continuation(at[offset]))
                highest = max(highest, at[offset])
                wrong |= is_misplaced(at + offset)
            found = Survey(found.characters - continuations, highest, found.is_valid & (wrong == 0))
        at += BLOCK
    return found


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def point_if_lead(at: c.p_uchar, unit: c.pointer[Unit]) -> c.void:
    """Stores the character that starts at `at`, and nonsense where none does."""
    two: Unit = (at[0] & 0x1F) << 6 | at[1] & 0x3F
    three: Unit = two << 6 | at[2] & 0x3F
    four: Unit = (three & 0x7FFF) << 6 | at[3] & 0x3F
    point: Unit = two if at[0] >= 0x80 else at[0]
    point = three if at[0] >= 0xE0 else point
    unit[0] = four if Unit is u32 and at[0] >= 0xF0 else point


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def widen(text: c.p_uchar, out: c.pointer[Unit], characters: c.size_t, points: c.pointer[Unit]) -> c.void:
    """Decodes at every byte of a block into `points`, which vectorises, then keeps those that stand at a lead byte."""
    end: c.pointer[Unit] = out + characters
    offset: c.size_t
    while c.cast(c.size_t, end - out) >= BLOCK:
        if is_ascii_block(text):
            for offset in range(BLOCK):
                points[offset] = text[offset]
            memcpy(out, points, BLOCK * c.sizeof(out[0]))
            out += BLOCK
        else:
            for offset in range(BLOCK):
                point_if_lead(text + offset, points + offset)
            for offset in range(BLOCK):
                out[0] = points[offset]
                out += c.cast(c.schar, text[offset]) >= -0x40
        text += BLOCK
    while is_continuation(text[0]):
        text += 1
    point: u32 = 0
    while out < end:
        text = read_point(text, c.address(point))
        out[0] = point
        out += 1


@c.cfunc
def string_if_valid(text: c.p_uchar, size: c.size_t) -> str | None:
    found: Survey = survey(text, size)
    if not found.is_valid:
        return None
    room = c.declare(u32[32])
    # A str must use the narrowest form that holds its characters. The highest lead byte tells which that is.
    if found.highest < 0x80:
        string = PyUnicode_New(size, 0x7F)
        memcpy(PyUnicode_DATA(string), text, size)
    elif found.highest < 0xC4:
        string = PyUnicode_New(found.characters, 0xFF)
        widen(text, c.cast(c.pointer[u8], PyUnicode_DATA(string)), found.characters, c.cast(c.pointer[u8], room))
    elif found.highest < 0xF0:
        string = PyUnicode_New(found.characters, 0xFFFF)
        widen(text, c.cast(c.pointer[u16], PyUnicode_DATA(string)), found.characters, c.cast(c.pointer[u16], room))
    else:
        string = PyUnicode_New(found.characters, 0x10FFFF)
        widen(text, c.cast(c.pointer[u32], PyUnicode_DATA(string)), found.characters, c.cast(c.pointer[u32], room))
    return string
