"""The exact path: runs the whole pipeline on the chunks that the memo lacks."""

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.string import memmove
from cython.cimports.machine import unlikely

from tokmill.engine.native.added import Rules, refuse_token
from tokmill.engine.native.memo import AS_RUN, Run, copy_roughly
from tokmill.engine.native.memory import Buffer, extend, reserve
from tokmill.engine.native.models.model import Tokens
from tokmill.engine.native.pieces import NONE, Piece
from tokmill.engine.native.pipeline import Flow, Worker, piece_count, pieces_in

SLICE = c.declare(c.const[c.size_t], 256)  # pieces or runs that go through a pass together, and stay in the cache


@c.cfunc
@c.inline
@c.nogil
def append_ids(out: c.pointer[Buffer], ids: c.pointer[u32], count: c.size_t) -> c.int:
    copy_roughly(extend(out, 4 * count), ids, 4 * count)
    return 0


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
    found.size += 4 * run.count
    chunk.count += run.count
    return 0


@c.cfunc
@c.nogil
def encode_runs(
    worker: Worker, runs: c.pointer[Run], count: c.size_t, chunks: c.pointer[Run], rules: c.pointer[Rules]
) -> c.int:
    """Takes at most SLICE runs. Each pass is a loop of its own, so that the waits for memory overlap."""
    unknown = c.declare(c.pointer[Run][256])
    missed: c.size_t = 0
    run: c.pointer[Run]
    i: c.size_t
    for i in range(count):
        run = runs + i
        if run.text == chunks[run.owner].text and run.size == chunks[run.owner].size:
            chunks[run.owner].kind |= AS_RUN if chunks[run.owner].kind else 0  # one entry will serve both
            run.kind = 0
        else:
            worker.memo.aim(run, 0)
    for i in range(count):
        if runs[i].kind:
            worker.memo.recall(runs + i)
    for i in range(count):
        unknown[missed] = runs + i
        missed += not worker.memo.confirm(runs + i)
    worker.pipeline.model.solve(unknown, missed, c.address(worker.desk.inner.scratch))
    for i in range(missed):
        run = unknown[i]
        if worker.pipeline.is_guarded and unlikely(holds_any(run.ids, run.count, worker.pipeline.guarded)):
            obey(worker, run, rules)
            chunks[run.owner].kind = 0
        elif run.kind:
            worker.memo.remember(run)
    for i in range(count):
        append_ids(c.address(worker.desk.found), runs[i].ids, runs[i].count)
        chunks[runs[i].owner].count += runs[i].count
    return 0


@c.cfunc
@c.nogil
def encode_exactly(worker: Worker, chunks: c.pointer[Run], rules: c.pointer[Rules]) -> c.int:
    """Turns the pieces of the inner flow into ids in `found`, and adds to the count of the chunk that owns each."""
    flow: c.pointer[Flow] = c.address(worker.desk.inner)
    runs: c.pointer[Buffer] = c.address(worker.desk.runs)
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
            encode_runs(worker, run, count, chunks, rules)
            run, left = run + count, left - count
    return 0
