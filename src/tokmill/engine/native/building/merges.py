"""Builds the tables of a BPE vocabulary that need a pass over every token. `tables/bpe.py` directs it."""

import cython as c
from cython.cimports.libc.stdint import uint8_t as u8
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64

from tokmill.engine.native.memory import Buffer, address_of, release, reserve
from tokmill.engine.native.models.joins import Joins, loose_bit, whole_bit
from tokmill.engine.native.models.merging import Row, merge_row
from tokmill.engine.native.models.model import Tokens
from tokmill.engine.native.models.pairs import Pairs, find_merge, first_slot, pair_key, product_of, rank_of, second_slot
from tokmill.engine.native.pieces import NONE
from tokmill.engine.native.trie import TrieNode, trie_value, trie_walk
from tokmill.engine.native.utf8 import is_continuation, read_point, width
from tokmill.errors import LimitError

MOST_EVICTIONS = c.declare(c.const[u32], 500)
MOST_PAIR_BITS = c.declare(c.const[u32], 25)


@c.final
@c.cclass
class PairTable:
    """Writes "pairs" and "shift" into the tables, whose "units" and any "ranks" and "products" are there already."""

    tables: dict
    pairs: Pairs
    units: c.pointer[TrieNode]
    is_byte_level: c.bint
    row: Row
    unrestricted: Tokens
    symbols: Buffer
    spare: Buffer

    def __init__(self, tables: dict, count: int) -> None:
        self.tables, self.is_byte_level = tables, tables["byte_level"]
        self.units = c.cast(c.pointer[TrieNode], address_of(tables["units"]))
        if "ranks" in tables:
            self.pairs.ranks = c.cast(c.pointer[u32], address_of(tables["ranks"])) + 1
            self.pairs.products = c.cast(c.pointer[u32], address_of(tables["products"]))
        self.row.pairs, self.row.tokens = c.address(self.pairs), c.address(self.unrestricted)
        self.resize((count * 9 // 4 + 8).bit_length())

    def __dealloc__(self) -> None:
        release(c.address(self.symbols))
        release(c.address(self.spare))

    @c.cfunc
    def resize(self, bits: u32) -> c.int:
        if bits > MOST_PAIR_BITS:
            raise LimitError("This vocabulary's merges collide too often to be stored. Train it again.")
        old = self.tables.get("pairs", b"")
        self.tables["pairs"], self.tables["shift"] = bytearray(c.cast(c.size_t, 8) << bits), 64 - bits
        self.pairs.slots, self.pairs.shift = c.cast(c.pointer[u64], address_of(self.tables["pairs"])), 64 - bits
        for item in memoryview(old).cast("Q"):
            self.insert(item)
        return 0

    @c.cfunc
    def insert(self, item: u64) -> c.int:
        slot: u64 = second_slot(c.address(self.pairs), item)
        evictions: u32 = 0
        while item:
            if evictions == MOST_EVICTIONS:
                self.resize(65 - self.pairs.shift)
                evictions = 0
            first: u64 = first_slot(c.address(self.pairs), item)
            slot = second_slot(c.address(self.pairs), item) if slot == first else first
            item, self.pairs.slots[slot] = self.pairs.slots[slot], item
            evictions += 1
        return 0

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
        """Takes {(left, right): number}."""
        for (left, right), number in merges.items():
            self.insert(pair_key(left, right) | c.cast(u32, number))

    def derive(self, ids: dict) -> tuple:
        """Adds the last merge of each token's own encoding, as no other can ever make that token.

        Returns the tokens that no merge makes, and of those the ones with a unit that is not a token.
        """
        unmade, unspelled = [], []
        for token in sorted(ids, key=len):
            count: u32 = self.encode(token)
            if count == 2:
                right: u32 = self.row.links[self.row.links[0].after].symbol
                self.insert(pair_key(self.row.links[0].symbol, right) | c.cast(u32, ids[token]))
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
        slot: c.size_t
        for slot in range(c.cast(c.size_t, 1) << (64 - self.pairs.shift)):
            item: u64 = self.pairs.slots[slot]
            if item:
                rank: u32 = rank_of(c.address(self.pairs), item & NONE)
                firsts[item >> 42 & NONE] = min(firsts[item >> 42 & NONE], rank)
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
