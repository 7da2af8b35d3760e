"""Decodes one id at a time."""

import cython as c
from cython.cimports.cpython.unicode import PyUnicode_DecodeUTF8, PyUnicode_DecodeUTF8Stateful
from cython.cimports.libc.stdint import uint8_t as u8
from cython.cimports.libc.stdint import uint64_t as u64

from tokmill.engine.native.decoding.ids import as_id
from tokmill.engine.native.decoding.vocabulary import BYTE, GAP, SPECIAL, Token, Vocabulary

ESCAPES = dict.fromkeys(range(0xDC80, 0xDD00), 0xFFFD)  # "surrogateescape" gives one of these for each bad byte


@c.final
@c.cclass
class Stream:
    """`push` gives the text that each id completes. `flush` gives what is left, and starts a new text."""

    vocabulary: Vocabulary
    skipped: u8
    holds_runs: c.bint  # judges a run of byte tokens whole, as `decode` must, rather than show each character at once
    position: c.Py_ssize_t
    at_start: c.bint
    to_strip: c.size_t
    pending: bytearray
    chain: object

    def __init__(self, vocabulary: Vocabulary, skip_special: c.bint, holds_runs: c.bint) -> None:
        self.vocabulary, self.skipped, self.holds_runs = vocabulary, SPECIAL if skip_special else 0, holds_runs
        self.restart()

    @c.cfunc
    def restart(self) -> c.int:
        self.position, self.at_start, self.to_strip, self.pending = 0, True, self.vocabulary.strip_count, bytearray()
        if self.vocabulary.new_chain is not None:
            self.chain = self.vocabulary.new_chain()
        return 0

    def push(self, id: object, /) -> str:
        """The text that this id completes, which is empty while a character is only partly there."""
        token: Token = self.vocabulary.next_token(
            c.cast(u64, as_id(id, self.position, -1)), self.skipped, c.address(self.at_start)
        )
        if token.kind & GAP:
            raise self.vocabulary.unknown(id, self.position, -1)
        self.position += 1
        return self.take(token)

    def flush(self) -> str:
        """The text that is still held back. The next id starts a new text."""
        text = self.stripped(self.settle(True)) if self.chain is None else self.chain.feed([], True)
        self.restart()
        return text

    @c.cfunc
    def take(self, token: Token) -> str:
        start: c.p_char = c.cast(c.p_char, token.text)
        if self.chain is not None:
            return "" if token.kind & self.skipped else self.chain.feed([start[: token.size].decode("utf-8")], False)
        if self.vocabulary.ends_run(token, self.skipped):
            text: str = PyUnicode_DecodeUTF8(start, token.size, "replace")
            return self.stripped(self.settle(True) + text if self.pending else text)
        if not self.pending and not token.kind & BYTE:
            used: c.Py_ssize_t = 0
            text = PyUnicode_DecodeUTF8Stateful(start, token.size, "replace", c.address(used))
            if used < token.size:
                self.pending += start[used : token.size]
            return self.stripped(text)
        self.pending += start[: token.size]
        return "" if self.holds_runs else self.stripped(self.settle(False))

    @c.cfunc
    def settle(self, final: c.bint) -> str:
        """The text of the pending bytes. Unless they are the `final` ones, a character that is cut off stays."""
        used: c.Py_ssize_t = len(self.pending)
        errors: c.p_const_char = "surrogateescape" if self.vocabulary.has_byte_runs else "replace"
        text: str = PyUnicode_DecodeUTF8Stateful(self.pending, used, errors, c.NULL if final else c.address(used))
        del self.pending[:used]
        if not self.vocabulary.has_byte_runs or not text:
            return text
        repaired: str = text.translate(ESCAPES)
        return repaired if self.vocabulary.repairs_each_byte or repaired == text else "\ufffd" * used

    @c.cfunc
    @c.inline
    def stripped(self, text: str) -> str:
        if self.to_strip == 0:
            return text
        cut: c.size_t = min(self.to_strip, len(text) - len(text.lstrip(chr(self.vocabulary.strip_code))))
        self.to_strip = self.to_strip - cut if cut == len(text) else 0
        return text[cut:]
