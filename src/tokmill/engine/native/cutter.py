"""Cuts text into chunks by rules on three neighbouring bytes. `tables/proof.py` says which rules are safe."""

import cython as c
from cython.cimports.libc.stdint import uint8_t as u8
from cython.cimports.libc.stdint import uint16_t as u16
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.machine import popcount

from tokmill.engine.native.memory import load64

BLOCK = c.declare(c.const[c.size_t], 4096)  # bytes that are cut at a time
RULE_COUNT = c.declare(c.const[u32], 7)
GATHER_BITS = c.declare(c.const[u64], 0x0102040810204080)  # a product with it has each byte's low bit in its top byte
FOUR_EIGHTS = c.declare(c.const[u64], 0x0008000800080008)

BIT_PLACES = c.declare(u16[2048])  # from 8 * m on: which bits of m are set


@c.cfunc
def list_bit_places() -> c.void:
    mask: u32
    bit: u32
    for mask in range(256):
        for bit in range(8):
            BIT_PLACES[8 * mask + popcount(mask & (1 << bit) - 1)] = bit


list_bit_places()


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def is_between(byte: u8, first: u8, last: u8) -> u8:
    return c.cast(u8, byte - first) <= c.cast(u8, last - first)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def is_alphanumeric(byte: u8) -> u8:
    return is_between(byte | 32, 97, 122) | is_between(byte, 48, 57)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def is_solid(byte: u8) -> u8:
    """No whitespace character, nor `▁`, starts with such a byte."""
    return (byte > 32) & (byte != 0xC2) & (is_between(byte, 0xE1, 0xE3) ^ 1)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def is_cut(rules: u8, before: u8, here: u8, after: u8) -> u8:
    """Whether a chunk starts at `here`. Each term is one rule. There is no branch, so that a loop vectorises."""
    space: u8 = here == 32
    visible_before: u8 = is_between(before, 33, 126)
    word_before: u8 = is_alphanumeric(before)
    word_here: u8 = is_alphanumeric(here)
    return (
        rules & (space | (here == 9)) & is_solid(after)
        | rules >> 1 & space & (before > 32) & (before != 0x81)  # 0x81 ends `▁`
        | rules >> 2 & space & visible_before
        | rules >> 3 & ((here == 10) | (here == 13)) & visible_before
        | rules >> 4 & word_before & (word_here ^ 1) & (here < 0x80) & (here != 39)
        | rules >> 5 & visible_before & (word_before ^ 1) & (before != 39) & word_here
        | rules >> 6 & (before == 10) & is_solid(here) & (here != 47)
    )


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def is_cut_at(rules: u8, text: c.p_uchar, at: c.size_t, size: c.size_t) -> u8:
    return is_cut(rules, text[at - 1], text[at], text[at + 1] if at + 1 < size else 0)


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def find_cuts(rules: u8, text: c.p_uchar, size: c.size_t, cuts: c.pointer[u16]) -> c.size_t:
    """Returns how many whole chunks lie in the text's first BLOCK bytes. Chunk `i` is `cuts[i]` to `cuts[i + 1]`.

    The text starts a chunk, is not empty, and has SLACK after it. `cuts` has room for BLOCK + 16 items. If the result
    is 0, the first chunk is longer than a block, and `long_chunk_end` finds its end.
    """
    flags = c.declare(u8[4224])
    span: c.size_t = min(size, BLOCK)
    count: c.size_t = 1
    offsets: u64 = FOUR_EIGHTS >> 3
    places = c.declare(u64[2])
    i: c.size_t
    for i in range((span + 31) & ~c.cast(c.size_t, 31)):
        flags[i] = is_cut(rules, text[i], text[i + 1], text[i + 2])  # for a cut at i + 1
    if span == size and size > 1:
        flags[size - 2] = is_cut_at(rules, text, size - 1, size)
    memset(c.address(flags[span - 1]), 0, 16)
    cuts[0] = 0
    for i in range((span + 6) >> 3):
        bits: u64 = load64(c.address(flags[8 * i])) * GATHER_BITS >> 56
        places[0] = load64(c.address(BIT_PLACES[8 * bits])) + offsets
        places[1] = load64(c.address(BIT_PLACES[8 * bits + 4])) + offsets
        memcpy(cuts + count, places, 16)
        count += popcount(bits)
        offsets += FOUR_EIGHTS
    if span < size:
        return count - 1
    cuts[count] = span
    return count


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def long_chunk_end(rules: u8, text: c.p_uchar, size: c.size_t) -> c.size_t:
    end: c.size_t = BLOCK
    while end + 65 < size:
        found: u8 = 0
        i: c.size_t
        for i in range(64):
            found |= is_cut(rules, text[end + i - 1], text[end + i], text[end + i + 1])
        if found:
            break
        end += 64
    while end < size and not is_cut_at(rules, text, end, size):
        end += 1
    return end


def cut_rules() -> list:
    """Each rule as three sets of bytes: before, here and after. A rule is their product, so any one cut reveals it."""
    rules = []
    rule: u8
    pair: u32
    byte: u32
    for number in range(RULE_COUNT):
        rule, pair = 1 << number, 0
        while not is_cut(rule, pair >> 8, pair & 255, 97):
            pair += 1
        before, here, after = set(), set(), set()
        for byte in range(256):
            if is_cut(rule, byte, pair & 255, 97):
                before.add(byte)
            if is_cut(rule, pair >> 8, byte, 97) and not 0x80 <= byte < 0xC0:
                here.add(byte)
            if is_cut(rule, pair >> 8, pair & 255, byte):
                after.add(byte)
        rules.append((frozenset(before), frozenset(here), frozenset(after)))
    return rules
