"""Ends a large table that lived for one phase of training."""

import cython as c
from cython.cimports.machine import madvise
from cython.cimports.posix.mman import MADV_DONTNEED

from tokmill.engine.native.memory import Buffer, release

PAGE = c.declare(c.const[c.size_t], 1 << 16)  # a multiple of each usual size


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def release_pages(buffer: c.pointer[Buffer]) -> c.void:
    """`free` alone may keep the pages in one thread's arena, where the next phase cannot use them."""
    skipped: c.size_t = -c.cast(c.size_t, buffer.data) % PAGE
    if buffer.size > 2 * PAGE:
        madvise(buffer.data + skipped, (buffer.size - skipped) // PAGE * PAGE, MADV_DONTNEED)
    release(buffer)
