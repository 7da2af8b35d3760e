# unit: baseline
"""Lays texts out as the rows of a model's input, as tokenizers does. `tokmill.inputs` is its Python side."""

from typing import Any

import cython as c
from cython.cimports.cpython.exc import PyErr_CheckSignals
from cython.cimports.libc.stdint import int64_t as i64
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.machine import untrack

from tokmill.engine.native.memory import Buffer, address_of, extend, release, reserve
from tokmill.errors import ArgumentError, LimitError

MAX_OVERFLOW_ROWS = c.declare(c.const[i64], 1 << 24)  # pairs multiply their windows

Range = c.struct(start=i64, stop=i64)
# `texts` are the tokens that a row has of the first and the second text, as ranges of their batches' ids.
Row = c.struct(source=i64, texts=Range[2])
# One text, cut into `count` windows of `size` tokens.
Windows = c.struct(whole=Range, size=i64, step=i64, count=i64)
# A slot of the frame. It has `value` once if `text` is -1, and else once for each token of that text, unless there
# are `ids` to copy.
Cell = c.struct(text=i64, value=i64, ids=c.pointer[u32])


@c.cfunc
def share(first: i64, second: i64, room: i64, strategy: str) -> tuple[i64, i64]:
    """How many tokens each of two texts keeps."""
    if first + second <= room or room == 0:
        return min(first, room), min(second, room)
    if strategy == "longest_first":
        shorter: i64 = min(first, second, room // 2)
        return (shorter, room - shorter) if first <= second else (room - shorter, shorter)
    if strategy == "only_first" and second < room:
        return room - second, second
    if strategy == "only_second" and first < room:
        return first, room - first
    raise ArgumentError(f"{strategy} cannot bring texts of {first} and {second} tokens to {room}. Raise max_length.")


@c.cfunc
def cut(whole: Range, size: i64, stride: i64, overflow: c.bint) -> Windows:
    extra: i64 = whole.stop - whole.start - size
    if extra == 0 or not overflow:
        return Windows(whole, size, 0, 1)
    if stride >= size:
        raise ArgumentError(
            f"max_length leaves a text {size} tokens in each row, and stride is {stride}, so no row would have a new "
            "token. Raise max_length, or lower stride."
        )
    step: i64 = size - stride
    return Windows(whole, size, step, 1 + (extra + step - 1) // step)


@c.cfunc
@c.inline
@c.exceptval(check=False)
def window(windows: Windows, number: i64, from_end: c.bint) -> Range:
    if from_end:
        stop: i64 = windows.whole.stop - number * windows.step
        return Range(max(stop - windows.size, windows.whole.start), stop)
    start: i64 = windows.whole.start + number * windows.step
    return Range(start, min(start + windows.size, windows.whole.stop))


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def repeat(out: c.pointer[i64], value: i64, count: i64) -> c.pointer[i64]:
    index: i64
    for index in range(count):
        out[index] = value
    return out + count


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def cell_size(cell: Cell, row: c.pointer[Row]) -> i64:
    return 1 if cell.text < 0 else row.texts[cell.text].stop - row.texts[cell.text].start


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def write_cell(out: c.pointer[i64], cell: Cell, row: c.pointer[Row]) -> c.pointer[i64]:
    size: i64 = cell_size(cell, row)
    if cell.ids == c.NULL:
        return repeat(out, cell.value, size)
    ids: c.pointer[u32] = cell.ids + row.texts[cell.text].start
    index: i64
    for index in range(size):
        out[index] = ids[index]
    return out + size


@c.final
@c.cclass
class Rows:
    """`buffers` are those of one batch, or two of equal length. Each of `slots` is a text, 0 or 1, or else -1."""

    buffers: list
    slots: i64
    rows: Buffer
    cells: Buffer
    scratch: Buffer
    column: list
    pad: i64
    width: i64
    on_left: c.bint

    def __cinit__(self, buffers: list, slots: tuple) -> None:
        self.buffers, self.slots = buffers, len(slots)
        cells: c.pointer[Cell] = c.cast(c.pointer[Cell], extend(c.address(self.cells), len(slots) * c.sizeof(Cell)))
        for index, text in enumerate(slots):
            cells[index] = Cell(text, 0, c.NULL)

    def __dealloc__(self) -> None:
        release(c.address(self.rows))
        release(c.address(self.cells))
        release(c.address(self.scratch))

    def __len__(self) -> int:
        return self.rows.size // c.sizeof(Row)

    def plan(self, room: i64, strategy: str, from_end: c.bint, overflow: c.bint, stride: i64) -> None:
        """Makes the rows, each with at most `room` tokens of its texts."""
        first: c.pointer[i64] = c.cast(c.pointer[i64], address_of(self.buffers[0][1]))
        second: c.pointer[i64] = c.NULL
        if len(self.buffers) == 2:
            second = c.cast(c.pointer[i64], address_of(self.buffers[1][1]))
        source: i64
        for source in range(self.buffers[0][1].nbytes // 8 - 1):
            a: Range = Range(first[source], first[source + 1])
            b: Range = Range(0, 0) if second == c.NULL else Range(second[source], second[source + 1])
            sizes: tuple[i64, i64] = share(a.stop - a.start, b.stop - b.start, room, strategy)
            self.add_rows(source, cut(a, sizes[0], stride, overflow), cut(b, sizes[1], stride, overflow), from_end)

    @c.cfunc
    def add_rows(self, source: i64, a: Windows, b: Windows, from_end: c.bint) -> c.int:
        """Every window of one text with every window of the other, in tokenizers' order."""
        if a.count > (MAX_OVERFLOW_ROWS + 1 + source - c.cast(i64, self.rows.size // c.sizeof(Row))) // b.count:
            raise LimitError(f"The overflow needs over {MAX_OVERFLOW_ROWS:,} rows. Pass fewer texts, or lower stride.")
        number: i64
        for number in range(a.count * b.count):
            pick: i64 = 0 if number == 0 else (number + b.count - 2) % (a.count * b.count - 1) + 1
            row: c.pointer[Row] = c.cast(c.pointer[Row], extend(c.address(self.rows), c.sizeof(Row)))
            row.source = source
            row.texts[0], row.texts[1] = window(a, pick // b.count, from_end), window(b, pick % b.count, from_end)
        return 0

    def table(self) -> bytes:
        """Five 64-bit numbers for each row: its source, then the start and stop of each text."""
        return self.rows.data[: self.rows.size] if self.rows.size else b""

    def measure(self) -> tuple[i64, i64, i64]:
        """The number of tokens in the shortest row, in the longest, and in all."""
        shortest: i64 = self.length(0) if self.rows.size else 0
        longest: i64 = 0
        total: i64 = 0
        number: i64
        for number in range(len(self)):
            length: i64 = self.length(number)
            shortest, longest, total = min(shortest, length), max(longest, length), total + length
        return shortest, longest, total

    def pad_to(self, width: i64, on_left: c.bint) -> None:
        self.width, self.on_left = width, on_left

    @c.cfunc
    def choose(self, values: list) -> c.int:
        """A column has a value for each slot of the frame, or None for a text's ids, and then one for the padding."""
        cells: c.pointer[Cell] = c.cast(c.pointer[Cell], self.cells.data)
        for slot in range(self.slots):
            cells[slot].value, cells[slot].ids = values[slot] or 0, c.NULL
            if values[slot] is None:
                cells[slot].ids = c.cast(c.pointer[u32], address_of(self.buffers[cells[slot].text][0]))
        self.column, self.pad = values, values[self.slots]
        return 0

    def fill(self, column: list, array: Any) -> None:
        """Writes the rows end to end, into an int64 array of their size."""
        self.choose(column)
        out: c.pointer[i64] = c.cast(c.pointer[i64], address_of(array))
        end: c.pointer[i64] = out + c.cast(i64, array.nbytes) // 8
        number: i64
        for number in range(len(self)):
            if max(self.length(number), self.width) > end - out:
                raise ArgumentError("The array is too small for the rows.")
            out = self.write_row(out, number)

    def lists(self, column: list, first: i64, stop: i64) -> list:
        return [self.as_list(column, number) for number in range(max(first, 0), min(stop, len(self)))]

    @c.cfunc
    def as_list(self, column: list, number: i64) -> list:
        PyErr_CheckSignals()
        size: i64 = max(self.length(number), self.width)
        row: list = [column[self.slots]] * size  # padding is most of many rows, so it shares one int
        untrack(c.cast(c.p_void, row))  # ints form no cycles, and the collector's visits take as long as all the rest
        if column is not self.column:  # checked here, as another thread may have run in the calls above
            self.choose(column)
        values: c.pointer[i64] = c.cast(c.pointer[i64], reserve(c.address(self.scratch), size * c.sizeof(i64)))
        self.write_row(values, number)
        index: i64
        for index in range(size):
            if values[index] != self.pad:
                row[index] = values[index]
        return row

    @c.cfunc
    @c.exceptval(check=False)
    def length(self, number: i64) -> i64:
        length: i64 = 0
        slot: i64
        for slot in range(self.slots):
            length += cell_size(c.cast(c.pointer[Cell], self.cells.data)[slot], self.row(number))
        return length

    @c.cfunc
    @c.exceptval(check=False)
    def row(self, number: i64) -> c.pointer[Row]:
        return c.cast(c.pointer[Row], self.rows.data) + number

    @c.cfunc
    @c.exceptval(check=False)
    def write_row(self, out: c.pointer[i64], number: i64) -> c.pointer[i64]:
        padding: i64 = max(self.width - self.length(number), 0)
        out = repeat(out, self.pad, padding if self.on_left else 0)
        slot: i64
        for slot in range(self.slots):
            out = write_cell(out, c.cast(c.pointer[Cell], self.cells.data)[slot], self.row(number))
        return repeat(out, self.pad, 0 if self.on_left else padding)
