"""The rules by which a few neighbouring bytes may tell a cut. `tables/proof.py` says which are safe for a tokenizer."""

import cython as c
from cython.cimports.libc.stdint import int8_t as i8
from cython.cimports.libc.stdint import uint8_t as u8
from cython.cimports.libc.stdint import uint16_t as u16
from cython.cimports.libc.stdint import uint32_t as u32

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
