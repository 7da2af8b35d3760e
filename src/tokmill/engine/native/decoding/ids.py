"""Reads the caller's ids, in whatever container, into one array."""

from typing import Any

import cython as c
from cython.cimports.cpython.number import PyNumber_Index
from cython.cimports.cpython.object import Py_TYPE, PyObject, PyTypeObject
from cython.cimports.cpython.sequence import PySequence_Fast_ITEMS
from cython.cimports.libc.stdint import int64_t as i64
from cython.cimports.libc.string import memcpy
from cython.cimports.machine import prefetch, unlikely

from tokmill.engine.native.memory import Buffer, address_of, extend
from tokmill.errors import ArgumentTypeError

LOOK_AHEAD = c.declare(c.const[c.Py_ssize_t], 24)  # ints lie all over the heap, so each is fetched this early
NO_SUCH_ID = c.declare(c.const[i64], -1)  # stands for an int that is too large for the array


@c.cfunc
def place_of(position: c.Py_ssize_t, row: c.Py_ssize_t) -> str:
    return f"position {position}" if row < 0 else f"position {position} of row {row}"


@c.cfunc
def as_id(item: object, position: c.Py_ssize_t, row: c.Py_ssize_t) -> i64:
    try:
        if type(item) is int:
            return c.cast(c.Py_ssize_t, item)
        if type(item) is not bool:
            return PyNumber_Index(item)
    except OverflowError:
        return NO_SUCH_ID
    except TypeError:
        pass
    remedy = " For several rows of ids, use decode_batch." if isinstance(item, (list, tuple)) and row < 0 else ""
    raise ArgumentTypeError(f"ids must be ints, but {place_of(position, row)} holds a {type(item).__name__}.{remedy}")


@c.cfunc
def as_sequence(items: object, name: str, row: c.Py_ssize_t) -> Any:
    """A list or a tuple. `tolist` is the one call that arrays and tensors share, on whatever device."""
    if hasattr(items, "tolist"):
        items = items.tolist()
    if type(items) is list or type(items) is tuple:
        return items
    if isinstance(items, (str, bytes, bytearray)) or not hasattr(items, "__iter__"):
        name = name if row < 0 else f"Row {row} of the batch"
        raise ArgumentTypeError(f"{name} must be a list, an array or a tensor, not {type(items).__name__}.")
    return list(items)


@c.cfunc
def read_plain_ints(ids: Any, out: c.pointer[i64]) -> c.bint:
    """False if an item is anything else. No Python code runs here, so the list cannot change meanwhile."""
    items: c.pointer[c.pointer[PyObject]] = PySequence_Fast_ITEMS(ids)
    count: c.Py_ssize_t = len(ids)
    plain: c.pointer[PyTypeObject] = Py_TYPE(0)
    position: c.Py_ssize_t
    try:
        for position in range(count):
            prefetch(items[min(position + LOOK_AHEAD, count - 1)])
            if unlikely(items[position].ob_type != plain):
                return False
            out[position] = c.cast(c.Py_ssize_t, c.cast(object, items[position]))
    except OverflowError:
        return False
    return True


@c.cfunc
def is_integer_array(ids: Any, dimensions: c.int) -> c.bint:
    kind = type(ids)
    return kind.__name__ in ("ndarray", "memmap") and ids.ndim == dimensions and ids.dtype.kind in "iu"


@c.cfunc
def read_ids(ids: Any, row: c.Py_ssize_t, out: c.pointer[Buffer]) -> Any:
    """Fills `out` with 64-bit ids, and returns a sequence of them as they were given, for messages."""
    out.size = 0
    if type(ids) is not list:
        if is_integer_array(ids, 1):
            wide = memoryview(ids.astype("int64", order="C"))
            size: c.size_t = wide.nbytes
            memcpy(extend(out, size), address_of(wide), size)
            return ids
        ids = as_sequence(ids, "ids", row)
    if not read_plain_ints(ids, c.cast(c.pointer[i64], extend(out, len(ids) * c.sizeof(i64)))):
        ids, out.size = tuple(ids), 0
        values: c.pointer[i64] = c.cast(c.pointer[i64], extend(out, len(ids) * c.sizeof(i64)))
        position: c.Py_ssize_t
        for position in range(len(ids)):
            values[position] = as_id(ids[position], position, row)
    return ids
