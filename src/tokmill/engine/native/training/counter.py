"""Cuts text at special tokens and at safe cuts, and counts the chunks. Callers are trusted with their offsets."""

# unit: every level

import os
from typing import Any

import cython as c
from cython.cimports.libc.stdint import int64_t as i64
from cython.cimports.libc.stdint import uint8_t as u8
from cython.cimports.libc.stdint import uint16_t as u16
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64
from cython.cimports.libc.string import memchr, memcpy, memset
from cython.cimports.machine import prefetch

from tokmill.engine.native.cutter import find_cuts, is_cut_at, long_chunk_end
from tokmill.engine.native.memory import Buffer, address_of, release, reserve
from tokmill.engine.native.pieces import HEAD, MAX_PIECE, TAIL
from tokmill.engine.native.text import Source, append_utf8, source_of
from tokmill.engine.native.training.tally import (
    EDGES_SHIFT,
    FIRST_TALLY_BITS,
    TALLY_BATCH,
    Entry,
    Table,
    add_batch,
    release_table,
    resize_table,
    size_of,
    text_of,
)
from tokmill.engine.native.trie import TrieNode, trie_longest
from tokmill.errors import LimitError

FETCH_AHEAD = c.declare(c.const[c.size_t], 16)  # slots
COPY_STEP = c.declare(c.const[c.size_t], 16)  # bytes


def utf8(text: object) -> bytes:
    """The text as the encoder reads it, with U+FFFD for a lone surrogate."""
    source: Source = source_of(text)
    buffer = Buffer(c.NULL, 0, 0)
    try:
        append_utf8(c.address(source), 0, source.length, c.address(buffer))
        return buffer.data[: buffer.size]
    finally:
        release(c.address(buffer))


@c.final
@c.cclass
class Cutter:
    """Where one pipeline's text may be cut. Immutable."""

    rules: u16
    edges: u32
    trie: bytes
    specials: c.pointer[TrieNode]
    longest: c.size_t
    first_bytes: u8[256]
    lone_first_byte: c.int  # or -1

    def __init__(self, rules: int, edges: int, specials: list, trie: bytes) -> None:
        self.rules, self.edges, self.trie = rules, edges, trie
        self.specials, self.longest = c.cast(c.pointer[TrieNode], address_of(trie)), max(map(len, specials), default=0)
        first_bytes = {special[0] for special in specials}
        for byte in first_bytes:
            self.first_bytes[byte] = True
        self.lone_first_byte = first_bytes.pop() if len(first_bytes) == 1 else -1

    @c.cfunc
    @c.nogil
    @c.exceptval(check=False)
    def special_at(self, text: c.p_uchar, end: c.p_uchar) -> u32:
        """The size of the longest special token that starts here, or 0."""
        token: u32 = 0
        return trie_longest(self.specials, text, min(self.longest, c.cast(c.size_t, end - text)), c.address(token))

    @c.cfunc
    @c.nogil
    @c.exceptval(check=False)
    def next_special(self, text: c.p_uchar, end: c.p_uchar) -> c.p_uchar:
        while self.longest and text < end:
            if self.lone_first_byte >= 0:
                text = c.cast(c.p_uchar, memchr(text, self.lone_first_byte, end - text))
                if text == c.NULL:
                    break
            if self.first_bytes[text[0]] and self.special_at(text, end):
                return text
            text += 1
        return end

    def last_cut(self, data: Any) -> int:
        """The last offset at which a stretch of a document may be cut, whatever is around it; or 0."""
        text: c.p_uchar = c.cast(c.p_uchar, address_of(data))
        size: c.Py_ssize_t = len(data)
        reach: c.Py_ssize_t = self.longest
        cut: c.Py_ssize_t = size - reach - 2 if self.rules else 0
        start: c.Py_ssize_t
        while cut > reach:
            if not is_cut_at(self.rules, text, cut, size):
                cut -= 1
                continue
            for start in range(cut - reach, cut + 2):
                if self.special_at(text + start, text + size) >= max(cut - start, 1):
                    cut = min(cut, start) - 1  # the token touches the three bytes that the rule saw
                    break
            else:
                return cut
        return 0


