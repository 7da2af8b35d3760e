"""Counts byte strings in a hash table. Its order depends on a random seed, so no result may depend on that order."""

import cython as c
from cython.cimports.libc.stdint import int64_t as i64
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64
from cython.cimports.libc.string import memcmp, memcpy
from cython.cimports.machine import likely, prefetch, unlikely

from tokmill.engine.native.blocks import allocate_zeros
from tokmill.engine.native.memory import Buffer, extend, load64, release
from tokmill.engine.native.training.pages import release_pages

MAX_SHORT = c.declare(c.const[c.size_t], 15)  # bytes
TALLY_BATCH = c.declare(c.const[c.size_t], 256)  # strings whose slots are fetched together
FIRST_TALLY_BITS = c.declare(c.const[c.int], 12)
USUAL_TALLY_BITS = c.declare(c.const[c.int], 18)  # reached in long strides, since a megabyte of text nearly needs it
TAG_SHIFT = c.declare(c.const[c.int], 56)
EDGES_SHIFT = c.declare(c.const[c.int], 60)
LONG_TAG = c.declare(c.const[u64], 1 << 62)
OFFSET_MASK = c.declare(c.const[u64], (1 << 56) - 1)

KEY_MASKS = c.declare(u64[32])  # from 2 * n on: the bits of a key of n bytes
for _size in range(16):
    KEY_MASKS[2 * _size + 1], KEY_MASKS[2 * _size] = divmod(256 ** int(_size) - 1, 2**64)

# A short string lies in `low` and `high`, whose top byte has its size and edges. For a long one, `low` is the top half
# of its hash over its size, and `high` has LONG_TAG, its edges and its offset in `store`. An empty slot is all zeros.
Entry = c.struct(low=u64, high=u64, count=i64)
# `slots` is at most three quarters full, give or take a batch. The `seeds` are odd.
Table = c.struct(memory=Buffer, slots=c.pointer[Entry], bits=c.int, used=c.size_t, store=Buffer, seeds=u64[2])


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def mix(table: c.pointer[Table], low: u64, high: u64) -> u64:
    """Only the top bits are good."""
    product: u64 = low * table.seeds[0] + high * table.seeds[1]
    return (product ^ product >> 32) * table.seeds[0]


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def short_entry(text: c.p_uchar, size: u64, edges: u64) -> Entry:
    high: u64 = load64(text + 8) & KEY_MASKS[2 * size + 1] | size << TAG_SHIFT | edges << EDGES_SHIFT
    return Entry(load64(text) & KEY_MASKS[2 * size], high, 0)


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def long_entry(table: c.pointer[Table], text: c.p_uchar, size: u64, edges: u64) -> Entry:
    hashed: u64 = size
    at: c.size_t = 0
    while at + 16 < size:
        hashed = mix(table, load64(text + at) ^ hashed, load64(text + at + 8))
        hashed ^= hashed >> 29
        at += 16
    hashed = mix(table, load64(text + size - 16) ^ hashed, load64(text + size - 8))
    return Entry(hashed >> 32 << 32 | size, LONG_TAG | edges << EDGES_SHIFT, 0)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def home_of(table: c.pointer[Table], entry: Entry) -> c.size_t:
    return (entry.low if entry.high & LONG_TAG else mix(table, entry.low, entry.high)) >> (64 - table.bits)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def size_of(entry: c.pointer[Entry]) -> u32:
    return entry.low if entry.high & LONG_TAG else entry.high >> TAG_SHIFT & MAX_SHORT


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def text_of(table: c.pointer[Table], entry: c.pointer[Entry]) -> c.p_uchar:
    return table.store.data + (entry.high & OFFSET_MASK) if entry.high & LONG_TAG else c.cast(c.p_uchar, entry)


@c.cfunc
@c.nogil
def resize_table(table: c.pointer[Table], bits: c.int) -> c.int:
    memory = Buffer(c.NULL, 0, 0)
    start: c.p_uchar = allocate_zeros(c.address(memory), c.sizeof(Entry) << bits)
    old: c.pointer[Entry] = table.slots
    table.slots, table.bits = c.cast(c.pointer[Entry], start), bits
    at: c.size_t
    for at in range(table.memory.size // c.sizeof(Entry)):
        if old[at].high != 0:
            slot: c.size_t = home_of(table, old[at])
            while table.slots[slot].high != 0:
                slot = (slot + 1) & ((c.cast(c.size_t, 1) << bits) - 1)
            table.slots[slot] = old[at]
    release_pages(c.address(table.memory))
    table.memory = memory
    return 0


@c.cfunc
@c.nogil
def find_entry(table: c.pointer[Table], key: Entry, text: c.p_uchar, slot: c.size_t) -> c.pointer[Entry]:
    """Searches from the key's home, and makes the entry if need be."""
    while table.slots[slot].high != 0:
        entry: c.pointer[Entry] = table.slots + slot
        if entry.low == key.low and (
            entry.high & ~OFFSET_MASK == key.high and memcmp(text_of(table, entry), text, size_of(entry)) == 0
            if key.high & LONG_TAG
            else entry.high == key.high
        ):
            return entry
        slot = (slot + 1) & ((c.cast(c.size_t, 1) << table.bits) - 1)
    if key.high & LONG_TAG:
        key.high |= table.store.size
        memcpy(extend(c.address(table.store), size_of(c.address(key))), text, size_of(c.address(key)))
    table.slots[slot] = key
    table.used += 1
    return table.slots + slot


Bound = c.fused_type(c.ushort, c.longlong)


@c.cfunc
@c.inline
@c.nogil
def add_batch(
    table: c.pointer[Table],
    text: c.p_uchar,
    bounds: c.pointer[Bound],
    count: c.size_t,
    edges: u32,
    times: c.pointer[i64],
) -> c.int:
    """Adds at most TALLY_BATCH strings, each once if `times` is NULL. None is empty, and 16 more bytes may be read."""
    keys = c.declare(Entry[256])
    if unlikely(4 * table.used >= c.cast(c.size_t, 3) << table.bits):
        resize_table(table, table.bits + (1 if table.bits >= USUAL_TALLY_BITS else 3))
    local: Table = table[0]  # lets the compiler keep the fields in registers
    at: c.size_t
    for at in range(count):
        size: u64 = bounds[at + 1] - bounds[at]
        key: Entry
        if likely(size <= MAX_SHORT):
            key = short_entry(text + bounds[at], size, edges)
            key.count = mix(c.address(local), key.low, key.high) >> (64 - local.bits)
        else:
            key = long_entry(table, text + bounds[at], size, edges)
            key.count = key.low >> (64 - local.bits)
        keys[at] = key  # with its home in place of a count
        prefetch(local.slots + key.count)
    for at in range(count):
        entry: c.pointer[Entry] = local.slots + keys[at].count
        if unlikely((entry.low ^ keys[at].low) | (entry.high ^ keys[at].high) | keys[at].high & LONG_TAG):
            entry = find_entry(table, Entry(keys[at].low, keys[at].high, 0), text + bounds[at], keys[at].count)
        entry.count += 1 if times == c.NULL else times[at]
    return 0


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def release_table(table: c.pointer[Table]) -> c.void:
    release_pages(c.address(table.memory))
    release(c.address(table.store))
    table.slots, table.used = c.NULL, 0
