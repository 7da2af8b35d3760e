"""Builds the tables of a BPE vocabulary that need a pass over every token. `tables/bpe.py` directs it."""

import cython as c
from cython.cimports.libc.stdint import uint8_t as u8
from cython.cimports.libc.stdint import uint16_t as u16
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64

from tokmill.engine.native.memory import Buffer, address_of, extend, release, reserve
from tokmill.engine.native.models.joins import Joins, loose_bit, whole_bit
from tokmill.engine.native.models.merging import Row, merge_row
from tokmill.engine.native.models.model import Tokens
from tokmill.engine.native.models.pairs import (
    EMPTY_SLOT,
    Pairs,
    find_merge,
    open_ranks,
    pair_key,
    pair_slot,
    pilot_of,
    product_of,
    rank_of,
)
from tokmill.engine.native.pieces import NONE
from tokmill.engine.native.trie import TrieNode, trie_value, trie_walk
from tokmill.engine.native.utf8 import is_continuation, read_point, width
from tokmill.errors import LimitError

MOST_PROBES = c.declare(c.const[u64], 1 << 26)
LONGEST_CHAIN = c.declare(c.const[u32], 64)
COLLISIONS = "This vocabulary's merges collide far more often than chance allows. Train it again."


@c.final
@c.cclass
class PairTable:
    """Writes "pairs", "pilots" and "shift" into tables that have their "units", and any "ranks" and "products"."""

    tables: dict
    pairs: Pairs
    units: c.pointer[TrieNode]
    is_byte_level: c.bint
    row: Row
    unrestricted: Tokens
    items: Buffer
    probes: u64
    symbols: Buffer
    spare: Buffer

    def __init__(self, tables: dict, count: int) -> None:
        self.tables, self.is_byte_level = tables, tables["byte_level"]
        self.units = c.cast(c.pointer[TrieNode], address_of(tables["units"]))
        open_ranks(c.address(self.pairs), tables)
        self.row.pairs, self.row.tokens = c.address(self.pairs), c.address(self.unrestricted)
        self.clear((2 * count + 8).bit_length())

    def __dealloc__(self) -> None:
        release(c.address(self.items))
        release(c.address(self.symbols))
        release(c.address(self.spare))

    @c.cfunc
    def clear(self, bits: u32) -> c.int:
        self.tables["pairs"], self.tables["shift"] = bytearray(b"\xff") * (c.cast(c.size_t, 8) << bits), 64 - bits
        self.pairs.slots, self.pairs.shift = c.cast(c.pointer[u64], address_of(self.tables["pairs"])), 64 - bits
        return 0

    @c.cfunc
    def insert(self, left: u32, right: u32, merge: u32) -> c.int:
        """The pair is new."""
        slot: u64 = pair_slot(c.address(self.pairs), pair_key(left, right), 0)
        while self.pairs.slots[slot] != EMPTY_SLOT:
            slot, self.probes = slot + 1 & EMPTY_SLOT >> self.pairs.shift, self.probes + 1
        if self.probes > MOST_PROBES:
            raise LimitError(COLLISIONS)
        self.pairs.slots[slot] = pair_key(left, right) << 21 | merge
        c.cast(c.pointer[u64], extend(c.address(self.items), 8))[0] = self.pairs.slots[slot]
        return 0

    @c.cfunc
    @c.exceptval(check=False)
    def steer(self, first: u32, following: c.pointer[u32]) -> c.bint:
        """Finds the pilot for one chain of items, and places them."""
        items: c.pointer[u64] = c.cast(c.pointer[u64], self.items.data)
        slots: c.pointer[u64] = self.pairs.slots
        pairs: c.pointer[Pairs] = c.address(self.pairs)
        pilot: u32
        for pilot in range(1 << 16):
            at: u32 = first
            while at and slots[pair_slot(pairs, items[at - 1] >> 21, pilot)] == EMPTY_SLOT:
                slots[pair_slot(pairs, items[at - 1] >> 21, pilot)], at = items[at - 1], following[at]
            if not at:
                pairs.pilots[pilot_of(pairs, items[first - 1] >> 21)] = pilot
                return True
            undone: u32 = first
            while undone != at:
                slots[pair_slot(pairs, items[undone - 1] >> 21, pilot)], undone = EMPTY_SLOT, following[undone]
        return False

    @c.cfunc
    def try_perfect(self, bits: u32) -> c.bint:
        """Chains the items of each pilot, counting from 1, and places the longest chains first, while there is room."""
        count: u32 = self.items.size >> 3
        pilots: u32 = 1 << bits - 2
        self.clear(bits)
        self.tables["pilots"], memory = bytearray(2 * pilots), bytearray(4 * (2 * pilots + count + 1))
        self.pairs.pilots = c.cast(c.pointer[u16], address_of(self.tables["pilots"]))
        firsts: c.pointer[u32] = c.cast(c.pointer[u32], address_of(memory))
        lengths: c.pointer[u32] = firsts + pilots
        following: c.pointer[u32] = lengths + pilots
        length: u32 = 0
        i: u32
        for i in range(count):
            chain: u64 = pilot_of(c.address(self.pairs), c.cast(c.pointer[u64], self.items.data)[i] >> 21)
            following[i + 1], firsts[chain], lengths[chain] = firsts[chain], i + 1, lengths[chain] + 1
            length = max(length, lengths[chain])
        while 0 < length <= LONGEST_CHAIN:
            for i in range(pilots):
                if lengths[i] == length and not self.steer(firsts[i], following):
                    return False
            length -= 1
        return length == 0

    def finish(self) -> None:
        """Replaces the growing table with the perfect one, which is at most four fifths full."""
        least = (c.cast(object, self.items.size) // 8 * 5 // 4 + 8).bit_length()
        if not (self.try_perfect(least) or self.try_perfect(least + 1)):
            raise LimitError(COLLISIONS)

    @c.cfunc
    def encode(self, token: bytes) -> u32:
        """Merges a token's own units in `row`. Returns how many symbols are left, 3 for more, or 0 if it cannot."""
        text: c.p_uchar = token
        stop: c.p_uchar = text + len(token)
        symbols: c.pointer[u32] = c.cast(c.pointer[u32], reserve(c.address(self.symbols), 4 * len(token)))
        count: u32 = 0
        while text < stop:
            size: u32 = 1 if self.is_byte_level else width(text[0])
            symbols[count] = trie_value(trie_walk(self.units, self.units, text, size))
            if symbols[count] == NONE:
                return 0
            count, text = count + 1, text + size
        merge_row(c.address(self.row), symbols, count, c.address(self.spare))
        second: u32 = self.row.links[0].after
        return 1 if second == count else 2 if self.row.links[second].after == count else 3

    def add(self, merges: dict) -> None:
        """Takes {left << 21 | right: number}."""
        key: u64
        for key, number in merges.items():
            self.insert(key >> 21, key & NONE, number)

    def derive(self, ids: dict) -> tuple:
        """Adds the last merge of each token's own encoding, as no other can ever make that token.

        Returns the tokens that no merge makes, and of those the ones with a unit that is not a token.
        """
        unmade, unspelled = [], []
        for token in sorted(ids, key=len):
            count: u32 = self.encode(token)
            if count == 2:
                right: u32 = self.row.links[self.row.links[0].after].symbol
                self.insert(self.row.links[0].symbol, right, ids[token])
            elif count != 1:
                unmade.append(token)
            if count == 0:
                unspelled.append(token)
        return unmade, unspelled

    def peak(self, token: bytes, id: u32) -> int | None:
        """The highest rank among the merges that make a token of its own units, or None if they do not."""
        return self.row.peak if self.encode(token) == 1 and self.row.links[0].symbol == id else None

    def square(self, symbols: list) -> bytearray:
        """The merge of each two of the symbols, row by row."""
        result = bytearray(4 * len(symbols) ** 2)
        out: c.pointer[u32] = c.cast(c.pointer[u32], address_of(result))
        for left in symbols:
            for right in symbols:
                out[0] = find_merge(c.address(self.pairs), left, right)
                out += 1
        return result

    def survey(self, size: c.size_t) -> tuple:
        """For each id, the lowest rank of a merge that uses it, or NONE; and the ids that merges make."""
        result = bytearray(c.cast(object, NONE).to_bytes(4, "little")) * (size + 1)
        firsts: c.pointer[u32] = c.cast(c.pointer[u32], address_of(result))
        made = []
        i: c.size_t
        for i in range(self.items.size >> 3):
            item: u64 = c.cast(c.pointer[u64], self.items.data)[i]
            rank: u32 = rank_of(c.address(self.pairs), item & NONE)
            firsts[item >> 42] = min(firsts[item >> 42], rank)
            firsts[item >> 21 & NONE] = min(firsts[item >> 21 & NONE], rank)
            made.append(product_of(c.address(self.pairs), item & NONE))
        return memoryview(result).cast("I"), made


def mark_joins(tokens: list, whole: bytearray, shift: u32, loose: bytearray) -> None:
    """Sets the bits that `joins.py` describes."""
    joins = c.declare(Joins)
    joins.whole, joins.shift = c.cast(c.pointer[u8], address_of(whole)), shift
    joins.loose = c.cast(c.pointer[u8], address_of(loose))
    token: bytes
    left: u32 = 0
    right: u32 = 0
    i: c.size_t
    for token in tokens:
        text: c.p_uchar = token
        start: c.size_t = 0
        for i in range(1, len(token)):
            if is_continuation(text[i]):
                continue
            if (
                not is_continuation(text[start])
                and start + width(text[start]) == i
                and i + width(text[i]) <= len(token)
            ):
                read_point(text + start, c.address(left))
                read_point(text + i, c.address(right))
                bit: u64 = whole_bit(c.address(joins), left, right)
                joins.whole[bit >> 3] |= 1 << (bit & 7)
            else:
                joins.loose[loose_bit(text + i) >> 3] |= 1 << (loose_bit(text + i) & 7)
            start = i
