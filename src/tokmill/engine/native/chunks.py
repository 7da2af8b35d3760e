"""The hot path: cut a text into chunks, copy the ids of those in the memo, and send the others down the exact path."""

import cython as c
from cython.cimports.libc.stdint import uint16_t as u16
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64
from cython.cimports.libc.string import memcpy
from cython.cimports.machine import likely, prefetch

from tokmill.engine.native.added import Rules
from tokmill.engine.native.cutter import BLOCK, find_cuts, long_chunk_end
from tokmill.engine.native.exact import append_ids, encode_exactly
from tokmill.engine.native.memo import (
    AS_CHUNK,
    INLINE,
    PADDING,
    TEXT_BITS,
    Entry,
    Key,
    Memo,
    Run,
    is_same_text,
    slot_of,
)
from tokmill.engine.native.memory import Buffer, load64, reserve
from tokmill.engine.native.pieces import TAIL, Piece, new_piece
from tokmill.engine.native.pipeline import FIRST, Flow, Worker, restart, track_origins

AHEAD = c.declare(c.const[c.size_t], 64)
HITS_IN_A_ROUND = c.declare(c.const[c.size_t], 8192)
MISSES_IN_A_ROUND = c.declare(c.const[c.size_t], 128)  # enough for their waits for memory to overlap
MOST_HOT_IDS = c.declare(c.const[u32], 16)

# The ids of the chunks that the hot loop found, and the chunks that it missed, whose `owner` is their edges.
Round = c.struct(hits=c.pointer[u32], hit_count=c.size_t, misses=c.pointer[Run], missed=c.size_t)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def add_miss(now: c.pointer[Round], text: c.p_uchar, size: u32, edges: u32, hits: c.size_t) -> c.void:
    miss: c.pointer[Run] = now.misses + now.missed
    miss.text, miss.size, miss.owner, miss.hits = text, size, edges, hits
    now.missed += 1


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def aim_chunk(entries: c.pointer[Entry], text: c.p_uchar, cut: c.pointer[u16], key: c.pointer[Key]) -> c.pointer[Entry]:
    start: c.size_t = cut[0]
    padding: c.pointer[Key] = c.address(PADDING[cut[1] - start])
    low: u64 = load64(text + start) | padding.low
    high: u64 = load64(text + start + 8) | padding.high
    key.low, key.high = low, high
    prefetch(entries + slot_of(low, high))
    return entries + slot_of(low, high)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def is_hit(entry: c.pointer[Entry], key: c.pointer[Key], flags: u64) -> c.bint:
    """Every flag is set in a key."""
    return (entry.low ^ key.low) | (entry.high ^ key.high) & (TEXT_BITS | flags) == 0


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def try_harder(memo: Memo, entry: c.pointer[Entry], key: c.pointer[Key], out: c.pointer[u32]) -> c.pointer[u32]:
    """Tries the second slot, which shares the cache line, and a small record. Returns the end of the ids, or NULL."""
    if not is_hit(entry, key, AS_CHUNK):
        other: c.pointer[Entry] = memo.entries + (entry - memo.entries ^ 1)
        if not is_hit(other, key, AS_CHUNK):
            return c.NULL
        entry[0], other[0] = other[0], entry[0]
    if entry.high & INLINE:
        memcpy(out, entry.ids, 16)
        return out + (entry.high >> 61)
    if entry.ids[2] > MOST_HOT_IDS or memo.record_of(entry) == c.NULL:
        return c.NULL
    memcpy(out, memo.record_of(entry), 4 * MOST_HOT_IDS)
    return out + entry.ids[2]


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def copy_hits(memo: Memo, text: c.p_uchar, cuts: c.pointer[u16], count: c.size_t, now: c.pointer[Round]) -> c.void:
    """Each entry is on its way to the cache AHEAD chunks before it is read."""
    keys = c.declare(Key[4096])
    homes = c.declare(c.pointer[Entry][4096])
    entries: c.pointer[Entry] = memo.entries
    out: c.pointer[u32] = now.hits + now.hit_count
    i: c.size_t
    for i in range(min(count, AHEAD)):
        homes[i] = aim_chunk(entries, text, cuts + i, c.address(keys[i]))
    for i in range(count):
        if likely(i + AHEAD < count):
            homes[i + AHEAD] = aim_chunk(entries, text, cuts + i + AHEAD, c.address(keys[i + AHEAD]))
        entry: c.pointer[Entry] = homes[i]
        after: c.pointer[u32] = out + (entry.high >> 61)
        if likely(is_hit(entry, c.address(keys[i]), AS_CHUNK | INLINE)):
            memcpy(out, entry.ids, 16)
        else:
            after = try_harder(memo, entry, c.address(keys[i]), out)
            if after == c.NULL:
                add_miss(now, text + cuts[i], cuts[i + 1] - cuts[i], 0, out - now.hits)
                continue
        out = after
    now.hit_count = out - now.hits


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def find_twin(runs: c.pointer[Run], i: c.size_t, seen: c.pointer[u16]) -> c.size_t:
    """A new word tends to come again at once. `seen` is a small table of hints, none of which is trusted."""
    hint: c.size_t = seen[runs[i].slot & 1023]
    first: c.pointer[Run] = runs + min(hint, i)
    is_alike: c.bint = (first.low ^ runs[i].low) | (first.high ^ runs[i].high) | (hint >= i) | (first.kind == 0) == 0
    if is_alike and first.ids == c.NULL and first.twin == hint and is_same_text(first.text, runs[i].text, first.size):
        return hint
    seen[runs[i].slot & 1023] = i
    return i


