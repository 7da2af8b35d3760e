"""Runs any pattern on the `regex` library, with every class spelled out so that its Unicode version plays no part."""

import time
from collections.abc import Iterable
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
    compiled, matches = _compiled(pattern), list[tuple[int, int]]()
    timeout = seconds = BASE_SECONDS + SECONDS_PER_CHARACTER * len(text)
    deadline = time.thread_time() + seconds
    position = 0
    while position <= len(text):
        if time.thread_time() > deadline:
            raise _too_hard(pattern, text, f"{seconds:.0f} s")
        try:
            position = _extend(matches, compiled.finditer(text, position, timeout=timeout), pattern) or len(text) + 1
        except TimeoutError:
            # The library's clock counts the work of all threads, so this one may have time left.
            position, timeout = max(position, matches[-1][1] if matches else 0), timeout * 1.25
        except MemoryError:
            raise _too_hard(pattern, text, "the memory that a search may take") from None
    return matches


def _extend(matches: list[tuple[int, int]], found: Iterable[Any], pattern: Pattern) -> int | None:
    """Returns where the search must start afresh, if anywhere.

    Unlike Python, the other engines move on by a character after an empty match, and drop one that touches the last.
    """
    is_python = pattern.dialect == "python"
    for match in found:
        start, end = span = match.span()
        if not matches or (span != matches[-1] if is_python else end != matches[-1][1]):
            matches.append(span)
        if start == end and not is_python:
            return end + 1
    return None


def _too_hard(pattern: Pattern, text: str, limit: str) -> LimitError:
    return LimitError(
        f"The pattern {pattern.source[:60]!r} needs over {limit} for a text of {len(text):,} characters. "
        "Remove its nested or overlapping repeats."
    )
