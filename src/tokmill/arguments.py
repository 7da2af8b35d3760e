"""Checks of arguments that several calls share."""

import operator
from typing import Any

from tokmill.errors import ArgumentError, ArgumentTypeError


def whole_number(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise ArgumentTypeError(f"{name} must be an int, not {type(value).__name__}.")
    if value < least:
        raise ArgumentError(f"{name} is {value}. Make it {least} or more.")
    return operator.index(value)
