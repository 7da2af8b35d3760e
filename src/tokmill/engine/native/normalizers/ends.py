"""The normalizers that work on the ends of a text alone."""

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32

from tokmill.engine.native.memory import address_of
from tokmill.engine.native.normalizers.lookup import Lookup, lookup_value, open_lookup, skip_settled
from tokmill.engine.native.normalizers.rewriter import (
    Draft,
    Rewriter,
    begin_draft,
    draft_bytes,
    draft_origins,
    finish_draft,
)
from tokmill.engine.native.pieces import HEAD, TAIL, Piece
from tokmill.engine.native.utf8 import point_before


@c.cclass
class Stripper(Rewriter):
    lookup: Lookup  # the scan skips whitespace, whose value is 1
    sides: u32

    def __init__(self, tables: dict) -> None:
        self.tables = tables
        open_lookup(c.address(self.lookup), tables["lookup"])
        self.sides = (HEAD if tables["left"] else 0) | (TAIL if tables["right"] else 0)

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def rewrite(self, piece: c.pointer[Piece], draft: c.pointer[Draft]) -> c.int:
        start: c.p_uchar = piece.text
        end: c.p_uchar = start + piece.size
        point: u32 = 0
        if piece.edges & self.sides & HEAD:
            start = skip_settled(self.lookup, start, end)
        while piece.edges & self.sides & TAIL and start < end:
            last: c.p_uchar = point_before(end, c.address(point))
            if not lookup_value(self.lookup, point):
                break
            end = last
        if piece.origin != c.NULL:
            piece.origin += start - piece.text
        piece.text, piece.size = start, end - start
        return 0


@c.cclass
class Prepender(Rewriter):
    prefix: c.p_uchar
    size: c.size_t

    def __init__(self, tables: dict) -> None:
        self.tables = tables
        self.prefix, self.size = c.cast(c.p_uchar, address_of(tables["prefix"])), tables["size"]

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def rewrite(self, piece: c.pointer[Piece], draft: c.pointer[Draft]) -> c.int:
        if not piece.edges & HEAD:
            return 0
        begin_draft(draft, piece)
        draft_bytes(draft, self.prefix, self.size)
        if piece.origin != c.NULL:
            draft_origins(draft, piece.origin[0], self.size)
        return finish_draft(draft)
