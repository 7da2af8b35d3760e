"""Finds where in the caller's text each token came from."""

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.machine import prefetch, untrack

from tokmill.engine.native.added import Refusal, Rules
from tokmill.engine.native.alignment import Span, add_span, align_piece, follow_moves
from tokmill.engine.native.chunks import encode_segment
from tokmill.engine.native.lists import INTS, shared_int
from tokmill.engine.native.memo import AS_SPANS
from tokmill.engine.native.memory import Buffer
from tokmill.engine.native.parts import encode_part, open_part
from tokmill.engine.native.pieces import NONE, Piece
from tokmill.engine.native.pipeline import FIRST, Flow, Worker, piece_count, pieces_in
from tokmill.engine.native.text import UTF8, Source, index_bytes
from tokmill.engine.native.utf8 import is_continuation


@c.cfunc
@c.nogil
def align_part(
    worker: Worker,
    source: c.pointer[Source],
    start: c.size_t,
    end: c.size_t,
    rules: c.pointer[Rules],
    out: c.pointer[Buffer],
) -> c.int:
    """The exact path alone, with origins."""
    flow: c.pointer[Flow] = c.address(worker.desk.outer)
    i: c.size_t
    out.size, flow.scratch.has_drifted = 0, False
    open_part(worker, source, start, end, True, rules)
    worker.pipeline.run_stages(flow, worker.pipeline.outer, worker.pipeline.count)
    for i in range(piece_count(flow)):
        align_piece(worker, pieces_in(flow) + i, i, rules, out)
    return 0


@c.cfunc
@c.nogil
def tile_part(
    worker: Worker,
    source: c.pointer[Source],
    start: c.size_t,
    end: c.size_t,
    rules: c.pointer[Rules],
    out: c.pointer[Buffer],
) -> c.int:
    """Lays the tokens of the hot path end to end. Returns whether they cover the text, so that none was dropped."""
    worker.desk.ids.size = 0
    encode_part(worker, source, start, end, rules, c.address(worker.desk.ids))
    ids: c.pointer[u32] = c.cast(c.pointer[u32], worker.desk.ids.data)
    text: c.p_uchar = worker.desk.text.data
    at: c.size_t = 0
    i: c.size_t
    for i in range(worker.desk.ids.size >> 2):
        first: c.size_t = at
        last: c.size_t = at + worker.pipeline.lengths[ids[i]]
        at = last
        while last < worker.desk.text.size and is_continuation(text[last]):
            last += 1
        add_span(out, ids[i], first, last, 0)
    return at == worker.desk.text.size


@c.cfunc
@c.nogil
def recall_part(
    worker: Worker,
    source: c.pointer[Source],
    start: c.size_t,
    end: c.size_t,
    rules: c.pointer[Rules],
    out: c.pointer[Buffer],
) -> c.int:
    """The hot path, with each chunk's places in the memo. Returns whether it could serve: chunks must be raw text."""
    if worker.pipeline.outer or worker.pipeline.edges & FIRST or not worker.pipeline.cut_rules:
        return False
    flow: c.pointer[Flow] = c.address(worker.desk.outer)
    moves: c.pointer[Buffer] = c.address(worker.desk.ids)
    i: c.size_t
    open_part(worker, source, start, end, False, rules)
    worker.desk.inner.scratch.has_drifted = False
    for i in range(piece_count(flow)):
        piece: c.pointer[Piece] = pieces_in(flow) + i
        at: u32 = piece.text - worker.desk.text.data
        if piece.token != NONE:
            add_span(out, piece.token, at, at + piece.size, 0)
        else:
            moves.size = 0
            encode_segment(worker, piece.text, piece.size, piece.edges, AS_SPANS, rules, moves)
            follow_moves(moves, at, out)
    return not worker.desk.inner.scratch.has_drifted


@c.cfunc
def add_spans(
    worker: Worker,
    source: c.pointer[Source],
    start: c.size_t,
    end: c.size_t,
    rules: c.pointer[Rules],
    words: c.bint,
    result: list | None,
) -> c.Py_ssize_t:
    """Appends the tuples of a part to `result`, if there is one, and returns where the part ended.

    A refusal comes with indices into the whole text.
    """
    out: c.pointer[Buffer] = c.address(worker.desk.spans)
    is_done: c.bint = False
    refusal = None
    try:
        with c.nogil:
            out.size = 0
            if not words and worker.pipeline.lengths != c.NULL:
                is_done = tile_part(worker, source, start, end, rules, out)
            elif not words:
                is_done = recall_part(worker, source, start, end, rules, out)
    except Refusal:
        pass
    try:
        with c.nogil:
            if not is_done:
                align_part(worker, source, start, end, rules, out)
                if worker.desk.outer.scratch.has_drifted and end < source.length:
                    end = source.length
                    align_part(worker, source, start, end, rules, out)
    except Refusal as error:
        refusal = error.args
    index: c.pointer[u32] = c.NULL
    if source.kind != UTF8 or refusal:
        index = index_bytes(source, start, end, c.address(worker.desk.found))
    if refusal:
        raise Refusal(refusal[0], start + index[refusal[1]], start + index[refusal[2]])
    if result is not None:
        add_tuples(c.cast(c.pointer[Span], out.data), out.size // c.sizeof(Span), start, index, words, result)
    return end


@c.cfunc
def add_tuples(
    spans: c.pointer[Span], count: c.size_t, offset: c.size_t, index: c.pointer[u32], words: c.bint, result: list
) -> c.int:
    """Most tokens start where the last one ended, and share that `int`."""
    last: c.size_t = 0
    end: object = 0
    i: c.size_t
    for i in range(count):
        prefetch(INTS[spans[min(i + 8, count - 1)].id])
        first: c.size_t = offset + (spans[i].start if index == c.NULL else index[spans[i].start])
        start: object = end if first == last else first
        last = offset + (spans[i].end if index == c.NULL else index[spans[i].end])
        end = last
        id = c.cast(object, shared_int(spans[i].id))
        result.append(untracked((id, start, end, spans[i].word) if words else (id, start, end)))
    return 0


@c.cfunc
@c.inline
def untracked(numbers: tuple) -> tuple:
    """A tuple of ints is in no cycle, and the collector's visits would take longer than making it."""
    untrack(c.cast(c.p_void, numbers))
    return numbers
