"""The stages that put fixed text into pieces."""

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.string import memcmp, memcpy

from tokmill.engine.native.matcher import MATCH, Matcher, Stretch
from tokmill.engine.native.memory import address_of
from tokmill.engine.native.normalizers.rewriter import (
    Draft,
    Rewriter,
    begin_draft,
    draft_origins,
    draft_room,
    finish_draft,
    keep_until,
)
from tokmill.engine.native.pieces import HEAD, Origin, Piece


@c.cclass
class Inserter(Rewriter):
    text: c.p_uchar
    size: u32

    def __init__(self, tables: dict) -> None:
        self.tables, self.text, self.size = tables, c.cast(c.p_uchar, address_of(tables["text"])), len(tables["text"])

    @c.cfunc
    @c.final
    @c.inline
    @c.nogil
    @c.exceptval(-1)
    def insert(self, draft: c.pointer[Draft], origin: c.pointer[Origin]) -> c.int:
        memcpy(draft_room(draft, self.size), self.text, self.size)
        draft.text.size += self.size
        if draft.piece.origin != c.NULL:
            draft_origins(draft, origin[0], self.size)
        return 0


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
    def rewrite(self, piece: c.pointer[Piece], draft: c.pointer[Draft]) -> c.int:
        if not piece.edges & HEAD or (self.first_only and (piece.origin == c.NULL or piece.origin[0].start != 0)):
            return 0
        if piece.size >= self.size and memcmp(piece.text, self.text, self.size) == 0:
            return 0
        begin_draft(draft, piece)
        self.insert(draft, piece.origin)
        return finish_draft(draft)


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
    def rewrite(self, piece: c.pointer[Piece], draft: c.pointer[Draft]) -> c.int:
        count: c.size_t = self.matcher.find(piece, draft.work)
        stretches: c.pointer[Stretch] = c.cast(c.pointer[Stretch], draft.work.data)
        nowhere = c.declare(Origin)
        nowhere.start = nowhere.end = piece.segment
        i: c.size_t
        begin_draft(draft, piece)
        for i in range(count):
            if stretches[i].kind == MATCH:
                end: u32 = stretches[i + 1].start
                keep_until(draft, piece.text + stretches[i].start)
                draft.done, draft.cursor = piece.text + end, end
                self.insert(draft, piece.origin + end - 1 if end and piece.origin != c.NULL else c.address(nowhere))
        return finish_draft(draft)
