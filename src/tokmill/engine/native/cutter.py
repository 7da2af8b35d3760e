"""Cuts text into chunks by rules on a few neighbouring bytes. `tables/proof.py` says which rules are safe."""

import cython as c
from cython.cimports.libc.stdint import int8_t as i8
from cython.cimports.libc.stdint import uint8_t as u8
from cython.cimports.libc.stdint import uint16_t as u16
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.machine import popcount

from tokmill.engine.native.memory import load64

BLOCK = c.declare(c.const[c.size_t], 4096)  # bytes that are cut at a time
RULE_COUNT = c.declare(c.const[u32], 12)
BEFORE_SOLID = c.declare(c.const[u16], 1)  # at a space or tab that no whitespace follows
AFTER_WORD = c.declare(c.const[u16], 2)  # at a space that follows neither ASCII whitespace nor `▁`, which ends in 0x81
AFTER_VISIBLE = c.declare(c.const[u16], 4)  # at a space that follows visible ASCII
LINE_END = c.declare(c.const[u16], 8)
WORD_END = c.declare(c.const[u16], 16)  # but not at an apostrophe
AFTER_SOLID = c.declare(c.const[u16], 32)  # at a space that follows no whitespace of any kind
LINE_START = c.declare(c.const[u16], 64)  # but not at a slash
BEFORE_NO_DIGIT = c.declare(c.const[u16], 128)  # at a space or tab that visible ASCII follows, but no digit
WORD_START = c.declare(c.const[u16], 256)  # after ASCII punctuation, but not after an apostrophe
HUMP = c.declare(c.const[u16], 512)  # inside camelCase, but not at E or L, which may end a contraction
AFTER_MARKS = c.declare(c.const[u16], 1024)  # as WORD_START, where a space or punctuation but no slash comes earlier
BEFORE_QUOTE = c.declare(c.const[u16], 2048)  # between a word and U+2000 to U+203F: curly quotes and dashes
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


# The tests below give 0xFF for yes, as a vector comparison does, and compare signed bytes, as x86 does.


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def is_byte(byte: u8, wanted: u8) -> u8:
    return -c.cast(u8, byte == wanted)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def is_between(byte: u8, first: u8, last: u8) -> u8:
    return -c.cast(u8, c.cast(i8, byte + 127 - last) > c.cast(i8, first + 126 - last))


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
    return is_between(byte, 33, 255) & ~(is_byte(byte, 0xC2) | is_between(byte, 0xE1, 0xE3))


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def ends_solid(byte: u8) -> u8:
    """No whitespace character, nor `▁`, ends with such a byte."""
    return is_between(byte, 33, 127) | is_between(byte, 0x8B, 0x9E) | is_between(byte, 0xB0, 0xBF)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def leads_mark(byte: u8) -> u8:
    """No rule cuts between such a byte and punctuation, so it is still there when AFTER_MARKS counts on it."""
    return is_between(byte, 32, 126) & ~(is_alphanumeric(byte) | is_byte(byte, 47))


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def only_if(rules: u16, rule: u16) -> u8:
    return -c.cast(u8, rules & rule != 0)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def is_cut_among(rules: u16, is_led: u8, before: u8, here: u8, after: u8, words: c.p_uchar, solids: c.p_uchar) -> u8:
    """`words` and `solids` hold `is_alphanumeric` and `is_solid` from `before` on; `is_led` is for the byte earlier."""
    space: u8 = is_byte(here, 32)
    blank: u8 = space | is_byte(here, 9)
    line_end: u8 = is_byte(here, 10) | is_byte(here, 13)
    not_word: u8 = (is_between(here, 32, 126) | line_end) & ~(words[1] | is_byte(here, 39))
    word_start: u8 = is_between(before, 33, 126) & ~words[0] & words[1]
    capital: u8 = is_between(here, 65, 90) & ~(is_byte(here, 69) | is_byte(here, 76))
    return 1 & (
        only_if(rules, BEFORE_SOLID) & blank & solids[2]
        | only_if(rules, BEFORE_NO_DIGIT) & blank & is_between(after, 33, 126) & ~is_between(after, 48, 57)
        | only_if(rules, AFTER_SOLID) & space & ends_solid(before)
        | only_if(rules, AFTER_WORD) & space & is_between(before, 33, 255) & ~is_byte(before, 0x81)
        | only_if(rules, AFTER_VISIBLE) & space & is_between(before, 33, 126)
        | only_if(rules, LINE_END) & line_end & is_between(before, 33, 126)
        | only_if(rules, WORD_END) & words[0] & not_word
        | only_if(rules, WORD_START) & word_start & ~is_byte(before, 39)
        | only_if(rules, AFTER_MARKS) & word_start & is_led
        | only_if(rules, BEFORE_QUOTE) & words[0] & is_byte(here, 0xE2) & is_byte(after, 0x80)
        | only_if(rules, HUMP) & is_between(before, 97, 122) & capital
        | only_if(rules, LINE_START) & is_byte(before, 10) & solids[1] & ~is_byte(here, 47)
    )


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def is_cut(rules: u16, earlier: u8, before: u8, here: u8, after: u8) -> u8:
    """Whether a chunk starts at `here`: 1 or 0. An `earlier` of 0 may stand for any: fewer cuts are as safe."""
    words = c.declare(u8[2])
    solids = c.declare(u8[3])
    words[0], words[1], solids[1], solids[2] = (
        is_alphanumeric(before),
        is_alphanumeric(here),
        is_solid(here),
        is_solid(after),
    )
    return is_cut_among(rules, leads_mark(earlier), before, here, after, words, solids)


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


@c.cfunc
def is_cut_in(rule: u16, around: bytes) -> c.bint:
    return is_cut(rule, around[0], around[1], around[2], around[3])


def cut_rules() -> list:
    """Each rule as four sets of bytes: earlier, before, here and after. It is their product, so one cut reveals it."""
    rules = []
    for number in range(RULE_COUNT):
        rule, sets = 1 << number, []
        for around in (b" a a", b" a\na", b" \naa", b" (aa", b" aAa", b" a\xe2\x80"):
            if is_cut_in(rule, around):
                break
        else:
            raise AssertionError(f"rule {number} has no example here")
        for place in range(4):
            members = set()
            for byte in range(256):
                if is_cut_in(rule, around[:place] + bytes([byte]) + around[place + 1 :]):
                    members.add(byte)
            sets.append(frozenset(members.difference(range(0x80, 0xC0)) if place == 2 else members))
        rules.append(tuple(sets))
    return rules
