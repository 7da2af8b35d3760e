"""The stages that put fixed text into pieces."""

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.string import memcmp, memcpy

from tokmill.engine.native.matcher import Match, Matcher
from tokmill.engine.native.memory import Buffer, address_of, allocate
from tokmill.engine.native.pieces import HEAD, Origin, Piece, Scratch, add_piece, check_piece_size
from tokmill.engine.native.splitters import PieceStage


@c.cfunc
@c.inline
@c.nogil
def start_rewrite(
    piece: c.pointer[Piece], size: c.size_t, out: c.pointer[Buffer], scratch: c.pointer[Scratch]
) -> c.pointer[Piece]:
    """Adds an empty piece with room for `size` bytes, in place of `piece`."""
    check_piece_size(size)
    new: c.pointer[Piece] = add_piece(out, piece)
    new.text, new.size = c.cast(c.p_uchar, allocate(c.address(scratch.arena), size)), 0
    if piece.origin != c.NULL:
        new.origin = c.cast(c.pointer[Origin], allocate(c.address(scratch.arena), size * c.sizeof(Origin)))
    return new


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def carry_over(new: c.pointer[Piece], old: c.pointer[Piece], start: u32, end: u32) -> c.void:
    memcpy(new.text + new.size, old.text + start, end - start)
    if old.origin != c.NULL:
        memcpy(new.origin + new.size, old.origin + start, (end - start) * c.sizeof(Origin))
    new.size += end - start


@c.cclass
class Inserter(PieceStage):
    text: c.p_uchar
    size: u32

    def __init__(self, tables: dict) -> None:
        self.tables, self.text, self.size = tables, c.cast(c.p_uchar, address_of(tables["text"])), len(tables["text"])

    @c.cfunc
    @c.final
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def insert(self, new: c.pointer[Piece], origin: c.pointer[Origin]) -> c.void:
        i: u32
        for i in range(self.size):
            new.text[new.size + i] = self.text[i]
            if new.origin != c.NULL:
                new.origin[new.size + i] = origin[0]
        new.size += self.size


@c.final
@c.cclass
class Prefixer(Inserter):
    """With `first_only`, it acts on what came from the text's first character, for which origins are tracked."""

    first_only: c.bint

    def __init__(self, tables: dict) -> None:
        Inserter.__init__(self, tables)
        self.first_only = tables["first_only"]

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def run_one(self, piece: c.pointer[Piece], out: c.pointer[Buffer], scratch: c.pointer[Scratch]) -> c.int:
        if (
            not piece.edges & HEAD
            or (self.first_only and (piece.origin == c.NULL or piece.origin[0].start != 0))
            or (piece.size >= self.size and memcmp(piece.text, self.text, self.size) == 0)
        ):
            add_piece(out, piece)
        else:
            new: c.pointer[Piece] = start_rewrite(piece, c.cast(c.size_t, piece.size) + self.size, out, scratch)
            self.insert(new, piece.origin)
            carry_over(new, piece, 0, piece.size)
        return 0


@c.final
@c.cclass
class Replacer(Inserter):
    """As in the reference, the new text has the origin of the last character that it replaces."""

    matcher: Matcher

    def __init__(self, tables: dict) -> None:
        Inserter.__init__(self, tables)
        self.matcher = Matcher(tables["matcher"])

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def run_one(self, piece: c.pointer[Piece], out: c.pointer[Buffer], scratch: c.pointer[Scratch]) -> c.int:
        self.matcher.find(piece, scratch.spare)
        matches: c.pointer[Match] = c.cast(c.pointer[Match], scratch.spare[0].data)
        count: c.size_t = scratch.spare[0].size // c.sizeof(Match)
        size: c.size_t = piece.size + count * self.size
        nowhere = c.declare(Origin)
        nowhere.start = nowhere.end = piece.segment
        done: u32 = 0
        i: c.size_t
        for i in range(count):
            size -= matches[i].end - matches[i].start
        if count == 0:
            add_piece(out, piece)
        elif size:
            new: c.pointer[Piece] = start_rewrite(piece, size, out, scratch)
            for i in range(count):
                carry_over(new, piece, done, matches[i].start)
                done = matches[i].end
                self.insert(new, piece.origin + done - 1 if done and piece.origin != c.NULL else c.address(nowhere))
            carry_over(new, piece, done, piece.size)
        return 0
