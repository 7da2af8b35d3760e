"""The unit that reads the long arrays of a vocabulary's file, which in plain Python would take most of a load."""

# unit: baseline

import cython as c
from cython.cimports.cpython.unicode import PyUnicode_FindChar, PyUnicode_FromKindAndData
from cython.cimports.libc.stdint import uint16_t as u16
from cython.cimports.libc.stdint import uint64_t as u64

from tokmill.engine.native.memory import address_of, load64

SURE_DIGITS = c.declare(c.const[c.size_t], 19)  # so many always fit in 64 bits


def read_strings(data: bytes, start: c.size_t, count: c.size_t, strings: list | None) -> int:
    """Passes UTF-8 strings that each follow their 64-bit size, and appends them to any list. Returns where they end."""
    text: c.p_char = data
    end: c.size_t = len(data)
    for _ in range(count):
        if start + 8 > end or load64(text + start) > end - start - 8:
            raise EOFError
        stop: c.size_t = start + 8 + load64(text + start)
        if strings is not None:
            strings.append(text[start + 8 : stop].decode("utf-8"))
        start = stop
    return start


def spell_all(tokens: list, alphabet: str) -> list:
    """Each token with the alphabet's character for each of its bytes."""
    letters = c.declare(u16[256])
    room = bytearray(2 * max(map(len, tokens), default=0))
    out: c.pointer[u16] = c.cast(c.pointer[u16], address_of(room))
    spelled = []
    i: c.size_t
    for i in range(256):
        letters[i] = ord(alphabet[i])
    for token in tokens:
        text: c.p_uchar = token
        for i in range(len(token)):
            out[i] = letters[text[i]]
        spelled.append(PyUnicode_FromKindAndData(c.sizeof(u16), out, len(token)))
    return spelled


def split_merges(merges: list) -> list:
    """Pairs stay as they are, and comments go. A string that is not two tokens is the argument of a ValueError."""
    pairs = []
    for merge in merges:
        if type(merge) is not str:
            pairs.append(merge)
            continue
        text: str = merge
        space: c.Py_ssize_t = PyUnicode_FindChar(text, ord(" "), 0, len(text), 1)
        if text.startswith("#version"):
            continue
        if space < 0 or PyUnicode_FindChar(text, ord(" "), space + 1, len(text), 1) >= 0:
            raise ValueError(text)
        pairs.append((text[:space], text[space + 1 :]))
    return pairs


@c.cfunc
def plain_score(text: c.p_uchar, size: c.size_t) -> object:
    """A short decimal, as its digits over a power of ten; or None."""
    is_negative: c.bint = text[0] == ord("-")
    digits: u64 = 0
    power: c.double = 1
    has_point: c.bint = False
    i: c.size_t
    if size > is_negative + SURE_DIGITS:
        return None
    for i in range(is_negative, size):
        if text[i] == ord("."):
            has_point = True
        elif ord("0") <= text[i] <= ord("9"):
            digits, power = 10 * digits + (text[i] - ord("0")), 10 * power if has_point else power
        else:
            return None
    return -(digits / power) if is_negative and digits else digits / power


def read_scores(pieces: list, read_other: object) -> list:
    """(piece, score) for each (piece, JSON value). `formats/scores.py` says how a score is read."""
    scored = []
    for piece, literal in pieces:
        score = plain_score(c.cast(c.p_uchar, address_of(literal)), len(literal))
        scored.append((piece, read_other(bytes(literal)) if score is None else score))  # type: ignore[operator]
    return scored
