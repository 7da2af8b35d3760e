"""A long text is encoded in parts, which fit the cache, and which threads can share out."""

import cython as c
from cython.cimports.libc.stdint import uint8_t as u8
from cython.cimports.libc.stdint import uint32_t as u32

from tokmill.engine.native.added import Rules
from tokmill.engine.native.chunks import encode_segment
from tokmill.engine.native.cut_rules import is_cut
from tokmill.engine.native.memo import AS_CHUNK
from tokmill.engine.native.memory import Buffer, extend
from tokmill.engine.native.pieces import HEAD, MAX_PIECE, NONE, TAIL, Piece, check_piece_size, new_piece
from tokmill.engine.native.pipeline import FIRST, Flow, Pipeline, Worker, piece_count, pieces_in, restart, track_origins
from tokmill.engine.native.text import UTF8, Source, append_utf8, unit_at
from tokmill.engine.native.utf8 import write_point

PART = c.declare(c.const[c.size_t], 1 << 16)  # units
SEAM_SEARCH = c.declare(c.const[c.size_t], 1 << 12)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def edge_byte(source: c.pointer[Source], index: c.size_t, is_last: c.bint) -> u8:
    """The first or the last UTF-8 byte of a unit."""
    point: u32 = unit_at(source, index)
    spelled = c.declare(u8[4])
    if point < 0x80 or source.kind == UTF8:
        return point
    end: c.p_uchar = write_point(spelled, point)
    return (end - 1)[0] if is_last else spelled[0]


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def is_seam(pipeline: Pipeline, source: c.pointer[Source], at: c.size_t, rules: c.pointer[Rules]) -> c.bint:
    """Whether this is a safe cut, with no added token across it or near enough to strip up to it."""
    here: u32 = unit_at(source, at)
    before: u32 = unit_at(source, at - 1)
    after: u32 = unit_at(source, at + 1)
    if here >= 0x80 and before != 10 or before >> 11 == 0x1B or here >> 11 == 0x1B or after >> 11 == 0x1B:
        return False
    second: u8 = edge_byte(source, at + 1, False) if here < 0x80 else 0x80
    if not is_cut(pipeline.cut_rules, 0, edge_byte(source, at - 1, True), edge_byte(source, at, False), second):
        return False
    if not rules.scans:
        return True
    if pipeline.strips and not (32 < before < 127 and 32 < after < 127):
        return False
    i: c.size_t
    for i in range(at - min(at, pipeline.reach), min(at + 3, source.length)):
        may_lead: c.bint = unit_at(source, i) >> 11 == 0x1B or pipeline.is_lead[edge_byte(source, i, False)] != 0
        if may_lead and may_start_token(pipeline, source, i):
            return False
    return True


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def may_start_token(pipeline: Pipeline, source: c.pointer[Source], at: c.size_t) -> c.bint:
    """Errs towards yes where the text is not ASCII."""
    start = c.declare(u8[8])
    size: u32 = 0
    while size < 8 and at + size < source.length and unit_at(source, at + size) < 0x80:
        start[size] = unit_at(source, at + size)
        size += 1
    return (pipeline.early is not None and pipeline.early.may_match(start, size)) or (
        pipeline.late is not None and pipeline.late.may_match(start, size)
    )


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def part_end(pipeline: Pipeline, source: c.pointer[Source], least: c.size_t, rules: c.pointer[Rules]) -> c.size_t:
    """A seam from `least` on, or the end of the text. Any seam will do, so a text with none is only sampled."""
    stop: c.size_t = min(source.length, least + MAX_PIECE)
    tried: c.size_t = 0
    if pipeline.cut_rules and pipeline.outer == 0 and rules.ranges == c.NULL:
        while least + 8 < stop:
            if is_seam(pipeline, source, least, rules):
                return least
            tried += 1
            least += 1 if tried % SEAM_SEARCH else PART
    return source.length


@c.cfunc
@c.inline
@c.nogil
def open_part(
    worker: Worker, source: c.pointer[Source], start: c.size_t, end: c.size_t, aligned: c.bint, rules: c.pointer[Rules]
) -> c.int:
    """Leaves the segments and added tokens of a part, which is not empty, in the outer flow."""
    flow: c.pointer[Flow] = c.address(worker.desk.outer)
    restart(flow)
    worker.desk.text.size = 0
    check_piece_size(end - start)
    append_utf8(source, start, end, c.address(worker.desk.text))
    check_piece_size(worker.desk.text.size)
    edges: u32 = (HEAD if start == 0 else 0) | (TAIL if end == source.length else 0)
    piece: c.pointer[Piece] = new_piece(c.address(flow.pieces), worker.desk.text.data, worker.desk.text.size, 0, edges)
    if aligned or rules.ranges != c.NULL or worker.pipeline.outer_needs_origins:
        track_origins(piece, c.address(flow.scratch))
    return worker.pipeline.run_outer(flow, rules)


@c.cfunc
@c.nogil
def encode_part(
    worker: Worker,
    source: c.pointer[Source],
    start: c.size_t,
    end: c.size_t,
    rules: c.pointer[Rules],
    out: c.pointer[Buffer],
) -> c.int:
    """Appends the ids of the units from `start` to `end`, each of which is a seam or an end of the text."""
    if start == end:
        return 0
    open_part(worker, source, start, end, False, rules)
    flow: c.pointer[Flow] = c.address(worker.desk.outer)
    i: c.size_t
    for i in range(piece_count(flow)):
        piece: c.pointer[Piece] = pieces_in(flow) + i
        if piece.token != NONE:
            c.cast(c.pointer[u32], extend(out, 4))[0] = piece.token
        else:
            first: u32 = FIRST if start == 0 and piece.text == worker.desk.text.data else 0
            encode_segment(worker, piece.text, piece.size, piece.edges | first, AS_CHUNK, rules, out)
    return 0
