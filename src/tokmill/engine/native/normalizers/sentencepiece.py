"""All that sentencepiece does before its model runs: the character map, then the treatment of spaces.

It reads the text in units: a protected symbol, else the longest key of the map, else a character. All that a unit
becomes has the whole unit as its origin. An added prefix or suffix has an empty origin.
"""

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.string import memchr, memcmp, memcpy

from tokmill.engine.native.memory import address_of
from tokmill.engine.native.normalizers.charsmap import Charsmap, Substitute, match_key, open_charsmap, skip_to_key
from tokmill.engine.native.normalizers.rewriter import (
    Draft,
    Rewriter,
    begin_draft,
    draft_origins,
    draft_room,
    finish_draft,
    keep_until,
)
from tokmill.engine.native.pieces import HEAD, TAIL, Origin, Piece
from tokmill.engine.native.trie import TrieNode, trie_longest
from tokmill.engine.native.utf8 import width


@c.cclass
class SentencePieceMap(Rewriter):
    charsmap: Charsmap  # its scan also stops at spaces, and where a protected symbol may start
    protected: c.pointer[TrieNode]
    spaces_only: c.bint
    squeezes: c.bint
    adds_prefix: c.bint
    adds_suffix: c.bint
    space: c.p_uchar  # padded to four bytes
    space_size: u32

    def __init__(self, tables: dict) -> None:
        self.tables = tables
        open_charsmap(c.address(self.charsmap), tables["charsmap"])
        if tables["protected"]:
            self.protected = c.cast(c.pointer[TrieNode], address_of(tables["protected"]))
        self.spaces_only, self.squeezes = tables["spaces_only"], tables["squeezes"]
        self.adds_prefix, self.adds_suffix = tables["adds_prefix"], tables["adds_suffix"]
        self.space = c.cast(c.p_uchar, address_of(tables["space"]))
        self.space_size = width(self.space[0])

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def rewrite(self, piece: c.pointer[Piece], draft: c.pointer[Draft]) -> c.int:
        end: c.p_uchar = piece.text + piece.size
        ending: u32 = piece.origin[piece.size - 1].end if piece.origin != c.NULL else 0
        strips_head: c.bint = self.squeezes and piece.edges & HEAD != 0
        begin_draft(draft, piece)
        if strips_head:
            draft.done = self.skip_spaces(piece.text, end)
            draft.cursor = draft.done - piece.text
            if draft.done == end and piece.edges & TAIL:
                piece.size = 0
                return 0
        if self.adds_prefix and piece.edges & HEAD:
            is_placed: c.bint = piece.origin != c.NULL and draft.done < end
            self.add_space(draft, piece.origin[draft.cursor].start if is_placed else ending)
        self.map_units(draft, end, strips_head)
        finish_draft(draft)
        if self.squeezes and piece.edges & TAIL:
            self.strip_tail(piece)
        if self.adds_suffix and piece.edges & TAIL:
            begin_draft(draft, piece)
            keep_until(draft, piece.text + piece.size)
            self.add_space(draft, ending)
            finish_draft(draft)
        return 0

    @c.cfunc
    @c.final
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def read_unit(self, at: c.p_uchar, end: c.p_uchar, unit: c.pointer[Substitute]) -> c.bint:
        """Returns whether the unit is more than a character that stays as it is."""
        unused: u32 = 0
        size: u32 = trie_longest(self.protected, at, end - at, c.address(unused)) if self.protected != c.NULL else 0
        unit.text, unit.size = at, size if size else width(at[0])
        unit.end = at + unit.size
        if size != 0 or (not self.spaces_only and match_key(c.address(self.charsmap), at, end, True, unit)):
            return True
        return at[0] == ord(" ")

    @c.cfunc
    @c.final
    @c.nogil
    @c.exceptval(check=False)
    def skip_spaces(self, at: c.p_uchar, end: c.p_uchar) -> c.p_uchar:
        unit = c.declare(Substitute)
        while at < end:
            self.read_unit(at, end, c.address(unit))
            if unit.size != 1 or unit.text[0] != ord(" "):
                break
            at = unit.end
        return at

    @c.cfunc
    @c.final
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def skip_ordinary(self, at: c.p_uchar, end: c.p_uchar) -> c.p_uchar:
        if not self.spaces_only:
            return skip_to_key(c.address(self.charsmap), at, end)
        space: c.p_uchar = at if at[0] == ord(" ") else c.cast(c.p_uchar, memchr(at, ord(" "), end - at))
        return space if space != c.NULL else end

    @c.cfunc
    @c.final
    @c.inline
    @c.nogil
    @c.exceptval(-1)
    def map_units(self, draft: c.pointer[Draft], end: c.p_uchar, after_space: c.bint) -> c.int:
        unit = c.declare(Substitute)
        at: c.p_uchar = draft.done
        while at < end:
            at = self.skip_ordinary(at, end)
            if at == end:
                break
            if self.read_unit(at, end, c.address(unit)):
                if at > draft.done:
                    keep_until(draft, at)
                    after_space = False
                after_space = self.write_unit(draft, c.address(unit), after_space)
            at = unit.end
        return 0

    @c.cfunc
    @c.final
    @c.inline
    @c.nogil
    @c.exceptval(-1)
    def write_unit(self, draft: c.pointer[Draft], unit: c.pointer[Substitute], after_space: c.bint) -> c.int:
        """`after_space` drops the unit's leading spaces. Returns its value for the next unit."""
        text: c.p_uchar = unit.text
        end: c.p_uchar = text + unit.size
        while after_space and text < end and text[0] == ord(" "):
            text += 1
        start: c.p_uchar = draft_room(draft, self.space_size * unit.size)
        out: c.p_uchar = start
        while text < end:
            after_space = text[0] == ord(" ")
            memcpy(out, self.space if after_space else text, 4)
            text, out = text + 1, out + (self.space_size if after_space else 1)
        draft.text.size += out - start
        draft.done = unit.end
        old: c.pointer[Origin] = draft.piece.origin
        if old != c.NULL:
            after: u32 = unit.end - draft.piece.text
            draft_origins(draft, Origin(start=old[draft.cursor].start, end=old[after - 1].end), out - start)
            draft.cursor = after
        return after_space and self.squeezes

    @c.cfunc
    @c.final
    @c.nogil
    @c.exceptval(-1)
    def add_space(self, draft: c.pointer[Draft], place: u32) -> c.int:
        memcpy(draft_room(draft, self.space_size), self.space, 4)
        draft.text.size += self.space_size
        if draft.piece.origin != c.NULL:
            draft_origins(draft, Origin(start=place, end=place), self.space_size)
        return 0

    @c.cfunc
    @c.final
    @c.nogil
    @c.exceptval(check=False)
    def strip_tail(self, piece: c.pointer[Piece]) -> c.void:
        """The sign for a space goes, also where the text itself spelled it."""
        size: u32 = self.space_size
        while piece.size >= size and memcmp(piece.text + piece.size - size, self.space, size) == 0:
            piece.size -= size
