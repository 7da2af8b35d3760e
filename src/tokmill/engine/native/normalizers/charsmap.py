"""Reads SentencePiece's character map: a double array of keys, whose leaves point into a block of replacements.

`tables/charsmap.py` has checked every path, so no step here can leave either. In the lookup, a character that is a
key has limit 0, one that starts a longer key has level 1, and one that comes second in a key has limit 1.
"""

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.string import strlen

from tokmill.engine.native.memory import address_of, load32
from tokmill.engine.native.normalizers.lookup import Lookup, entry_level, lookup_entry, open_lookup, skip_settled
from tokmill.engine.native.utf8 import point_before

DARTS_HAS_LEAF = c.declare(c.const[u32], 1 << 8)
DARTS_LONG_OFFSET = c.declare(c.const[u32], 1 << 9)
DARTS_IS_LEAF = c.declare(c.const[u32], 1 << 31)

Charsmap = c.struct(lookup=Lookup, units=c.p_uchar, texts=c.p_uchar)
# The old text up to `end` becomes `size` bytes of `text`.
Substitute = c.struct(end=c.p_uchar, text=c.p_uchar, size=c.size_t)


@c.cfunc
def open_charsmap(charsmap: c.pointer[Charsmap], tables: dict) -> c.int:
    charsmap.units = c.cast(c.p_uchar, address_of(tables["units"]))
    charsmap.texts = c.cast(c.p_uchar, address_of(tables["texts"]))
    return open_lookup(c.address(charsmap.lookup), tables["lookup"])


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def darts_unit(units: c.p_uchar, index: c.size_t) -> u32:
    return load32(units + 4 * index)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def darts_holds(unit: u32, byte: u32) -> c.bint:
    """Whether the unit at a node's index XOR a byte is that node's child."""
    return unit & (DARTS_IS_LEAF | 255) == byte


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def darts_place(units: c.p_uchar, node: u32) -> u32:
    """Where the replacement stands, for a node at which a key ends."""
    return darts_unit(units, node) & ~DARTS_IS_LEAF


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def darts_offset(unit: u32) -> u32:
    return unit >> 10 << (8 if unit & DARTS_LONG_OFFSET else 0)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def skip_to_key(charsmap: c.pointer[Charsmap], start: c.p_uchar, end: c.p_uchar) -> c.p_uchar:
    """The first place where a key may start, or `end`."""
    at: c.p_uchar = skip_settled(charsmap.lookup, start, end)
    point: u32 = 0
    if start < at < end:
        before: c.p_uchar = point_before(at, c.address(point))
        if entry_level(lookup_entry(charsmap.lookup, point)) != 0:
            return before
    return at


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def match_key(
    charsmap: c.pointer[Charsmap], at: c.p_uchar, end: c.p_uchar, longest: c.bint, found: c.pointer[Substitute]
) -> c.bint:
    """Finds the longest or the shortest key that starts a text. If there is none, `found` stays as it is."""
    node: u32 = darts_offset(darts_unit(charsmap.units, 0))
    text: c.p_uchar = c.NULL
    while at < end and at[0] != 0:
        node ^= at[0]
        unit: u32 = darts_unit(charsmap.units, node)
        if not darts_holds(unit, at[0]):
            break
        node ^= darts_offset(unit)
        at += 1
        if unit & DARTS_HAS_LEAF:
            text, found.end = charsmap.texts + darts_place(charsmap.units, node), at
            if not longest:
                break
    if text != c.NULL:
        found.text, found.size = text, strlen(c.cast(c.p_char, text))
    return text != c.NULL