@c.final
@c.cclass
class Tally:
    """How often each string was seen. For one thread at a time."""

    table: Table
    copy: Buffer  # of the caller's text, for the slack after it
    taken: c.size_t  # slots

    def __init__(self) -> None:
        # Random, so that no text can be built to collide, and one table's order is no bad case for another.
        self.table.seeds = [int.from_bytes(os.urandom(8)) | 1 for _ in range(2)]
        resize_table(c.address(self.table), FIRST_TALLY_BITS)

    def __dealloc__(self) -> None:
        release_table(c.address(self.table))
        release(c.address(self.copy))

    def __len__(self) -> int:
        return self.table.used

    @property
    def long_bytes(self) -> int:
        return self.table.store.size

    @c.cfunc
    def padded(self, data: Any) -> c.p_uchar:
        source: c.p_void = address_of(data)
        size: c.size_t = len(data)
        with c.nogil:
            memcpy(reserve(c.address(self.copy), size), source, size)
        return self.copy.data

    def add(self, data: Any, bounds: Any, times: object, owners: object = None) -> None:
        """Adds strings, each as often as `times` says for it, or for the item that `owners` names."""
        text: c.p_uchar = self.padded(data)
        starts: c.p_longlong = c.cast(c.p_longlong, address_of(bounds))
        counts: c.pointer[i64] = c.cast(c.pointer[i64], address_of(times))
        items: c.pointer[u32] = c.NULL if owners is None else c.cast(c.pointer[u32], address_of(owners))
        count: c.size_t = memoryview(bounds).nbytes // 8 - 1
        batch = c.declare(i64[256])
        done: c.size_t = 0
        at: c.size_t
        with c.nogil:
            while done < count:
                size: c.size_t = min(count - done, TALLY_BATCH)
                for at in range(size):
                    batch[at] = counts[done + at if items == c.NULL else items[done + at]]
                add_batch(c.address(self.table), text, starts + done, size, 0, batch)
                done += size

    def add_documents(self, cutter: Cutter, data: Any, bounds: Any, continued: c.bint, continues: c.bint) -> None:
        """Adds their chunks. The first one may be `continued` from another call, and the last `continues` in one."""
        text: c.p_uchar = self.padded(data)
        starts: c.p_longlong = c.cast(c.p_longlong, address_of(bounds))
        count: c.size_t = memoryview(bounds).nbytes // 8 - 1
        at: c.size_t
        with c.nogil:
            for at in range(count):
                head: u32 = 0 if continued and at == 0 else HEAD
                tail: u32 = 0 if continues and at == count - 1 else TAIL
                self.add_document(cutter, text + starts[at], text + starts[at + 1], head, tail)

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def add_document(self, cutter: Cutter, text: c.p_uchar, end: c.p_uchar, head: u32, tail: u32) -> c.int:
        while text < end:
            special: c.p_uchar = cutter.next_special(text, end)
            edges: u32 = head | (tail if special == end else TAIL)
            self.add_chunks(cutter.rules, text, special - text, edges & cutter.edges)
            text, head = special + cutter.special_at(special, end), HEAD
        return 0

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def add_chunks(self, rules: u16, text: c.p_uchar, size: c.size_t, edges: u32) -> c.int:
        cuts = c.declare(u16[4112])
        while size:
            count: c.size_t = find_cuts(rules, text, size, cuts)
            done: c.size_t = cuts[count] if count else long_chunk_end(rules, text, size)
            tail: u32 = edges & TAIL if done == size else 0
            if count <= 1:
                self.add_chunk(text, done, edges & HEAD | tail)
            else:
                first: c.size_t = edges & HEAD != 0
                last: c.size_t = count - (tail != 0)
                if first:
                    self.add_chunk(text, cuts[1], HEAD)
                if tail:
                    self.add_chunk(text + cuts[last], done - cuts[last], TAIL)
                while first < last:
                    batch: c.p_ushort = c.cast(c.p_ushort, cuts) + first
                    add_batch(c.address(self.table), text, batch, min(last - first, TALLY_BATCH), 0, c.NULL)
                    first += TALLY_BATCH
            text, size, edges = text + done, size - done, edges & TAIL
        return 0

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def add_chunk(self, text: c.p_uchar, size: c.size_t, edges: u32) -> c.int:
        if size >= MAX_PIECE:
            with c.gil:
                raise LimitError(f"A text has {size:,} bytes with no place to cut. Divide it into documents.")
        bounds: c.longlong[2] = [0, size]
        return add_batch(c.address(self.table), text, c.cast(c.p_longlong, bounds), 1, edges, c.NULL)

    def take(self, limit: c.size_t) -> tuple:
        """Gives the next strings, of about `limit` bytes: (data, bounds, times, edges). Those counted 0 times are lost.

        Call it until it gives none, which leaves the tally empty, before adding more.
        """
        table: c.pointer[Table] = c.address(self.table)
        slots: c.size_t = c.cast(c.size_t, 1) << table.bits
        end: c.size_t = self.taken
        size: c.size_t = 0
        count: c.size_t = 0
        with c.nogil:
            while end < slots and size < limit:
                size += size_of(table.slots + end) * (table.slots[end].count > 0)
                count += table.slots[end].count > 0
                end += 1
        data, bounds, times = bytearray(size + COPY_STEP), bytearray(8 * count + 8), bytearray(8 * count)
        edges = bytearray(count)
        self.copy_out(end, address_of(data), address_of(bounds), address_of(times), address_of(edges))
        if count == 0:
            memset(table.slots, 0, table.memory.size)
            table.used = table.store.size = end = 0
        self.taken = end
        return memoryview(data)[:size], memoryview(bounds).cast("q"), memoryview(times).cast("q"), edges

    @c.cfunc
    def copy_out(self, end: c.size_t, data: c.p_void, bounds: c.p_void, times: c.p_void, edges: c.p_void) -> c.int:
        table: c.pointer[Table] = c.address(self.table)
        size: u64 = 0
        count: c.size_t = 0
        slot: c.size_t
        with c.nogil:
            for slot in range(self.taken, end):
                prefetch(text_of(table, table.slots + min(slot + FETCH_AHEAD, end - 1)))
                entry: c.pointer[Entry] = table.slots + slot
                if entry.count > 0:
                    memcpy(c.cast(c.p_uchar, data) + size, text_of(table, entry), max(size_of(entry), COPY_STEP))
                    size += size_of(entry)
                    c.cast(c.pointer[u64], bounds)[count + 1] = size
                    c.cast(c.pointer[i64], times)[count] = entry.count
                    c.cast(c.p_uchar, edges)[count] = entry.high >> EDGES_SHIFT & (HEAD | TAIL)
                    count += 1
        return 0
