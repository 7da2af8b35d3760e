"""Spec -> tables -> ids. `tables` builds the tables in Python; `native` is the compiled code that runs them."""

import os
import sys

from tokmill.errors import TokmillError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

LEVELS = ("baseline", "v3", "v4")
_units: "dict[str, ModuleType]" = {}


def _import(level: str, unit: str) -> "ModuleType | None":
    name = f"{__name__}.built.{level}.{unit}"
    try:
        __import__(name)
    except ModuleNotFoundError as error:
        if not name.startswith(error.name or name):
            raise
        return None
    return sys.modules[name]


def supported_levels() -> tuple[str, ...]:
    """The instruction levels that this processor runs, lowest first."""
    cpu = _import("baseline", "cpu")
    return LEVELS[: 1 + (cpu.highest_level() if cpu else 0)]


def level() -> str:
    """The level in use: the processor's highest, unless TOKMILL_LEVEL names another."""
    supported = supported_levels()
    chosen = os.environ.get("TOKMILL_LEVEL") or supported[-1]
    if chosen not in supported:
        raise TokmillError(f"TOKMILL_LEVEL is {chosen!r}. Unset it, or use one that runs here: {', '.join(supported)}.")
    return chosen


def compiled(unit: str) -> "ModuleType":
    """A compiled unit of `native`, at the level in use if it is built for several."""
    if unit not in _units:
        module = _import(level(), unit) or _import("baseline", unit)
        if module is None:
            raise ImportError(f"tokmill's engine is not compiled ({unit} is missing). Install it with: pip install .")
        _units[unit] = module
    return _units[unit]
