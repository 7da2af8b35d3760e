"""NFC, NFD, NFKC and NFKD. Text that is in the form already is only scanned.

The rest is worked on in segments, each of which starts with a character that nothing before it can join or pass.
A character's level is its combining class. Its limit is 0 if it changes, or may compose with what stands before it.
"""

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64
from cython.cimports.libc.string import memcpy, memset

from tokmill.engine.native.memory import Buffer, address_of, extend, reserve
from tokmill.engine.native.normalizers.hangul import join_hangul, split_hangul
from tokmill.engine.native.normalizers.lookup import (
    Lookup,
    entry_level,
    entry_limit,
    lookup_entry,
    lookup_value,
    open_lookup,
    skip_settled,
)
from tokmill.engine.native.normalizers.rewriter import (
    Draft,
    Rewriter,
    align_character,
    begin_draft,
    draft_room,
    finish_draft,
    keep_until,
)
from tokmill.engine.native.pieces import Piece
from tokmill.engine.native.utf8 import point_before, read_point, write_point

# A character's value: whether it belongs to the segment before it, and where its parts start in `parts`.
FORM_JOINS = c.declare(c.const[u32], 0x8000)
FORM_WHOLE = c.declare(c.const[u32], 0)
FORM_HANGUL = c.declare(c.const[u32], 1)
FORM_LAST_PART = c.declare(c.const[u32], 1 << 31)
# A letter is a character of a segment: its code point, how many old characters it takes (4 at most), and its class.
LETTER_POINT = c.declare(c.const[u32], (1 << 21) - 1)
LETTER_TAKES_ONE = c.declare(c.const[u32], 1 << 21)
LETTER_TAKES = c.declare(c.const[u32], 7 << 21)
LETTER_CLASS_SHIFT = c.declare(c.const[u32], 24)
FEW_MARKS = c.declare(c.const[c.size_t], 32)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def letter_class(letter: u32) -> u32:
    return letter >> LETTER_CLASS_SHIFT


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def sort_few_marks(marks: c.pointer[u32], count: c.size_t) -> c.void:
    index: c.size_t
    for index in range(1, count):
        mark: u32 = marks[index]
        place: c.size_t = index
        while place > 0 and letter_class(marks[place - 1]) > letter_class(mark):
            marks[place] = marks[place - 1]
            place -= 1
        marks[place] = mark


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def sort_many_marks(marks: c.pointer[u32], count: c.size_t, spare: c.pointer[u32]) -> c.void:
    """A counting sort, which keeps the time linear however long the run of marks is."""
    places = c.declare(c.size_t[257])
    memset(places, 0, c.sizeof(places))
    index: c.size_t
    for index in range(count):
        places[letter_class(marks[index]) + 1] += 1
    for index in range(256):
        places[index + 1] += places[index]
    for index in range(count):
        spare[places[letter_class(marks[index])]] = marks[index]
        places[letter_class(marks[index])] += 1
    memcpy(marks, spare, count * c.sizeof(u32))


@c.cfunc
@c.nogil
def order_marks(work: c.pointer[Buffer]) -> c.int:
    """Sorts each run of marks by class, and keeps equals in order."""
    count: c.size_t = work.size // c.sizeof(u32)
    spare: c.pointer[u32] = c.cast(c.pointer[u32], reserve(work, work.size))
    letters: c.pointer[u32] = c.cast(c.pointer[u32], work.data)
    start: c.size_t = 0
    while start < count:
        end: c.size_t = start
        while end < count and letter_class(letters[end]) != 0:
            end += 1
        if end - start > FEW_MARKS:
            sort_many_marks(letters + start, end - start, spare)
        elif end - start > 1:
            sort_few_marks(letters + start, end - start)
        start = end + 1
    return 0


