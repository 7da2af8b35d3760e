"""The bytes of each id, and the rules that hold for a stream and for a whole list alike."""

import cython as c
from cython.cimports.libc.stdint import uint8_t as u8
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64
from cython.cimports.libc.string import memcpy

from tokmill.engine.native.decoding.ids import place_of
from tokmill.engine.native.memory import address_of, load32
from tokmill.errors import LoadError, UnknownIdError

GAP = c.declare(c.const[u8], 1)
SPECIAL = c.declare(c.const[u8], 2)
BYTE = c.declare(c.const[u8], 4)
COPY = c.declare(c.const[c.size_t], 32)  # this many bytes can be read from the start of any piece

Pieces = c.struct(data=c.p_uchar, starts=c.p_uchar, kinds=c.p_uchar)
Token = c.struct(text=c.p_uchar, size=c.size_t, kind=u8)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def token_in(pieces: c.pointer[Pieces], id: u64) -> Token:
    start: c.size_t = load32(pieces.starts + 4 * id)
    return Token(pieces.data + start, load32(pieces.starts + 4 * id + 4) - start, pieces.kinds[id])


@c.cfunc
def open_pieces(table: dict, size: c.size_t) -> Pieces:
    starts: c.p_uchar = c.cast(c.p_uchar, address_of(table["starts"]))
    is_sound: c.bint = len(table["kinds"]) == size and len(table["starts"]) == 4 * size + 4
    id: c.size_t
    for id in range(size if is_sound else 0):
        is_sound &= load32(starts + 4 * id) <= load32(starts + 4 * id + 4)
    if not is_sound or load32(starts + 4 * size) + COPY > len(table["data"]):
        raise LoadError("The decoder's tables are damaged. Delete tokmill's cache folder, and load again.")
    return Pieces(c.cast(c.p_uchar, address_of(table["data"])), starts, c.cast(c.p_uchar, address_of(table["kinds"])))


def unmark(marked: bytes) -> tuple[bytes, bytes]:
    """Takes pieces with a byte 0xFF before each. Gives them end to end, and the 32-bit offsets of their edges."""
    pieces: c.p_uchar = marked
    starts = bytearray(4 * marked.count(0xFF) + 4)
    out: c.p_uchar = starts
    start: u32 = 0
    index: c.Py_ssize_t
    for index in range(len(marked)):
        is_mark: c.bint = pieces[index] == 0xFF
        memcpy(out, c.address(start), 4)
        out, start = out + 4 * is_mark, start + 1 - is_mark
    memcpy(out, c.address(start), 4)
    return marked.translate(None, b"\xff"), bytes(starts)


@c.final
@c.cclass
class Vocabulary:
    tables: dict
    size: u64
    pieces: Pieces
    first: Pieces
    first_until_text: c.bint
    has_byte_runs: c.bint
    repairs_each_byte: c.bint
    strip_code: u8
    strip_count: c.size_t
    new_chain: object  # None where the decoders fold into the tables

    def __init__(self, tables: dict) -> None:
        self.tables, self.size = tables, len(tables["pieces"]["kinds"])
        self.pieces = open_pieces(tables["pieces"], self.size)
        self.first = open_pieces(tables["first"], self.size) if tables["first"] else self.pieces
        self.first_until_text = tables["first_until_text"]
        self.has_byte_runs, self.repairs_each_byte = tables["repair"] != "lossy", tables["repair"] == "bytes"
        self.strip_code, self.strip_count = tables["strip"]
        if tables["chain"] is not None:
            from tokmill.engine.decoders.chain import read_chain

            self.new_chain = read_chain(tables["chain"])

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def next_token(self, id: u64, skipped: u8, at_start: c.pointer[c.bint]) -> Token:
        """The next token of a text. It is empty if its kind is `skipped`, and a GAP if there is none."""
        if id >= self.size:
            return Token(self.pieces.data, 0, GAP)
        token: Token = token_in(c.address(self.first) if at_start[0] else c.address(self.pieces), id)
        if token.kind & (skipped | GAP):
            token.size = 0
        elif token.size or not self.first_until_text:
            at_start[0] = False
        return token

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def ends_run(self, token: Token, skipped: u8) -> c.bint:
        """tokenizers drops skipped tokens before it looks for runs of bytes. In sentencepiece they end one."""
        if token.kind & skipped:
            return self.repairs_each_byte
        return self.has_byte_runs and not token.kind & BYTE

    @c.cfunc
    def unknown(self, id: object, position: c.Py_ssize_t, row: c.Py_ssize_t) -> object:
        number = id.__index__()
        name = f"Id {number}" if number.bit_length() < 200 else "The huge id"
        if 0 <= number < self.size:
            reason = "which has a gap there. Use the tokenizer that made the ids."
        else:
            remedy = "Leave out masked labels." if number < 0 else "Use the tokenizer that made the ids."
            reason = f"whose ids run from 0 to {int(self.size) - 1}. {remedy}"
        return UnknownIdError(f"{name} at {place_of(position, row)} is not in this vocabulary, {reason}")
