"""Where one extended grapheme cluster ends and the next starts (UAX #29), except that flags fall into halves."""

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32

from tokmill.engine.native.normalizers.lookup import Lookup, lookup_value
from tokmill.engine.native.utf8 import point_before, read_point

# The bits of a character's value, in the order of `tables/charsmap.py`.
GRAPHEME_CONTROL = c.declare(c.const[u32], 1 << 0)
GRAPHEME_ATTACHES = c.declare(c.const[u32], 1 << 1)
GRAPHEME_PREPEND = c.declare(c.const[u32], 1 << 2)
GRAPHEME_EXTEND = c.declare(c.const[u32], 1 << 3)
GRAPHEME_PICTURE = c.declare(c.const[u32], 1 << 4)
GRAPHEME_CONSONANT = c.declare(c.const[u32], 1 << 5)
GRAPHEME_LINKER = c.declare(c.const[u32], 1 << 6)
GRAPHEME_IN_CONJUNCT = c.declare(c.const[u32], 1 << 7)
# Three bits for how a Hangul character ends, and then three for the endings that it may follow.
GRAPHEME_HANGUL_ENDING = c.declare(c.const[u32], 7 << 8)
GRAPHEME_FOLLOWS_SHIFT = c.declare(c.const[u32], 3)
ZERO_WIDTH_JOINER = c.declare(c.const[u32], 0x200D)


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def grapheme_follows(lookup: Lookup, start: c.p_uchar, at: c.p_uchar, base: u32, between: u32, needed: u32) -> c.bint:
    """Whether `at` follows a `base` and then a run of `between`, in which the bits `needed` occur."""
    point: u32 = 0
    while at > start:
        at = point_before(at, c.address(point))
        value: u32 = lookup_value(lookup, point)
        if not value & between:
            return value & base != 0 and needed == 0
        needed &= ~value
    return False


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def is_inside_grapheme(lookup: Lookup, start: c.p_uchar, at: c.p_uchar, end: c.p_uchar) -> c.bint:
    """Whether the characters on both sides of `at`, in the text from `start` to `end`, are of one grapheme."""
    if not start < at < end:
        return False
    last: u32 = 0
    first: u32 = 0
    before: c.p_uchar = point_before(at, c.address(last))
    read_point(at, c.address(first))
    left: u32 = lookup_value(lookup, last)
    right: u32 = lookup_value(lookup, first)
    if (left | right) & GRAPHEME_CONTROL:
        return last == ord("\r") and first == ord("\n")
    if right & GRAPHEME_ATTACHES or left & GRAPHEME_PREPEND:
        return True
    if right & GRAPHEME_CONSONANT:
        return grapheme_follows(lookup, start, at, GRAPHEME_CONSONANT, GRAPHEME_IN_CONJUNCT, GRAPHEME_LINKER)
    if right & GRAPHEME_PICTURE and last == ZERO_WIDTH_JOINER:
        return grapheme_follows(lookup, start, before, GRAPHEME_PICTURE, GRAPHEME_EXTEND, 0)
    return left & GRAPHEME_HANGUL_ENDING & right >> GRAPHEME_FOLLOWS_SHIFT != 0
