"""Merges many short rows of symbols at once, one step of each in turn and with no branch, so their waits overlap."""

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64
from cython.cimports.libc.string import memset
from cython.cimports.machine import leading_zeros, lowest_bit, prefetch

from tokmill.engine.native.memo import Run
from tokmill.engine.native.models.pairs import Pairs, merge_at, pair_key, place_of, product_of, rank_of
from tokmill.engine.native.pieces import NONE

LANE_SYMBOLS = c.declare(c.const[u32], 62)
LANE_COUNT = c.declare(c.const[u32], 48)
NARROW = c.declare(c.const[u32], 16)

# Places 1 to n hold symbols, between two that merge with nothing. `alive` has a bit for each place still in use.
# `merges[i]` would join place i to the next, and `order[i]` is its rank << 6 | i, so one minimum finds rank and place.
Lane = c.struct(order=u32[64], symbols=u32[64], merges=u32[64], alive=u64, run=c.pointer[Run], best=u32, spare=u32[11])
# A pair to look up, for the item of `order` that `answer` points to. Lookups are listed and made together, since the
# processor overlaps far more of them in a short loop than in a long one.
Question = c.struct(key=u64, answer=c.pointer[u32], slot=c.pointer[u64])


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def set_merge(pairs: c.pointer[Pairs], order: c.pointer[u32], place: u32, merge: u32) -> c.void:
    order[0] = rank_of(pairs, merge) << 6 | place
    if pairs.ranks != c.NULL:
        order[128] = merge  # the same place of `merges`


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def ask(question: c.pointer[Question], lane: c.pointer[Lane], place: c.size_t, left: u32, right: u32) -> c.void:
    question.key, question.answer = pair_key(left, right), lane.order + place
    lane.order[place] = NONE << 6 | place


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def answer_all(shared: c.pointer[Pairs], questions: c.pointer[Question], count: c.size_t) -> c.void:
    pairs: Pairs = shared[0]
    i: c.size_t
    for i in range(count):
        questions[i].slot = place_of(c.address(pairs), questions[i].key)
        prefetch(questions[i].slot)
    for i in range(count):
        answer: c.pointer[u32] = questions[i].answer
        set_merge(c.address(pairs), answer, answer[0] & 63, merge_at(questions[i].slot, questions[i].key))


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def open_lane(lane: c.pointer[Lane], run: c.pointer[Run], count: u32) -> c.void:
    """The caller writes the symbols, and the merges of places 1 to `count - 1`."""
    memset(lane.order, 0xFF, 4 * NARROW)
    if count > NARROW:
        memset(lane.order, 0xFF, 256)
    lane.symbols[0] = lane.symbols[count + 1] = NONE
    lane.alive, lane.run = (c.cast(u64, 4) << count) - 1, run


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def merge_once(pairs: c.pointer[Pairs], lane: c.pointer[Lane], question: c.pointer[Question]) -> c.pointer[Question]:
    """Returns the end of its questions. One about a symbol past either end would only wait for memory."""
    place: c.size_t = lane.best & 63
    product: u32 = lane.best >> 6 if pairs.ranks == c.NULL else product_of(pairs, lane.merges[place])
    later: u64 = lane.alive & c.cast(u64, -2) << place
    before: c.size_t = 63 ^ leading_zeros(lane.alive & (c.cast(u64, 1) << place) - 1)
    right: u32 = lane.symbols[lowest_bit(later & later - 1)]
    lane.alive ^= later & -later
    lane.symbols[place] = product
    lane.order[lowest_bit(later)] = 0xFFFFFFFF
    ask(question, lane, place, product, right)
    question += right != NONE
    ask(question, lane, before, lane.symbols[before], product)
    return question + (before > 0)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def keep_unfinished(active: c.pointer[c.pointer[Lane]], count: c.size_t, places: c.size_t) -> c.size_t:
    """Finds each lane's next merge, and moves those that have one to the front."""
    kept: c.size_t = 0
    i: c.size_t
    place: c.size_t
    for i in range(count):
        lane: c.pointer[Lane] = active[i]
        best: u32 = 0xFFFFFFFF
        for place in range(places):
            best = min(best, lane.order[place])
        lane.best, active[kept] = best, lane
        kept += best >> 6 < NONE
    return kept


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def finish_lanes(shared: c.pointer[Pairs], lanes: c.pointer[Lane], count: c.size_t) -> c.void:
    """Writes each lane's ids where its run points. Most lanes are narrow, and have a quicker minimum."""
    pairs: Pairs = shared[0]
    narrow = c.declare(c.pointer[Lane][48])
    wide = c.declare(c.pointer[Lane][48])
    questions = c.declare(Question[96])
    narrow_count: c.size_t = 0
    wide_count: c.size_t = 0
    i: c.size_t
    for i in range(count):
        narrow[narrow_count] = wide[wide_count] = lanes + i
        wide_count += lanes[i].alive >> NARROW + 2 != 0
        narrow_count = i + 1 - wide_count
    while narrow_count | wide_count:
        narrow_count, wide_count = keep_unfinished(narrow, narrow_count, NARROW), keep_unfinished(wide, wide_count, 64)
        end: c.pointer[Question] = questions
        for i in range(narrow_count):
            end = merge_once(c.address(pairs), narrow[i], end)
        for i in range(wide_count):
            end = merge_once(c.address(pairs), wide[i], end)
        answer_all(shared, questions, end - questions)
    for i in range(count):
        alive: u64 = lanes[i].alive - 1
        out: c.pointer[u32] = lanes[i].run.ids
        while alive & alive - 1:
            out[0] = lanes[i].symbols[lowest_bit(alive)]
            alive, out = alive & alive - 1, out + 1
        lanes[i].run.count = out - lanes[i].run.ids
