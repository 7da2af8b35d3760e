"""Cuts text into chunks, a block at a time."""

import cython as c
from cython.cimports.libc.stdint import uint8_t as u8
from cython.cimports.libc.stdint import uint16_t as u16
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.machine import popcount

from tokmill.engine.native.cut_rules import (
    AFTER_MARKS,
    AFTER_SOLID,
    AFTER_WORD,
    BEFORE_NO_DIGIT,
    BEFORE_QUOTE,
    BEFORE_SOLID,
    HUMP,
    LINE_END,
    LINE_START,
    WORD_END,
    WORD_START,
    is_alphanumeric,
    is_cut,
    is_cut_among,
    is_solid,
    leads_mark,
)
from tokmill.engine.native.memory import load64

BLOCK = c.declare(c.const[c.size_t], 4096)  # bytes that are cut at a time
GATHER_BITS = c.declare(c.const[u64], 0x0102040810204080)  # a product with it has each byte's low bit in its top byte

BIT_PLACES = c.declare(u16[2048])  # from 8 * m on: which bits of m are set, counting from 1; then zeros


@c.cfunc
def list_bit_places() -> c.void:
    mask: u32
    bit: u32
    for mask in range(256):
        for bit in range(8):
            BIT_PLACES[8 * mask + popcount(mask & (1 << bit) - 1)] = (bit + 1) * (mask >> bit & 1)


list_bit_places()


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def is_cut_at(rules: u16, text: c.p_uchar, at: c.size_t, size: c.size_t) -> u8:
    return is_cut(rules, 0, text[at - 1], text[at], text[at + 1] if at + 1 < size else 0)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def flag_by(rules: u16, text: c.p_uchar, size: c.size_t, flags: c.p_uchar) -> c.void:
    """Flag `i` is for a cut at `i + 1`. There is no branch, and each loop's constants fit the vector registers."""
    words = c.declare(u8[4224])
    solids = c.declare(u8[4224])
    leads = c.declare(u8[4224])
    i: c.size_t
    leads[31] = 0
    for i in range((size + 33) & ~c.cast(c.size_t, 31)):
        words[i], solids[i], leads[i + 32] = is_alphanumeric(text[i]), is_solid(text[i]), leads_mark(text[i])
    for i in range((size + 31) & ~c.cast(c.size_t, 31)):
        flags[i] = is_cut_among(
            rules, leads[i + 31], text[i], text[i + 1], text[i + 2], c.address(words[i]), c.address(solids[i])
        )


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def flag_if_safe(safe: u16, rules: u16, text: c.p_uchar, size: c.size_t, flags: c.p_uchar) -> c.bint:
    if not ~safe & rules:
        flag_by(rules | safe & BEFORE_QUOTE, text, size, flags)
    return not ~safe & rules


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def flag_cuts(safe: u16, text: c.p_uchar, size: c.size_t, flags: c.p_uchar) -> c.void:
    """Any part of the safe rules will do. A loop for a constant set, which loses little, has half the instructions."""
    if not (
        flag_if_safe(safe, WORD_END | BEFORE_SOLID | WORD_START | LINE_START, text, size, flags)
        or flag_if_safe(safe, WORD_END | BEFORE_SOLID | WORD_START | LINE_END, text, size, flags)
        or flag_if_safe(safe, WORD_END | BEFORE_SOLID | AFTER_MARKS | LINE_START | HUMP, text, size, flags)
        or flag_if_safe(safe, WORD_END | BEFORE_SOLID | AFTER_MARKS | LINE_START, text, size, flags)
        or flag_if_safe(safe, WORD_END | BEFORE_NO_DIGIT | AFTER_SOLID | AFTER_MARKS | LINE_START, text, size, flags)
        or flag_if_safe(safe, WORD_END | BEFORE_NO_DIGIT | AFTER_SOLID | WORD_START | LINE_END, text, size, flags)
        or flag_if_safe(safe, WORD_END | AFTER_WORD | WORD_START | LINE_START, text, size, flags)
    ):
        flag_by(safe, text, size, flags)


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def find_cuts(rules: u16, text: c.p_uchar, size: c.size_t, cuts: c.pointer[u16]) -> c.size_t:
    """Returns how many whole chunks lie in the text's first BLOCK bytes. Chunk `i` is `cuts[i]` to `cuts[i + 1]`.

    The text starts a chunk, is not empty, and has SLACK after it. `cuts` has room for BLOCK + 16 items. If the result
    is 0, the first chunk is longer than a block, and `long_chunk_end` finds its end.
    """
    flags = c.declare(u8[4224])
    span: c.size_t = min(size, BLOCK)
    count: c.size_t = 1
    offsets = c.declare(u16[8])
    places = c.declare(u16[8])
    eighth: c.size_t
    k: c.size_t
    i: c.size_t
    flag_cuts(rules, text, span, flags)
    if span == size and size > 1:
        flags[size - 2] &= text[size - 1] != 32 and text[size - 1] != 9  # a rule for these looks past the end
    memset(c.address(flags[span - 1]), 0, 32)
    cuts[0] = 0
    memcpy(offsets, BIT_PLACES, 16)  # zeros; if the compiler knew, it would keep one number and spread it each time
    for i in range((span + 30) >> 5):
        for eighth in range(4):
            bits: u64 = load64(c.address(flags[32 * i + 8 * eighth])) * GATHER_BITS >> 56
            for k in range(8):
                places[k] = BIT_PLACES[8 * bits + k] + offsets[k]
                offsets[k] += 8
            memcpy(cuts + count, places, 16)
            count += popcount(bits)
    if span < size:
        return count - 1
    cuts[count] = span
    return count


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def long_chunk_end(rules: u16, text: c.p_uchar, size: c.size_t) -> c.size_t:
    end: c.size_t = BLOCK
    while end + 65 < size:
        found: u8 = 0
        i: c.size_t
        for i in range(64):
            found |= is_cut(rules, 0, text[end + i - 1], text[end + i], text[end + i + 1])
        if found:
            break
        end += 64
    while end < size and not is_cut_at(rules, text, end, size):
        end += 1
    return end
