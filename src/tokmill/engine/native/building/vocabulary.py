"""Passes over a whole vocabulary, which in plain Python would take most of a first load."""

import cython as c
from cython.cimports.libc.stdint import int64_t as i64
from cython.cimports.libc.stdint import uint32_t as u32

from tokmill.engine.native.memory import address_of
from tokmill.engine.native.utf8 import characters_in


def unspell_all(vocab: dict, alphabet: str) -> dict:
    """A byte-level vocabulary by its tokens' bytes, less any token with a character outside the alphabet."""
    byte_of = c.declare(c.int[512])
    room = bytearray(max(map(len, vocab), default=0))
    out: c.p_uchar = c.cast(c.p_uchar, address_of(room))
    ids: dict = {}
    token: str
    character: c.Py_UCS4
    for point in range(512):
        byte_of[point] = alphabet.find(chr(point))
    for token, id in vocab.items():
        size: c.size_t = 0
        for character in token:
            byte: c.int = byte_of[min(c.cast(u32, character), 511)]
            if byte < 0:
                break
            out[size], size = byte, size + 1
        else:
            ids[out[:size]] = id
    return ids


def single_characters(ids: dict) -> dict:
    """The tokens that are one character."""
    return {token: id for token, id in ids.items() if len(token) <= 4 and characters_in(token) == 1}


def token_lengths(ids: dict, size: c.size_t) -> bytearray:
    """uint32, by id."""
    result = bytearray(4 * size)
    lengths: c.pointer[u32] = c.cast(c.pointer[u32], address_of(result))
    token: bytes
    id: c.size_t
    for token, id in ids.items():
        if id < size:
            lengths[id] = len(token)
    return result


def holds_pair(text: str, firsts: bytes, seconds: bytes) -> bool:
    """Whether a character that `firsts` marks stands before one that `seconds` marks."""
    was_first: c.bint = False
    point: c.Py_UCS4
    for point in text:
        if was_first and c.cast(c.Py_ssize_t, point) < len(seconds) and seconds[c.cast(c.Py_ssize_t, point)]:
            return True
        was_first = c.cast(c.Py_ssize_t, point) < len(firsts) and firsts[c.cast(c.Py_ssize_t, point)]
    return False


def number_merges(merges: list, vocab: dict, skip: c.Py_ssize_t) -> tuple:
    """Each merge as left << 21 | right, and its product, for which the right token loses `skip` characters."""
    pairs, products = [], []
    left: str
    right: str
    for left, right in merges:
        pairs.append(c.cast(i64, vocab[left]) << 21 | c.cast(i64, vocab[right]))
        products.append(vocab[left + right[skip:]])
    return pairs, products
