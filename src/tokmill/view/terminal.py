"""Draws cells as lines of text, each with a line of ids beneath it. No colour is needed to read them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from tokmill.printing import printable
from tokmill.view.cells import Cell, Row, columns, runs

# Dark on pale, which reads on a light terminal and on a dark one.
SHADE_STYLES = [f"color(16) on color({number})" for number in (153, 223, 157, 218, 183)]
SPECIAL_STYLE = "bold color(231) on color(125)"
SIGN_STYLE = "color(243)"
UNDERLINE = "▔"
NAME_WIDTH = 24


class Box(NamedTuple):
    """The text, the mark of training and the ids of a cell, or of several side by side."""

    text: Text
    underline: str
    label: str


def lines(rows: Sequence[Row], width: int) -> Iterator[Text]:
    names = [_shortened(row.name) + "  " if len(rows) > 1 else "" for row in rows]
    margin = max(map(cell_len, names))
    for number, line in enumerate(_wrapped(rows, width - margin)):
        if number and len(rows) > 1:
            yield Text()
        for name, boxes in zip(names, line, strict=True):
            whole = _joined(boxes)
            yield _line(_padded(name, margin), whole.text)
            if whole.underline.strip():
                yield _line(" " * margin, whole.underline)
            yield _line(" " * margin, (whole.label.rstrip(), "dim"))
    yield Text()
    yield from (Text(row.summary) for row in rows)


def _line(*parts: str | Text | tuple[str, str]) -> Text:
    line = Text.assemble(*parts, overflow="fold")
    line.rstrip()
    return line


def _shortened(name: str) -> str:
    name = printable(name)
    return name if len(name) <= NAME_WIDTH else f"…{name[1 - NAME_WIDTH :]}"


def _padded(text: str, width: int) -> str:
    return text + " " * (width - cell_len(text))


def _box(row: Row, cell: Cell) -> Box:
    style = SPECIAL_STYLE if cell.is_special else SHADE_STYLES[cell.shade] if cell.ids else ""
    parts = [(run, SIGN_STYLE if is_sign else "") for run, is_sign in runs(row.text[cell.start : cell.end])]
    text = Text.assemble(*parts, style=style)
    width = max(text.cell_len, len(cell.label))
    text.pad_right(width - text.cell_len)
    return _widened(Box(Text.assemble(text), UNDERLINE * width * cell.is_trained, cell.label), width + 1)


def _widened(box: Box, width: int) -> Box:
    return Box(box.text + " " * (width - box.text.cell_len), box.underline.ljust(width), box.label.ljust(width))


def _joined(boxes: Sequence[Box]) -> Box:
    texts, underlines, labels = zip(*boxes, strict=True) if boxes else ((), (), ())
    return Box(Text.assemble(*texts), "".join(underlines), "".join(labels))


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
        for boxes in zip_longest(*shares, fillvalue=_joined([])):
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
