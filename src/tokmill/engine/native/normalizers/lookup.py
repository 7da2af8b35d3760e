"""A table with an entry for each code point, and the scan that skips the text which a normalizer leaves as it is."""

import cython as c
from cython.cimports.libc.stdint import uint16_t as u16
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.machine import unlikely

from tokmill.engine.native.memory import address_of
from tokmill.engine.native.utf8 import read_point

# Pages of 256 entries, of which equal ones are shared. `tables/lookup.py` describes an entry.
Lookup = c.struct(pages=c.pointer[u16], entries=c.pointer[u32])


@c.cfunc
def open_lookup(lookup: c.pointer[Lookup], tables: dict) -> c.int:
    lookup.pages = c.cast(c.pointer[u16], address_of(tables["pages"]))
    lookup.entries = c.cast(c.pointer[u32], address_of(tables["entries"]))
    return 0


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def lookup_entry(lookup: Lookup, point: u32) -> u32:
    return lookup.entries[lookup.pages[point >> 8] << 8 | point & 255]


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def lookup_value(lookup: Lookup, point: u32) -> u32:
    return lookup_entry(lookup, point) >> 16


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def entry_level(entry: u32) -> u32:
    return entry >> 8 & 255


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def entry_limit(entry: u32) -> u32:
    return entry & 255


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def skip_settled(lookup: Lookup, at: c.p_uchar, end: c.p_uchar) -> c.p_uchar:
    """Finds the first character whose limit is no more than the level of the one before it, or else `end`."""
    point: u32 = 0
    level: u32 = 0
    while at < end:
        after: c.p_uchar = read_point(at, c.address(point))
        entry: u32 = lookup_entry(lookup, point)
        if unlikely(entry_limit(entry) <= level):
            break
        at, level = after, entry_level(entry)
    return at
