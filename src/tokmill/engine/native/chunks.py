"""The hot path: cut a text into chunks, copy the ids of those in the memo, and leave the others to a round."""

import cython as c
from cython.cimports.libc.stdint import uint16_t as u16
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64
from cython.cimports.libc.string import memcpy
from cython.cimports.machine import likely, prefetch

from tokmill.engine.native.added import Rules
from tokmill.engine.native.cutter import find_cuts, long_chunk_end
from tokmill.engine.native.memo import AS_SPANS, INLINE, PADDING, Entry, Memo, slot_of
from tokmill.engine.native.memory import Buffer, load64
from tokmill.engine.native.pieces import HEAD, TAIL
from tokmill.engine.native.pipeline import Worker
from tokmill.engine.native.rounds import (
    HITS_IN_A_ROUND,
    MISSES_IN_A_ROUND,
    MOST_HOT_IDS,
    Round,
    add_miss,
    finish_round,
    start_round,
)

AHEAD = c.declare(c.const[c.size_t], 64)  # chunks between asking for an entry's cache line and reading it

# A chunk's key, with every flag set, and the entry in which it is likeliest to be.
Aim = c.struct(low=u64, high=u64, home=c.pointer[Entry])


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def aim_chunk(
    aim: c.pointer[Aim], entries: c.pointer[Entry], secret: u64, text: c.p_uchar, cut: c.pointer[u16]
) -> c.void:
    start: c.size_t = cut[0]
    size: c.size_t = cut[1] - start
    low: u64 = load64(text + start) | PADDING[size].low
    high: u64 = load64(text + start + 8) | PADDING[size].high
    aim.low, aim.high, aim.home = low, high, entries + slot_of(secret, low, high)
    prefetch(aim.home)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def is_hit(entry: c.pointer[Entry], aim: c.pointer[Aim], mask: u64) -> c.bint:
    return likely(entry.low == aim.low) and likely((entry.high ^ aim.high) & mask == 0)


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def try_harder(
    memo: Memo, now: c.pointer[Round], aim: c.pointer[Aim], text: c.p_uchar, cut: c.pointer[u16], out: c.pointer[u32]
) -> c.pointer[u32]:
    """Tries the second slot, which shares the cache line, and a small record. Returns the end of the hits."""
    entry: c.pointer[Entry] = aim.home
    other: c.pointer[Entry] = c.cast(c.pointer[Entry], c.cast(c.size_t, entry) ^ c.sizeof(Entry))
    if (other.low ^ aim.low) | (other.high ^ aim.high) & (now.hot_mask ^ INLINE) == 0:
        entry[0], other[0] = other[0], entry[0]
    if (entry.low ^ aim.low) | (entry.high ^ aim.high) & (now.hot_mask ^ INLINE) == 0:
        if entry.high & INLINE:
            memcpy(out, entry.ids, 16)
            return out + (entry.high >> 61)
        if entry.ids[2] <= MOST_HOT_IDS and memo.record_of(entry) != c.NULL:
            memcpy(out, memo.record_of(entry), 4 * MOST_HOT_IDS)
            return out + entry.ids[2]
    add_miss(memo, now, text + cut[0], cut[1] - cut[0], 0, out - now.hits)
    return out


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def copy_hit(
    mask: u64,
    memo: Memo,
    now: c.pointer[Round],
    aim: c.pointer[Aim],
    text: c.p_uchar,
    cut: c.pointer[u16],
    out: c.pointer[u32],
) -> c.pointer[u32]:
    entry: c.pointer[Entry] = aim.home
    count: c.size_t = entry.high >> 61
    if likely(is_hit(entry, aim, mask)):
        memcpy(out, entry.ids, 16)
        return out + count
    return try_harder(memo, now, aim, text, cut, out)


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def copy_hits(memo: Memo, now: c.pointer[Round], text: c.p_uchar, cuts: c.pointer[u16], count: c.size_t) -> c.void:
    aims = c.declare(Aim[4096])
    aim: c.pointer[Aim] = aims
    entries: c.pointer[Entry] = memo.entries
    secret: u64 = memo.secret
    out: c.pointer[u32] = now.hits + now.hit_count
    mask: u64 = now.hot_mask
    last: c.pointer[u16] = cuts + count
    i: c.size_t
    for i in range(min(count, AHEAD)):
        aim_chunk(aim + i, entries, secret, text, cuts + i)
    while cuts + AHEAD < last:
        aim_chunk(aim + AHEAD, entries, secret, text, cuts + AHEAD)
        out, aim, cuts = copy_hit(mask, memo, now, aim, text, cuts, out), aim + 1, cuts + 1
    while cuts < last:
        out, aim, cuts = copy_hit(mask, memo, now, aim, text, cuts, out), aim + 1, cuts + 1
    now.hit_count = out - now.hits


@c.cfunc
@c.nogil
def encode_segment(
    worker: Worker,
    text: c.p_uchar,
    size: c.size_t,
    edges: u32,
    kind: u64,
    rules: c.pointer[Rules],
    out: c.pointer[Buffer],
) -> c.int:
    """Appends the ids of a text that holds no added token and has been through the outer stages.

    A chunk with an edge that matters has another key, so it passes the hot loop by.
    """
    cuts = c.declare(u16[4128])
    now: c.pointer[Round] = start_round(worker, kind)
    edges &= worker.pipeline.edges | (HEAD | TAIL if kind == AS_SPANS else 0)
    while size:
        count: c.size_t = find_cuts(worker.pipeline.cut_rules, text, size, cuts)
        span: c.size_t = cuts[count] if count else long_chunk_end(worker.pipeline.cut_rules, text, size)
        head: u32 = edges & ~TAIL
        tail: u32 = edges & TAIL if span == size else 0
        if count == 0 or (count == 1 and head | tail):
            add_miss(worker.memo, now, text, span, head | tail, now.hit_count)
        else:
            if head:
                add_miss(worker.memo, now, text, cuts[1], head, now.hit_count)
            copy_hits(worker.memo, now, text, cuts + (head > 0), count - (head > 0) - (tail > 0))
            if tail:
                add_miss(worker.memo, now, text + cuts[count - 1], span - cuts[count - 1], tail, now.hit_count)
        text, size, edges = text + span, size - span, edges & TAIL
        if size == 0 or now.miss_count >= MISSES_IN_A_ROUND or now.hit_count >= HITS_IN_A_ROUND:
            finish_round(worker, now, rules, out)
    return 0
