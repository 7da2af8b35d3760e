"""The exact path is a list of stages, each of which turns a list of pieces of text into another."""

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.machine import unlikely

from tokmill.engine.native.memory import Arena, Buffer, extend
from tokmill.errors import LimitError

# Bits of `Piece.edges`. An edge without its bit is a cut: the text goes on there, in another chunk, so a stage adds
# no prefix, strips nothing and sees no `$`.
HEAD = c.declare(c.const[u32], 1)
TAIL = c.declare(c.const[u32], 2)
NONE = c.declare(c.const[u32], 0x1FFFFF)  # no id
MAX_PIECE = c.declare(c.const[c.size_t], 1 << 30)  # bytes

# The bytes of the caller's text from which one byte of a piece came. They are whole characters.
Origin = c.struct(start=u32, end=u32)
# `text` is valid UTF-8 that no stage may change, with SLACK readable bytes after it. `origin` has an item for each
# byte, or is NULL when nobody asks. `owner` numbers the chunk. `token` is NONE, or the id of the added token that this
# piece is: stages pass such a piece on as it is. `segment` is where the text between two added tokens began.
Piece = c.struct(text=c.p_uchar, origin=c.pointer[Origin], size=u32, owner=u32, token=u32, segment=u32, edges=u32)
# One thread's scratch: the arena holds rewritten text until its block is done, and a stage may use `spare` as it likes.
# `rules` are those of the call under way, for the stages that find added tokens. `has_drifted` is set by a stage whose
# origins, like the reference's, fall behind for all the rest of a text.
Scratch = c.struct(arena=Arena, spare=Buffer[3], rules=c.p_void, has_drifted=c.bint)


@c.cfunc
@c.inline
@c.nogil
def add_piece(out: c.pointer[Buffer], like: c.pointer[Piece]) -> c.pointer[Piece]:
    """Appends a copy of a piece, for the caller to change."""
    piece: c.pointer[Piece] = c.cast(c.pointer[Piece], extend(out, c.sizeof(Piece)))
    piece[0] = like[0]
    return piece


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def set_slice(piece: c.pointer[Piece], whole: c.pointer[Piece], start: u32, end: u32) -> c.void:
    piece[0] = whole[0]
    piece.text, piece.size = whole.text + start, end - start
    if unlikely(whole.origin != c.NULL):
        piece.origin = whole.origin + start


@c.cfunc
@c.inline
@c.nogil
def add_slice(out: c.pointer[Buffer], whole: c.pointer[Piece], start: u32, end: u32, edges: u32) -> c.int:
    """Appends a part of a piece, unless it is empty."""
    if start < end:
        piece: c.pointer[Piece] = c.cast(c.pointer[Piece], extend(out, c.sizeof(Piece)))
        set_slice(piece, whole, start, end)
        piece.edges = edges
    return 0


@c.cfunc
@c.inline
@c.nogil
def check_piece_size(size: c.size_t) -> c.int:
    if size > MAX_PIECE:
        with c.gil:
            raise LimitError(
                f"A text has over {MAX_PIECE:,} bytes that must be read as one. Split it into smaller texts."
            )
    return 0


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def set_piece(piece: c.pointer[Piece], text: c.p_uchar, size: u32, owner: u32, edges: u32) -> c.pointer[Piece]:
    piece.text, piece.size, piece.origin, piece.segment = text, size, c.NULL, 0
    piece.owner, piece.edges, piece.token = owner, edges & (HEAD | TAIL), NONE
    return piece


@c.cfunc
@c.inline
@c.nogil
def new_piece(out: c.pointer[Buffer], text: c.p_uchar, size: u32, owner: u32, edges: u32) -> c.pointer[Piece]:
    return set_piece(c.cast(c.pointer[Piece], extend(out, c.sizeof(Piece))), text, size, owner, edges)


@c.cclass
class Stage:
    """Immutable, and shared between threads. It is made from a dict of tables, which it keeps alive."""

    tables: dict

    @c.cfunc
    @c.final
    @c.inline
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
        """Appends to `out` what a piece becomes. No piece is empty, coming in or going out."""
        return 0
