"""A queue that gives the most frequent pair first, while counts fall without its being told.

Only the pairs that reach `level` are kept in order, in a heap. The others wait in one unsorted list for each count,
until the heap is empty and the level comes down to them. Most never get that far.
"""

import cython as c
from cython.cimports.libc.stdint import uint64_t as u64
from cython.cimports.libc.string import memset

from tokmill.engine.native.memory import Buffer, extend, release
from tokmill.engine.native.training.pairs import Pair, PairTable, fetch_pair, find_pair

FANOUT = c.declare(c.const[c.size_t], 4)
TOP_LEVEL = c.declare(c.const[u64], 1024)
KEYS_AHEAD = c.declare(c.const[c.size_t], 16)

# `count` may be out of date, but is never too low.
Candidate = c.struct(count=u64, key=u64)
# A pair whose count falls under `floor` is dropped.
Queue = c.struct(heap=Buffer, waiting=Buffer[1024], level=u64, floor=u64)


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
@c.nogil
@c.exceptval(check=False)
def dequeue(queue: c.pointer[Queue]) -> Candidate:
    """The heap must not be empty. The hole sinks to a leaf, which takes no branch that depends on the counts."""
    heap: c.pointer[Candidate] = c.cast(c.pointer[Candidate], queue.heap.data)
    queue.heap.size -= c.sizeof(Candidate)
    size: c.size_t = queue.heap.size // c.sizeof(Candidate)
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


@c.cfunc
@c.inline
@c.nogil
def enqueue(queue: c.pointer[Queue], pair: c.pointer[Pair]) -> c.int:
    if pair.key == 0 or pair.count < queue.floor:
        return 0
    if pair.count < queue.level:
        c.cast(c.pointer[u64], extend(queue.waiting + pair.count, 8))[0] = pair.key
        return 0
    extend(c.address(queue.heap), c.sizeof(Candidate))
    size: c.size_t = queue.heap.size // c.sizeof(Candidate)
    sift_up(c.cast(c.pointer[Candidate], queue.heap.data), size - 1, Candidate(pair.count, pair.key))
    return 0


@c.cfunc
@c.nogil
def lower_level(queue: c.pointer[Queue], table: c.pointer[PairTable]) -> c.int:
    queue.level -= 1
    keys: c.pointer[u64] = c.cast(c.pointer[u64], queue.waiting[queue.level].data)
    count: c.size_t = queue.waiting[queue.level].size // 8
    at: c.size_t
    for at in range(count):
        fetch_pair(table, keys[min(at + KEYS_AHEAD, count - 1)])
        enqueue(queue, find_pair(table, keys[at]))
    release(queue.waiting + queue.level)
    return 0


@c.cfunc
@c.nogil
def first_in_queue(queue: c.pointer[Queue], table: c.pointer[PairTable]) -> c.pointer[Pair]:
    """Requeues candidates until the heap's first has its true count. NULL if none is left."""
    while queue.heap.size or queue.level > queue.floor:
        if queue.heap.size == 0:
            lower_level(queue, table)
            continue
        first: Candidate = c.cast(c.pointer[Candidate], queue.heap.data)[0]
        pair: c.pointer[Pair] = find_pair(table, first.key)
        if pair.key != 0 and pair.count == first.count:
            return pair
        dequeue(queue)
        enqueue(queue, pair)
    return c.NULL


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def reset_queue(queue: c.pointer[Queue], floor: u64) -> c.void:
    """Frees all of its memory."""
    level: u64
    for level in range(TOP_LEVEL):
        release(queue.waiting + level)
    release(c.address(queue.heap))
    queue.level, queue.floor = TOP_LEVEL, floor
