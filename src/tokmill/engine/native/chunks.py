"""The hot path: cut a text into chunks, copy the ids of those in the memo, and send the others down the exact path."""

import cython as c
from cython.cimports.libc.stdint import uint16_t as u16
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64
from cython.cimports.libc.string import memcpy
from cython.cimports.machine import prefetch

from tokmill.engine.native.added import Rules
from tokmill.engine.native.cutter import find_cuts, long_chunk_end
from tokmill.engine.native.exact import append_ids, encode_exactly
from tokmill.engine.native.memo import AS_CHUNK, INLINE, NO_SLOT, PADDING, Entry, Run, slot_of
from tokmill.engine.native.memory import Buffer, extend, load64, reserve
from tokmill.engine.native.pieces import HEAD, NONE, TAIL, Piece
from tokmill.engine.native.pipeline import FIRST, Flow, Worker, restart, track_origins

# A chunk that the hot loop missed: its number in the block, and how many ids of hits come before it.
Miss = c.struct(chunk=u32, hits=u32)
# The chunks of one block. `edges` are those that matter: HEAD and FIRST for its first chunk, TAIL for its last.
Chunks = c.struct(
    text=c.p_uchar,
    count=c.size_t,
    edges=u32,
    missed=c.size_t,
    hit_count=c.size_t,
    cuts=u16[4112],
    misses=Miss[4097],
    hits=u32[16416],
)


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def copy_hits(entries: c.pointer[Entry], block: c.pointer[Chunks]) -> c.void:
    """No branch here depends on the text: each chunk's ids and a miss are both written, and one of them is kept."""
    keys = c.declare(u64[8192])
    slots = c.declare(u32[4096])
    text: c.p_uchar = block.text
    count: c.size_t = block.count
    cuts: c.pointer[u16] = block.cuts
    hits: c.pointer[u32] = block.hits
    misses: c.pointer[Miss] = block.misses
    found: c.size_t = 0
    missed: c.size_t = 0
    i: c.size_t
    for i in range(count):
        size: c.size_t = min(c.cast(c.size_t, cuts[i + 1] - cuts[i]), 16)
        low: u64 = load64(text + cuts[i]) | PADDING[2 * size]
        high: u64 = load64(text + cuts[i] + 8) | PADDING[2 * size + 1]
        keys[2 * i], keys[2 * i + 1], slots[i] = low, high, slot_of(low, high)
        prefetch(entries + slots[i])
    if block.edges & HEAD | block.edges & FIRST:
        slots[0] = NO_SLOT
    if block.edges & TAIL:
        slots[count - 1] = NO_SLOT
    for i in range(count):
        entry: c.pointer[Entry] = entries + slots[i]
        tag: u64 = entry.high
        is_miss: u64 = (entry.low ^ keys[2 * i]) | (tag ^ keys[2 * i + 1]) << 8 | ~tag & (AS_CHUNK | INLINE) != 0
        memcpy(hits + found, entry.ids, 16)
        misses[missed].chunk, misses[missed].hits = i, found
        found += tag >> 61 & is_miss - 1
        missed += is_miss
    block.missed, block.hit_count = missed, found


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def edges_of(block: c.pointer[Chunks], chunk: c.size_t) -> u32:
    return block.edges & ((HEAD | FIRST if chunk == 0 else 0) | (TAIL if chunk + 1 == block.count else 0))


@c.cfunc
@c.nogil
def resolve_misses(worker: Worker, block: c.pointer[Chunks], runs: c.pointer[Run], rules: c.pointer[Rules]) -> c.int:
    """Looks harder in the memo. What is not there gets `count` ids in `found`, and its `ids` stay NULL."""
    flow: c.pointer[Flow] = c.address(worker.desk.inner)
    i: c.size_t
    worker.memo.start_round()
    for i in range(block.missed):
        runs[i].ids, runs[i].kind, runs[i].owner = c.NULL, AS_CHUNK, edges_of(block, block.misses[i].chunk)
        worker.memo.aim(runs + i, runs[i].owner)
    for i in range(block.missed):
        if runs[i].kind:
            worker.memo.recall(runs + i)
    restart(flow)
    worker.desk.found.size = 0
    for i in range(block.missed):
        if not worker.memo.confirm(runs + i):
            piece: c.pointer[Piece] = c.cast(c.pointer[Piece], extend(c.address(flow.pieces), c.sizeof(Piece)))
            piece.text, piece.size, piece.origin, piece.token = runs[i].text, runs[i].size, c.NULL, NONE
            piece.owner, piece.edges, runs[i].count = i, runs[i].owner & (HEAD | TAIL), 0
            if runs[i].owner & FIRST:
                track_origins(piece, c.address(flow.scratch))
    if flow.pieces.size:
        reserve(c.address(worker.desk.found), 0)
        encode_exactly(worker, runs, rules)
    return 0


@c.cfunc
@c.nogil
def weave(worker: Worker, block: c.pointer[Chunks], runs: c.pointer[Run], out: c.pointer[Buffer]) -> c.int:
    """Puts the ids of hits and misses out in their order, and remembers the new ones."""
    found: c.pointer[u32] = c.cast(c.pointer[u32], worker.desk.found.data)
    done: c.size_t = 0
    i: c.size_t
    for i in range(block.missed):
        run: c.pointer[Run] = runs + i
        append_ids(out, block.hits + done, block.misses[i].hits - done)
        done = block.misses[i].hits
        if run.ids == c.NULL:
            run.ids, found = found, found + run.count
            if run.kind:
                worker.memo.remember(run)
        append_ids(out, run.ids, run.count)
    return append_ids(out, block.hits + done, block.hit_count - done)


@c.cfunc
@c.nogil
def encode_segment(
    worker: Worker, text: c.p_uchar, size: c.size_t, edges: u32, rules: c.pointer[Rules], out: c.pointer[Buffer]
) -> c.int:
    """Appends the ids of a text that holds no added token and has been through the outer stages."""
    block = c.declare(Chunks)
    cut_rules: u32 = worker.pipeline.cut_rules
    i: c.size_t
    edges &= worker.pipeline.edges
    while size:
        block.text, block.count = text, find_cuts(cut_rules, text, size, block.cuts)
        is_long: c.bint = block.count == 0
        span: c.size_t = long_chunk_end(cut_rules, text, size) if is_long else block.cuts[block.count]
        block.edges = edges if span == size else edges & ~TAIL
        if is_long:
            block.count, block.missed, block.hit_count, block.misses[0].chunk, block.misses[0].hits = 1, 1, 0, 0, 0
        else:
            copy_hits(worker.memo.entries, c.address(block))
        runs: c.pointer[Run] = c.cast(
            c.pointer[Run], reserve(c.address(worker.desk.misses), block.missed * c.sizeof(Run))
        )
        for i in range(block.missed):
            start: c.size_t = block.cuts[block.misses[i].chunk]
            runs[i].text, runs[i].size = (
                text + start,
                span if is_long else block.cuts[block.misses[i].chunk + 1] - start,
            )
        if block.missed:
            resolve_misses(worker, c.address(block), runs, rules)
        weave(worker, c.address(block), runs, out)
        text, size, edges = text + span, size - span, edges & TAIL
    return 0
