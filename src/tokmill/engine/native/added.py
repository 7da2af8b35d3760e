"""Finds added tokens in text, and does with each what the caller's policy says."""

import cython as c
from cython.cimports.libc.stdint import uint8_t as u8
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.string import memchr

from tokmill.engine.native.memory import Buffer, address_of
from tokmill.engine.native.pieces import HEAD, NONE, TAIL, Origin, Piece, Scratch, Stage, add_slice
from tokmill.engine.native.points import PointMap, number_of, open_point_map
from tokmill.engine.native.trie import TrieNode, trie_longest, trie_walk
from tokmill.engine.native.utf8 import point_before, read_point

PARSE = c.declare(c.const[u8], 0)
AS_TEXT = c.declare(c.const[u8], 1)
REFUSE = c.declare(c.const[u8], 2)
LSTRIP = c.declare(c.const[u32], 1)
RSTRIP = c.declare(c.const[u32], 2)
SINGLE_WORD = c.declare(c.const[u32], 4)
SPACE_CLASS = c.declare(c.const[u32], 1)
WORD_CLASS = c.declare(c.const[u32], 2)

Added = c.struct(id=u32, flags=u32)
# `actions` has an item for each added token, and `banned` one for each id that the model may not make. `scans` is
# false if every action is AS_TEXT. If `ranges` is not NULL, a token that overlaps none of them is parsed.
Rules = c.struct(
    actions=c.pointer[u8], banned=c.pointer[u8], scans=c.bint, ranges=c.pointer[Origin], range_count=c.size_t
)


class Refusal(Exception):
    """The text holds a refused added token (args[0] numbers it) or something unknown (None), between two bytes.

    The offsets mean something only where origins are tracked, so the encoder goes over the text again to explain it.
    """


@c.cfunc
@c.with_gil
def refuse_token(number: u32, origin: c.pointer[Origin], size: u32) -> c.int:
    start: u32 = 0 if origin == c.NULL else origin[0].start
    end: u32 = 0 if origin == c.NULL else origin[size - 1].end
    raise Refusal(None if number == NONE else number, start, end)


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def action_for(rules: c.pointer[Rules], number: u32, piece: c.pointer[Piece], start: u32, end: u32) -> u8:
    if rules.ranges == c.NULL:
        return rules.actions[number]
    start, end = piece.origin[start].start, piece.origin[end - 1].end
    first: c.size_t = 0
    last: c.size_t = rules.range_count
    while first < last:  # finds the first range that ends after the token starts
        middle: c.size_t = (first + last) >> 1
        if rules.ranges[middle].end > start:
            last = middle
        else:
            first = middle + 1
    return rules.actions[number] if first < rules.range_count and rules.ranges[first].start < end else PARSE


@c.cfunc
@c.inline
@c.nogil
def add_segment(out: c.pointer[Buffer], whole: c.pointer[Piece], start: u32, end: u32, edges: u32) -> c.int:
    add_slice(out, whole, start, end, edges)
    if start < end and whole.origin != c.NULL:
        (c.cast(c.pointer[Piece], out.data + out.size) - 1).segment = whole.origin[start].start
    return 0


