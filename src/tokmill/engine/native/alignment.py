"""The exact path with origins: finds each token's place, and writes places in a form that the memo can hold."""

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32

from tokmill.engine.native.added import Rules, refuse_token
from tokmill.engine.native.exact import holds_any
from tokmill.engine.native.memo import Run
from tokmill.engine.native.memory import Buffer, allocate, extend, reserve
from tokmill.engine.native.models.model import Tokens
from tokmill.engine.native.pieces import NONE, Piece
from tokmill.engine.native.pipeline import Flow, Worker, piece_count, pieces_in

# A move is an id, the bytes from the last token's end to its start, and its length. The id NONE only moves on. Most
# moves fit one word, as id << 11 | gap << 7 | length. Any other is LONG_MOVE, and then a word for each of the three.
LONG_MOVE = c.declare(c.const[u32], 0xFFFFFFFF)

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
    """Appends a piece's spans. Returns whether another policy could give others."""
    if piece.token != NONE:
        return add_span(out, piece.token, piece.origin[0].start, piece.origin[piece.size - 1].end, word)
    room: c.size_t = worker.pipeline.model.growth * piece.size
    worker.desk.runs.size = 0
    tokens = c.declare(Tokens)
    tokens.ids = c.cast(c.pointer[u32], reserve(c.address(worker.desk.runs), 8 * room))
    tokens.ends, tokens.banned, tokens.count = tokens.ids + room, c.NULL, 0
    worker.pipeline.model.encode(piece.text, piece.size, c.address(tokens), c.address(worker.desk.outer.scratch))
    is_guarded: c.bint = worker.pipeline.is_guarded and holds_any(tokens.ids, tokens.count, worker.pipeline.guarded)
    if is_guarded and rules.banned != c.NULL and holds_any(tokens.ids, tokens.count, rules.banned):
        tokens.banned, tokens.count = rules.banned, 0
        worker.pipeline.model.encode(piece.text, piece.size, c.address(tokens), c.address(worker.desk.outer.scratch))
    done: u32 = 0
    i: u32
    for i in range(tokens.count):
        end: u32 = tokens.ends[i]
        start: u32 = min(done, end - 1)  # the bytes of one character may share an end
        if tokens.ids[i] == NONE:
            refuse_token(NONE, piece.origin + start, end - start)
        add_span(out, tokens.ids[i], piece.origin[start].start, piece.origin[end - 1].end, word)
        done = max(done, end)  # an unknown token that was held back ends before the last
    return is_guarded


@c.cfunc
@c.inline
@c.nogil
def add_move(moves: c.pointer[Buffer], id: u32, gap: u32, length: u32) -> c.int:
    """A gap below zero wraps round."""
    if gap < 16 and length < 127:
        c.cast(c.pointer[u32], extend(moves, 4))[0] = id << 11 | gap << 7 | length
    else:
        words: c.pointer[u32] = c.cast(c.pointer[u32], extend(moves, 16))
        words[0], words[1], words[2], words[3] = LONG_MOVE, id, gap, length
    return 0


@c.cfunc
@c.nogil
def follow_moves(moves: c.pointer[Buffer], at: u32, out: c.pointer[Buffer]) -> c.int:
    """Appends the spans of moves that start from byte `at`."""
    word: c.pointer[u32] = c.cast(c.pointer[u32], moves.data)
    last: c.pointer[u32] = word + (moves.size >> 2)
    while word < last:
        id: u32 = word[0] >> 11
        start: u32 = at + (word[0] >> 7 & 15)
        at = start + (word[0] & 127)
        if word[0] == LONG_MOVE:
            id, start = word[1], start - 15 + word[2]
            at, word = start + word[3], word + 3
        add_span(out, id, start, at, 0)
        out.size -= (id == NONE) * c.sizeof(Span)
        word += 1
    return 0


@c.cfunc
@c.nogil
def align_exactly(worker: Worker, chunks: c.pointer[Run], rules: c.pointer[Rules]) -> c.pointer[u32]:
    """As `encode_exactly`, but with moves for ids. A chunk's moves lead from its start to its end."""
    flow: c.pointer[Flow] = c.address(worker.desk.inner)
    moves: c.pointer[Buffer] = c.address(worker.desk.found)
    spans: c.pointer[Buffer] = c.address(worker.desk.chunk_spans)
    count: c.size_t = piece_count(flow)
    owners: c.pointer[u32] = c.cast(c.pointer[u32], allocate(c.address(flow.scratch.arena), 4 * count))
    i: c.size_t
    k: c.size_t
    for i in range(count):  # a chunk may leave no piece
        owners[i] = pieces_in(flow)[i].owner
    worker.pipeline.run_stages(flow, worker.pipeline.outer, worker.pipeline.count)
    piece: c.pointer[Piece] = pieces_in(flow)
    last: c.pointer[Piece] = piece + piece_count(flow)
    moves.size = 0
    for i in range(count):
        chunk: c.pointer[Run] = chunks + owners[i]
        before: c.size_t = moves.size
        at: u32 = 0
        spans.size = 0
        if flow.scratch.has_drifted:
            chunk.kind = 0
        while piece < last and piece.owner == owners[i]:
            if align_piece(worker, piece, 0, rules, spans):
                chunk.kind = 0
            piece += 1
        for k in range(spans.size // c.sizeof(Span)):
            span: Span = c.cast(c.pointer[Span], spans.data)[k]
            add_move(moves, span.id, span.start - at, span.end - span.start)
            at = span.end
        if at != chunk.size:
            add_move(moves, NONE, 0, chunk.size - at)
        chunk.count = (moves.size - before) >> 2
    return c.cast(c.pointer[u32], moves.data)
