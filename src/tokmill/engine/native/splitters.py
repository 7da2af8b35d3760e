"""The stages that split pieces. Each piece that they put out has two real edges."""

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32

from tokmill.engine.native.matcher import Match, Matcher
from tokmill.engine.native.memory import Buffer
from tokmill.engine.native.pieces import HEAD, NONE, TAIL, Piece, Scratch, Stage, add_piece, add_slice
from tokmill.engine.native.points import PointMap, number_of, open_point_map
from tokmill.engine.native.utf8 import read_point, width

ANY_SCRIPT = c.declare(c.const[u32], 0)


@c.cclass
class PieceStage(Stage):
    """A stage that takes one piece at a time."""

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def run(
        self, pieces: c.pointer[Piece], count: c.size_t, out: c.pointer[Buffer], scratch: c.pointer[Scratch]
    ) -> c.int:
        i: c.size_t
        for i in range(count):
            if pieces[i].token == NONE:
                self.run_one(pieces + i, out, scratch)
            else:
                add_piece(out, pieces + i)
        return 0

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def run_one(self, piece: c.pointer[Piece], out: c.pointer[Buffer], scratch: c.pointer[Scratch]) -> c.int:
        return 0


@c.final
@c.cclass
class MatchSplitter(PieceStage):
    """A piece is a row of stretches, each a match (1) or a gap (0).

    Bit `kind` of `kept` says that such stretches stay. Bit `2 * kind + next kind` of `joined` says that the two are
    one piece.
    """

    matcher: Matcher
    kept: u32
    joined: u32

    def __init__(self, tables: dict) -> None:
        self.matcher, self.kept, self.joined = Matcher(tables["matcher"]), tables["kept"], tables["joined"]

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def run_one(self, piece: c.pointer[Piece], out: c.pointer[Buffer], scratch: c.pointer[Scratch]) -> c.int:
        if self.kept & 2 and self.matcher.is_one_word(piece):
            return add_slice(out, piece, 0, piece.size, HEAD | TAIL)
        self.matcher.find(piece, scratch.spare)
        match: c.pointer[Match] = c.cast(c.pointer[Match], scratch.spare[0].data)
        last: c.pointer[Match] = c.cast(c.pointer[Match], scratch.spare[0].data + scratch.spare[0].size)
        start: u32 = 0  # of the piece under way, whose latest stretch is of `kind` and ends at `end`
        end: u32 = 0
        kind: u32 = 0
        while match < last or end < piece.size:
            is_match: u32 = match < last and match.start == end
            if not self.joined >> (2 * kind + is_match) & 1:
                if self.kept >> kind & 1:
                    add_slice(out, piece, start, end, HEAD | TAIL)
                start = end
            end = match.end if is_match else match.start if match < last else piece.size
            kind, match = is_match, match + is_match
        if self.kept >> kind & 1:
            add_slice(out, piece, start, end, HEAD | TAIL)
        return 0


@c.final
@c.cclass
class LengthSplitter(PieceStage):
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
class ScriptSplitter(PieceStage):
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
