"""Finds a pattern's matches in a piece: with its automaton, or else through a Python function."""

import cython as c
from cython.cimports.libc.stdint import int64_t as i64
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64
from cython.cimports.machine import unlikely

from tokmill.engine.native.memo import PADDING
from tokmill.engine.native.memory import Buffer, address_of, extend, load64
from tokmill.engine.native.pieces import TAIL, Piece
from tokmill.engine.native.points import PointMap, number_of, open_point_map
from tokmill.engine.native.utf8 import read_point
from tokmill.errors import LimitError

# A search that fails far ahead starts again from the next character. Real patterns read each byte a few times at
# most, so one that needs more than this is on its way to quadratic time.
READS_PER_BYTE = c.declare(c.const[i64], 32)
FREE_READS = c.declare(c.const[i64], 1 << 22)

ONES = c.declare(c.const[u64], 0x0101010101010101)

Match = c.struct(start=u32, end=u32)


@c.final
@c.cclass
class Matcher:
    """`steps[row + class]` is twice the next state's row, plus 1 if a match ends before this character.

    Row 0 is the dead state. Class 0 is the end of the text, and class 1 a cut.
    """

    tables: dict
    steps: c.pointer[u32]
    first_row: u32
    classes: PointMap
    word_starts: c.p_uchar

    def __init__(self, tables: dict) -> None:
        self.tables = tables
        if "steps" in tables:
            self.steps, self.first_row = c.cast(c.pointer[u32], address_of(tables["steps"])), tables["width"]
            open_point_map(c.address(self.classes), tables["classes"])
            self.word_starts = c.cast(c.p_uchar, address_of(tables["word_starts"]))

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def is_one_word(self, piece: c.pointer[Piece]) -> c.bint:
        """Most new chunks are two ASCII characters and up to 15 small letters, and known to be one match with no loop.

        `word_starts` marks the two characters for which the automaton says so.
        """
        if self.steps == c.NULL or not 2 <= piece.size <= 17 or piece.text[0] | piece.text[1] > 127:
            return False
        half: c.size_t
        wrong: u64 = self.word_starts[piece.text[0] << 7 | piece.text[1]] ^ 1
        for half in range(2):
            letters: u64 = load64(piece.text + 2 + 8 * half)
            is_small: u64 = (letters + 31 * ONES) & ~(letters + 5 * ONES) & ~letters
            wrong |= ~is_small & ~c.cast(c.pointer[u64], c.address(PADDING[piece.size - 2]))[half] & 128 * ONES
        return wrong == 0

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(-1)
    def find(self, piece: c.pointer[Piece], matches: c.pointer[Buffer]) -> c.int:
        """Replaces the content of `matches`."""
        matches.size = 0
        if unlikely(self.steps == c.NULL):
            return self.find_in_python(piece, matches)
        steps: c.pointer[u32] = self.steps
        first_steps: c.pointer[u32] = steps + self.first_row
        classes: PointMap = self.classes
        start: c.p_uchar = piece.text
        stop: c.p_uchar = start + piece.size
        last_class: u32 = piece.edges & TAIL == 0
        reads: i64 = FREE_READS + READS_PER_BYTE * piece.size
        point: u32 = 0
        while start < stop:
            second: c.p_uchar = read_point(start, c.address(point))
            step: u32 = first_steps[number_of(c.address(classes), point)]
            at: c.p_uchar = second
            end: c.p_uchar = start
            while step > 1:
                if at == stop:
                    end = at if steps[(step >> 1) + last_class] & 1 else end
                    break
                after: c.p_uchar = read_point(at, c.address(point))
                row: c.pointer[u32] = steps + (step >> 1)
                following: u32 = row[number_of(c.address(classes), point)]
                while following == step and after < stop:  # a predicted branch, where a load would have to wait
                    end, at = at if step & 1 else end, after
                    after = read_point(at, c.address(point))
                    following = row[number_of(c.address(classes), point)]
                step = following
                end = at if step & 1 else end
                at = after
            reads -= at - start
            if unlikely(reads < 0):
                self.refuse()
            if end == start:
                start = second
                continue
            match: c.pointer[Match] = c.cast(c.pointer[Match], extend(matches, c.sizeof(Match)))
            match.start, match.end = start - piece.text, end - piece.text
            start = end
        return 0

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
    def find_in_python(self, piece: c.pointer[Piece], matches: c.pointer[Buffer]) -> c.int:
        from tokmill.engine.tables.stages import find_bytes

        for start, end in find_bytes(self.tables, c.cast(c.p_char, piece.text)[: piece.size]):
            match: c.pointer[Match] = c.cast(c.pointer[Match], extend(matches, c.sizeof(Match)))
            match.start, match.end = start, end
        return 0