@c.final
@c.cclass
class Finder(Stage):
    """Takes the leftmost match and, of those, the longest."""

    trie: c.pointer[TrieNode]
    tokens: c.pointer[Added]
    is_lead: c.pointer[u8]  # for each byte: whether a token starts with it
    leads: c.pointer[u8]
    lead_count: u32
    classes: PointMap

    def __init__(self, tables: dict) -> None:
        self.tables = tables
        self.trie = c.cast(c.pointer[TrieNode], address_of(tables["trie"]))
        self.tokens = c.cast(c.pointer[Added], address_of(tables["tokens"]))
        self.is_lead = c.cast(c.pointer[u8], address_of(tables["is_lead"]))
        self.leads, self.lead_count = c.cast(c.pointer[u8], address_of(tables["leads"])), len(tables["leads"])
        if "classes" in tables:
            open_point_map(c.address(self.classes), tables["classes"])

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def next_lead(self, at: c.p_uchar, stop: c.p_uchar) -> c.p_uchar:
        """Nearly every vocabulary has one or two leads, for which the C library's vectorised search pays."""
        i: u32
        if self.lead_count > 3:
            while at < stop and not self.is_lead[at[0]]:
                at += 1
            return at
        while at < stop:  # in windows, or a common lead would have each search for a rare one read to the end
            end: c.p_uchar = at + min(stop - at, 1024)
            lead: c.p_uchar = end
            for i in range(self.lead_count):
                found: c.p_void = memchr(at, self.leads[i], lead - at)
                lead = lead if found == c.NULL else c.cast(c.p_uchar, found)
            if lead < end:
                return lead
            at = end
        return stop

    @c.cfunc
    @c.inline
    @c.nogil
    @c.exceptval(check=False)
    def may_match(self, text: c.p_uchar, size: u32) -> c.bint:
        """Whether a token can stand at the start of a text that begins with these bytes."""
        number: u32 = 0
        return (
            trie_longest(self.trie, text, size, c.address(number))
            or trie_walk(self.trie, self.trie, text, size) != c.NULL
        )

    @c.cfunc
    @c.nogil
    @c.exceptval(check=False)
    def step_back(self, piece: c.pointer[Piece], at: u32, wanted: u32) -> u32:
        """Goes back over one character if it is of the wanted class."""
        point: u32 = 0
        if at == 0:
            return at
        start: u32 = point_before(piece.text + at, c.address(point)) - piece.text
        return start if number_of(c.address(self.classes), point) == wanted else at

    @c.cfunc
    @c.nogil
    @c.exceptval(check=False)
    def step_on(self, piece: c.pointer[Piece], at: u32, wanted: u32) -> u32:
        point: u32 = 0
        if at == piece.size:
            return at
        end: u32 = read_point(piece.text + at, c.address(point)) - piece.text
        return end if number_of(c.address(self.classes), point) == wanted else at

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def run_one(self, piece: c.pointer[Piece], out: c.pointer[Buffer], scratch: c.pointer[Scratch]) -> c.int:
        rules: c.pointer[Rules] = c.cast(c.pointer[Rules], scratch.rules)
        stop: c.p_uchar = piece.text + piece.size
        at: u32 = self.next_lead(piece.text, stop) - piece.text
        done: u32 = 0
        stripped: u32 = 0  # up to here, whitespace has been read once already
        edges: u32 = piece.edges & HEAD
        number: u32 = 0
        while at < piece.size:
            start: u32 = at
            end: u32 = at + trie_longest(self.trie, piece.text + at, piece.size - at, c.address(number))
            at = self.next_lead(piece.text + max(end, at + 1), stop) - piece.text
            if end == start:
                continue
            flags: u32 = self.tokens[number].flags
            action: u8 = action_for(rules, number, piece, start, end)
            if action == AS_TEXT or (
                flags & SINGLE_WORD
                and (self.step_back(piece, start, WORD_CLASS) < start or self.step_on(piece, end, WORD_CLASS) > end)
            ):
                continue
            if action == REFUSE:
                refuse_token(number, c.NULL if piece.origin == c.NULL else piece.origin + start, end - start)
            while flags & LSTRIP and start > done and self.step_back(piece, start, SPACE_CLASS) < start:
                start = self.step_back(piece, start, SPACE_CLASS)
            if flags & LSTRIP:
                start = max(start, done)
            if flags & RSTRIP:
                end = max(end, stripped)
            while flags & RSTRIP and self.step_on(piece, end, SPACE_CLASS) > end:
                end = stripped = self.step_on(piece, end, SPACE_CLASS)
            add_segment(out, piece, done, start, edges | TAIL)
            if start < end:
                add_slice(out, piece, start, end, HEAD | TAIL)
                (c.cast(c.pointer[Piece], out.data + out.size) - 1).token = self.tokens[number].id
            done, edges = end, HEAD
        return add_segment(out, piece, done, piece.size, edges | piece.edges & TAIL)