@c.cfunc
@c.nogil
def resolve_misses(worker: Worker, runs: c.pointer[Run], count: c.size_t, rules: c.pointer[Rules]) -> c.int:
    """Looks harder in the memo. What is not there keeps NULL for `ids`, and it or its twin gets ids in `found`."""
    flow: c.pointer[Flow] = c.address(worker.desk.inner)
    i: c.size_t
    worker.memo.start_round()
    for i in range(count):
        runs[i].ids, runs[i].kind = c.NULL, AS_CHUNK
        worker.memo.aim(runs + i, runs[i].owner)
    for i in range(count):
        if runs[i].kind:
            worker.memo.recall(runs + i)
    restart(flow)
    worker.desk.found.size = 0
    for i in range(count):
        if worker.memo.confirm(runs + i):
            continue
        runs[i].twin, runs[i].count = find_twin(runs, i, worker.desk.seen), 0
        if runs[i].twin == i:
            piece: c.pointer[Piece] = new_piece(c.address(flow.pieces), runs[i].text, runs[i].size, i, runs[i].owner)
            if runs[i].owner & FIRST:
                track_origins(piece, c.address(flow.scratch))
    if flow.pieces.size:
        reserve(c.address(worker.desk.found), 0)
        encode_exactly(worker, runs, rules)
    return 0


@c.cfunc
@c.nogil
def finish_round(worker: Worker, now: c.pointer[Round], rules: c.pointer[Rules], out: c.pointer[Buffer]) -> c.int:
    """Weaves the ids of hits and misses together, and remembers the new ones."""
    if now.missed:
        resolve_misses(worker, now.misses, now.missed, rules)
    found: c.pointer[u32] = c.cast(c.pointer[u32], worker.desk.found.data)
    done: c.size_t = 0
    i: c.size_t
    for i in range(now.missed):
        run: c.pointer[Run] = now.misses + i
        append_ids(out, now.hits + done, run.hits - done)
        done = run.hits
        if run.ids == c.NULL and run.twin != i:
            run = now.misses + run.twin
        elif run.ids == c.NULL:
            run.ids, found = found, found + run.count
            if run.kind:
                worker.memo.remember(run)
        append_ids(out, run.ids, run.count)
    append_ids(out, now.hits + done, now.hit_count - done)
    now.hit_count = now.missed = 0
    return 0


@c.cfunc
@c.nogil
def encode_segment(
    worker: Worker, text: c.p_uchar, size: c.size_t, edges: u32, rules: c.pointer[Rules], out: c.pointer[Buffer]
) -> c.int:
    """Appends the ids of a text that holds no added token and has been through the outer stages.

    A chunk with an edge that matters has another key, so it passes the hot loop by.
    """
    cuts = c.declare(u16[4128])
    now = c.declare(Round)
    now.hits = c.cast(
        c.pointer[u32], reserve(c.address(worker.desk.hits), 4 * (HITS_IN_A_ROUND + MOST_HOT_IDS * BLOCK))
    )
    now.misses = c.cast(
        c.pointer[Run], reserve(c.address(worker.desk.misses), (MISSES_IN_A_ROUND + BLOCK) * c.sizeof(Run))
    )
    now.hit_count = now.missed = 0
    edges &= worker.pipeline.edges
    while size:
        count: c.size_t = find_cuts(worker.pipeline.cut_rules, text, size, cuts)
        span: c.size_t = cuts[count] if count else long_chunk_end(worker.pipeline.cut_rules, text, size)
        head: u32 = edges & ~TAIL
        tail: u32 = edges & TAIL if span == size else 0
        if count == 0 or (count == 1 and head | tail):
            add_miss(c.address(now), text, span, head | tail, now.hit_count)
        else:
            if head:
                add_miss(c.address(now), text, cuts[1], head, now.hit_count)
            copy_hits(worker.memo, text, cuts + (head > 0), count - (head > 0) - (tail > 0), c.address(now))
            if tail:
                add_miss(c.address(now), text + cuts[count - 1], span - cuts[count - 1], tail, now.hit_count)
        text, size, edges = text + span, size - span, edges & TAIL
        if size == 0 or now.missed >= MISSES_IN_A_ROUND or now.hit_count >= HITS_IN_A_ROUND:
            finish_round(worker, c.address(now), rules, out)
    return 0
