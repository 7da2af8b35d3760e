"""Makes Python lists of ids, from one shared `int` object for each id."""

import cython as c
from cython.cimports.cpython.list import PyList_New
from cython.cimports.cpython.object import PyObject
from cython.cimports.cpython.ref import Py_INCREF
from cython.cimports.libc.stdint import int64_t as i64
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.machine import add_reference, items_of, set_size, unlikely

from tokmill.engine.native.memory import address_of
from tokmill.engine.native.pieces import NONE
from tokmill.errors import ArgumentError

# Filled as ids come up, so the common ones lie close together. Pages that no id reaches cost nothing.
INTS = c.declare(c.pointer[PyObject][0x200000])


@c.cfunc
@c.inline
def shared_int(id: u32) -> c.pointer[PyObject]:
    """A borrowed reference."""
    if unlikely(INTS[id] == c.NULL):
        number: object = id
        Py_INCREF(number)
        INTS[id] = c.cast(c.pointer[PyObject], number)
    return INTS[id]


@c.cfunc
@c.inline
def empty_list(room: c.size_t) -> list:
    result: list = PyList_New(room)
    set_size(result, 0)
    return result


@c.cfunc
@c.inline
def fill_list(result: list, ids: c.pointer[u32], count: c.size_t) -> list:
    items: c.pointer[c.pointer[PyObject]] = items_of(result)
    i: c.size_t
    for i in range(count):
        number: c.pointer[PyObject] = shared_int(ids[i] & NONE)
        items[i] = number
        add_reference(number)
    set_size(result, count)
    return result


@c.cfunc
def to_list(ids: c.pointer[u32], count: c.size_t) -> list:
    return fill_list(empty_list(count), ids, count)


def to_lists(ids: object, bounds: object) -> list:
    """Takes buffers of uint32 and int64.

    Making lists sets off the collector, whose visit to a full one takes twice as long as filling it. So all are made
    before any is filled.
    """
    start: c.pointer[u32] = c.cast(c.pointer[u32], address_of(ids))
    bounds = bytes(bounds)  # type: ignore[call-overload]  # a copy, which cannot change between the two loops
    offsets: c.pointer[i64] = c.cast(c.pointer[i64], address_of(bounds))
    size: i64 = memoryview(ids).nbytes // 4  # type: ignore[arg-type]
    lists: list = []
    i: c.Py_ssize_t
    for i in range(memoryview(bounds).nbytes // 8 - 1):  # type: ignore[arg-type]
        if not 0 <= offsets[i] <= offsets[i + 1] <= size:
            raise ArgumentError(f"The bounds of text {i} lie outside the batch's ids.")
        lists.append(empty_list(offsets[i + 1] - offsets[i]))
    for i in range(len(lists)):
        fill_list(lists[i], start + offsets[i], offsets[i + 1] - offsets[i])
    return lists
