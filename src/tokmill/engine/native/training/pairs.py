"""A table of the pairs of neighbouring symbols, and a queue that gives the most frequent first."""

import cython as c
from cython.cimports.libc.stdint import uint64_t as u64
from cython.cimports.libc.string import memset

from tokmill.engine.native.memory import MIX, Buffer, extend, release

SYMBOL_BITS = c.declare(c.const[c.int], 21)
SYMBOL_MASK = c.declare(c.const[c.uint], 0x1FFFFF)
FIRST_SLOT_BITS = c.declare(c.const[c.int], 15)
FANOUT = c.declare(c.const[c.size_t], 4)  # a node's children fill one cache line

# `key` is 0 in an empty slot. The pair's places are `size` items of the merger's list, from `start`.
Pair = c.struct(key=u64, count=u64, start=c.size_t, size=c.size_t)
# Open addressing, at most half full.
PairTable = c.struct(memory=Buffer, slots=c.pointer[Pair], bits=c.int, used=c.size_t)
# `count` may be out of date, but is never too low.
Candidate = c.struct(count=u64, key=u64)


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
def find_pair(table: c.pointer[PairTable], key: u64) -> c.pointer[Pair]:
    """The pair's slot, or else an empty one, whose other fields mean nothing and may be written."""
    slot: c.size_t = home_of_pair(table, key)
    while table.slots[slot].key != key and table.slots[slot].key != 0:
        slot = (slot + 1) & ((c.cast(c.size_t, 1) << table.bits) - 1)
    return table.slots + slot


@c.cfunc
@c.nogil
def reset_pairs(table: c.pointer[PairTable], bits: c.int) -> c.int:
    release(c.address(table.memory))
    table.slots = c.cast(c.pointer[Pair], extend(c.address(table.memory), c.sizeof(Pair) << bits))
    table.bits, table.used = bits, 0
    memset(table.slots, 0, table.memory.size)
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
        reset_pairs(table, old.bits + (3 * kept >> old.bits > 0))
        for slot in range(kept):
            find_pair(table, old.slots[slot].key)[0] = old.slots[slot]
        table.used = kept
    finally:
        release(c.address(old.memory))
    return 0


@c.cfunc
@c.inline
@c.nogil
def claim_pair(table: c.pointer[PairTable], key: u64, floor: u64) -> c.pointer[Pair]:
    """The pair's slot, made if need be. That may move the others, and forget those under `floor`."""
    pair: c.pointer[Pair] = find_pair(table, key)
    if pair.key == 0:
        if 2 * table.used >> table.bits:
            make_room_for_pairs(table, floor)
            pair = find_pair(table, key)
        pair.key, pair.count, pair.size = key, 0, 0
        table.used += 1
    return pair


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def goes_before(one: Candidate, other: Candidate) -> c.bint:
    """Of equal counts the lower ids win, as in tokenizers."""
    return one.count + (one.key < other.key) > other.count


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def sift_up(heap: c.pointer[Candidate], at: c.size_t, candidate: Candidate) -> c.void:
    while at > 0 and goes_before(candidate, heap[(at - 1) // FANOUT]):
        heap[at] = heap[(at - 1) // FANOUT]
        at = (at - 1) // FANOUT
    heap[at] = candidate


@c.cfunc
@c.inline
@c.nogil
def enqueue(queue: c.pointer[Buffer], count: u64, key: u64) -> c.int:
    extend(queue, c.sizeof(Candidate))
    sift_up(c.cast(c.pointer[Candidate], queue.data), queue.size // c.sizeof(Candidate) - 1, Candidate(count, key))
    return 0


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def dequeue(queue: c.pointer[Buffer]) -> Candidate:
    """The queue must not be empty. The hole sinks to a leaf, which takes no branch that depends on the counts."""
    heap: c.pointer[Candidate] = c.cast(c.pointer[Candidate], queue.data)
    queue.size -= c.sizeof(Candidate)
    size: c.size_t = queue.size // c.sizeof(Candidate)
    first: Candidate = heap[0]
    last: Candidate = heap[size]
    memset(heap + size, 0, FANOUT * c.sizeof(Candidate))  # children past the end never win
    hole: c.size_t = 0
    while FANOUT * hole + 1 < size:
        one: c.size_t = FANOUT * hole + 1
        other: c.size_t = one + 2
        one += goes_before(heap[one + 1], heap[one])
        other += goes_before(heap[other + 1], heap[other])
        one += (other - one) * goes_before(heap[other], heap[one])
        heap[hole] = heap[one]
        hole = one
    sift_up(heap, hole, last)
    return first
