"""The distinct pieces of a corpus as one row of cells, in which symbols merge without anything moving.

A symbol is a token's id + 1. It covers as many cells as it has letters, and stands in the first and the last of them,
so both of its neighbours are one read away. A GAP lies between pieces, and for a letter that has no token.
"""

import cython as c
from cython.cimports.cpython.exc import PyErr_CheckSignals
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.stdint import uint64_t as u64
from cython.cimports.libc.stdlib import calloc, free
from cython.cimports.libc.string import memset
from cython.cimports.machine import likely

from tokmill.engine.native.memory import Buffer, address_of, extend, load32, release, reserve
from tokmill.engine.native.training.pages import release_pages
from tokmill.engine.native.training.pairs import SYMBOL_BITS
from tokmill.engine.native.utf8 import read_point

GAP = c.declare(c.const[u32], 0)
# A piece's count is its cells' weight. A light one shares the cell with the symbol, so a merge reads one cache line.
MAX_LIGHT = c.declare(c.const[u64], 2047)
BETWEEN_SIGNALS = c.declare(c.const[c.size_t], 1 << 16)  # pieces
CODE_POINTS = c.declare(c.const[c.size_t], 0x110000)

# Heavy pieces come first, and `heavy` has the weight of each of their cells. `mass` is the sum of all weights.
Row = c.struct(cells=Buffer, heavy=Buffer, mass=u64)
# The symbols of letters 0 to `size - 1`, at the start of a piece and later. Letters are `width` bytes, or 0 for UTF-8.
Letters = c.struct(first=c.pointer[u32], later=c.pointer[u32], size=u32, width=c.int)


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def weight_at(row: c.pointer[Row], place: c.size_t) -> u64:
    light: u64 = c.cast(c.pointer[u32], row.cells.data)[place] >> SYMBOL_BITS
    return light if likely(light != 0) else c.cast(c.pointer[u64], row.heavy.data)[place]


@c.cfunc
@c.inline
@c.nogil
def add_cells(row: c.pointer[Row], letters: c.pointer[Letters], at: c.p_uchar, end: c.p_uchar, count: u64) -> c.int:
    first: c.pointer[u32] = c.cast(c.pointer[u32], reserve(c.address(row.cells), 4 * (end - at + 1)))
    symbols: c.pointer[u32] = letters.first
    light: u32 = count << SYMBOL_BITS if count <= MAX_LIGHT else 0
    size: c.size_t = 0
    letter: u32 = 0
    while at < end:
        if letters.width == 0:
            at = read_point(at, c.address(letter))
        else:
            letter = at[0] if letters.width == 1 else load32(at)
            at += letters.width
        first[size] = light | (symbols[letter] if letter < letters.size else GAP)
        symbols, size = letters.later, size + 1
    first[size] = GAP
    row.cells.size += 4 * (size + 1)
    row.mass += size * count
    while light == 0 and row.heavy.size < 2 * row.cells.size:
        c.cast(c.pointer[u64], extend(c.address(row.heavy), 8))[0] = count
    return 0


@c.cfunc
def symbol_table(ids: dict, size: c.size_t) -> bytearray:
    table = bytearray(4 * size)
    symbols: c.pointer[u32] = c.cast(c.pointer[u32], address_of(table))
    for letter, token in ids.items():
        symbols[c.cast(u32, letter)] = token + 1
    return table


@c.cfunc
def fill_row(row: c.pointer[Row], counts: object, width: c.int, first: dict, later: dict) -> c.int:
    """`first` and `later` are the id of each letter, as `Letters` has them."""
    letters = c.declare(Letters)
    letters.size, letters.width = max(first | later, default=0) + 1, width
    tables = symbol_table(first, letters.size), symbol_table(later, letters.size)
    letters.first = c.cast(c.pointer[u32], address_of(tables[0]))
    letters.later = c.cast(c.pointer[u32], address_of(tables[1]))
    text: c.p_uchar = c.cast(c.p_uchar, address_of(counts.data))
    bounds: c.pointer[u64] = c.cast(c.pointer[u64], address_of(counts.bounds))
    times: c.pointer[u64] = c.cast(c.pointer[u64], address_of(counts.times))
    pieces: c.size_t = counts.size
    reserve(c.address(row.cells), 4 * (bounds[pieces] // max(width, 1) + pieces + 2))
    memset(extend(c.address(row.cells), 4), GAP, 4)
    heavy: c.bint
    piece: c.size_t
    for heavy in (True, False):
        for piece in range(pieces):
            if (times[piece] > MAX_LIGHT) == heavy:
                add_cells(row, c.address(letters), text + bounds[piece], text + bounds[piece + 1], times[piece])
            if piece % BETWEEN_SIGNALS == 0:
                PyErr_CheckSignals()
    return 0


@c.cfunc
@c.nogil
@c.exceptval(check=False)
def release_row(row: c.pointer[Row]) -> c.void:
    release_pages(c.address(row.cells))
    release(c.address(row.heavy))


def count_characters(counts: object) -> tuple:
    """Two dicts by code point: how often it starts a piece, and how often it comes later in one."""
    totals: c.pointer[u64] = c.cast(c.pointer[u64], calloc(2 * CODE_POINTS, 8))
    if totals == c.NULL:
        raise MemoryError
    point: u32 = 0
    highest: u32 = 0
    piece: c.size_t
    try:
        text: c.p_uchar = c.cast(c.p_uchar, address_of(counts.data))
        bounds: c.pointer[u64] = c.cast(c.pointer[u64], address_of(counts.bounds))
        times: c.pointer[u64] = c.cast(c.pointer[u64], address_of(counts.times))
        for piece in range(counts.size):
            at: c.p_uchar = text + bounds[piece]
            is_later: c.bint = False
            while at < text + bounds[piece + 1]:
                at = read_point(at, c.address(point))
                totals[2 * point + is_later] += times[piece]
                is_later, highest = True, max(highest, point)
            if piece % BETWEEN_SIGNALS == 0:
                PyErr_CheckSignals()
        first = {point: totals[2 * point] for point in range(highest + 1) if totals[2 * point]}
        return first, {point: totals[2 * point + 1] for point in range(highest + 1) if totals[2 * point + 1]}
    finally:
        free(totals)
