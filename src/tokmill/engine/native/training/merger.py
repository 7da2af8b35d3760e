"""Learns byte-pair merges, touching only the places where a pair stands.

Every pair that a merge creates holds the new symbol, so a pair's count never rises and its places are all known at its
birth. They are listed once, from left to right, and a place that has changed since is skipped when it is read.

Most pairs are too rare ever to be merged, so only those that reach `floor` are tracked. When none is left, the floor
is lowered and the row is indexed again. The merges are the same for any floor.
"""

# unit: baseline

import cython as c
from cython.cimports.cpython.exc import PyErr_CheckSignals
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64
from cython.cimports.libc.string import memset
from cython.cimports.machine import prefetch

from tokmill.engine.native.memory import Buffer, extend, release, reserve
from tokmill.engine.native.training.cells import GAP, Row, count_characters, fill_row, release_row, weight_at
from tokmill.engine.native.training.pages import release_pages
from tokmill.engine.native.training.pairs import (
    FIRST_SLOT_BITS,
    SYMBOL_BITS,
    SYMBOL_MASK,
    Pair,
    PairTable,
    claim_pair,
    fetch_pair,
    find_pair,
    pair_key,
    reset_pairs,
)
from tokmill.engine.native.training.ranking import Queue, dequeue, enqueue, first_in_queue, reset_queue
from tokmill.errors import LimitError

__all__ = ["Merger", "count_characters"]

MAX_CELLS = c.declare(c.const[c.size_t], 1_400_000_000)  # each is listed at most three times, by a 32-bit index
# In natural text, the last of n merges has a count of over 1 / (n * FLOOR_MARGIN) of all letters.
FLOOR_MARGIN = c.declare(c.const[u64], 100)
FLOOR_STEP = c.declare(c.const[u64], 8)
BATCH = c.declare(c.const[c.size_t], 64)  # places whose cells are fetched together
WORK_STEP = c.declare(c.const[c.size_t], 1 << 21)  # cells, or places, between two looks at the signals
MERGE_WORK = c.declare(c.const[c.size_t], 256)  # what a merge costs besides its places

# What a merge found on one side of its places: the weight and number of those with a given neighbour. `next` is where
# the new pair's next place is written, or 0 if it is not tracked.
Neighbour = c.struct(weight=u64, size=u32, next=u32)
# `neighbours` is by symbol, and all zeros between merges. `seen` lists the `count` symbols that were met.
Side = c.struct(neighbours=c.pointer[Neighbour], seen=c.pointer[u32], count=c.size_t)
Merged = c.struct(place=u32, before=u32, after=u32)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def meet(side: c.pointer[Side], symbol: u32, weight: u64) -> c.void:
    neighbour: c.pointer[Neighbour] = side.neighbours + symbol
    side.seen[side.count] = symbol
    side.count += neighbour.size == 0
    neighbour.size += 1
    neighbour.weight += weight


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def list_place(places: c.pointer[u32], neighbour: c.pointer[Neighbour], place: u32) -> c.void:
    places[neighbour.next] = place
    neighbour.next += neighbour.next != 0


