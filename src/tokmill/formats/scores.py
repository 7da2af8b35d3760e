"""Unigram scores as tokenizers reads them from JSON.

Its parser makes a float of all the digits and divides by a power of ten, which rounds twice, so about a quarter of
real scores come out one bit off. Those bits decide ties: T5 cuts `-------` by them.
"""

import math
import re

from msgspec import Raw

from tokmill.engine import compiled
from tokmill.errors import LoadError
from tokmill.formats.parsing import AGAIN, quoted

_POWERS = [float(10**exponent) for exponent in range(309)]
_MOST_DIGITS = 20  # of a 64-bit integer
_NUMBER = re.compile(rb"(-?)(\d+)(?:\.(\d+))?(?:[eE]([-+]?\d{1,9}))?")


def read_scores(pieces: list[tuple[str, Raw]]) -> list[tuple[str, float]]:
    return compiled("reader").read_scores(pieces, read_score)


def read_score(literal: bytes) -> float:
    number = _NUMBER.fullmatch(literal)
    if number is None or not math.isfinite(score := _scaled(*number.groups(b""))):
        raise LoadError(f"a piece has the score {quoted(literal.decode(errors='replace'))}, not a number. {AGAIN}")
    return score


def _scaled(sign: bytes, whole: bytes, fraction: bytes, exponent: bytes) -> float:
    digits = (whole + fraction).lstrip(b"0")
    kept = digits[: _MOST_DIGITS - (int(digits[:_MOST_DIGITS] or 0) >= 2**64)]
    power, value = int(exponent or 0) - len(fraction) + len(digits) - len(kept), float(int(sign + (kept or b"0")))
    while value and power <= -len(_POWERS):
        value, power = value / _POWERS[-1], power + len(_POWERS) - 1
    if not value or power >= len(_POWERS):
        return value and math.inf
    return value * _POWERS[power] if power >= 0 else value / _POWERS[-power]


def write_score(score: float) -> bytes:
    """A number that `read_score` takes for this one. The few floats that have none get the nearest."""
    shortest = repr(float(score)).encode()
    if read_score(shortest) == score:
        return shortest
    numerator, denominator = score.as_integer_ratio()
    whole_digits = math.floor(math.log10(abs(score))) + 1
    for places in range(16 - whole_digits, _MOST_DIGITS + 1 - whole_digits):
        digits = numerator * 10 ** max(places, 0) // (denominator * 10 ** max(-places, 0))
        for step in (0, 1, -1):
            literal = b"%de%d" % (digits + step * math.ceil(math.ulp(digits)), -places)
            if read_score(literal) == score:
                return literal
    return shortest
