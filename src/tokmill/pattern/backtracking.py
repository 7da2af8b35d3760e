"""Runs any pattern on the `regex` library, with every class spelled out so that its Unicode version plays no part.

Processor time is earned by getting on through the text, so a search that is stuck is refused however long the text is.
"""

import threading
import time
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from tokmill.errors import LimitError
from tokmill.pattern.parser import parse
from tokmill.pattern.writing import Writer
from tokmill.spec import Pattern
from tokmill.unicode.sets import Ranges

Span = tuple[int, int]

# The time that may pass unearned. One match may honestly be the whole text, so it grows a little with the length.
BASE_SECONDS = 1.0
SEARCH_SECONDS_PER_CHARACTER = 0.3e-6
# What progress earns: several times what it costs a pattern that does not backtrack.
SECONDS_PER_CHARACTER = 2e-6
SECONDS_PER_MATCH = 15e-6
SECONDS_PER_TEXT = 50e-6
_SLICE_SECONDS = 0.05
_STRIDE = 1 << 16
_FAN_OUT = 6


class _RegexWriter(Writer):
    end = r"\Z"

    def code(self, point: int) -> str:
        return chr(point)

    def reference(self, number: int) -> str:
        return f"\\g<{number}>"

    def brackets(self, ranges: Ranges, negated: bool = False) -> str:
        """The library tries a class's ranges one by one, so a large class is written as a search tree."""
        if len(ranges) <= 2 * _FAN_OUT:
            return super().brackets(ranges, negated)
        size = -(-len(ranges) // _FAN_OUT)
        groups = (ranges[start : start + size] for start in range(0, len(ranges), size))
        branches = (f"[{self.brackets(((group[0][0], group[-1][1]),))}&&{self.brackets(group)}]" for group in groups)
        return f"[{'^' * negated}{''.join(branches)}]"


class _Debt(threading.local):
    """Unearned time that a thread carries on, since a text may come as many pieces, each nearly too hard."""

    seconds = 0.0
    since = 0.0

    def is_too_high_after(self, unearned: float, began: float) -> bool:
        """Time between pieces pays it off. No one piece counts for much, as its time may be the garbage collector's."""
        self.seconds = max(0.0, self.seconds - (began - self.since)) + min(unearned, BASE_SECONDS / 3)
        self.since = time.monotonic()
        is_too_high = self.seconds > BASE_SECONDS
        self.seconds *= not is_too_high
        return is_too_high


_debt = _Debt()


@lru_cache(maxsize=64)
def _compiled(pattern: Pattern, as_skipper: bool) -> Any:
    """A skipper passes over the places where no match starts, up to a stride of them."""
    import regex

    source = _RegexWriter({}).write(parse(pattern))
    source = f"(?:(?!{source})(?s:.)){{0,{_STRIDE}}}" if as_skipper else source
    return regex.compile(source, regex.VERSION1, cache_pattern=False)


def find_matches(pattern: Pattern, text: str) -> Iterator[Span]:
    """The (start, end) of each match, in characters, as the pattern's own engine lists them."""
    allowed, began = BASE_SECONDS + SEARCH_SECONDS_PER_CHARACTER * len(text), time.monotonic()
    position, last, unearned, timeout, is_stalled = 0, (-1, -1), 0.0, _SLICE_SECONDS, False
    while position <= len(text):
        compiled, skipper = _compiled(pattern, False), _compiled(pattern, True) if is_stalled else None
        matches, start = [last], time.thread_time()
        try:
            reached = _search(compiled, skipper, text, position, timeout, matches, pattern.dialect == "python")
        except TimeoutError:
            reached = max(position, matches[-1][1])
        except MemoryError:
            raise _too_hard(pattern, text, "memory") from None
        earned = SECONDS_PER_CHARACTER * (reached - position) + SECONDS_PER_MATCH * (len(matches) - 1)
        unearned = max(0.0, unearned) + time.thread_time() - start - earned
        if unearned > allowed:
            raise _too_hard(pattern, text, "time")
        if reached == position:  # the library's clock also runs while a thread waits for a core, hence the doubling
            timeout, is_stalled = max(allowed - unearned, 2 * timeout), True
        elif len(matches) > 1:
            timeout, is_stalled = _SLICE_SECONDS, False
        yield from matches[1:]
        position, last = reached, matches[-1]
    if _debt.is_too_high_after(unearned - SECONDS_PER_TEXT, began):
        raise _too_hard(pattern, text, "time")


def _search(
    compiled: Any, skipper: Any, text: str, position: int, timeout: float, matches: list[Span], is_python: bool
) -> int:
    """Appends matches, and returns where to go on. With a skipper it takes one step, so that its progress shows.

    Unlike Python, the other engines move on by a character after an empty match, and drop one that touches the last.
    """
    first = skipper.match(text, position, timeout=timeout).end() if skipper else position
    if first == position + _STRIDE:
        return first
    for match in compiled.finditer(text, first, timeout=timeout):
        start, end = span = match.span()
        if span != matches[-1] if is_python else end != matches[-1][1]:
            matches.append(span)
        if start == end and not is_python:
            return end + 1
        if skipper and end > position:
            return end
    return len(text) + 1


def _too_hard(pattern: Pattern, text: str, resource: str) -> LimitError:
    return LimitError(
        f"The pattern {pattern.source[:60]!r} takes too much {resource} on a text of {len(text):,} characters. "
        "Remove its nested or overlapping repeats."
    )
