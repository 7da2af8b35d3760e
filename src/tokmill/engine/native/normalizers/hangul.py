"""A Hangul syllable is a leading consonant, a vowel and perhaps a trailing consonant, numbered by arithmetic."""

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32

HANGUL_FIRST = c.declare(c.const[u32], 0xAC00)
HANGUL_FIRST_LEADING = c.declare(c.const[u32], 0x1100)
HANGUL_FIRST_VOWEL = c.declare(c.const[u32], 0x1161)
HANGUL_NO_TRAILING = c.declare(c.const[u32], 0x11A7)
HANGUL_LEADINGS = c.declare(c.const[u32], 19)
HANGUL_VOWELS = c.declare(c.const[u32], 21)
HANGUL_ENDINGS = c.declare(c.const[u32], 28)  # the first is no consonant at all


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def split_hangul(syllable: u32, parts: c.pointer[u32]) -> u32:
    """Stores three code points, and returns how many of them count."""
    number: u32 = syllable - HANGUL_FIRST
    parts[0] = HANGUL_FIRST_LEADING + number // (HANGUL_VOWELS * HANGUL_ENDINGS)
    parts[1] = HANGUL_FIRST_VOWEL + number // HANGUL_ENDINGS % HANGUL_VOWELS
    parts[2] = HANGUL_NO_TRAILING + number % HANGUL_ENDINGS
    return 2 + (parts[2] != HANGUL_NO_TRAILING)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def join_hangul(first: u32, second: u32) -> u32:
    """The syllable that two characters make, or 0."""
    leading: u32 = first - HANGUL_FIRST_LEADING
    vowel: u32 = second - HANGUL_FIRST_VOWEL
    if leading < HANGUL_LEADINGS and vowel < HANGUL_VOWELS:
        return HANGUL_FIRST + (leading * HANGUL_VOWELS + vowel) * HANGUL_ENDINGS
    number: u32 = first - HANGUL_FIRST
    ending: u32 = second - HANGUL_NO_TRAILING
    is_open: c.bint = number < HANGUL_LEADINGS * HANGUL_VOWELS * HANGUL_ENDINGS and number % HANGUL_ENDINGS == 0
    return first + ending if is_open and 0 < ending < HANGUL_ENDINGS else 0
