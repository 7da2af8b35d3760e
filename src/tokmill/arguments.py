"""Checks of arguments that several calls share."""

import operator

from tokmill.errors import ArgumentError, ArgumentTypeError


def whole_number(name: str, value: object, least: int | None = None, most: int | None = None) -> int:
    try:
        number = operator.index(None if isinstance(value, bool) else value)  # type: ignore[arg-type]
    except TypeError:
        raise ArgumentTypeError(f"{name} must be an int, not {type(value).__name__}.") from None
    if least is not None and number < least:
        raise ArgumentError(f"{name} is {number}. Make it {least} or more.")
    if most is not None and number > most:
        raise ArgumentError(f"{name} is {number}. Make it {most:,} or less.")
    return number
