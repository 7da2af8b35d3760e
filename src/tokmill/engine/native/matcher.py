"""Finds a pattern's matches in a piece: with its automaton, or else through a Python function."""

import cython as c
from cython.cimports.libc.stdint import int64_t as i64
from cython.cimports.libc.stdint import uint8_t as u8
from cython.cimports.libc.stdint import uint16_t as u16
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64
from cython.cimports.machine import unlikely

from tokmill.engine.native.memo import PADDING
from tokmill.engine.native.memory import Buffer, address_of, extend, load64, optional_address, reserve
from tokmill.engine.native.pieces import TAIL, Piece
from tokmill.engine.native.points import PointMap, number_of, open_point_map
from tokmill.engine.native.utf8 import read_point, width
from tokmill.errors import LimitError

# A search that fails far ahead starts again from the next character. Real patterns read each byte a few times at
# most, so one that needs more than this is on its way to quadratic time.
READS_PER_BYTE = c.declare(c.const[i64], 32)
FREE_READS = c.declare(c.const[i64], 1 << 22)

ONES = c.declare(c.const[u64], 0x0101010101010101)
GAP = c.declare(c.const[u32], 0)
MATCH = c.declare(c.const[u32], 1)
PAST_END = c.declare(c.const[u32], 4)

# A piece is a row of stretches, each a MATCH or a GAP, which ends where the next starts. The last is PAST_END.
Stretch = c.struct(start=u32, kind=u32)
# What a character does in a state. `row` is where the next state's steps start, or 0 if the search must go back.
# `opens` is 1 if a stretch of `kind` starts with the character, and `accepts` if a match may end before it.
Step = c.struct(row=u32, opens=u8, accepts=u8, kind=u16)
# `new` is where the next stretch goes. `accepted` is the latest offset at which a match may end.
Search = c.struct(new=c.pointer[Stretch], row=c.size_t, at=c.size_t, accepted=c.size_t)


@c.cfunc
def add_stretch(stretches: c.pointer[Buffer], start: u32, kind: u32) -> c.int:
    stretch: c.pointer[Stretch] = c.cast(c.pointer[Stretch], extend(stretches, c.sizeof(Stretch)))
    stretch.start, stretch.kind = start, kind
    return 0


@c.final
@c.cclass
class Matcher:
    """One match follows another with no branch, as a step that ends a search is the first of the next one too.

    A row has a step for each class of character. Class 0 is the end of the text, and class 1 a cut.
    """

    tables: dict
    steps: c.pointer[Step]
    first_row: u32  # no stretch is open
    gap_row: u32
    classes: PointMap
    word_starts: c.p_uchar
    is_lead: c.p_uchar  # for each byte: whether a match may start with it. NULL if most do.

    def __init__(self, tables: dict) -> None:
        self.tables = tables
        if "steps" in tables:
            self.steps = c.cast(c.pointer[Step], address_of(tables["steps"]))
            self.first_row, self.gap_row = tables["first_row"], tables["gap_row"]
            open_point_map(c.address(self.classes), tables["classes"])
            self.word_starts = c.cast(c.p_uchar, optional_address(tables, "word_starts"))
            self.is_lead = c.cast(c.p_uchar, optional_address(tables, "is_lead"))

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def is_one_word(self, piece: c.pointer[Piece]) -> c.bint:
        """Most new chunks are two ASCII characters and up to 15 small letters, and known to be one match with no loop.

        `word_starts` marks the two characters for which the automaton says so.
        """
        if self.word_starts == c.NULL or not 2 <= piece.size <= 17 or piece.text[0] | piece.text[1] > 127:
            return False
        half: c.size_t
        wrong: u64 = self.word_starts[piece.text[0] << 7 | piece.text[1]] ^ 1
        for half in range(2):
            letters: u64 = load64(piece.text + 2 + 8 * half)
            is_small: u64 = (letters + 31 * ONES) & ~(letters + 5 * ONES) & ~letters
            wrong |= ~is_small & ~(PADDING[piece.size - 2].high if half else PADDING[piece.size - 2].low) & 128 * ONES
        return wrong == 0

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def advance(self, search: c.pointer[Search], piece: c.pointer[Piece]) -> c.bint:
        """Reads on to the piece's end, or returns False where the search must go back."""
        steps: c.pointer[Step] = self.steps
        plane: c.p_uchar = self.classes.plane
        text: c.p_uchar = piece.text
        size: c.size_t = piece.size
        point: u32 = 0
        while True:
            at: c.size_t = search.at
            column: c.size_t = plane[text[at]]
            search.at += 1
            if unlikely(text[at] >= 0x80):
                search.at = read_point(text + at, c.address(point)) - text
                column = number_of(c.address(self.classes), point)
            step: c.pointer[Step] = steps + column + search.row
            search.new.start, search.new.kind = at, step.kind
            search.accepted = at if step.accepts else search.accepted
            search.new, search.row = search.new + step.opens, step.row
            if unlikely(search.row == 0):
                return False
            if search.at >= size:
                return steps[search.row + (piece.edges & TAIL == 0)].row != 0

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(-1)
    def find(self, piece: c.pointer[Piece], stretches: c.pointer[Buffer]) -> c.Py_ssize_t:
        """Writes the stretches at the start of the buffer, and returns how many come before PAST_END."""
        stretches.size = 0
        if unlikely(self.steps == c.NULL):
            return self.find_in_python(piece, stretches)
        first: c.pointer[Stretch] = c.cast(c.pointer[Stretch], reserve(stretches, piece.size * c.sizeof(Stretch)))
        search = c.declare(Search)
        search.new, search.row, search.at, search.accepted = first, self.first_row, 0, 0
        if self.is_lead != c.NULL and not self.is_lead[piece.text[0]]:
            first.start, first.kind, search.new, search.row = 0, GAP, first + 1, self.gap_row
            while search.at < piece.size and not self.is_lead[piece.text[search.at]]:
                search.at += 1
        reads: i64 = 0
        while search.at < piece.size and not self.advance(c.address(search), piece):
            last: c.pointer[Stretch] = search.new - 1
            reads += search.at - last.start
            if unlikely(reads > FREE_READS + READS_PER_BYTE * piece.size):
                self.refuse()
            if search.accepted > last.start:
                search.at, search.row = search.accepted, self.first_row
            else:  # nothing matches here after all
                search.at, search.row, last.kind = last.start + width(piece.text[last.start]), self.gap_row, GAP
                search.new -= last > first and (last - 1).kind == GAP
        search.new.start, search.new.kind = piece.size, PAST_END
        return search.new - first

    @c.cfunc
    @c.with_gil
    @c.exceptval(-1)
    def refuse(self) -> c.int:
        raise LimitError(
            f"The pattern {self.tables['source']!r} takes quadratic time on this text. "
            "Use a pattern that matches every character, or shorter texts."
        )

    @c.cfunc
    @c.with_gil
    @c.exceptval(-1)
    def find_in_python(self, piece: c.pointer[Piece], stretches: c.pointer[Buffer]) -> c.Py_ssize_t:
        from tokmill.engine.tables.stages import find_bytes

        done: u32 = 0
        for start, end in find_bytes(self.tables, c.cast(c.p_char, piece.text)[: piece.size]):
            if done < start:
                add_stretch(stretches, done, GAP)
            add_stretch(stretches, start, MATCH)
            done = end
        if done < piece.size:
            add_stretch(stretches, done, GAP)
        add_stretch(stretches, piece.size, PAST_END)
        return stretches.size // c.sizeof(Stretch) - 1
