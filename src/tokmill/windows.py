"""Cuts a text to a number of tokens.

A slice may encode otherwise than it did inside the text: it gains a prefix, or its last word merges differently. So
each slice is encoded from its own start, and counted before it is given out.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from tokmill.arguments import whole_number
from tokmill.engine.explaining import not_text
from tokmill.errors import ArgumentError, UnknownTokenError

if TYPE_CHECKING:
    from tokmill.tokenizer import Tokenizer

Spans = list[tuple[int, int, int]]
MARGIN = 256  # characters read past the last token wanted, so that where the reading stops does not change that token
CHARACTERS_PER_TOKEN = 5  # a first guess


class Window(NamedTuple):
    """The length of a slice, and the spans of its tokens."""

    size: int
    spans: Spans


def truncate(tok: Tokenizer, text: str, n: int) -> str:
    _check_text(text)
    n = whole_number("n", n, least=0)
    return text[: _fit(tok, text, 0, n, CHARACTERS_PER_TOKEN * n).size]


def chunks(tok: Tokenizer, text: str, n: int, overlap: int = 0) -> list[str]:
    _check_text(text)
    n, overlap = whole_number("n", n, least=1), whole_number("overlap", overlap, least=0)
    if overlap >= n:
        raise ArgumentError(
            f"overlap is {overlap}, which leaves a chunk of {n} tokens no new text. Make it less than n."
        )
    slices = []
    start = covered = 0
    guess = CHARACTERS_PER_TOKEN * n
    while covered < len(text):
        window = _fit(tok, text, start, n, guess)
        if start + window.size > covered:
            covered, guess = start + window.size, window.size + window.size // 4
            slices.append(text[start:covered])
            start += _overlap_start(window, overlap)
        elif start < covered:  # the overlap left no room for the next character
            start = covered
        else:
            raise ArgumentError(
                f"{text[start]!r} at character {start} takes {tok.count(text[start])} tokens, "
                f"so it fits no chunk of {n}. Make n larger."
            )
    return slices


def _check_text(text: object) -> None:
    if not isinstance(text, str):
        raise not_text(text)


def _fit(tok: Tokenizer, text: str, start: int, n: int, guess: int) -> Window:
    """The slice from `start` that holds the next `n` tokens, or as many as it can. It may be empty."""
    spans = _spans_past(tok, text, start, n, guess)
    if len(spans) <= n:
        return Window(len(text) - start, spans)
    kept, step = n, 1
    while kept > 0:
        if not _is_boundary(spans, kept):
            kept -= 1
        elif tok.count(text[start : start + spans[kept - 1][2]]) <= n:
            return Window(spans[kept - 1][2], spans[:kept])
        else:
            kept, step = kept - step, 2 * step
    return Window(_characters_that_fit(tok, text[start : start + spans[n][2]], n) if n else 0, [])


def _spans_past(tok: Tokenizer, text: str, start: int, n: int, guess: int) -> Spans:
    """The tokens from `start` on: more than `n`, or all that are left."""
    size = guess + 2 * MARGIN
    while True:
        part, is_all = text[start : start + size], start + size >= len(text)
        try:
            spans = tok.spans(part, special="text")
            if is_all or (len(spans) > n and spans[n][1] + MARGIN <= size):
                return spans
        except UnknownTokenError as error:  # it may be a word that `part` cuts short, or one that is not needed
            spans = tok.spans(part[: error.position], special="text")
            if len(spans) > n:
                return spans
            if is_all:
                tok.count(text)  # raises it with its position in the whole text
                raise
        size *= 2


def _is_boundary(spans: Spans, index: int) -> bool:
    """Whether text stands before a token, and no character is shared with it."""
    return 0 < spans[index - 1][2] <= spans[index][1]


def _characters_that_fit(tok: Tokenizer, text: str, n: int) -> int:
    """For a text whose first tokens all end inside characters."""
    size = len(text)
    while size and not _fits(tok, text[:size], n):
        size = size - 1 if size <= MARGIN else size // 2
    return size


def _fits(tok: Tokenizer, text: str, n: int) -> bool:
    try:
        return tok.count(text) <= n
    except UnknownTokenError:
        return False


def _overlap_start(window: Window, overlap: int) -> int:
    """Where the last `overlap` tokens start, or fewer if that is inside a character or at the window's start."""
    spans = window.spans
    candidates = range(max(1, len(spans) - overlap), len(spans))
    return next((spans[index][1] for index in candidates if _is_boundary(spans, index)), window.size)
