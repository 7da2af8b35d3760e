"""A tokenizer's tables, opened; and the memory in which one thread runs them."""

import cython as c
from cython.cimports.libc.stdint import uint8_t as u8
from cython.cimports.libc.stdint import uint16_t as u16
from cython.cimports.libc.stdint import uint32_t as u32

from tokmill.engine.native.added import Finder, Rules
from tokmill.engine.native.memo import Entry, Memo
from tokmill.engine.native.memory import Buffer, address_of, allocate, clear_arena, extend, optional_address, release
from tokmill.engine.native.models.bpe import BpeModel
from tokmill.engine.native.models.model import Model
from tokmill.engine.native.models.unigram import UnigramModel
from tokmill.engine.native.models.words import WordModel, WordPieceModel
from tokmill.engine.native.normalizers.stages import make_normalizer
from tokmill.engine.native.pieces import Origin, Piece, Scratch, Stage
from tokmill.engine.native.rewriters import Prefixer, Replacer
from tokmill.engine.native.splitters import LengthSplitter, MatchSplitter, ScriptSplitter
from tokmill.engine.native.utf8 import width

FIRST = c.declare(c.const[u32], 4)  # beside HEAD and TAIL: the piece starts the whole text
KEPT_SCRATCH = c.declare(c.const[c.size_t], 1 << 20)  # a larger buffer is freed when a call ends

MODELS = {"BPE": BpeModel, "WordPiece": WordPieceModel, "Unigram": UnigramModel, "WordLevel": WordModel}
STAGES = {
    "match": MatchSplitter,
    "length": LengthSplitter,
    "scripts": ScriptSplitter,
    "prefix": Prefixer,
    "replace": Replacer,
}

# `pieces` is the current list; a stage writes the next one to `following`.
Flow = c.struct(pieces=Buffer, following=Buffer, scratch=Scratch)


@c.cfunc
def make_stage(tables: dict) -> Stage:
    return STAGES.get(tables["kind"], make_normalizer)(tables)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def pieces_in(flow: c.pointer[Flow]) -> c.pointer[Piece]:
    return c.cast(c.pointer[Piece], flow.pieces.data)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def piece_count(flow: c.pointer[Flow]) -> c.size_t:
    return flow.pieces.size // c.sizeof(Piece)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def restart(flow: c.pointer[Flow]) -> c.void:
    flow.pieces.size = flow.following.size = 0
    clear_arena(c.address(flow.scratch.arena), True)


@c.cfunc
@c.inline
@c.nogil
def run_stage(stage: Stage, flow: c.pointer[Flow]) -> c.int:
    stage.run(pieces_in(flow), piece_count(flow), c.address(flow.following), c.address(flow.scratch))
    flow.pieces, flow.following = flow.following, flow.pieces
    flow.following.size = 0
    return 0


@c.cfunc
@c.nogil
def track_origins(piece: c.pointer[Piece], scratch: c.pointer[Scratch]) -> c.int:
    """Makes a piece its own origin."""
    origin: c.pointer[Origin] = c.cast(
        c.pointer[Origin], allocate(c.address(scratch.arena), piece.size * c.sizeof(Origin))
    )
    end: u32 = 0
    start: u32 = 0
    i: u32
    for i in range(piece.size):
        if i == end:
            start, end = i, i + width(piece.text[i])
        origin[i].start, origin[i].end = start, end
    piece.origin = origin
    return 0


