"""The owners of raw memory. Each block has SLACK spare bytes after its end, so that loops may work in whole vectors."""

import cython as c
from cython.cimports.cpython.buffer import PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64
from cython.cimports.libc.stdlib import free, malloc, realloc
from cython.cimports.libc.string import memcpy
from cython.cimports.machine import HUGE_PAGES, madvise, unlikely

SLACK = c.declare(c.const[c.size_t], 256)
HUGE_PAGE = c.declare(c.const[c.size_t], 1 << 21)
ARENA_BLOCK = c.declare(c.const[c.size_t], 1 << 18)
MIX = c.declare(c.const[u64], 0x9E3779B97F4A7C15)  # odd multipliers for hashing
MIX2 = c.declare(c.const[u64], 0xC2B2AE3D27D4EB4F)

# A growing array. `size` and `capacity` are in bytes. All zeros is an empty one; its owner calls `release`.
Buffer = c.struct(data=c.p_uchar, size=c.size_t, capacity=c.size_t)
# Scratch space whose allocations never move, and end together. A block starts with a pointer to the one before.
Arena = c.struct(block=c.p_uchar, used=c.size_t, capacity=c.size_t)


@c.cfunc
@c.nogil
def out_of_memory() -> c.int:
    with c.gil:
        raise MemoryError


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def prefer_huge_pages(data: c.p_void, size: c.size_t) -> c.void:
    """Call before the first touch. It makes page faults 512 times rarer, and random reads faster."""
    offset: c.size_t = c.cast(c.size_t, data) & 4095
    if size >= HUGE_PAGE:
        madvise(c.cast(c.p_uchar, data) - offset, size + offset, HUGE_PAGES)


@c.cfunc
@c.nogil
def resize(buffer: c.pointer[Buffer], capacity: c.size_t) -> c.int:
    data: c.p_void = realloc(buffer.data, capacity + SLACK)
    if data == c.NULL:
        out_of_memory()
    prefer_huge_pages(data, capacity + SLACK)
    buffer.data, buffer.capacity = c.cast(c.p_uchar, data), capacity
    return 0


@c.cfunc
@c.inline
@c.nogil
def reserve(buffer: c.pointer[Buffer], extra: c.size_t) -> c.p_void:
    """Makes room for `extra` more bytes and returns where they go. The data may move; `size` stays."""
    if unlikely(buffer.size + extra >= buffer.capacity):
        resize(buffer, max(buffer.size + extra + 1, buffer.capacity + buffer.capacity // 2, 4096))
    return buffer.data + buffer.size


@c.cfunc
@c.inline
@c.nogil
def extend(buffer: c.pointer[Buffer], extra: c.size_t) -> c.p_void:
    """Adds `extra` bytes for the caller to fill."""
    start: c.p_void = reserve(buffer, extra)
    buffer.size += extra
    return start


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def release(buffer: c.pointer[Buffer]) -> c.void:
    free(buffer.data)
    buffer.data, buffer.size, buffer.capacity = c.NULL, 0, 0


@c.cfunc
@c.nogil
def add_block(arena: c.pointer[Arena], size: c.size_t) -> c.int:
    capacity: c.size_t = max(size + 16, ARENA_BLOCK)
    block: c.p_uchar = c.cast(c.p_uchar, malloc(capacity + SLACK))
    if block == c.NULL:
        out_of_memory()
    prefer_huge_pages(block, capacity + SLACK)
    memcpy(block, c.address(arena.block), c.sizeof(c.p_uchar))
    arena.block, arena.used, arena.capacity = block, 16, capacity
    return 0


@c.cfunc
@c.inline
@c.nogil
def allocate(arena: c.pointer[Arena], size: c.size_t) -> c.p_void:
    """Aligned to 8 bytes. The SLACK after it may be read, and written until the next allocation."""
    size = (size + 7) & ~c.cast(c.size_t, 7)
    if unlikely(arena.used + size >= arena.capacity):
        add_block(arena, size)
    arena.used += size
    return arena.block + arena.used - size


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def shorten(arena: c.pointer[Arena], end: c.p_void) -> c.void:
    """Gives back the part of the newest allocation that lies after `end`."""
    arena.used = (c.cast(c.p_uchar, end) - arena.block + 7) & ~c.cast(c.size_t, 7)


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def clear_arena(arena: c.pointer[Arena], keep_one: c.bint) -> c.void:
    """Ends all allocations. With `keep_one`, a lone block of the usual size stays for the next ones."""
    before: c.p_uchar = c.NULL
    while arena.block != c.NULL:
        memcpy(c.address(before), arena.block, c.sizeof(c.p_uchar))
        if keep_one and before == c.NULL and arena.capacity == ARENA_BLOCK:
            arena.used = 16
            return
        free(arena.block)
        arena.block, arena.used, arena.capacity = before, 0, 0


@c.cfunc
def address_of(table: object) -> c.p_void:
    """The start of a bytes-like object, valid while the caller keeps the object, and does not resize it."""
    view = c.declare(c.Py_buffer)
    PyObject_GetBuffer(table, c.address(view), PyBUF_SIMPLE)
    start: c.p_void = view.buf
    PyBuffer_Release(c.address(view))
    return start


@c.cfunc
def optional_address(tables: dict, name: str) -> c.p_void:
    return address_of(tables[name]) if name in tables else c.NULL


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def load64(at: c.p_void) -> u64:
    value: u64 = 0
    memcpy(c.address(value), at, 8)
    return value


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def load32(at: c.p_void) -> u32:
    value: u32 = 0
    memcpy(c.address(value), at, 4)
    return value


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def copy_ids(out: c.pointer[u32], ids: c.pointer[u32], count: c.size_t, step: c.size_t) -> c.pointer[u32]:
    """Returns the end of the copy. It goes on to a multiple of a constant step, so the usual count takes no branch."""
    memcpy(out, ids, 4 * step)
    done: c.size_t = step
    while unlikely(done < count):
        memcpy(out + done, ids + done, 4 * step)
        done += step
    return out + count
