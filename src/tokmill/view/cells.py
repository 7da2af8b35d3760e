"""Cuts a text into cells of whole characters, and lines up the cells of several tokenizers."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING

from tokmill.printing import printable

if TYPE_CHECKING:
    from tokmill.tokenizer import Tokenizer

SHADES = 5
SIGNS = {" ": "·", "\n": "↵", "\t": "→"}
SPECIAL_SIGN = "*"


@dataclass
class Cell:
    """One token; or all those that share a character; or, with no ids, text that the tokenizer drops."""

    start: int
    end: int
    ids: list[int] = field(default_factory=list)
    shade: int = 0
    is_special: bool = False
    is_trained: bool = False

    @property
    def label(self) -> str:
        return "+".join(map(str, self.ids)) + SPECIAL_SIGN * self.is_special


@dataclass
class Row:
    name: str
    tok: Tokenizer
    text: str
    cells: list[Cell]
    trained: int | None  # how many of a conversation's tokens have a label

    @property
    def summary(self) -> str:
        parts = [_counted(sum(len(cell.ids) for cell in self.cells), "token"), _counted(len(self.text), "character")]
        if specials := sum(cell.is_special for cell in self.cells):
            parts.append(f"{specials:,} special ({SPECIAL_SIGN})")
        if self.trained is not None:
            parts.append(f"{self.trained:,} trained (underlined)")
        return (f"{printable(self.name)}: " if self.name else "") + ", ".join(parts)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def row_of(
    name: str, tok: Tokenizer, text: str, spans: Sequence[tuple[int, int, int]], trained: Sequence[bool] | None = None
) -> Row:
    """The cells cover the text once, in order."""
    specials = set(tok.specials.values())
    cells: list[Cell] = []
    covered = made = 0
    for index, (id, start, end) in enumerate(spans):
        if start > covered:
            cells.append(Cell(covered, start))
        if start >= covered:
            cells.append(Cell(start, end, shade=made % SHADES))
            made += 1
        cell = cells[-1]
        cell.ids.append(id)
        cell.end = covered = max(covered, end)
        cell.is_special |= id in specials
        cell.is_trained |= bool(trained and trained[index])
    if covered < len(text):
        cells.append(Cell(covered, len(text)))
    return Row(name, tok, text, cells, None if trained is None else sum(trained))


def columns(rows: Sequence[Row]) -> Iterator[tuple[list[list[Cell]], bool]]:
    """Each row's cells, up to the next place at which all rows have a boundary; and whether a line ends there."""
    text, positions, start = rows[0].text, [0] * len(rows), 0
    shared = set.intersection(*({cell.end for cell in row.cells} | {len(text)} for row in rows))
    for end in sorted(shared):
        column = []
        for number, row in enumerate(rows):
            first = positions[number]
            while positions[number] < len(row.cells) and row.cells[positions[number]].end <= end:
                positions[number] += 1
            column.append(row.cells[first : positions[number]])
        yield column, "\n" in text[start:end]
        start = end


def runs(text: str) -> Iterator[tuple[str, bool]]:
    """What to draw, in runs; and whether each is made of signs for characters that cannot be seen."""
    if text and unicodedata.category(text[0]).startswith("M"):
        yield "◌", True  # or the mark would join the cell before
    for is_sign, characters in groupby(text, lambda character: character in SIGNS or not character.isprintable()):
        yield printable("".join(SIGNS.get(character, character) for character in characters)), is_sign
