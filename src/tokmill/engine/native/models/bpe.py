"""The BPE model: spells a piece as symbols, then merges them."""

import cython as c
from cython.cimports.libc.stdint import uint16_t as u16
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64

from tokmill.engine.native.memo import Run
from tokmill.engine.native.memory import Buffer, address_of, allocate, optional_address, reserve
from tokmill.engine.native.models.joins import Joins, has_bit, loose_bit, whole_bit
from tokmill.engine.native.models.lanes import (
    LANE_COUNT,
    LANE_SYMBOLS,
    Lane,
    Question,
    answer_all,
    ask,
    finish_lanes,
    open_lane,
    set_merge,
)
from tokmill.engine.native.models.merging import merge_symbols
from tokmill.engine.native.models.model import Model, Tokens, add_run, is_usable, put_token
from tokmill.engine.native.models.pairs import Pairs, open_ranks
from tokmill.engine.native.pieces import NONE, Piece, Scratch
from tokmill.engine.native.trie import TrieNode, trie_longest, trie_value, trie_walk
from tokmill.engine.native.utf8 import read_point, width

MANY_RUNS = c.declare(c.const[c.size_t], 1 << 22)  # bytes of them, past which they are made longer to save memory

Affix = c.struct(text=c.p_uchar, size=u32)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def is_spelled_word(text: c.p_uchar, size: u32) -> c.bint:
    """A word in an alphabet, whose letters take one or two bytes, has too few gaps to repay the search for them."""
    return size < 48 and (text[size - 1] < 0x80 or size < 2 or text[size - 2] >= 0xC0)


