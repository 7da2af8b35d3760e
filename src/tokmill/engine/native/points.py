"""Gives each code point a small number, such as its class in a pattern."""

import cython as c
from cython.cimports.libc.stdint import uint8_t as u8
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.machine import likely

from tokmill.engine.native.memory import address_of

# `plane` has the numbers of the first 65,536 code points. The others are in runs, each from its item of `starts` on.
PointMap = c.struct(plane=c.pointer[u8], starts=c.pointer[u32], numbers=c.pointer[u8], count=u32)


@c.cfunc
def open_point_map(points: c.pointer[PointMap], tables: dict) -> c.int:
    points.plane = c.cast(c.pointer[u8], address_of(tables["plane"]))
    points.starts = c.cast(c.pointer[u32], address_of(tables["starts"]))
    points.numbers, points.count = c.cast(c.pointer[u8], address_of(tables["numbers"])), len(tables["numbers"])
    return 0


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def search_runs(points: c.pointer[PointMap], point: u32) -> u32:
    first: u32 = 0
    count: u32 = points.count
    while count > 1:
        first += count >> 1 if points.starts[first + (count >> 1)] <= point else 0
        count -= count >> 1
    return points.numbers[first]


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def number_of(points: c.pointer[PointMap], point: u32) -> u32:
    return points.plane[point] if likely(point < 0x10000) else search_runs(points, point)