@c.final
@c.cclass
class Merger:
    """Adds to `tokens`, which is by id, until it has `size`. The pairs that made the new tokens are in `merges`."""

    tokens = c.declare(list, visibility="readonly")
    merges = c.declare(list, visibility="readonly")
    characters = c.declare(c.size_t, visibility="readonly")  # of all new tokens together
    taken: set
    prefix: str
    size = c.declare(c.size_t, visibility="readonly")
    min_count: u64
    max_length: c.size_t
    row: Row
    pairs: PairTable
    queue: Queue  # whose floor is 0 until the row is indexed
    places: Buffer  # item 0 takes the writes for pairs that are not tracked
    merged: Buffer
    by_symbol: Buffer
    spans: c.pointer[u32]  # in cells
    lengths: c.pointer[u32]  # in characters, without the prefix
    before: Side
    after: Side
    spare: Pair  # the part of the merged pair's places that new pairs have not yet taken over

    def __init__(
        self, tokens: list, size: int, reserved: tuple, prefix: str, min_count: int, max_length: int | None
    ) -> None:
        """No new token is spelled like an old or a `reserved` one. A pair's second token loses its `prefix`."""
        self.tokens, self.merges, self.taken, self.prefix = tokens, [], {*tokens, *reserved}, prefix
        self.size, self.min_count, self.max_length = size, min_count, max_length or 1 << 62
        symbols: c.size_t = max(self.size, len(tokens)) + 2
        memory: c.p_void = extend(c.address(self.by_symbol), symbols * (2 * c.sizeof(Neighbour) + 4 * 4))
        memset(memory, 0, self.by_symbol.size)
        self.before.neighbours = c.cast(c.pointer[Neighbour], memory)
        self.after.neighbours = self.before.neighbours + symbols
        self.spans = c.cast(c.pointer[u32], self.after.neighbours + symbols)
        self.lengths = self.spans + symbols
        self.before.seen, self.after.seen = self.spans + 2 * symbols, self.spans + 3 * symbols
        self.spans[GAP] = 1
        symbol: c.size_t
        for symbol, token in enumerate(tokens, 1):
            self.spans[symbol], self.lengths[symbol] = 1, len((token or "").removeprefix(prefix))

    def __dealloc__(self) -> None:
        release_row(c.address(self.row))
        release_pages(c.address(self.pairs.memory))
        reset_queue(c.address(self.queue), 0)
        release_pages(c.address(self.places))
        release(c.address(self.merged))
        release(c.address(self.by_symbol))

    def read(self, counts: object, width: int, first: dict, later: dict) -> None:
        """Takes the pieces, once. See `fill_row`."""
        fill_row(c.address(self.row), counts, width, first, later)
        if self.row.cells.size // 4 > MAX_CELLS:
            raise LimitError(f"The distinct pieces have over {MAX_CELLS:,} letters. Train on a sample of the corpus.")

    def advance(self) -> bool:
        """Merges for a few milliseconds. False once the size is reached, or no pair is left."""
        work: c.size_t = 0
        while work < WORK_STEP:
            if len(self.tokens) >= self.size or not self.find_best():
                return False
            work += MERGE_WORK + self.spare.size
            left: u32 = self.spare.key >> SYMBOL_BITS
            right: u32 = self.spare.key & SYMBOL_MASK
            first: str = self.tokens[left - 1]
            second: str = self.tokens[right - 1]
            token: str = first + (second.removeprefix(self.prefix) if self.prefix else second)
            if token not in self.taken:
                self.taken.add(token)
                self.tokens.append(token)
                self.merges.append((first, second))
                self.characters += len(token)
                work += len(token)
                self.merge(left, right, len(self.tokens))
        return True

    @c.cfunc
    def find_best(self) -> c.bint:
        """Takes the most frequent pair out of the queue, into `spare`."""
        while first_in_queue(c.address(self.queue), c.address(self.pairs)) == c.NULL:
            if self.queue.floor == self.min_count:
                return False
            guess: u64 = self.row.mass // (FLOOR_MARGIN * (self.size - len(self.tokens)))
            floor: u64 = self.queue.floor // FLOOR_STEP if self.queue.floor else guess
            reset_queue(c.address(self.queue), max(floor, self.min_count))
            self.index()
        self.spare = find_pair(c.address(self.pairs), dequeue(c.address(self.queue)).key)[0]
        return True

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def fetch_cells(self, pair: c.pointer[Pair], start: c.size_t) -> c.void:
        places: c.pointer[u32] = c.cast(c.pointer[u32], self.places.data) + pair.start
        at: c.size_t
        for at in range(start, min(start + BATCH, pair.size)):
            prefetch(self.row.cells.data + 4 * c.cast(c.size_t, places[at]))

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def is_tracked(self, left: u32, right: u32, count: u64) -> c.bint:
        length: c.size_t = c.cast(c.size_t, self.lengths[left]) + self.lengths[right]
        return (count >= self.queue.floor) & (left != GAP) & (right != GAP) & (length <= self.max_length)

    @c.cfunc
    def index(self) -> c.int:
        """Counts all pairs afresh, and lists the places of those that are tracked."""
        reset_pairs(c.address(self.pairs), FIRST_SLOT_BITS)
        self.walk(False)
        listed: c.size_t = 1
        slot: c.size_t
        for slot in range(c.cast(c.size_t, 1) << self.pairs.bits):
            pair: c.pointer[Pair] = self.pairs.slots + slot
            pair.start = 0
            if self.is_tracked(pair.key >> SYMBOL_BITS, pair.key & SYMBOL_MASK, pair.count):
                enqueue(c.address(self.queue), pair)
                pair.start, listed = listed, listed + pair.size
            pair.size = 0
        release_pages(c.address(self.places))
        reserve(c.address(self.places), 12 * listed)  # with room for all to come; untouched pages are free
        self.places.size = 4 * listed
        return self.walk(True)

    @c.cfunc
    def walk(self, listing: c.bint) -> c.int:
        place: c.size_t = 0
        last: c.size_t = self.row.cells.size // 4 - 1
        while place < last:
            PyErr_CheckSignals()
            with c.nogil:
                place = self.visit(place, min(place + WORK_STEP, last), listing)
        return 0

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def visit(self, place: c.size_t, end: c.size_t, listing: c.bint) -> c.Py_ssize_t:
        """Counts, or lists, the pairs that start before `end`. Returns where the next one starts."""
        cells: c.pointer[u32] = c.cast(c.pointer[u32], self.row.cells.data)
        places: c.pointer[u32] = c.cast(c.pointer[u32], self.places.data)
        pairs: c.pointer[PairTable] = c.address(self.pairs)
        keys = c.declare(u64[64])
        starts = c.declare(u32[64])
        pair: c.pointer[Pair]
        at: c.size_t
        while place < end:
            count: c.size_t = 0
            while place < end and count < BATCH:
                left: u32 = cells[place] & SYMBOL_MASK
                starts[count] = place
                place += self.spans[left] if self.characters else 1
                right: u32 = cells[place] & SYMBOL_MASK
                keys[count] = pair_key(left, right)
                fetch_pair(pairs, pair_key(left, right))
                count += (left != GAP) & (right != GAP)
            for at in range(count):
                if listing:
                    pair = find_pair(pairs, keys[at])
                    places[pair.start + pair.size] = starts[at]
                    prefetch(places + pair.start + pair.size + 16)
                    pair.size += pair.start != 0
                else:
                    pair = claim_pair(pairs, keys[at], 0)
                    pair.count += weight_at(c.address(self.row), starts[at])
                    pair.size += 1
        return place

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def merge(self, left: u32, right: u32, symbol: u32) -> c.int:
        self.spans[symbol] = self.spans[left] + self.spans[right]
        self.lengths[symbol] = self.lengths[left] + self.lengths[right]
        merged: c.pointer[Merged] = c.cast(
            c.pointer[Merged], reserve(c.address(self.merged), self.spare.size * c.sizeof(Merged))
        )
        # Most merges have few places, and would wait for memory. The runner-up is fetched, since it is likely next.
        runner_up: c.pointer[Pair] = first_in_queue(c.address(self.queue), c.address(self.pairs))
        if runner_up != c.NULL:
            prefetch(self.places.data + 4 * runner_up.start)
        count: c.size_t = self.rewrite(left, right, symbol, merged)
        if runner_up != c.NULL:
            self.fetch_cells(runner_up, 0)
        # In this order, since in a run the pair after one place is the pair before the next.
        self.move_counts(c.address(self.after), pair_key(right, 0), pair_key(symbol, 0), 0)
        self.move_counts(c.address(self.before), left, symbol, SYMBOL_BITS)
        find_pair(c.address(self.pairs), self.spare.key).count = 0
        places: c.pointer[u32] = c.cast(c.pointer[u32], self.places.data)
        at: c.size_t
        for at in range(count):
            before: u32 = merged[at].before
            list_place(places, self.before.neighbours + before, merged[at].place - self.spans[before])
            list_place(places, self.after.neighbours + merged[at].after, merged[at].place)
        forget_neighbours(c.address(self.before))
        forget_neighbours(c.address(self.after))
        return 0

    @c.cfunc
    @c.nogil
    @c.exceptval(check=False)
    def rewrite(self, left: u32, right: u32, symbol: u32, merged: c.pointer[Merged]) -> c.size_t:
        """Puts the symbol wherever the pair still stands, and notes the neighbours. Returns how often."""
        cells: c.pointer[u32] = c.cast(c.pointer[u32], self.row.cells.data)
        places: c.pointer[u32] = c.cast(c.pointer[u32], self.places.data) + self.spare.start
        middle: c.size_t = self.spans[left]
        span: c.size_t = self.spans[symbol]
        size: c.size_t = self.spare.size
        count: c.size_t = 0
        start: c.size_t = 0
        at: c.size_t
        while start < size:
            end: c.size_t = min(start + BATCH, size)
            self.fetch_cells(c.address(self.spare), end)
            live: c.size_t = count
            for at in range(start, end):
                place: c.size_t = places[at]
                merged[live].place = place
                live += (cells[place] & SYMBOL_MASK == left) & (cells[place + middle] & SYMBOL_MASK == right)
            for at in range(count, live):
                place = merged[at].place
                if cells[place] & SYMBOL_MASK != left:  # the place before it overlapped, as in "aaa"
                    continue
                weight: u64 = weight_at(c.address(self.row), place)
                merged[count] = Merged(place, cells[place - 1] & SYMBOL_MASK, cells[place + span] & SYMBOL_MASK)
                meet(c.address(self.before), merged[count].before, weight)
                meet(c.address(self.after), merged[count].after, weight)
                cells[place + middle] = GAP
                cells[place + span - 1] = symbol
                cells[place] += symbol - left
                count += 1
            start = end
        return count

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def move_counts(self, side: c.pointer[Side], old: u64, new: u64, shift: c.int) -> c.int:
        """Moves each neighbour's weight from its old pair to a new one. `shift` puts the neighbour in their keys."""
        pairs: c.pointer[PairTable] = c.address(self.pairs)
        at: c.size_t
        for at in range(side.count):
            fetch_pair(pairs, old | c.cast(u64, side.seen[at]) << shift)
        for at in range(side.count):
            other: u64 = c.cast(u64, side.seen[at]) << shift
            neighbour: c.pointer[Neighbour] = side.neighbours + side.seen[at]
            find_pair(pairs, old | other).count -= neighbour.weight
            if self.is_tracked((new | other) >> SYMBOL_BITS, (new | other) & SYMBOL_MASK, neighbour.weight):
                neighbour.next = self.room_for_places(neighbour.size)
                pair: c.pointer[Pair] = claim_pair(pairs, new | other, self.queue.floor)
                pair.count, pair.start, pair.size = neighbour.weight, neighbour.next, neighbour.size
                enqueue(c.address(self.queue), pair)
        return 0

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(-1)
    def room_for_places(self, size: c.size_t) -> c.Py_ssize_t:
        if size <= self.spare.size:
            self.spare.size -= size
            return self.spare.start + self.spare.size
        extend(c.address(self.places), 4 * size)
        return self.places.size // 4 - size


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def forget_neighbours(side: c.pointer[Side]) -> c.void:
    at: c.size_t
    for at in range(side.count):
        side.neighbours[side.seen[at]] = Neighbour(0, 0, 0)
    side.count = 0
