"""Walks a character map that has not been checked yet, for `tables/charsmap.py`. In Python that takes 130 ms."""

# unit: baseline

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32

from tokmill.engine.native.memory import address_of
from tokmill.engine.native.normalizers.charsmap import (
    DARTS_HAS_LEAF,
    darts_holds,
    darts_offset,
    darts_place,
    darts_unit,
)
from tokmill.engine.native.utf8 import is_continuation, read_point, width

DARTS_BLOCK = c.declare(c.const[u32], 256)  # a node's children are all in one


@c.cclass
class Survey:
    """Takes the steps that valid UTF-8 can take, a character at a time. Damage is a ValueError that names it."""

    array: bytes
    units: c.p_uchar
    count: c.size_t
    texts: bytes
    allowed: c.Py_ssize_t
    spelling: c.uchar[4]
    source: object
    steps: list

    def __init__(self, array: bytes, texts: bytes, allowed: int) -> None:
        """The array is whole blocks, and the texts end in NUL. Past `allowed` bytes of keys is an OverflowError."""
        self.array, self.texts, self.allowed = array, texts, allowed
        self.units, self.count = c.cast(c.p_uchar, address_of(array)), len(array) // c.sizeof(u32)

    def root(self) -> int:
        return self.checked(darts_offset(darts_unit(self.units, 0)))

    def steps_from(self, nodes: set) -> list:
        """(node, character, next node, place of the replacement or None) for each step from one of the nodes."""
        self.steps = []
        for self.source in nodes:
            self.read_byte(self.checked(self.source), 0)
        return self.steps

    @c.cfunc
    @c.final
    def checked(self, node: u32) -> c.Py_ssize_t:
        if node | (DARTS_BLOCK - 1) >= self.count:
            raise ValueError("it points outside itself")
        return node

    @c.cfunc
    @c.final
    def read_byte(self, node: u32, index: u32) -> c.int:
        """Follows each child that can be byte `index` of a character."""
        byte: u32
        for byte in range(0x80 if index else 1, 0xC0 if index else 0xF5):
            unit: u32 = darts_unit(self.units, node ^ byte)
            if darts_holds(unit, byte) and (index or not is_continuation(byte)):
                self.spelling[index] = byte
                self.arrive(self.checked(node ^ byte ^ darts_offset(unit)), unit & DARTS_HAS_LEAF != 0, index + 1)
        return 0

    @c.cfunc
    @c.final
    def arrive(self, node: u32, is_key: c.bint, size: u32) -> c.int:
        point: u32 = 0
        self.allowed -= 1
        if self.allowed < 0:
            raise OverflowError
        if size < width(self.spelling[0]):
            if is_key:
                raise ValueError("a key ends inside a character")
            return self.read_byte(node, size)
        place: c.Py_ssize_t = darts_place(self.units, node)
        if is_key and (place >= len(self.texts) or is_continuation(self.texts[place])):
            raise ValueError("a key has no replacement")
        read_point(self.spelling, c.address(point))
        if point > 0x10FFFF or size != 1 + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000):
            raise ValueError("it holds text that is not UTF-8")
        self.steps.append((self.source, chr(point), node, place if is_key else None))
        return 0
