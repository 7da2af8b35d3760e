"""The merges of a BPE vocabulary, under a perfect hash: a lookup has no branch, and reads one slot of a small table."""

import cython as c
from cython.cimports.libc.stdint import uint16_t as u16
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64

from tokmill.engine.native.memory import MIX, MIX2, address_of
from tokmill.engine.native.pieces import NONE

EMPTY_SLOT = c.declare(c.const[u64], 0xFFFFFFFFFFFFFFFF)

# A slot holds left, right and the merge's number, in 21 bits each. A pair's hash picks a pilot, which was chosen so
# that all its pairs fall into free slots. `ranks` and `products` have an item for each merge; the lowest rank goes
# first. Both are NULL where each merge's number is its rank and its product too.
Pairs = c.struct(slots=c.pointer[u64], pilots=c.pointer[u16], shift=u32, ranks=c.pointer[u32], products=c.pointer[u32])


@c.cfunc
def open_ranks(pairs: c.pointer[Pairs], tables: dict) -> c.int:
    if "ranks" in tables:
        pairs.ranks = c.cast(c.pointer[u32], address_of(tables["ranks"])) + 1
        pairs.products = c.cast(c.pointer[u32], address_of(tables["products"]))
    return 0


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def pair_key(left: u64, right: u64) -> u64:
    return left << 21 | right


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def pilot_of(pairs: c.pointer[Pairs], key: u64) -> u64:
    return key * MIX >> pairs.shift >> 2


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def pair_slot(pairs: c.pointer[Pairs], key: u64, pilot: u64) -> u64:
    return (key * MIX ^ pilot) * MIX2 >> pairs.shift


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def place_of(pairs: c.pointer[Pairs], key: u64) -> c.pointer[u64]:
    return pairs.slots + pair_slot(pairs, key, pairs.pilots[pilot_of(pairs, key)])


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def merge_at(place: c.pointer[u64], key: u64) -> u32:
    return min(place[0] ^ key << 21, c.cast(u64, NONE))


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def find_merge(pairs: c.pointer[Pairs], left: u32, right: u32) -> u32:
    """A merge's number, or NONE."""
    return merge_at(place_of(pairs, pair_key(left, right)), pair_key(left, right))


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def find_merge_by_probing(pairs: c.pointer[Pairs], left: u32, right: u32) -> u32:
    """While a table is being built it has no pilots, and a pair takes the next free slot."""
    key: u64 = pair_key(left, right)
    slot: u64 = pair_slot(pairs, key, 0)
    while pairs.slots[slot] != EMPTY_SLOT and pairs.slots[slot] >> 21 != key:
        slot = slot + 1 & EMPTY_SLOT >> pairs.shift
    return pairs.slots[slot] & NONE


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
