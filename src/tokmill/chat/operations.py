"""What a template's operators, filters and calls do: the same as in Jinja, but charged and traced."""

import operator
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from functools import partial, reduce
from types import GeneratorType
from typing import Any

from tokmill.chat.budget import FORMATTING, GROWING, ITEM_WEIGHT, Budget, digits
from tokmill.chat.markers import Markers
from tokmill.chat.tracing import Traced, follow, follow_cut, follow_format, is_traced, joined, mask_of, traced

_TEXT = frozenset({str, Traced})
# These return slices of their subject, whatever they look for in it.
_CUTTING = frozenset(
    {"trim", "strip", "lstrip", "rstrip", "removeprefix", "removesuffix"}
    | {"split", "rsplit", "splitlines", "partition", "rpartition"}
)
_CHANGING_CASE = frozenset({"lower", "upper", "title", "capitalize", "casefold", "swapcase"})
_SELECTING = frozenset({"select", "reject", "selectattr", "rejectattr"})
# These return a value that exists already, or a view of one.
_CHOOSING = frozenset({"get", "default", "d", "first", "last", "length", "count", "items", "keys", "values", "cycle"})


class Run(Budget):
    """One rendering. An event is an item of an outermost loop, or None at its end, with the pieces written by then."""

    __slots__ = ("events", "generated", "markers", "pieces")

    def __init__(self, size: int, messages: int, markers: Markers) -> None:
        super().__init__(size, messages)
        self.markers = markers
        self.pieces: list[str] = []
        self.events: list[tuple[Any, int]] = []
        self.generated: list[int] = []  # the pieces written by the start, then by the end, of each generation block


# It is unset while a template compiles, so Jinja's attempts to fold constants fail, and nothing runs uncharged.
RUN: ContextVar[Run] = ContextVar("run")


def apply(name: str, subject: Any, arguments: Sequence[Any], compute: Callable[[], Any]) -> Any:
    """Runs the filter or method `name`."""
    run = RUN.get()
    if name in GROWING:
        run.spend(run.foresee(name, subject, arguments))
    result = compute()
    if name in _CHOOSING:
        run.spend(0)
        return result
    if isinstance(result, GeneratorType):  # run now, since a long chain of lazy filters would overflow the C stack
        items = list(result)
        run.spend(len(items) * ITEM_WEIGHT if name in _SELECTING else run.weigh(items))
        return iter(items)
    if isinstance(result, str):
        run.spend(len(result))
    else:
        run.spend(len(result) * ITEM_WEIGHT if name == "list" else run.weigh(result))
    if name in _CUTTING:
        return _traced_cut(result, name, subject, arguments) if is_traced(subject) else result
    if not isinstance(result, str) or is_traced(result):
        return result
    return _traced_result(result, name, subject, arguments, run.markers)


def _traced_cut(result: Any, name: str, subject: str, arguments: Sequence[Any]) -> Any:
    if name in ("split", "rsplit"):
        return follow_cut(result, subject, gap=next((len(item) for item in arguments if isinstance(item, str)), 0))
    return follow_cut(result, subject, start=len(subject) - len(result) if name == "removeprefix" else 0)


def _traced_result(result: str, name: str, subject: Any, arguments: Sequence[Any], markers: Markers) -> str:
    rebuilt = None
    if name in FORMATTING and is_traced(subject):
        rebuilt = follow_format(result, subject, arguments)
    elif name == "join" and isinstance(subject, list | tuple):
        rebuilt = _interleaved(map(str, subject), str(arguments[0]) if arguments else "")
    elif name == "replace" and len(arguments) == 2 and all(type(item) in _TEXT for item in (subject, *arguments)):
        old, new = arguments
        if not is_traced(subject) and not is_traced(new):
            return result
        rebuilt = _interleaved(follow_cut(subject.split(old), subject, gap=len(old)), new) if old else None
    elif name in _CHANGING_CASE and is_traced(subject) and len(result) == len(subject):
        return traced(result, mask_of(subject))
    elif name == "+":
        rebuilt = joined([subject, *arguments])
    if rebuilt is not None and rebuilt == result:
        return traced(result, mask_of(rebuilt))
    return follow(result, [subject, *arguments], markers)


def _interleaved(items: Iterable[str], separator: str) -> str:
    return joined([part for item in items for part in (separator, item)][1:])


def concatenate(parts: Sequence[str]) -> str:
    RUN.get().spend(sum(map(len, parts)))
    return joined(parts)


def add(*terms: Any) -> Any:
    """A whole chain of `+`."""
    if _TEXT.issuperset(map(type, terms)):
        return concatenate(terms)
    return reduce(_add_two, terms)


def _add_two(left: Any, right: Any) -> Any:
    if type(left) is int and type(right) is int:
        return left + right
    return apply("+", left, [right], partial(operator.add, left, right))


def multiply(left: Any, right: Any) -> Any:
    run = RUN.get()
    for repeated, times in (left, right), (right, left):
        if isinstance(repeated, str | bytes | list | tuple) and isinstance(times, int):
            run.spend(run.weigh(repeated) * max(times, 0))
            result: Any = repeated * times
            return traced(result, mask_of(repeated) * times) if isinstance(repeated, str) else result
    return built(left * right)


def power(base: Any, exponent: Any) -> Any:
    if isinstance(base, int) and isinstance(exponent, int):
        digits((base.bit_length() - 1) * exponent)
    return built(base**exponent)


def modulo(left: Any, right: Any) -> Any:
    if not isinstance(left, str | bytes):
        return left % right
    return apply("%", left, right if isinstance(right, tuple) else [right], partial(operator.mod, left, right))


def text(value: Any) -> str:
    """A value as `{{ }}` and `~` write it."""
    return value if isinstance(value, str) else apply("string", value, (), partial(str, value))


def tilde(*values: Any) -> str:
    return concatenate(list(map(text, values)))


def cut(value: Any, start: Any, stop: Any, step: Any) -> Any:
    result = value[start:stop:step]
    RUN.get().spend(len(result) if isinstance(result, str | list | tuple) else 0)
    return traced(result, mask_of(value)[start:stop:step]) if is_traced(value) else result


def built(value: Any) -> Any:
    run = RUN.get()
    run.spend(run.weigh(value))
    return value


def step(value: Any) -> Any:
    RUN.get().spend(0)
    return value


def note_item(item: Any) -> None:
    run = RUN.get()
    run.spend(ITEM_WEIGHT**2)
    run.events.append((item, len(run.pieces)))


def note_generation(_: None) -> None:
    run = RUN.get()
    run.spend(ITEM_WEIGHT)
    run.generated.append(len(run.pieces))


HOOKS: tuple[Callable[..., Any], ...] = (
    *(add, multiply, power, modulo, text, tilde, cut),
    *(built, step, note_item, note_generation),
)
