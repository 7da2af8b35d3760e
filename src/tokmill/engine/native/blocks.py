"""Large blocks of memory, as Python sees them."""

import cython as c
from cython.cimports.cpython.buffer import PyBuffer_FillInfo
from cython.cimports.cpython.ref import Py_DECREF
from cython.cimports.libc.stdint import uint64_t as u64
from cython.cimports.libc.stdlib import calloc
from cython.cimports.libc.string import memset

from tokmill.engine.native.memory import (
    HUGE_PAGE,
    MIX,
    SLACK,
    Buffer,
    address_of,
    load64,
    out_of_memory,
    prefer_huge_pages,
    release,
    resize,
)


@c.final
@c.cclass
class Block:
    """Owns a buffer, and lends it to `memoryview` and NumPy."""

    buffer: Buffer
    start: c.p_uchar

    def __dealloc__(self) -> None:
        release(c.address(self.buffer))

    def __getbuffer__(self, view: c.pointer[c.Py_buffer], flags: c.int):  # type: ignore[no-untyped-def]
        Py_DECREF(view.obj)  # Cython has put None there, which the next call overwrites
        PyBuffer_FillInfo(view, self, self.start, self.buffer.size, 0, flags)


@c.cfunc
def take_block(buffer: c.pointer[Buffer]) -> Block:
    """Moves a buffer's content into a block, and leaves the buffer empty."""
    block: Block = Block.__new__(Block)
    resize(buffer, buffer.size)
    block.buffer, block.start = buffer[0], buffer.data
    memset(buffer, 0, c.sizeof(Buffer))
    return block


@c.cfunc
@c.nogil
def allocate_zeros(buffer: c.pointer[Buffer], size: c.size_t) -> c.p_uchar:
    """Fills an empty buffer, and returns its first cache line or, if it is large, its first huge page.

    Large blocks come untouched from the system, so a page costs nothing until it is used.
    """
    alignment: c.size_t = HUGE_PAGE if size >= HUGE_PAGE // 2 else 64
    rounded: c.size_t = (size + alignment - 1) & ~(alignment - 1)
    buffer.data = c.cast(c.p_uchar, calloc(rounded + alignment + SLACK, 1))
    if buffer.data == c.NULL:
        out_of_memory()
    start: c.p_uchar = buffer.data + (-c.cast(c.size_t, buffer.data) & alignment - 1)
    prefer_huge_pages(start, rounded)
    buffer.size = buffer.capacity = size
    return start


def zeroed_block(size: c.size_t) -> Block:
    block: Block = Block.__new__(Block)
    block.start = allocate_zeros(c.address(block.buffer), size)
    return block


def checksum(data: memoryview) -> int:
    """Finds damage, at the speed of memory. Every step is invertible, so a change within one word always shows."""
    start: c.p_uchar = c.cast(c.p_uchar, address_of(data))
    size: c.size_t = len(data)
    lanes = c.declare(u64[4], [1, 2, 3, 4])
    total: u64 = size
    i: c.size_t
    lane: c.size_t
    for i in range(size >> 5):
        for lane in range(4):
            mixed: u64 = (lanes[lane] ^ load64(start + 32 * i + 8 * lane)) * MIX
            lanes[lane] = mixed ^ mixed >> 29
    for i in range(size - (size & 31), size):
        total = (total ^ start[i]) * MIX
    for lane in range(4):
        total = (total ^ lanes[lane]) * MIX
    return total
