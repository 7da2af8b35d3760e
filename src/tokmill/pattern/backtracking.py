"""Runs any pattern on the `regex` library, with every class spelled out so that its Unicode version plays no part."""

import time
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from tokmill.errors import LimitError
from tokmill.pattern.parser import parse
from tokmill.pattern.writing import Writer
from tokmill.spec import Pattern

# The processor time that one text may take. Only a pattern that backtracks wildly comes near it.
BASE_SECONDS = 1.0
SECONDS_PER_CHARACTER = 20e-6


class _RegexWriter(Writer):
    end = r"\Z"

    def code(self, point: int) -> str:
        return chr(point)

    def reference(self, number: int) -> str:
        return f"\\g<{number}>"


@lru_cache(maxsize=64)
def _compiled(pattern: Pattern) -> Any:
    import regex

    return regex.compile(_RegexWriter({}).write(parse(pattern)), regex.VERSION1, cache_pattern=False)


def find_matches(pattern: Pattern, text: str) -> list[tuple[int, int]]:
    """The (start, end) of each match, in characters, as the pattern's own engine lists them."""
    compiled = _compiled(pattern)
    seconds = BASE_SECONDS + SECONDS_PER_CHARACTER * len(text)
    try:
        if pattern.dialect == "python":
            return [found.span() for found in compiled.finditer(text, timeout=seconds)]
        return list(_matches_as_in_rust(compiled, text, time.process_time() + seconds))
    except (TimeoutError, MemoryError):
        raise LimitError(
            f"The pattern {pattern.source[:60]!r} backtracks for over {seconds:.0f} s, or out of memory, on a text of "
            f"{len(text):,} characters. Remove its nested or overlapping repeats."
        ) from None


def _matches_as_in_rust(compiled: Any, text: str, deadline: float) -> Iterator[tuple[int, int]]:
    """There, the search moves on by a character after an empty match, and none may touch the match before it."""
    position, last_end = 0, -1
    while position <= len(text):
        for found in compiled.finditer(text, position, timeout=max(deadline - time.process_time(), 1e-6)):
            start, end = found.span()
            if end != last_end:
                yield start, (last_end := end)
            if start == end:
                position = end + 1
                break
        else:
            return
