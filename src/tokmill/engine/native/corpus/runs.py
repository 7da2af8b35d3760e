# unit: every level
"""Lays documents out as shards store them, without the GIL.

A run is some documents: their ids, and for each the count of ids up to its end.
"""

import os

import cython as c
from cython.cimports.cpython.bytes import PyBytes_FromStringAndSize
from cython.cimports.libc.errno import EINTR, EIO, errno
from cython.cimports.libc.stdint import int64_t as i64
from cython.cimports.libc.stdint import uint16_t as u16
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64
from cython.cimports.libc.string import memcpy
from cython.cimports.posix.unistd import pread

from tokmill.engine.native.memory import address_of

# A document's split is decided by this many ids at its start. These three numbers fix users' splits: they never change.
HASHED_IDS = c.declare(c.const[i64], 1 << 14)
MIX_FIRST = c.declare(c.const[u64], 0xBF58476D1CE4E5B9)
MIX_SECOND = c.declare(c.const[u64], 0x94D049BB133111EB)

Ids = c.struct(at=c.pointer[u32], size=i64)


@c.cfunc
def size_of(buffer: object) -> i64:
    return memoryview(buffer).nbytes  # type: ignore[arg-type]


@c.cfunc
def ids_of(buffer: object) -> Ids:
    return Ids(c.cast(c.pointer[u32], address_of(buffer)), size_of(buffer) // 4)


@c.cfunc
def numbers_of(buffer: object) -> c.pointer[i64]:
    return c.cast(c.pointer[i64], address_of(buffer))


@c.cfunc
def count_documents(bounds: object, size: i64) -> i64:
    """Also checks that the bounds rise, and stay within `size`."""
    at: c.pointer[i64] = numbers_of(bounds)
    count: i64 = size_of(bounds) // 8 - 1
    i: i64
    is_sound: c.bint = count >= 0 and at[0] >= 0 and at[count] <= size
    for i in range(count):
        is_sound &= at[i] <= at[i + 1]
    if not is_sound:
        raise ValueError("the bounds do not fit the ids")
    return count


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def hash_ids(at: c.pointer[u32], size: i64) -> u64:
    value: u64 = MIX_SECOND
    i: i64
    for i in range(min(size, HASHED_IDS)):
        value = (value ^ value >> 30 ^ at[i]) * MIX_FIRST
    value = (value ^ value >> 27) * MIX_SECOND
    return value ^ value >> 31


def choose_splits(ids: object, bounds: object, threshold: u64) -> bytes:
    """A byte for each document: 1 if the hash of its ids is under `threshold`."""
    source: Ids = ids_of(ids)
    count: i64 = count_documents(bounds, source.size)
    at: c.pointer[i64] = numbers_of(bounds)
    splits = PyBytes_FromStringAndSize(c.NULL, count)
    out: c.p_uchar = c.cast(c.p_uchar, address_of(splits))
    i: i64
    with c.nogil:
        for i in range(count):
            out[i] = threshold and hash_ids(source.at + at[i], at[i + 1] - at[i]) < threshold
    return splits


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def put_ids(out: c.p_void, written: i64, ids: Ids, width: c.int) -> i64:
    i: i64
    if width == 4:
        memcpy(c.cast(c.pointer[u32], out) + written, ids.at, 4 * ids.size)
    else:
        narrow: c.pointer[u16] = c.cast(c.pointer[u16], out) + written
        for i in range(ids.size):
            narrow[i] = ids.at[i]
    return written + ids.size


def make_run(
    ids: object, bounds: object, splits: bytes, split: c.int, before: object, after: object, width: c.int
) -> tuple[object, object]:
    """The documents of one split, each between the uint32 markers `before` and `after`, in ids of `width` bytes."""
    source: Ids = ids_of(ids)
    first: Ids = ids_of(before)
    last: Ids = ids_of(after)
    count: i64 = count_documents(bounds, source.size)
    if len(splits) != count or width not in (2, 4):
        raise ValueError("each document needs a split, and an id takes 2 or 4 bytes")
    at: c.pointer[i64] = numbers_of(bounds)
    chosen: c.p_uchar = c.cast(c.p_uchar, address_of(splits))
    documents: i64 = 0
    size: i64 = 0
    i: i64
    for i in range(count):
        documents += chosen[i] == split
        size += (chosen[i] == split) * (first.size + at[i + 1] - at[i] + last.size)
    run, ends = PyBytes_FromStringAndSize(c.NULL, size * width), PyBytes_FromStringAndSize(c.NULL, 8 * documents)
    out: c.p_void = address_of(run)
    end: c.pointer[i64] = numbers_of(ends)
    written: i64 = 0
    with c.nogil:
        for i in range(count):
            if chosen[i] == split:
                written = put_ids(out, written, first, width)
                written = put_ids(out, written, Ids(source.at + at[i], at[i + 1] - at[i]), width)
                written = put_ids(out, written, last, width)
                end[0], end = written, end + 1
    return memoryview(run), memoryview(ends).cast("q")


def shifted(ends: object, distance: i64) -> bytes:
    count: i64 = size_of(ends) // 8
    result = PyBytes_FromStringAndSize(c.NULL, 8 * count)
    source: c.pointer[i64] = numbers_of(ends)
    out: c.pointer[i64] = numbers_of(result)
    i: i64
    for i in range(count):
        out[i] = source[i] + distance
    return result


def megatron_columns(ends: object, start: i64, width: i64) -> tuple[bytes, bytes]:
    """The int32 length and the int64 byte offset of each document, the first of which begins at id `start`."""
    count: i64 = size_of(ends) // 8
    lengths, offsets = PyBytes_FromStringAndSize(c.NULL, 4 * count), PyBytes_FromStringAndSize(c.NULL, 8 * count)
    source: c.pointer[i64] = numbers_of(ends)
    length: c.pointer[u32] = ids_of(lengths).at
    offset: c.pointer[i64] = numbers_of(offsets)
    i: i64
    for i in range(count):
        length[i], offset[i], start = source[i] - start, start * width, source[i]
    return lengths, offsets


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def read_whole(descriptor: c.int, out: c.p_uchar, size: i64, offset: i64) -> c.int:
    """Returns an error number, or 0."""
    while size:
        count: i64 = pread(descriptor, out, size, offset)
        if count > 0:
            out, size, offset = out + count, size - count, offset + count
        elif count == 0 or errno != EINTR:
            return errno if count else EIO
    return 0


def gather(descriptor: c.int, reads: object, target: bytearray) -> None:
    """Does many small reads. `reads` holds three int64 for each: offset in the file, size, and offset in `target`."""
    read: c.pointer[i64] = numbers_of(reads)
    end: c.pointer[i64] = read + 3 * (size_of(reads) // 24)
    out: c.p_uchar = c.cast(c.p_uchar, address_of(target))
    room: i64 = len(target)
    failure: c.int = 0
    with c.nogil:
        while read < end and not failure:
            fits: c.bint = 0 <= read[2] <= room and 0 <= read[1] <= room - read[2]
            failure = read_whole(descriptor, out + read[2], read[1], read[0]) if fits else EIO
            read += 3
    if failure:
        raise OSError(failure, os.strerror(failure))