@c.final
@c.cclass
class BpeModel(Model):
    """A unit is a byte in a byte-level vocabulary, and a character in any other. `tables/bpe.py` explains the rest."""

    pairs: Pairs
    joins: Joins
    is_byte_level: c.bint
    units: c.pointer[TrieNode]
    wholes: c.pointer[TrieNode]
    atoms: c.pointer[TrieNode]
    byte_symbols: c.pointer[u32]
    byte_tokens: c.pointer[u32]
    point_symbols: c.pointer[u32]
    ascii_merges: c.pointer[u32]
    prefix: Affix
    suffix: Affix
    spells_ascii: c.bint
    drops_unknown: c.bint
    fuses_unknown: c.bint

    def __init__(self, tables: dict) -> None:
        Model.__init__(self, tables)
        self.pairs.slots, self.pairs.shift = c.cast(c.pointer[u64], address_of(tables["pairs"])), tables["shift"]
        self.pairs.pilots = c.cast(c.pointer[u16], address_of(tables["pilots"]))
        open_ranks(c.address(self.pairs), tables)
        self.joins.whole, self.joins.shift = c.cast(c.p_uchar, optional_address(tables, "joins")), tables["join_shift"]
        self.joins.loose = c.cast(c.p_uchar, address_of(tables["loose_joins"]))
        self.units = c.cast(c.pointer[TrieNode], address_of(tables["units"]))
        self.wholes = c.cast(c.pointer[TrieNode], optional_address(tables, "wholes"))
        self.atoms = c.cast(c.pointer[TrieNode], optional_address(tables, "atoms"))
        self.byte_symbols = c.cast(c.pointer[u32], address_of(tables["byte_symbols"]))
        self.byte_tokens = c.cast(c.pointer[u32], address_of(tables["byte_tokens"]))
        self.point_symbols = c.cast(c.pointer[u32], optional_address(tables, "point_symbols"))
        self.ascii_merges = c.cast(c.pointer[u32], address_of(tables["ascii_merges"]))
        self.prefix.text, self.prefix.size = c.cast(c.p_uchar, address_of(tables["prefix"])), len(tables["prefix"])
        self.suffix.text, self.suffix.size = c.cast(c.p_uchar, address_of(tables["suffix"])), len(tables["suffix"])
        self.is_byte_level, self.drops_unknown = tables["byte_level"], tables["drops_unknown"]
        self.fuses_unknown = tables["fuses_unknown"]
        self.spells_ascii = NONE not in memoryview(tables["byte_symbols"]).cast("I")[:128]

    @c.cfunc
    @c.nogil
    @c.exceptval(check=False)
    def spell_in_bytes(self, parts: c.pointer[Affix], end: u32, symbols: c.pointer[Tokens]) -> c.bint:
        """Spells a unit and its affixes with the byte fallback tokens, if all are there."""
        before: u32 = symbols.count
        part: u32
        i: u32
        for part in range(3):
            for i in range(parts[part].size):
                if not is_usable(symbols, self.byte_tokens[parts[part].text[i]]):
                    symbols.count = before
                    return False
                put_token(symbols, self.byte_tokens[parts[part].text[i]], end)
        return True

    @c.cfunc
    @c.nogil
    @c.exceptval(check=False)
    def spell(self, text: c.p_uchar, size: u32, symbols: c.pointer[Tokens]) -> c.void:
        """One symbol for each unit. As in the reference, an unknown one is held back until a known unit follows."""
        parts = c.declare(Affix[3])
        unknown_end: u32 = 0
        start: u32 = 0
        part: u32
        while start < size:
            end: u32 = start + (1 if self.is_byte_level else width(text[start]))
            parts[0].text, parts[0].size = self.prefix.text, self.prefix.size if start else 0
            parts[1].text, parts[1].size = text + start, end - start
            parts[2].text, parts[2].size = self.suffix.text, self.suffix.size if end == size else 0
            node: c.pointer[TrieNode] = self.units
            for part in range(3):
                node = trie_walk(self.units, node, parts[part].text, parts[part].size)
            symbol: u32 = trie_value(node)
            if is_usable(symbols, symbol):
                if unknown_end:
                    put_token(symbols, self.unknown, unknown_end)
                put_token(symbols, symbol, end)
                unknown_end = 0
            elif not self.spell_in_bytes(parts, end, symbols) and (symbol != NONE or not self.drops_unknown):
                if unknown_end and not self.fuses_unknown:
                    put_token(symbols, self.unknown, unknown_end)
                unknown_end = end
            start = end
        if unknown_end:
            put_token(symbols, self.unknown, unknown_end)

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def spell_quickly(self, text: c.p_uchar, size: u32, out: c.pointer[u32], room: u32) -> u32:
        """Spells by table, a whole character as one symbol where that is the same. Returns the count, or 0 to give up.

        It may write four symbols past the room.
        """
        stop: c.p_uchar = text + size
        count: u32 = 0
        point: u32 = 0
        was_loose: u32 = 0
        while text < stop and count < room:
            after: c.p_uchar = read_point(text, c.address(point))
            is_loose: u32 = has_bit(self.joins.loose, loose_bit(after)) & (after < stop)
            out[count] = self.point_symbols[point] if point < 0x10000 else NONE
            if out[count] != NONE and not was_loose | is_loose:
                count, text = count + 1, after
            elif not self.is_byte_level and point >= 0x10000:
                return 0
            while text < after:
                out[count] = self.byte_symbols[text[0]]
                if out[count] == NONE:
                    return 0
                count, text = count + 1, text + 1
            was_loose = is_loose
        return count if text == stop and count <= room else 0

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def merge_text(self, text: c.p_uchar, size: u32, tokens: c.pointer[Tokens], scratch: c.pointer[Scratch]) -> c.int:
        room: c.size_t = self.growth * size
        symbols = c.declare(Tokens)
        scratch.spare[1].size = 0
        symbols.ids = c.cast(c.pointer[u32], reserve(scratch.spare + 1, 8 * room))
        symbols.ends, symbols.banned, symbols.count = c.NULL, tokens.banned, 0
        if tokens.ends != c.NULL:
            symbols.ends = symbols.ids + room
        elif tokens.banned == c.NULL and self.point_symbols != c.NULL:
            symbols.count = self.spell_quickly(text, size, symbols.ids, size)
        if symbols.count == 0:
            self.spell(text, size, c.address(symbols))
        merge_symbols(c.address(self.pairs), symbols.ids, symbols.count, tokens, scratch.spare)
        i: u32
        for i in range(tokens.count if tokens.ends != c.NULL else 0):
            tokens.ends[i] = symbols.ends[tokens.ends[i] - 1]
        return 0

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def whole_token(self, text: c.p_uchar, size: u32) -> u32:
        return NONE if self.wholes == c.NULL else trie_value(trie_walk(self.wholes, self.wholes, text, size))

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def encode(self, text: c.p_uchar, size: u32, tokens: c.pointer[Tokens], scratch: c.pointer[Scratch]) -> c.int:
        atom: u32 = self.whole_token(text, size)
        if is_usable(tokens, atom):
            put_token(tokens, atom, size)
            return 0
        start: u32 = 0
        i: u32
        while start < size:  # merges the text up to the next atom
            end: u32 = size if self.atoms == c.NULL else start
            length: u32 = 0
            while end < size:
                length = trie_longest(self.atoms, text + end, size - end, c.address(atom))
                if length and is_usable(tokens, atom):
                    break
                end += 1
            rest: Tokens = tokens[0]
            rest.ids, rest.ends = rest.ids + rest.count, c.NULL if rest.ends == c.NULL else rest.ends + rest.count
            self.merge_text(text + start, end - start, c.address(rest), scratch)
            for i in range(rest.count if rest.ends != c.NULL else 0):
                rest.ends[i] += start
            tokens.count += rest.count
            if end < size:
                put_token(tokens, atom, end + length)
            start = end + length
        return 0

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def list_gaps(self, at: c.p_uchar, stop: c.p_uchar, gaps: c.pointer[c.p_uchar]) -> c.size_t:
        """Lists the places that no token spans, and `stop`. Whether there is one at a place costs no branch."""
        joins: Joins = self.joins
        count: c.size_t = 0
        left: u32 = 0
        right: u32 = 0
        at = read_point(at, c.address(left))
        while at < stop:
            gaps[count] = at
            is_loose: u32 = has_bit(joins.loose, loose_bit(at))
            at = read_point(at, c.address(right))
            count += 1 ^ (is_loose | has_bit(joins.whole, whole_bit(c.address(joins), left, right)))
            left = right
        gaps[count] = stop
        return count + 1

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def divide(
        self, pieces: c.pointer[Piece], count: c.size_t, runs: c.pointer[Buffer], scratch: c.pointer[Scratch]
    ) -> c.int:
        i: c.size_t
        k: c.size_t
        for i in range(count):
            start: c.p_uchar = pieces[i].text
            stop: c.p_uchar = start + pieces[i].size
            if self.joins.whole == c.NULL or is_spelled_word(start, pieces[i].size):
                add_run(runs, start, pieces[i].size, pieces[i].owner)
                continue
            scratch.spare[0].size = 0
            gaps: c.pointer[c.p_uchar] = c.cast(
                c.pointer[c.p_uchar], reserve(scratch.spare, 8 * c.cast(c.size_t, pieces[i].size))
            )
            for k in range(self.list_gaps(start, stop, gaps)):
                if runs.size > MANY_RUNS and gaps[k] - start < LANE_SYMBOLS // 2 and gaps[k] < stop:
                    continue
                if gaps[k] - start < pieces[i].size and self.whole_token(start, gaps[k] - start) != NONE:
                    if gaps[k] < stop:  # such a run would pass for a whole piece, so it stays with a neighbour
                        continue
                    runs.size -= c.sizeof(Run)
                    start = c.cast(c.pointer[Run], runs.data + runs.size).text
                add_run(runs, start, gaps[k] - start, pieces[i].owner)
                start = gaps[k]
        return 0

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def fill_lane(self, lane: c.pointer[Lane], run: c.pointer[Run], asked: c.pointer[Buffer]) -> u32:
        """Returns the number of symbols, or 0 if the run is not for a lane."""
        pairs: Pairs = self.pairs
        symbols: c.pointer[u32] = self.byte_symbols
        merges: c.pointer[u32] = self.ascii_merges
        text: c.p_uchar = run.text
        count: c.size_t = run.size
        seen: u32 = 0
        i: c.size_t
        if count <= LANE_SYMBOLS and text[0] | text[count - 1] < 0x80:
            open_lane(lane, run, count)
            lane.symbols[1] = symbols[text[0]]
            for i in range(1, count):
                lane.symbols[i + 1] = symbols[text[i]]
                seen |= text[i]
                set_merge(c.address(pairs), lane.order + i, i, merges[(text[i - 1] << 7 ^ text[i]) & 0x3FFF])
            for i in range(0 if self.spells_ascii else count):
                seen |= (lane.symbols[i + 1] == NONE) << 7
            if seen < 0x80:
                return count
        count = self.spell_quickly(text, run.size, lane.symbols + 1, LANE_SYMBOLS)
        open_lane(lane, run, count)
        for i in range(1, count):
            ask(c.cast(c.pointer[Question], asked.data + asked.size), lane, i, lane.symbols[i], lane.symbols[i + 1])
            asked.size += c.sizeof(Question)
        return count

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def solve(self, runs: c.pointer[c.pointer[Run]], count: c.size_t, scratch: c.pointer[Scratch]) -> c.int:
        lanes = c.declare(Lane[48])
        asked: c.pointer[Buffer] = scratch.spare
        i: c.size_t = 0
        while i < count:
            filled: c.size_t = 0
            asked.size = 0
            reserve(asked, LANE_COUNT * LANE_SYMBOLS * c.sizeof(Question))
            first: c.size_t = i
            while i < count and filled < LANE_COUNT:
                run: c.pointer[Run] = runs[i]
                symbols: u32 = 0
                if self.point_symbols != c.NULL and self.whole_token(run.text, run.size) == NONE:
                    symbols = self.fill_lane(c.address(lanes[filled]), run, asked)
                if symbols:
                    run.ids = c.cast(c.pointer[u32], allocate(c.address(scratch.arena), 4 * symbols))
                filled, i = filled + (symbols > 0), i + 1
            answer_all(c.address(self.pairs), c.cast(c.pointer[Question], asked.data), asked.size // c.sizeof(Question))
            finish_lanes(c.address(self.pairs), lanes, filled)
            while filled < i - first:
                if runs[first].ids == c.NULL:
                    self.solve_one(runs[first], c.NULL, scratch)
                else:
                    filled -= 1
                first += 1
        return 0
