"""Finds where in the caller's text each token came from."""

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.machine import untrack

from tokmill.engine.native.added import Refusal, Rules, refuse_token
from tokmill.engine.native.exact import holds_any
from tokmill.engine.native.lists import shared_int
from tokmill.engine.native.memory import Buffer, extend, reserve
from tokmill.engine.native.models.model import Tokens
from tokmill.engine.native.parts import encode_part, open_part
from tokmill.engine.native.pieces import NONE, Piece
from tokmill.engine.native.pipeline import Flow, Worker, piece_count, pieces_in
from tokmill.engine.native.text import UTF8, Source, index_bytes
from tokmill.engine.native.utf8 import is_continuation

# `start` and `end` count the bytes of a part. `word` numbers the pieces that the model gets.
Span = c.struct(id=u32, start=u32, end=u32, word=u32)


@c.cfunc
@c.inline
@c.nogil
def add_span(out: c.pointer[Buffer], id: u32, start: u32, end: u32, word: u32) -> c.int:
    span: c.pointer[Span] = c.cast(c.pointer[Span], extend(out, c.sizeof(Span)))
    span.id, span.start, span.end, span.word = id, start, max(start, end), word
    return 0


@c.cfunc
@c.nogil
def align_piece(
    worker: Worker, piece: c.pointer[Piece], word: u32, rules: c.pointer[Rules], out: c.pointer[Buffer]
) -> c.int:
    if piece.token != NONE:
        return add_span(out, piece.token, piece.origin[0].start, piece.origin[piece.size - 1].end, word)
    room: c.size_t = worker.pipeline.model.growth * piece.size
    worker.desk.found.size = 0
    tokens = c.declare(Tokens)
    tokens.ids = c.cast(c.pointer[u32], reserve(c.address(worker.desk.found), 8 * room))
    tokens.ends, tokens.banned, tokens.count = tokens.ids + room, c.NULL, 0
    worker.pipeline.model.encode(piece.text, piece.size, c.address(tokens), c.address(worker.desk.outer.scratch))
    if rules.banned != c.NULL and holds_any(tokens.ids, tokens.count, rules.banned):
        tokens.banned, tokens.count = rules.banned, 0
        worker.pipeline.model.encode(piece.text, piece.size, c.address(tokens), c.address(worker.desk.outer.scratch))
    start: u32 = 0
    i: u32
    for i in range(tokens.count):
        end: u32 = tokens.ends[i]
        start = min(start, end - 1)  # the bytes of one character may share an end
        if tokens.ids[i] == NONE:
            refuse_token(NONE, piece.origin + start, end - start)
        add_span(out, tokens.ids[i], piece.origin[start].start, piece.origin[end - 1].end, word)
        start = end
    return 0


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
def add_spans(
    worker: Worker,
    source: c.pointer[Source],
    start: c.size_t,
    end: c.size_t,
    rules: c.pointer[Rules],
    words: c.bint,
    result: list | None,
) -> c.int:
    """Appends the tuples of a part to `result`, if there is one. A refusal comes with indices into the whole text."""
    out: c.pointer[Buffer] = c.address(worker.desk.spans)
    is_tiled: c.bint = False
    refusal = None
    try:
        with c.nogil:
            out.size = 0
            is_tiled = (
                worker.pipeline.lengths != c.NULL and not words and tile_part(worker, source, start, end, rules, out)
            )
    except Refusal:
        pass
    try:
        with c.nogil:
            if not is_tiled:
                out.size = 0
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
    return 0


@c.cfunc
def add_tuples(
    spans: c.pointer[Span], count: c.size_t, offset: c.size_t, index: c.pointer[u32], words: c.bint, result: list
) -> c.int:
    """Most tokens start where the last one ended, and share that `int`."""
    last: c.size_t = 0
    end: object = 0
    i: c.size_t
    for i in range(count):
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
