"""Large tables that live for one phase of training."""

import cython as c
from cython.cimports.libc.string import memset
from cython.cimports.machine import madvise
from cython.cimports.posix.mman import MADV_DONTNEED

from tokmill.engine.native.blocks import allocate_aligned
from tokmill.engine.native.memory import HUGE_PAGE, Buffer, release


@c.cfunc
@c.nogil
def allocate_zeros(buffer: c.pointer[Buffer], size: c.size_t) -> c.p_void:
    allocate_aligned(buffer, size)
    return memset(buffer.data, 0, size)


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def release_pages(buffer: c.pointer[Buffer]) -> c.void:
    """`free` alone keeps the pages in one thread's arena, where the next phase cannot use them."""
    if c.cast(c.size_t, buffer.data) % HUGE_PAGE == 0 and buffer.size >= HUGE_PAGE // 2:
        madvise(buffer.data, buffer.size // 65536 * 65536, MADV_DONTNEED)  # whole pages, of any size in use
    release(buffer)