@c.final
@c.cclass
class Pipeline:
    """Immutable. Stages before `outer` run on the whole text, and the others on each chunk that the memo lacks.

    `early` finds added tokens in the raw text, and `late` finds the normalized ones, before stage `late_at`.
    """

    tables: dict
    stages: list
    addresses: Buffer  # of the stages, for use without the GIL
    count: u32
    outer: u32
    early: Finder
    late: Finder
    late_at: u32
    is_lead: c.pointer[u8]  # for each byte: whether an added token starts with it
    reach: c.size_t  # one more than the longest added token
    strips: c.bint  # some added token takes the whitespace beside it
    outer_needs_origins: c.bint
    model: Model
    cut_rules: u16
    edges: u32  # those of HEAD, TAIL and FIRST that make a difference to some stage
    remembers_runs: c.bint
    is_guarded: c.bint  # the model may make NONE, or an id that `guarded` marks: that of an added token
    guarded: c.pointer[u8]
    lengths: c.pointer[u32]  # each token's bytes, if tokens are always stretches of the raw text; or NULL

    def __init__(self, tables: dict) -> None:
        self.tables, self.stages = tables, list(map(make_stage, tables["stages"]))
        for stage in self.stages:
            c.cast(c.pp_void, extend(c.address(self.addresses), c.sizeof(c.p_void)))[0] = c.cast(c.p_void, stage)
        self.count, self.outer, self.late_at = len(self.stages), tables["outer"], tables["late_at"]
        self.early, self.late = tables["early"] and Finder(tables["early"]), tables["late"] and Finder(tables["late"])
        self.is_lead, self.reach = c.cast(c.pointer[u8], address_of(tables["is_lead"])), tables["reach"]
        self.strips, self.outer_needs_origins = tables["strips"], tables["outer_needs_origins"]
        self.model = MODELS[tables["kind"]](tables["model"])
        self.cut_rules, self.edges, self.remembers_runs = tables["rules"], tables["edges"], tables["remembers_runs"]
        self.is_guarded, self.guarded = tables["is_guarded"], c.cast(c.pointer[u8], address_of(tables["guarded"]))
        self.lengths = c.cast(c.pointer[u32], optional_address(tables, "lengths"))

    def __dealloc__(self) -> None:
        release(c.address(self.addresses))

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(-1)
    def run_stages(self, flow: c.pointer[Flow], first: u32, last: u32) -> c.int:
        stages: c.pp_void = c.cast(c.pp_void, self.addresses.data)
        i: u32
        for i in range(first, last):
            run_stage(c.cast(Stage, stages[i]), flow)
        return 0

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(-1)
    def run_outer(self, flow: c.pointer[Flow], rules: c.pointer[Rules]) -> c.int:
        """Takes added tokens out of the raw text, and runs the outer stages."""
        flow.scratch.rules = rules
        if rules.scans and self.early is not None:
            run_stage(self.early, flow)
        self.run_stages(flow, 0, self.late_at)
        if rules.scans and self.late is not None:
            run_stage(self.late, flow)
        return self.run_stages(flow, self.late_at, self.outer)


# All of one thread's growing memory. `outer` holds a text's segments, and `inner` the misses of a block.
Desk = c.struct(
    outer=Flow,
    inner=Flow,
    text=Buffer,
    ids=Buffer,
    round=Buffer,
    runs=Buffer,
    found=Buffer,
    spans=Buffer,
    chunk_spans=Buffer,
)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def trim(buffer: c.pointer[Buffer], most: c.size_t) -> c.void:
    if buffer.capacity > most:
        release(buffer)


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def trim_flow(flow: c.pointer[Flow], most: c.size_t) -> c.void:
    trim(c.address(flow.pieces), most)
    trim(c.address(flow.following), most)
    trim(flow.scratch.spare, most)
    trim(flow.scratch.spare + 1, most)
    trim(flow.scratch.spare + 2, most)
    clear_arena(c.address(flow.scratch.arena), most > 0)


@c.final
@c.cclass
class Worker:
    """Belongs to one thread at a time."""

    pipeline: Pipeline
    memo: Memo
    desk: Desk

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline, self.memo = pipeline, Memo()
        self.memo.secret = pipeline.tables["secret"]
        slots, seeds = pipeline.tables["seeds"]
        first: c.pointer[u32] = c.cast(c.pointer[u32], address_of(slots))
        entries: c.pointer[Entry] = c.cast(c.pointer[Entry], address_of(seeds))
        count: c.size_t = len(slots) // 4
        with c.nogil:
            self.memo.open(first, entries, count)

    def __dealloc__(self) -> None:
        self.tidy(0)

    @c.cfunc
    @c.nogil
    @c.exceptval(check=False)
    def tidy(self, most: c.size_t) -> c.void:
        """Frees each buffer of over `most` bytes."""
        trim_flow(c.address(self.desk.outer), most)
        trim_flow(c.address(self.desk.inner), most)
        trim(c.address(self.desk.text), most)
        trim(c.address(self.desk.ids), most)
        trim(c.address(self.desk.runs), most)
        trim(c.address(self.desk.found), most)
        trim(c.address(self.desk.spans), most)
        trim(c.address(self.desk.chunk_spans), most)
        trim(c.address(self.desk.round), most)
