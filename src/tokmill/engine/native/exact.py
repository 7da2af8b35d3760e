"""The exact path: runs the whole pipeline on the chunks that the memo lacks."""

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.string import memmove
from cython.cimports.machine import unlikely

from tokmill.engine.native.added import Rules, refuse_token
from tokmill.engine.native.interruptions import pass_bytes
from tokmill.engine.native.memo import AS_RUN, Run
from tokmill.engine.native.memory import Buffer, copy_ids, extend, reserve
from tokmill.engine.native.models.model import Tokens
from tokmill.engine.native.pieces import NONE, Piece
from tokmill.engine.native.pipeline import Flow, Worker, piece_count, pieces_in

SLICE = c.declare(c.const[c.size_t], 256)  # pieces or runs that go through a pass together, and stay in the cache


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def holds_any(ids: c.pointer[u32], count: u32, marks: c.p_uchar) -> c.bint:
    """NONE counts as marked. `marks` may be NULL."""
    found: u32 = 0
    i: u32
    for i in range(count):
        found |= 1 if ids[i] == NONE else 0 if marks == c.NULL else marks[ids[i]]
    return found


@c.cfunc
@c.nogil
def obey(worker: Worker, run: c.pointer[Run], rules: c.pointer[Rules]) -> c.int:
    """Makes ids that depend on the policy obey it. They must never be remembered."""
    if holds_any(run.ids, run.count, rules.banned):
        worker.pipeline.model.solve_one(run, rules.banned, c.address(worker.desk.inner.scratch))
    if holds_any(run.ids, run.count, c.NULL):
        refuse_token(NONE, c.NULL, 0)
    return 0


@c.cfunc
@c.inline
@c.nogil
def encode_directly(worker: Worker, piece: c.pointer[Piece], chunk: c.pointer[Run], rules: c.pointer[Rules]) -> c.int:
    found: c.pointer[Buffer] = c.address(worker.desk.found)
    tokens = c.declare(Tokens)
    tokens.ids = c.cast(c.pointer[u32], reserve(found, 4 * worker.pipeline.model.growth * piece.size))
    tokens.ends, tokens.banned, tokens.count = c.NULL, c.NULL, 0
    worker.pipeline.model.encode(piece.text, piece.size, c.address(tokens), c.address(worker.desk.inner.scratch))
    run = c.declare(Run)
    run.text, run.size, run.ids, run.count = piece.text, piece.size, tokens.ids, tokens.count
    if worker.pipeline.is_guarded and unlikely(holds_any(run.ids, run.count, worker.pipeline.guarded)):
        obey(worker, c.address(run), rules)
        chunk.kind = 0
        memmove(tokens.ids, run.ids, 4 * run.count)
    pass_bytes(found.size, found.size + 4 * run.count)
    found.size += 4 * run.count
    chunk.count += run.count
    return 0


@c.cfunc
@c.nogil
def encode_runs(
    worker: Worker, runs: c.pointer[Run], count: c.size_t, chunks: c.pointer[Run], rules: c.pointer[Rules]
) -> c.int:
    """Takes at most SLICE runs. Each pass is a loop of its own, so that the waits for memory overlap."""
    unknown = c.declare(c.pointer[Run][257])
    asked = c.declare(c.pointer[Run][257])
    doubts = c.declare(c.pointer[Run][257])
    whole_count: c.size_t = 0
    doubt_count: c.size_t = 0
    total: c.size_t = 0
    run: c.pointer[Run]
    i: c.size_t
    for i in range(count):  # the memo lacks a run that is a whole chunk, and one entry will serve both
        run = unknown[whole_count] = asked[i - whole_count] = runs + i
        chunk: c.pointer[Run] = chunks + run.owner
        whole_count += (run.text == chunk.text) & (run.size == chunk.size)
    for i in range(whole_count):
        chunks[unknown[i].owner].kind |= AS_RUN if chunks[unknown[i].owner].kind else 0
    for i in range(count - whole_count):
        worker.memo.aim(asked[i], 0)
    for i in range(count - whole_count):
        doubts[doubt_count] = asked[i]
        doubt_count += worker.memo.recall(asked[i])
    for i in range(doubt_count):
        worker.memo.confirm(doubts[i])
    missed: c.size_t = whole_count
    for i in range(count - whole_count):
        unknown[missed] = asked[i]
        missed += asked[i].ids == c.NULL
    worker.pipeline.model.solve(unknown, missed, c.address(worker.desk.inner.scratch))
    for i in range(missed if worker.pipeline.is_guarded else 0):
        if unlikely(holds_any(unknown[i].ids, unknown[i].count, worker.pipeline.guarded)):
            obey(worker, unknown[i], rules)
            unknown[i].kind = chunks[unknown[i].owner].kind = 0
    for i in range(whole_count, missed):
        if unknown[i].kind:
            worker.memo.remember(unknown[i])
    for i in range(count):
        total += runs[i].count
    ids: c.pointer[u32] = c.cast(c.pointer[u32], extend(c.address(worker.desk.found), 4 * total))
    for i in range(count):
        run = runs + i
        chunks[run.owner].count += run.count
        ids = copy_ids(ids, run.ids, run.count, 8)
    return 0


@c.cfunc
@c.nogil
def encode_exactly(worker: Worker, chunks: c.pointer[Run], rules: c.pointer[Rules]) -> c.pointer[u32]:
    """Returns the ids of the inner flow's pieces, and adds to the count of the chunk that owns each."""
    flow: c.pointer[Flow] = c.address(worker.desk.inner)
    runs: c.pointer[Buffer] = c.address(worker.desk.runs)
    found: c.pointer[Buffer] = c.address(worker.desk.found)
    found.size = 0
    reserve(found, 0)
    worker.pipeline.run_stages(flow, worker.pipeline.outer, worker.pipeline.count)
    pieces: c.pointer[Piece] = pieces_in(flow)
    end: c.pointer[Piece] = pieces + piece_count(flow)
    while pieces < end and not worker.pipeline.remembers_runs:
        encode_directly(worker, pieces, chunks + pieces.owner, rules)
        pieces += 1
    while pieces < end:
        count: c.size_t = min(c.cast(c.size_t, end - pieces), SLICE)
        runs.size = 0
        worker.pipeline.model.divide(pieces, count, runs, c.address(flow.scratch))
        pieces += count
        run: c.pointer[Run] = c.cast(c.pointer[Run], runs.data)
        left: c.size_t = runs.size // c.sizeof(Run)
        while left:
            count = min(left, SLICE)
            before: c.size_t = found.size
            encode_runs(worker, run, count, chunks, rules)
            run, left = run + count, left - count
            pass_bytes(before, found.size)
    return c.cast(c.pointer[u32], found.data)
