"""Runs a part of a pipeline alone: for training, for building tables, and for tests."""

import cython as c
from cython.cimports.libc.stdint import int64_t as i64
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.string import memcpy

from tokmill.engine.native.jobs import Job
from tokmill.engine.native.memory import Buffer, allocate, extend, release
from tokmill.engine.native.pieces import Piece, Stage, check_piece_size, new_piece
from tokmill.engine.native.pipeline import (
    FIRST,
    Flow,
    Pipeline,
    make_stage,
    piece_count,
    pieces_in,
    restart,
    run_stage,
    track_origins,
    trim_flow,
)
from tokmill.engine.native.text import Source, append_utf8, source_of

PROBED_TOGETHER = c.declare(c.const[c.size_t], 1024)


@c.final
@c.cclass
class Probe:
    flow: Flow
    data: Buffer
    bounds: Buffer
    owners: Buffer

    def __dealloc__(self) -> None:
        trim_flow(c.address(self.flow), 0)
        release(c.address(self.data))
        release(c.address(self.bounds))
        release(c.address(self.owners))

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def add(self, text: c.p_uchar, size: c.size_t, owner: u32, edges: u32) -> c.int:
        if size:
            check_piece_size(size)
            copy: c.p_void = memcpy(allocate(c.address(self.flow.scratch.arena), size), text, size)
            piece: c.pointer[Piece] = new_piece(
                c.address(self.flow.pieces), c.cast(c.p_uchar, copy), size, owner, edges
            )
            if edges & FIRST:
                track_origins(piece, c.address(self.flow.scratch))
        return 0

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def split(self, pipeline: Pipeline, sources: c.pointer[Source], count: c.size_t, edges: c.p_uchar) -> c.int:
        i: c.size_t
        k: c.size_t
        c.cast(c.pointer[i64], extend(c.address(self.bounds), 8))[0] = 0
        for i in range(count):
            self.add(sources[i].data, sources[i].length, i, edges[i])
            if i + 1 == count or piece_count(c.address(self.flow)) == PROBED_TOGETHER:
                pipeline.run_stages(c.address(self.flow), 0, pipeline.count)
                for k in range(piece_count(c.address(self.flow))):
                    piece: c.pointer[Piece] = pieces_in(c.address(self.flow)) + k
                    memcpy(extend(c.address(self.data), piece.size), piece.text, piece.size)
                    c.cast(c.pointer[i64], extend(c.address(self.bounds), 8))[0] = self.data.size
                    c.cast(c.pointer[u32], extend(c.address(self.owners), 4))[0] = piece.owner
                restart(c.address(self.flow))
        return 0


@c.cfunc
def bytes_of(buffer: c.pointer[Buffer]) -> bytes:
    return buffer.data[: buffer.size] if buffer.size else b""


@c.cfunc
def split_chunks(pipeline: Pipeline, data: object, bounds: object, edges: bytes) -> tuple:
    job: Job = Job()
    probe: Probe = Probe()
    job.read_utf8(memoryview(data), memoryview(bounds))  # type: ignore[arg-type]
    count: c.size_t = min(job.sources.size // c.sizeof(Source), len(edges))
    flags: c.p_uchar = edges
    with c.nogil:
        probe.split(pipeline, c.cast(c.pointer[Source], job.sources.data), count, flags)
    return bytes_of(c.address(probe.data)), bytes_of(c.address(probe.bounds)), bytes_of(c.address(probe.owners))


def rewrite(stages: list, text: str, edges: int = 3, aligned: bool = False) -> tuple:
    """What normalizing stages make of a text and, if `aligned`, the origin of each byte of that."""
    probe: Probe = Probe()
    flow: c.pointer[Flow] = c.address(probe.flow)
    source: Source = source_of(text)
    append_utf8(c.address(source), 0, source.length, c.address(probe.data))
    probe.add(probe.data.data, probe.data.size, 0, edges | (FIRST if aligned else 0))
    opened = list(map(make_stage, stages))
    stage: Stage
    for stage in opened:
        run_stage(stage, flow)
    if piece_count(flow) == 0:
        return "", [] if aligned else None
    piece: c.pointer[Piece] = pieces_in(flow)
    origins = None
    if aligned:
        origins = []
        for i in range(piece.size):
            origins.append((piece.origin[i].start, piece.origin[i].end))
    return c.cast(c.p_char, piece.text)[: piece.size].decode("utf-8"), origins
