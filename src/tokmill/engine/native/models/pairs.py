"""The merges of a BPE vocabulary, in a cuckoo table, where a lookup has no branch."""

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64

from tokmill.engine.native.memory import MIX, MIX2
from tokmill.engine.native.pieces import NONE

# A slot holds a set bit, then left, right and the merge's number, in 21 bits each. `ranks` and `products` have an item
# for each merge; the lowest rank goes first. Both are NULL where each merge's number is its rank and its product too.
Pairs = c.struct(slots=c.pointer[u64], shift=u32, ranks=c.pointer[u32], products=c.pointer[u32])


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def pair_key(left: u64, right: u64) -> u64:
    return (left << 21 | right | c.cast(u64, 1) << 42) << 21


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def first_slot(pairs: c.pointer[Pairs], key: u64) -> u64:
    return (key >> 21) * MIX >> pairs.shift


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def second_slot(pairs: c.pointer[Pairs], key: u64) -> u64:
    return (key >> 21) * MIX2 >> pairs.shift


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def find_merge(pairs: c.pointer[Pairs], left: u32, right: u32) -> u32:
    """A merge's number, or NONE."""
    key: u64 = pair_key(left, right)
    first: u64 = pairs.slots[first_slot(pairs, key)] ^ key
    second: u64 = pairs.slots[second_slot(pairs, key)] ^ key
    return min(first, second, c.cast(u64, NONE))


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def rank_of(pairs: c.pointer[Pairs], merge: u32) -> u32:
    """NONE has the rank NONE. Its item is the one before the array."""
    return merge if pairs.ranks == c.NULL else (pairs.ranks - 1)[merge + 1 & NONE]


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def product_of(pairs: c.pointer[Pairs], merge: u32) -> u32:
    return merge if pairs.products == c.NULL else pairs.products[merge]
