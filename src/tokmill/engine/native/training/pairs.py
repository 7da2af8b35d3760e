"""A hash table of the pairs of neighbouring symbols."""

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64
from cython.cimports.libc.string import memset
from cython.cimports.machine import prefetch

from tokmill.engine.native.blocks import allocate_zeros
from tokmill.engine.native.memory import MIX, Buffer
from tokmill.engine.native.training.pages import release_pages

SYMBOL_BITS = c.declare(c.const[c.int], 21)
SYMBOL_MASK = c.declare(c.const[c.uint], 0x1FFFFF)
FIRST_SLOT_BITS = c.declare(c.const[c.int], 15)

# `key` is 0 in an empty slot. The pair's places are `size` items of the merger's list, from `start`.
Pair = c.struct(key=u64, count=u64, start=u32, size=u32)
# Open addressing, at most five eighths full.
PairTable = c.struct(memory=Buffer, slots=c.pointer[Pair], bits=c.int, used=c.size_t)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def pair_key(left: u64, right: u64) -> u64:
    return left << SYMBOL_BITS | right


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def home_of_pair(table: c.pointer[PairTable], key: u64) -> c.size_t:
    return key * MIX >> (64 - table.bits)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def fetch_pair(table: c.pointer[PairTable], key: u64) -> c.void:
    prefetch(table.slots + home_of_pair(table, key))


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def find_pair(table: c.pointer[PairTable], key: u64) -> c.pointer[Pair]:
    """The pair's slot, or else an empty one, whose other fields mean nothing and may be written."""
    slot: c.size_t = home_of_pair(table, key)
    while table.slots[slot].key != key and table.slots[slot].key != 0:
        slot = (slot + 1) & ((c.cast(c.size_t, 1) << table.bits) - 1)
    return table.slots + slot


@c.cfunc
@c.nogil
def reset_pairs(table: c.pointer[PairTable], bits: c.int) -> c.int:
    release_pages(c.address(table.memory))
    start: c.p_uchar = allocate_zeros(c.address(table.memory), c.sizeof(Pair) << bits)
    table.slots, table.bits, table.used = c.cast(c.pointer[Pair], start), bits, 0
    return 0


@c.cfunc
@c.nogil
def make_room_for_pairs(table: c.pointer[PairTable], floor: u64) -> c.int:
    """Forgets the pairs whose count is under `floor`, and grows the table if that is not enough."""
    old: PairTable = table[0]
    kept: c.size_t = 0
    slot: c.size_t
    for slot in range(c.cast(c.size_t, 1) << old.bits):
        old.slots[kept] = old.slots[slot]
        kept += (old.slots[slot].key != 0) & (old.slots[slot].count >= floor)
    memset(c.address(table.memory), 0, c.sizeof(Buffer))
    try:
        reset_pairs(table, old.bits + (2 * kept >> old.bits > 0))
        for slot in range(kept):
            find_pair(table, old.slots[slot].key)[0] = old.slots[slot]
        table.used = kept
    finally:
        release_pages(c.address(old.memory))
    return 0


@c.cfunc
@c.inline
@c.nogil
def claim_pair(table: c.pointer[PairTable], key: u64, floor: u64) -> c.pointer[Pair]:
    """The pair's slot, made if need be. That may move the others, and forget those under `floor`."""
    pair: c.pointer[Pair] = find_pair(table, key)
    if pair.key == 0:
        if 8 * table.used >= c.cast(c.size_t, 5) << table.bits:
            make_room_for_pairs(table, floor)
            pair = find_pair(table, key)
        pair.key, pair.count, pair.size = key, 0, 0
        table.used += 1
    return pair
