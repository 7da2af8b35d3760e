"""Merges many short rows of symbols at once, one step of each in turn and with no branch, so their waits overlap."""

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64
from cython.cimports.libc.string import memset
from cython.cimports.machine import leading_zeros, lowest_bit

from tokmill.engine.native.memo import Run
from tokmill.engine.native.models.pairs import Pairs, find_merge, product_of, rank_of
from tokmill.engine.native.pieces import NONE

LANE_SYMBOLS = c.declare(c.const[u32], 30)
LANE_COUNT = c.declare(c.const[u32], 32)

# Places 1 to n hold symbols, between two that merge with nothing. `alive` has a bit for each place still in use.
# `merges[i]` would join place i to the next, and `order[i]` is its rank << 5 | i, so one minimum finds rank and place.
Lane = c.struct(order=u32[32], symbols=u32[32], merges=u32[32], alive=u64, run=c.pointer[Run], best=u32, unused=u32[11])


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def set_merge(pairs: c.pointer[Pairs], lane: c.pointer[Lane], place: u32, merge: u32) -> c.void:
    lane.merges[place], lane.order[place] = merge, rank_of(pairs, merge) << 5 | place


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def open_lane(lane: c.pointer[Lane], run: c.pointer[Run], count: u32) -> c.void:
    """The caller writes the symbols, and then their merges."""
    memset(lane.order, 0xFF, 128)
    lane.symbols[0] = lane.symbols[count + 1] = NONE
    lane.alive, lane.run = (c.cast(u64, 4) << count) - 1, run


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def merge_once(pairs: c.pointer[Pairs], lane: c.pointer[Lane]) -> c.void:
    place: u32 = lane.best & 31
    product: u32 = product_of(pairs, lane.merges[place])
    later: u64 = lane.alive & c.cast(u64, -2) << place
    before: u32 = 63 - leading_zeros(lane.alive & (c.cast(u64, 1) << place) - 1)
    lane.alive ^= later & -later
    lane.symbols[place], lane.order[lowest_bit(later)] = product, 0xFFFFFFFF
    set_merge(pairs, lane, place, find_merge(pairs, product, lane.symbols[lowest_bit(later & later - 1)]))
    set_merge(pairs, lane, before, find_merge(pairs, lane.symbols[before], product))


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def finish_lanes(shared: c.pointer[Pairs], lanes: c.pointer[Lane], count: u32) -> c.void:
    """Writes each lane's ids where its run points."""
    pairs: Pairs = shared[0]
    active = c.declare(c.pointer[Lane][32])
    lane: c.pointer[Lane]
    left: u32 = count
    i: u32
    place: u32
    for i in range(count):
        active[i] = lanes + i
    while left:
        kept: u32 = 0
        for i in range(left):
            lane = active[i]
            best: u32 = 0xFFFFFFFF
            for place in range(32):
                best = min(best, lane.order[place])
            lane.best, active[kept] = best, lane
            kept += best >> 5 < NONE
        left = kept
        for i in range(left):
            merge_once(c.address(pairs), active[i])
    for i in range(count):
        lane = lanes + i
        alive: u64 = lane.alive - 1
        out: c.pointer[u32] = lane.run.ids
        while alive & alive - 1:
            out[0] = lane.symbols[lowest_bit(alive)]
            alive, out = alive & alive - 1, out + 1
        lane.run.count = out - lane.run.ids
