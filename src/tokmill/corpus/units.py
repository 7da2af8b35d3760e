"""Divides the inputs into units of work. The shards' bytes do not depend on where the divisions fall."""

from itertools import pairwise

from tokmill.corpus.blocks import Reading, Span
from tokmill.corpus.inputs import Input
from tokmill.corpus.reading import is_divisible

MIN_UNIT_BYTES = 1 << 22
MAX_UNIT_BYTES = 1 << 28
FEWEST_UNITS = 128  # where the sizes above allow it

Unit = list[Span]


def size_of(span: Span) -> int:
    return ((span.source.size or 0) if span.stop is None else span.stop) - span.start


def plan_units(inputs: list[Input], reading: Reading) -> list[Unit]:
    """Small files share a unit, and a large one is several if it can be read from the middle."""
    target = min(MAX_UNIT_BYTES, max(MIN_UNIT_BYTES, sum(source.size or 0 for source in inputs) // FEWEST_UNITS))
    units: list[Unit] = []
    room = 0
    for source in inputs:
        spans, size = [Span(source)], source.size or 0
        if (count := size // target) > 1 and is_divisible(source, reading):
            spans = [Span(source, *pair) for pair in pairwise(size * i // count for i in range(count + 1))]
        for span in spans:
            if size_of(span) > room or not units:
                units.append([])
                room = target
            units[-1].append(span)
            room -= size_of(span)
    return units
