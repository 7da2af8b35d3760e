"""Collects the chunks that the hot loop misses, resolves them together, and weaves their ids in among the others."""

import cython as c
from cython.cimports.libc.stdint import uint16_t as u16
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64

from tokmill.engine.native.added import Rules
from tokmill.engine.native.alignment import align_exactly
from tokmill.engine.native.exact import encode_exactly
from tokmill.engine.native.memo import AS_SPANS, INLINE, TEXT_BITS, Memo, Run, has_long_key, is_same_text
from tokmill.engine.native.memory import Buffer, copy_ids, extend, reserve
from tokmill.engine.native.pieces import Piece, set_piece
from tokmill.engine.native.pipeline import FIRST, Flow, Worker, restart, track_origins

# A round ends after the block in which it reaches either number. A block has at most 4,096 chunks, and the
# arrays of a `Round` have room for that many more.
HITS_IN_A_ROUND = c.declare(c.const[c.size_t], 8192)
MISSES_IN_A_ROUND = c.declare(c.const[c.size_t], 128)  # enough for their waits for memory to overlap
MOST_HOT_IDS = c.declare(c.const[u32], 16)  # of one chunk

# A chunk that the hot loop missed: the number of hits before it, and its place among the round's `chunks`.
Miss = c.struct(hits=u32, chunk=u32)
# `hits` are the ids that the hot loop found. `chunks` has each text that it missed once, with its edges for `owner`.
# `doubts` numbers those with a long key, which the memo may yet have. `seen` holds hints, none of which is trusted.
# `kind` is AS_CHUNK or AS_SPANS, and `hot_mask` has the bits of `Entry.high` that the hot loop compares.
Round = c.struct(
    kind=u64,
    hot_mask=u64,
    hit_count=c.size_t,
    miss_count=c.size_t,
    chunk_count=c.size_t,
    doubt_count=c.size_t,
    seen=u16[1024],
    doubts=u16[4240],
    fresh=u16[4240],
    misses=Miss[4240],
    chunks=Run[4240],
    hits=u32[73_792],
)


@c.cfunc
@c.inline
@c.nogil
def start_round(worker: Worker, kind: u64) -> c.pointer[Round]:
    now: c.pointer[Round] = c.cast(c.pointer[Round], reserve(c.address(worker.desk.round), c.sizeof(Round)))
    now.hit_count = now.miss_count = now.chunk_count = now.doubt_count = 0
    now.kind, now.hot_mask = kind, TEXT_BITS | INLINE | kind
    return now


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def add_miss(memo: Memo, now: c.pointer[Round], text: c.p_uchar, size: u32, edges: u32, hits: u32) -> c.void:
    """A new word tends to come again at once, and is then resolved only once."""
    count: c.size_t = now.chunk_count
    chunk: c.pointer[Run] = now.chunks + count
    chunk.text, chunk.size, chunk.owner, chunk.ids, chunk.count, chunk.kind = text, size, edges, c.NULL, 0, now.kind
    memo.aim(chunk, edges)
    number: c.size_t = min(now.seen[chunk.slot & 1023], count)
    twin: c.pointer[Run] = now.chunks + number
    is_new: c.size_t = (twin.low ^ chunk.low) | (twin.high ^ chunk.high) | (number == count) != 0
    if has_long_key(chunk):
        is_new = is_new or not chunk.kind or not is_same_text(twin.text, text, size)
        now.doubts[now.doubt_count] = count
        now.doubt_count += is_new & (chunk.kind != 0)
    number += (count - number) * is_new
    now.seen[chunk.slot & 1023], now.chunk_count = number, count + is_new
    now.misses[now.miss_count].hits, now.misses[now.miss_count].chunk = hits, number
    now.miss_count += 1


@c.cfunc
@c.nogil
def resolve_chunks(worker: Worker, now: c.pointer[Round], rules: c.pointer[Rules]) -> c.int:
    """Gives each chunk its ids, and remembers the new ones."""
    flow: c.pointer[Flow] = c.address(worker.desk.inner)
    chunks: c.pointer[Run] = now.chunks
    count: c.size_t = 0
    i: c.size_t
    worker.memo.start_round()
    for i in range(now.doubt_count):
        worker.memo.recall(chunks + now.doubts[i])
    for i in range(now.doubt_count):
        worker.memo.confirm(chunks + now.doubts[i])
    for i in range(now.chunk_count):
        now.fresh[count] = i
        count += chunks[i].ids == c.NULL
    if count == 0:
        return 0
    restart(flow)
    pieces: c.pointer[Piece] = c.cast(c.pointer[Piece], extend(c.address(flow.pieces), count * c.sizeof(Piece)))
    for i in range(count):
        chunk: c.pointer[Run] = chunks + now.fresh[i]
        chunk.count = 0
        set_piece(pieces + i, chunk.text, chunk.size, now.fresh[i], chunk.owner)
        if chunk.owner & FIRST or now.kind == AS_SPANS:
            track_origins(pieces + i, c.address(flow.scratch))
    found: c.pointer[u32] = (align_exactly if now.kind == AS_SPANS else encode_exactly)(worker, chunks, rules)
    for i in range(count):
        chunk = chunks + now.fresh[i]
        chunk.ids, found = found, found + chunk.count
        if chunk.kind:
            worker.memo.remember(chunk)
    return 0


@c.cfunc
@c.nogil
def finish_round(worker: Worker, now: c.pointer[Round], rules: c.pointer[Rules], out: c.pointer[Buffer]) -> c.int:
    total: c.size_t = now.hit_count
    done: c.size_t = 0
    i: c.size_t
    if now.miss_count:
        resolve_chunks(worker, now, rules)
    for i in range(now.miss_count):
        total += now.chunks[now.misses[i].chunk].count
    ids: c.pointer[u32] = c.cast(c.pointer[u32], extend(out, 4 * total))
    for i in range(now.miss_count):
        miss: Miss = now.misses[i]
        ids = copy_ids(ids, now.hits + done, miss.hits - done, 32)
        ids, done = copy_ids(ids, now.chunks[miss.chunk].ids, now.chunks[miss.chunk].count, 16), miss.hits
    copy_ids(ids, now.hits + done, now.hit_count - done, 32)
    now.hit_count = now.miss_count = now.chunk_count = now.doubt_count = 0
    return 0
