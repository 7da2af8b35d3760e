"""Draws cells as lines of text, each with a line of ids beneath it. No colour is needed to read them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style

from tokmill.printing import printable
from tokmill.view.cells import Cell, Row, columns, runs

# Dark on pale, which reads on a light terminal and on a dark one.
SHADE_STYLES = [Style.parse(f"color(16) on color({number})") for number in (153, 223, 157, 218, 183)]
SPECIAL_STYLE = Style.parse("bold color(231) on color(125)")
SIGN_STYLE = Style.parse("color(243)")
LABEL_STYLE = Style.parse("dim")
UNDERLINE = "▔"
NAME_WIDTH = 24


class Box(NamedTuple):
    """The text, the mark of training and the ids of a cell, or of several side by side. All have the same width."""

    text: list[Segment]
    underline: str
    label: str


def lines(rows: Sequence[Row], width: int) -> Iterator[list[Segment]]:
    names = [_shortened(row.name) + "  " if len(rows) > 1 else "" for row in rows]
    margin = max(map(cell_len, names))
    for number, line in enumerate(_wrapped(rows, width - margin)):
        if number and len(rows) > 1:
            yield []
        for name, (text, underline, label) in zip(names, map(_joined, line), strict=True):
            while text and not text[-1].text.strip():
                text.pop()
            yield [Segment(set_cell_size(name, margin)), *text]
            if underline.strip():
                yield [Segment(" " * margin + underline.rstrip())]
            yield [Segment((" " * margin + label).rstrip(), LABEL_STYLE)]
    yield []
    yield from ([Segment(row.summary)] for row in rows)


def _shortened(name: str) -> str:
    name = printable(name)
    return name if len(name) <= NAME_WIDTH else f"…{name[1 - NAME_WIDTH :]}"


def _box(row: Row, cell: Cell) -> Box:
    style = SPECIAL_STYLE if cell.is_special else SHADE_STYLES[cell.shade] if cell.ids else Style.null()
    drawn = runs(row.text[cell.start : cell.end])
    text = [Segment(run, style + SIGN_STYLE if is_sign else style) for run, is_sign in drawn]
    used = Segment.get_line_length(text)
    width = max(used, len(cell.label))
    text.append(Segment(" " * (width - used), style))
    return _widened(Box(text, UNDERLINE * width * cell.is_trained, cell.label.ljust(width)), width + 1)


def _widened(box: Box, width: int) -> Box:
    text = [*box.text, Segment(" " * (width - len(box.label)))]
    return Box(text, box.underline.ljust(width), box.label.ljust(width))


def _joined(boxes: Sequence[Box]) -> Box:
    text = [segment for box in boxes for segment in box.text if segment.text]
    return Box(text, "".join(box.underline for box in boxes), "".join(box.label for box in boxes))


def _parts(row: Row, cells: Sequence[Cell], width: int) -> Iterator[Box]:
    """One row's share of a column, in as many parts as it needs to fit."""
    boxes: list[Box] = []
    used = 0
    for box in (_box(row, cell) for cell in cells):
        if boxes and used + len(box.label) > width:
            yield _joined(boxes)
            boxes, used = [], 0
        boxes.append(box)
        used += len(box.label)
    yield _joined(boxes)


def _wrapped(rows: Sequence[Row], width: int) -> Iterator[list[list[Box]]]:
    """For each line of the drawing, the boxes of each row."""
    line: list[list[Box]] = [[] for _ in rows]
    used, is_ended = 0, False
    for column, ends_line in columns(rows):
        shares = (_parts(row, cells, width) for row, cells in zip(rows, column, strict=True))
        for boxes in zip_longest(*shares, fillvalue=Box([], "", "")):
            needed = max(len(box.label) for box in boxes)
            if used and (is_ended or used + needed > width):
                yield line
                line, used = [[] for _ in rows], 0
            for row_boxes, box in zip(line, boxes, strict=True):
                row_boxes.append(_widened(box, needed))
            used, is_ended = used + needed, False
        is_ended = ends_line
    if used:
        yield line
