"""Normalizers that replace each character on its own, whatever stands around it: case, accents, BERT's cleaning."""

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.string import memcpy
from cython.cimports.machine import unlikely

from tokmill.engine.native.memory import address_of
from tokmill.engine.native.normalizers.hangul import split_hangul
from tokmill.engine.native.normalizers.lookup import Lookup, lookup_value, open_lookup, skip_settled
from tokmill.engine.native.normalizers.rewriter import (
    Draft,
    Rewriter,
    align_text,
    begin_draft,
    draft_room,
    keep_until,
    publish_draft,
)
from tokmill.engine.native.pieces import Piece
from tokmill.engine.native.utf8 import read_point, write_point

# A character's value is 0 if it stays, or one of these, or where its replacement stands in `texts`, after its size.
MAP_SPACED = c.declare(c.const[u32], 1)
MAP_HANGUL = c.declare(c.const[u32], 2)
MAP_BYTES = c.declare(c.const[u32], 3)  # each of its bytes is replaced
MAP_LONGEST = c.declare(c.const[u32], 16)  # bytes in a replacement
MAP_BLOCK = c.declare(c.const[u32], 1024)  # bytes read for each check of the room


@c.cclass
class CharacterMap(Rewriter):
    """Values from `unordered` up are those of marks that a map may leave in the wrong order. A piece that has one is
    first cleaned and decomposed by the two stages of `preparation`."""

    lookup: Lookup
    texts: c.p_uchar
    byte_points: c.pointer[u32]
    unordered: u32
    cleaner: Rewriter
    decomposer: Rewriter

    def __init__(self, tables: dict, preparation: list) -> None:
        self.tables = tables
        open_lookup(c.address(self.lookup), tables["lookup"])
        self.texts = c.cast(c.p_uchar, address_of(tables["texts"]))
        self.byte_points = c.cast(c.pointer[u32], address_of(tables["byte_points"]))
        self.unordered = tables["unordered"]
        if preparation:
            self.cleaner, self.decomposer = preparation

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def rewrite(self, piece: c.pointer[Piece], draft: c.pointer[Draft]) -> c.int:
        end: c.p_uchar = piece.text + piece.size
        at: c.p_uchar = skip_settled(self.lookup, piece.text, end)
        if at == end:
            return 0
        begin_draft(draft, piece)
        keep_until(draft, at)
        if unlikely(self.map_rest(draft) >= self.unordered):
            self.cleaner.rewrite(piece, draft)
            self.decomposer.rewrite(piece, draft)
            begin_draft(draft, piece)
            self.map_rest(draft)
        return publish_draft(draft)

    @c.cfunc
    @c.final
    @c.nogil
    @c.exceptval(-1)
    def map_rest(self, draft: c.pointer[Draft]) -> c.int:
        """Returns the highest value that it met."""
        lookup: Lookup = self.lookup
        aligned: c.bint = draft.piece.origin != c.NULL
        at: c.p_uchar = draft.done
        end: c.p_uchar = draft.piece.text + draft.piece.size
        point: u32 = 0
        highest: u32 = 0
        while at < end:
            stop: c.p_uchar = at + min(end - at, MAP_BLOCK)
            out: c.p_uchar = draft_room(draft, MAP_BLOCK * MAP_LONGEST)
            while at < stop:
                after: c.p_uchar = read_point(at, c.address(point))
                value: u32 = lookup_value(lookup, point)
                size: u32 = self.map_character(value, point, at, after - at, out)
                if unlikely(aligned):
                    align_text(draft, out, size, 1)
                at, out, highest = after, out + size, max(highest, value)
            draft.text.size = out - draft.text.data
        return highest

    @c.cfunc
    @c.final
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def map_character(self, value: u32, point: u32, old: c.p_uchar, size: u32, out: c.p_uchar) -> u32:
        """Writes what a character becomes, and returns its size."""
        parts = c.declare(u32[3])
        index: u32
        if value <= MAP_SPACED:  # no branch between these two, which alternate at random in Japanese
            out[0] = ord(" ")
            memcpy(out + value, old, 4)
            out[value + size] = ord(" ")
            return size + 2 * value
        if value > MAP_BYTES:
            memcpy(out, self.texts + value + 1, MAP_LONGEST)
            return self.texts[value]
        if value == MAP_HANGUL:
            count: u32 = split_hangul(point, parts)
            write_point(write_point(write_point(out, parts[0]), parts[1]), parts[2])
            return 3 * count
        end: c.p_uchar = out
        for index in range(size):
            end = write_point(end, self.byte_points[old[index]])
        return end - out
