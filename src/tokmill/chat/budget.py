"""How long a template may run, and how much it may build.

Every value that a template holds weighs at most `largest`, so no single step takes long; each step looks at the clock.
An operation that can outgrow its operands many times over is charged before it runs.
"""

import re
from collections.abc import ItemsView, KeysView, Sequence, ValuesView
from operator import length_hint
from time import monotonic, thread_time
from typing import Any

from tokmill.errors import LimitError

SECONDS = 1.0  # of processor time; published templates take under a millisecond
SECONDS_PER_MESSAGE = 0.01  # some of them search all messages for each message
SECONDS_PER_CHARACTER = 1e-6
LARGEST = 2**22  # characters in one value
LARGEST_PER_CHARACTER = 32
COPIES = 16  # of the largest value, in all
MAX_BITS = 2**14
ITEM_WEIGHT = 8
_STEP_WEIGHT = 40  # so that a filter walks about 100,000 items, as many as range() gives
_LOOK_EVERY = 0.01
_STEPS_PER_CHARACTER = 256  # what a search that is quadratic at worst may take, for each character of the budget
_ADVICE = "Check the template, or pass another as template=."
_COLLECTIONS = (list, tuple, set, KeysView, ValuesView, ItemsView)


class Budget:
    """The limits of one rendering, which grow with the conversation's `size` and its number of `messages`."""

    __slots__ = ("_look_at", "_remaining", "_seconds", "_started", "largest")

    def __init__(self, size: int, messages: int) -> None:
        self.largest = LARGEST + LARGEST_PER_CHARACTER * size
        self._remaining = COPIES * (self.largest + messages * size)  # a template may append each turn to one string
        self._seconds = SECONDS + SECONDS_PER_MESSAGE * messages + SECONDS_PER_CHARACTER * size
        self._look_at = monotonic() + _LOOK_EVERY
        self._started: float | None = None

    def spend(self, size: int) -> None:
        self._remaining -= size
        if size > self.largest or self._remaining < 0:
            raise LimitError(
                f"The chat template builds too much text: the limit for this conversation is {self.largest:,} "
                f"characters in one value, and {COPIES} times that in all. {_ADVICE}"
            )
        if monotonic() > self._look_at:
            self._look()

    def _look(self) -> None:
        """Processor time is slow to read, but unlike the wall clock it stands still on a busy machine."""
        now = thread_time()
        if self._started is None:
            self._started = now
        if now - self._started > self._seconds:
            raise LimitError(f"The chat template is still running after {self._seconds:.1f} seconds. {_ADVICE}")
        self._look_at = monotonic() + _LOOK_EVERY

    def weigh(self, value: Any) -> int:
        """About the length of the value as indented text. It stops counting past the limit."""
        weight, depth, level = 0, 0, [value]
        while level:
            below: list[Any] = []
            for item in level:
                if isinstance(item, str | bytes):
                    weight += len(item)
                elif isinstance(item, dict):
                    below += item
                    below += item.values()
                elif isinstance(item, int):
                    weight += digits(item.bit_length())
                elif isinstance(item, _COLLECTIONS):
                    below += item
                if len(below) > self.largest:
                    return len(below)
            depth += 1
            weight += len(below) * (ITEM_WEIGHT + depth)
            level = below if weight <= self.largest else []
        return weight

    def foresee(self, name: str, subject: Any, arguments: Sequence[Any]) -> int:
        """A bound on what the filter or method `name`, one of `GROWING`, builds or searches."""
        if not arguments and name not in _COSTLY_ALONE:
            return 0
        widest = max([0, *(abs(item) if isinstance(item, int) else self.weigh(item) for item in arguments)])
        if name in _ITEM_BY_ITEM:
            return length_hint(subject) * (_STEP_WEIGHT + widest // ITEM_WEIGHT)
        if name in _PADDING:
            return widest * (ITEM_WEIGHT if name in ("batch", "slice") else 1)
        if name in FORMATTING:
            return self._formatted(str(subject), arguments)
        if name == "replace" and isinstance(subject, str) and arguments and isinstance(arguments[0], str):
            return subject.count(arguments[0]) * max(map(self.weigh, arguments[1:]), default=0)
        if name == "indent":
            return (len(str(subject).splitlines()) + 1) * widest
        if name == "sum":  # of lists, which copies the whole for each
            return len(subject) * self.weigh(subject) // _STEPS_PER_CHARACTER
        if name == "join":
            return length_hint(subject) * (ITEM_WEIGHT + widest)
        weight = self.weigh(subject)
        if name in _SEARCHING:
            return weight * widest // _STEPS_PER_CHARACTER
        if name in _QUADRATIC:
            return weight * (widest + weight // _STEPS_PER_CHARACTER)
        return weight * widest

    def _formatted(self, layout: str, values: Sequence[Any]) -> int:
        fields = re.findall(r"%(?:\([^%)]*\))?[^%a-zA-Z]*|\{[^{}]*\{?", layout)
        heaviest = max(map(self.weigh, values), default=0)
        widths = "".join(fields)
        if any("*" in field or "(" in field or field[1:].endswith("{") for field in fields):
            widths += layout + repr(values)  # a width may be one of the values
        widest = max((int(number[:20]) for number in re.findall(r"[1-9]\d*", widths)), default=0)
        return len(fields) * (heaviest + widest)


def digits(bits: int) -> int:
    if bits > MAX_BITS:
        raise LimitError(f"The chat template makes a number of over {MAX_BITS:,} bits. {_ADVICE}")
    return bits // 3


FORMATTING = frozenset({"format", "format_map", "%", "strftime_now"})
_PADDING = frozenset({"center", "ljust", "rjust", "zfill", "to_bytes", "batch", "slice"})
_SEARCHING = frozenset({"strip", "lstrip", "rstrip", "trim", "rsplit", "rfind", "rindex", "rpartition"})
_QUADRATIC = frozenset({"wordwrap", "urlize", "striptags", "pprint"})
_MULTIPLYING = frozenset({"replace", "indent", "join", "tojson", "expandtabs", "translate", "sum"})
_ITEM_BY_ITEM = frozenset(
    {"select", "reject", "selectattr", "rejectattr", "map", "groupby", "sort", "unique", "min", "max"}
)
_COSTLY_ALONE = FORMATTING | _QUADRATIC | _ITEM_BY_ITEM
GROWING = _COSTLY_ALONE | _PADDING | _SEARCHING | _MULTIPLYING
