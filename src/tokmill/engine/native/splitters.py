"""The stages that split pieces. Each piece that they put out has two real edges."""

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32

from tokmill.engine.native.matcher import MATCH, Matcher, Stretch
from tokmill.engine.native.memory import Buffer, reserve
from tokmill.engine.native.pieces import HEAD, TAIL, Piece, Scratch, Stage, add_slice, set_slice
from tokmill.engine.native.points import PointMap, number_of, open_point_map
from tokmill.engine.native.utf8 import read_point, width

ANY_SCRIPT = c.declare(c.const[u32], 0)


@c.final
@c.cclass
class MatchSplitter(Stage):
    """Bit `kind` of `kept` says that such stretches stay. Bit `2 * kind + next kind` of `joined` joins the two."""

    matcher: Matcher
    kept: u32
    joined: u32

    def __init__(self, tables: dict) -> None:
        self.matcher, self.kept, self.joined = Matcher(tables["matcher"]), tables["kept"], tables["joined"]

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def run_one(self, piece: c.pointer[Piece], out: c.pointer[Buffer], scratch: c.pointer[Scratch]) -> c.int:
        if self.kept >> MATCH & 1 and self.matcher.is_one_word(piece):
            return add_slice(out, piece, 0, piece.size, HEAD | TAIL)
        count: c.size_t = self.matcher.find(piece, scratch.spare)
        stretches: c.pointer[Stretch] = c.cast(c.pointer[Stretch], scratch.spare[0].data)
        new: c.pointer[Piece] = c.cast(c.pointer[Piece], reserve(out, count * c.sizeof(Piece)))
        whole: Piece = piece[0]
        whole.edges = HEAD | TAIL
        start: u32 = 0
        i: c.size_t
        for i in range(count):
            end: u32 = stretches[i + 1].start
            if not self.joined >> (2 * stretches[i].kind + stretches[i + 1].kind) & 1:
                set_slice(new, c.address(whole), start, end)
                new, start = new + (self.kept >> stretches[i].kind & (start < end)), end
        out.size = c.cast(c.p_uchar, new) - out.data
        return 0


@c.final
@c.cclass
class LengthSplitter(Stage):
    length: c.size_t

    def __init__(self, tables: dict) -> None:
        self.length = tables["length"]

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def run_one(self, piece: c.pointer[Piece], out: c.pointer[Buffer], scratch: c.pointer[Scratch]) -> c.int:
        start: u32 = 0
        end: u32 = 0
        characters: c.size_t = 0
        while end < piece.size:
            end, characters = end + width(piece.text[end]), characters + 1
            if characters == self.length or end == piece.size:
                add_slice(out, piece, start, end, HEAD | TAIL)
                start, characters = end, 0
        return 0


@c.final
@c.cclass
class ScriptSplitter(Stage):
    """As in the reference, what stands before the first character with a script of its own is dropped."""

    scripts: PointMap

    def __init__(self, tables: dict) -> None:
        self.tables = tables
        open_point_map(c.address(self.scripts), tables["scripts"])

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def run_one(self, piece: c.pointer[Piece], out: c.pointer[Buffer], scratch: c.pointer[Scratch]) -> c.int:
        start: u32 = piece.size
        at: u32 = 0
        current: u32 = ANY_SCRIPT
        point: u32 = 0
        while at < piece.size:
            after: u32 = read_point(piece.text + at, c.address(point)) - piece.text
            script: u32 = number_of(c.address(self.scripts), point)
            if script != ANY_SCRIPT and script != current:
                add_slice(out, piece, start, at, HEAD | TAIL)
                start, current = at, script
            at = after
        return add_slice(out, piece, start, piece.size, HEAD | TAIL)