@c.cfunc
@c.nogil
def draft_letters(draft: c.pointer[Draft], letters: c.pointer[u32], count: c.size_t) -> c.int:
    out: c.p_uchar = draft_room(draft, 4 * count)
    index: c.size_t
    for index in range(count):
        after: c.p_uchar = write_point(out, letters[index] & LETTER_POINT)
        if draft.piece.origin != c.NULL:
            align_character(draft, after - out, (letters[index] & LETTER_TAKES) // LETTER_TAKES_ONE)
        out = after
    draft.text.size = out - draft.text.data
    return 0


@c.cclass
class NormalForm(Rewriter):
    lookup: Lookup
    parts: c.pointer[u32]
    pairs: c.pointer[u64]  # two code points and their composite, 21 bits each, sorted
    pair_count: c.size_t  # 0 in a decomposed form

    def __init__(self, tables: dict) -> None:
        self.tables = tables
        open_lookup(c.address(self.lookup), tables["lookup"])
        self.parts = c.cast(c.pointer[u32], address_of(tables["parts"]))
        self.pairs = c.cast(c.pointer[u64], address_of(tables["pairs"]))
        self.pair_count = len(tables["pairs"]) // c.sizeof(u64)

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def rewrite(self, piece: c.pointer[Piece], draft: c.pointer[Draft]) -> c.int:
        end: c.p_uchar = piece.text + piece.size
        at: c.p_uchar = skip_settled(self.lookup, piece.text, end)
        if at == end:
            return 0
        begin_draft(draft, piece)
        while at < end:
            keep_until(draft, self.segment_start(at, draft.done))
            draft.done += self.decompose_segment(draft.done, end, draft.work)
            order_marks(draft.work)
            letters: c.pointer[u32] = c.cast(c.pointer[u32], draft.work.data)
            count: c.size_t = draft.work.size // c.sizeof(u32)
            draft_letters(draft, letters, self.compose(letters, count) if self.pair_count else count)
            at = skip_settled(self.lookup, draft.done, end)
        return finish_draft(draft)

    @c.cfunc
    @c.final
    @c.nogil
    @c.exceptval(check=False)
    def segment_start(self, at: c.p_uchar, earliest: c.p_uchar) -> c.p_uchar:
        point: u32 = 0
        read_point(at, c.address(point))
        while at > earliest and lookup_value(self.lookup, point) & FORM_JOINS:
            at = point_before(at, c.address(point))
        return at

    @c.cfunc
    @c.final
    @c.nogil
    @c.exceptval(-1)
    def decompose_segment(self, start: c.p_uchar, end: c.p_uchar, work: c.pointer[Buffer]) -> c.Py_ssize_t:
        """Fills `work` with the segment's letters, and returns its size."""
        at: c.p_uchar = start
        point: u32 = 0
        work.size = 0
        while at < end:
            after: c.p_uchar = read_point(at, c.address(point))
            value: u32 = lookup_value(self.lookup, point)
            if work.size != 0 and not value & FORM_JOINS:
                break
            self.decompose(point, value & ~FORM_JOINS, work)
            at = after
        return at - start

    @c.cfunc
    @c.final
    @c.inline
    @c.nogil
    @c.exceptval(-1)
    def decompose(self, point: u32, place: u32, work: c.pointer[Buffer]) -> c.int:
        own = c.declare(u32[3])
        parts: c.pointer[u32] = own
        if place == FORM_WHOLE:
            own[0] = point | FORM_LAST_PART
        elif place == FORM_HANGUL:
            count: u32 = split_hangul(point, own)
            own[count - 1] |= FORM_LAST_PART
        else:
            parts = self.parts + place
        takes: u32 = LETTER_TAKES_ONE
        while True:
            point = parts[0] & LETTER_POINT
            letter: c.pointer[u32] = c.cast(c.pointer[u32], extend(work, c.sizeof(u32)))
            letter[0] = point | takes | entry_level(lookup_entry(self.lookup, point)) << LETTER_CLASS_SHIFT
            if parts[0] & FORM_LAST_PART:
                return 0
            parts, takes = parts + 1, 0

    @c.cfunc
    @c.final
    @c.nogil
    @c.exceptval(check=False)
    def compose(self, letters: c.pointer[u32], count: c.size_t) -> c.size_t:
        """Joins each letter to the last base, unless one of at least its class is between. Returns the new count."""
        base: c.pointer[u32] = c.NULL
        out: c.pointer[u32] = letters
        index: c.size_t
        for index in range(count):
            letter: u32 = letters[index]
            if base != c.NULL and (base + 1 == out or letter_class((out - 1)[0]) < letter_class(letter)):
                composite: u32 = self.composite(base[0] & LETTER_POINT, letter & LETTER_POINT)
                if composite != 0:
                    base[0] = composite | (base[0] & LETTER_TAKES) + (letter & LETTER_TAKES)
                    continue
            if letter_class(letter) == 0:
                base = out
            out[0] = letter
            out += 1
        return out - letters

    @c.cfunc
    @c.final
    @c.nogil
    @c.exceptval(check=False)
    def composite(self, first: u32, second: u32) -> u32:
        """The character that two make, or 0."""
        if entry_limit(lookup_entry(self.lookup, second)) != 0:
            return 0
        key: u64 = c.cast(u64, first) << 21 | second
        pair: c.pointer[u64] = self.pairs
        count: c.size_t = self.pair_count
        while count > 1:
            half: c.size_t = count // 2
            pair += half if pair[half] >> 21 <= key else 0
            count -= half
        return pair[0] & LETTER_POINT if pair[0] >> 21 == key else join_hangul(first, second)
