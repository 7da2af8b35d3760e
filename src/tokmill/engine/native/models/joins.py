"""Knows between which two characters no BPE token can lie, so that a long piece falls into short runs that repeat."""

import cython as c
from cython.cimports.libc.stdint import uint8_t as u8
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64

from tokmill.engine.native.memory import MIX, MIX2

# `whole` has a bit, by hash, for each two characters that stand side by side in a token. `loose` has one for each two
# bytes, the last of one character and the first of the next, that do so in a token with only a part of either.
Joins = c.struct(whole=c.pointer[u8], shift=u32, loose=c.pointer[u8])


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def whole_bit(joins: c.pointer[Joins], left: u64, right: u64) -> u64:
    """All that follow one character share a cache line, so that the common ones stay at hand."""
    return left * MIX >> joins.shift ^ right * MIX2 >> 55


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def loose_bit(second: c.p_uchar) -> u32:
    return (second - 1)[0] | second[0] << 8


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def has_bit(bits: c.pointer[u8], bit: u64) -> u32:
    return bits[bit >> 3] >> (bit & 7) & 1
