"""A character map as tokenizers applies it.

A grapheme of under six bytes that starts with a key becomes, as a whole, what the shortest such key becomes. In any
other grapheme, each character is looked up alone.
"""

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32

from tokmill.engine.native.normalizers.charsmap import Charsmap, Substitute, match_key, open_charsmap, skip_to_key
from tokmill.engine.native.normalizers.graphemes import is_inside_grapheme
from tokmill.engine.native.normalizers.lookup import Lookup, open_lookup
from tokmill.engine.native.normalizers.rewriter import (
    Draft,
    Rewriter,
    align_character,
    align_text,
    begin_draft,
    draft_bytes,
    finish_draft,
    keep_until,
    pass_old_characters,
)
from tokmill.engine.native.pieces import HEAD, Origin, Piece
from tokmill.engine.native.utf8 import is_continuation, point_before, width

LONG_GRAPHEME = c.declare(c.const[c.int], 6)


@c.cfunc
@c.nogil
def align_removal(draft: c.pointer[Draft], removed: u32) -> c.int:
    """tokenizers has the newest character take the removed ones too. With none yet, its cursor falls behind."""
    point: u32 = 0
    end: c.p_uchar = draft.text.data + draft.text.size
    if draft.text.size != 0 and draft.took == 0:
        size: u32 = end - point_before(end, c.address(point))
        draft.origins.size -= size * c.sizeof(Origin)
        align_character(draft, size, removed)
    elif draft.text.size != 0 or not draft.piece.edges & HEAD:
        pass_old_characters(draft, removed)
    else:
        draft.scratch.has_drifted = True
    return 0


@c.cfunc
@c.nogil
def align_substitute(draft: c.pointer[Draft], found: c.pointer[Substitute]) -> c.int:
    replaced: u32 = 0
    index: c.Py_ssize_t
    for index in range(found.end - draft.done):
        replaced += not is_continuation(draft.done[index])
    return align_text(draft, found.text, found.size, replaced) if found.size else align_removal(draft, replaced)


@c.cclass
class GraphemeMap(Rewriter):
    charsmap: Charsmap
    graphemes: Lookup

    def __init__(self, tables: dict) -> None:
        self.tables = tables
        open_charsmap(c.address(self.charsmap), tables["charsmap"])
        open_lookup(c.address(self.graphemes), tables["graphemes"])

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def rewrite(self, piece: c.pointer[Piece], draft: c.pointer[Draft]) -> c.int:
        charsmap: c.pointer[Charsmap] = c.address(self.charsmap)
        end: c.p_uchar = piece.text + piece.size
        at: c.p_uchar = skip_to_key(charsmap, piece.text, end)
        if at == end:
            return 0
        found = c.declare(Substitute)
        begin_draft(draft, piece)
        while at < end:
            after: c.p_uchar = self.unit_end(piece.text, at, end)
            if match_key(charsmap, at, after, False, c.address(found)):
                keep_until(draft, at)
                found.end = after
                if piece.origin != c.NULL:
                    align_substitute(draft, c.address(found))
                draft_bytes(draft, found.text, found.size)
                draft.done = at = after
            else:
                at += width(at[0])
            at = skip_to_key(charsmap, at, end)
        return finish_draft(draft)

    @c.cfunc
    @c.final
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def unit_end(self, start: c.p_uchar, at: c.p_uchar, end: c.p_uchar) -> c.p_uchar:
        """The end of the short grapheme that starts at `at` or, if there is none, of the character."""
        alone: c.p_uchar = at + width(at[0])
        after: c.p_uchar = alone
        while is_inside_grapheme(self.graphemes, start, after, end):
            after += width(after[0])
            if after - at >= LONG_GRAPHEME:
                return alone
        return alone if after == alone or is_inside_grapheme(self.graphemes, start, at, end) else after
