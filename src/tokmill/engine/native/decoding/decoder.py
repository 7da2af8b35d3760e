# unit: baseline
"""Decodes whole lists: copies each id's bytes into one buffer, and makes a `str` of that."""

import operator
from typing import Any

import cython as c
from cython.cimports.cpython.bytes import PyBytes_FromStringAndSize
from cython.cimports.cpython.exc import PyErr_CheckSignals
from cython.cimports.cpython.unicode import PyUnicode_DecodeUTF8
from cython.cimports.libc.stdint import uint8_t as u8
from cython.cimports.libc.stdint import uint64_t as u64
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.machine import unlikely

from tokmill.batch import Batch
from tokmill.engine.native.decoding.ids import as_sequence, is_integer_array, read_ids
from tokmill.engine.native.decoding.stream import Stream
from tokmill.engine.native.decoding.strings import BLOCK, MARGIN, awaits_continuation, string_if_valid
from tokmill.engine.native.decoding.vocabulary import COPY, GAP, SPECIAL, Pieces, Token, Vocabulary, token_in
from tokmill.engine.native.memory import Buffer, extend, release, reserve

IDS_AT_ONCE = c.declare(c.const[c.size_t], 512)  # room for this many short pieces is made at a time
LONG = c.declare(c.const[c.size_t], 1 << 16)  # from this many ids on, the copying lets other threads run


@c.cfunc
@c.nogil
def copy_ordinary(
    vocabulary: Vocabulary, ids: c.pointer[u64], count: c.size_t, skipped: u8, text: c.pointer[Buffer]
) -> c.Py_ssize_t:
    """Appends pieces until one is unknown, skipped, empty or long, and returns how many it took."""
    pieces: Pieces = vocabulary.pieces
    size: u64 = vocabulary.size
    out: c.p_uchar = c.cast(c.p_uchar, reserve(text, count * COPY))
    taken: c.size_t = 0
    while taken < count and ids[taken] < size:
        token: Token = token_in(c.address(pieces), ids[taken])
        if unlikely(token.size - 1 >= COPY or token.kind & (skipped | GAP)):
            break
        memcpy(out, token.text, COPY)
        out += token.size
        taken += 1
    text.size = out - text.data
    return taken


@c.final
@c.cclass
class Decoding:
    """The memory of one call, which may serve several rows in turn."""

    vocabulary: Vocabulary
    skipped: u8
    ids: Buffer
    text: Buffer  # MARGIN zeros, then the bytes
    splits_character: c.bint  # an empty token ended a run of bytes inside a character, which the bytes do not show

    def __dealloc__(self) -> None:
        release(c.address(self.ids))
        release(c.address(self.text))

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def copy_all(self, ids: c.pointer[u64], count: c.size_t) -> c.Py_ssize_t:
        """Returns the position of the first unknown id, or `count`."""
        text: c.pointer[Buffer] = c.address(self.text)
        at_start: c.bint = True
        done: c.size_t = 0
        while done < count:
            token: Token = self.vocabulary.next_token(ids[done], self.skipped, c.address(at_start))
            if token.kind & GAP:
                break
            if token.size == 0 and self.vocabulary.ends_run(token, self.skipped):
                self.splits_character |= awaits_continuation(text.data + text.size)
            memcpy(extend(text, token.size), token.text, token.size)
            done += 1
            if not at_start:
                done += copy_ordinary(self.vocabulary, ids + done, min(count - done, IDS_AT_ONCE), self.skipped, text)
        return done

    @c.cfunc
    def gather(self, given: Any, row: c.Py_ssize_t) -> c.p_uchar:
        """Returns where the bytes start."""
        given = read_ids(given, row, c.address(self.ids))
        ids: c.pointer[u64] = c.cast(c.pointer[u64], self.ids.data)
        count: c.size_t = self.ids.size // c.sizeof(u64)
        self.text.size, self.splits_character = 0, False
        memset(extend(c.address(self.text), MARGIN), 0, MARGIN)
        done: c.size_t
        if count < LONG:
            done = self.copy_all(ids, count)
        else:
            with c.nogil:
                done = self.copy_all(ids, count)
        if done < count:
            raise self.vocabulary.unknown(operator.getitem(given, done), done, row)
        memset(reserve(c.address(self.text), 0), 0, BLOCK + MARGIN)
        start: c.p_uchar = self.text.data + MARGIN
        limit: c.p_uchar = start + min(self.vocabulary.strip_count, self.text.size - MARGIN)
        while start < limit and start[0] == self.vocabulary.strip_code:
            start += 1
        return start

    @c.cfunc
    def string(self, ids: object, row: c.Py_ssize_t) -> str:
        start: c.p_uchar = self.gather(ids, row)
        size: c.size_t = self.text.data + self.text.size - start
        if self.vocabulary.new_chain is not None:
            return self.vocabulary.new_chain().feed(self.tokens(), True)
        text = None if self.splits_character else string_if_valid(start, size)
        if text is not None:
            return text
        if self.vocabulary.has_byte_runs:
            stream: Stream = Stream(self.vocabulary, self.skipped, True)
            return "".join([stream.push(id) for id in self.id_list()]) + stream.flush()
        return PyUnicode_DecodeUTF8(c.cast(c.p_char, start), size, "replace")

    @c.cfunc
    def id_list(self) -> list:
        return [id for id in c.cast(c.pointer[u64], self.ids.data)[: self.ids.size // c.sizeof(u64)]]  # noqa: C416

    @c.cfunc
    def tokens(self) -> list:
        tokens = []
        for id in self.id_list():
            token: Token = token_in(c.address(self.vocabulary.pieces), id)
            if not token.kind & self.skipped:
                tokens.append(PyUnicode_DecodeUTF8(c.cast(c.p_char, token.text), token.size, "replace"))
        return tokens


@c.final
@c.cclass
class Decoder:
    vocabulary: Vocabulary

    def __cinit__(self, tables: dict) -> None:
        self.vocabulary = Vocabulary(tables)

    @c.cfunc
    def begin(self, skip_special: c.bint) -> Decoding:
        decoding: Decoding = Decoding.__new__(Decoding)
        decoding.vocabulary, decoding.skipped = self.vocabulary, SPECIAL if skip_special else 0
        return decoding

    def decode(self, ids: object, skip_special: c.bint = False) -> str:
        return self.begin(skip_special).string(ids, -1)

    def decode_bytes(self, ids: object, skip_special: c.bint = False) -> bytes:
        decoding: Decoding = self.begin(skip_special)
        if self.vocabulary.new_chain is not None:
            return decoding.string(ids, -1).encode("utf-8")
        start: c.p_uchar = decoding.gather(ids, -1)
        return PyBytes_FromStringAndSize(c.cast(c.p_char, start), decoding.text.data + decoding.text.size - start)

    def decode_batch(self, batch: Any, skip_special: c.bint = False) -> list:
        decoding: Decoding = self.begin(skip_special)
        if not (is_integer_array(batch, 2) or isinstance(batch, Batch)):  # these have arrays for rows, so need no ints
            batch = as_sequence(batch, "batch", -1)
        texts = []
        for row, ids in enumerate(batch):
            PyErr_CheckSignals()
            texts.append(decoding.string(ids, row))
        return texts

    def stream(self, skip_special: c.bint = False) -> Stream:
        return Stream(self.vocabulary, skip_special, False)
