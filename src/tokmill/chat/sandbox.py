"""Jinja's immutable sandbox, with the settings and the functions that transformers gives a chat template."""

import json
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial, wraps
from typing import Any, NoReturn

from jinja2.defaults import DEFAULT_FILTERS
from jinja2.ext import loopcontrols
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment, SecurityError, safe_range
from jinja2.utils import Cycler, Joiner, Namespace

from tokmill.chat.budget import digits
from tokmill.chat.operations import HOOKS, RUN, apply, concatenate, step
from tokmill.chat.rewriting import GenerationTag, hook_name

_DICT_ATTRIBUTES = frozenset(dir(dict))


class Refusal(Exception):
    """The template itself turns the conversation down."""


class _Namespace(Namespace):
    """It keeps no name that Python looks up by itself, and does not print what it holds, which may be any amount."""

    def __init__(self, /, *args: Any, **kwargs: Any) -> None:
        super().__init__()
        for name, value in dict(*args, **kwargs).items():
            self[name] = value

    def __setitem__(self, name: str, value: Any) -> None:
        if isinstance(name, str) and name.startswith("_"):
            raise SecurityError(f"a namespace cannot hold {name!r}")
        Namespace.__setitem__(self, name, value)

    def __repr__(self) -> str:
        return "<Namespace>"


class _Dict:
    """Makes dicts, and unlike the class gives no access to their unbound methods."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> dict[Any, Any]:
        return dict(*args, **kwargs)

    def fromkeys(self, *args: Any) -> dict[Any, Any]:
        return dict.fromkeys(*args)


def raise_exception(message: str) -> NoReturn:
    raise Refusal(message)


def strftime_now(format: str) -> str:
    return apply("strftime_now", format, (), partial(datetime.now().strftime, format))


def _tojson(
    value: Any, ensure_ascii: bool = False, indent: Any = None, separators: Any = None, sort_keys: bool = False
) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys)


def _round(value: float, precision: int = 0, method: Any = "common") -> float:
    digits(abs(precision))
    return DEFAULT_FILTERS["round"](value, precision, method)  # type: ignore[operator]


def _charged(name: str, function: Any) -> Callable[..., Any]:
    first = int(hasattr(function, "jinja_pass_arg"))  # Jinja gives some filters its context first

    @wraps(function)
    def charged(*args: Any, **kwargs: Any) -> Any:
        RUN.get()
        subject = args[first]
        if name in ("join", "sum"):
            subject = apply("list", subject, (), partial(list, subject))
            args = (*args[:first], subject, *args[first + 1 :])
        arguments = (*args[first + 1 :], *kwargs.values())
        return apply(name, subject, arguments, partial(function, *args, **kwargs))

    return charged


_FILTERS = {
    name: _charged(name, function)
    for name, function in (DEFAULT_FILTERS | {"tojson": _tojson, "round": _round}).items()
} | {hook_name(hook): hook for hook in HOOKS}

GLOBALS = {
    "cycler": Cycler,
    "dict": _Dict(),
    "joiner": Joiner,
    "namespace": _Namespace,
    "raise_exception": raise_exception,
    "range": safe_range,
    "strftime_now": strftime_now,
}


class Sandbox(ImmutableSandboxedEnvironment):
    concat = staticmethod(concatenate)  # type: ignore[assignment]

    def __init__(self) -> None:
        super().__init__(
            trim_blocks=True, lstrip_blocks=True, extensions=[GenerationTag, loopcontrols], optimized=False
        )
        self.filters = _FILTERS

    def getattr(self, obj: Any, attribute: str) -> Any:
        """The usual look-ups cannot be unsafe, and Jinja's own way to them raises and catches an exception."""
        kind = type(obj)
        if kind is dict and attribute not in _DICT_ATTRIBUTES:
            return obj[attribute] if attribute in obj else self.undefined(obj=obj, name=attribute)
        if (kind is LoopContext or kind is _Namespace) and attribute[0] != "_":
            try:
                return getattr(obj, attribute)
            except AttributeError:
                pass
        return super().getattr(obj, attribute)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        if isinstance(function, Macro | LoopContext) or function is _Namespace:
            return step(context.call(function, *args, **kwargs))
        method = getattr(function, "__wrapped__", function)  # the sandbox wraps str.format
        name, subject = getattr(method, "__name__", ""), getattr(method, "__self__", None)
        arguments = (*args, *(value for key, value in kwargs.items() if key != "_loop_vars"))
        if name == "join" and len(args) == 1:
            items = list(args[0]) if isinstance(args[0], Iterator) else args[0]
            args, subject, arguments = (items,), items, (subject,)
        return apply(name, subject, arguments, partial(super().call, context, function, *args, **kwargs))
