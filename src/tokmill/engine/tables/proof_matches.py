"""What a pattern does at a cut, read from its automaton."""

from bisect import bisect_left
from collections.abc import Callable
from functools import lru_cache

from msgspec import Struct

from tokmill.engine.tables.context import Context
from tokmill.pattern.automaton import CUT, DEAD, END, START, Automaton
from tokmill.unicode.sets import LAST_CODE_POINT, Ranges, intersection, union


class Side(Struct, frozen=True):
    """The characters next to a cut that may lie inside a match, and those that may lie in a gap between matches."""

    matched: Ranges
    unmatched: Ranges


def sides(automaton: Automaton, context: Context, left_has_tail: bool) -> tuple[Side, Side] | None:
    """The left and right side, if the pattern finds the same matches with the cut as without it. Otherwise None.

    A search that starts right of the cut never looks back, and one that dies left of it sees no difference. That leaves
    the searches that are alive at the cut. Each must decide alike whether a match ends there, and find no longer one.
    """
    steps, edge = automaton.steps, END if left_has_tail else CUT
    last, first = _classes(automaton, context.last), _classes(automaton, context.first)
    second = _classes(automaton, context.second) | ({END} if context.no_second else set())
    sure = _sure_states(automaton)
    readers = _readers(automaton, context.earlier, last)
    arrivals = {column: {steps[state][column] >> 1 for state in readers} - {DEAD} for column in last}

    def may_match(state: int) -> bool:
        """After the first character on the right. Every state but the dead one leads to some match."""
        return any(steps[state][column] for column in second)

    def must_match(state: int) -> bool:
        return all(steps[state][column] & 1 or steps[state][column] >> 1 in sure for column in second)

    for state in set().union(*arrivals.values()):
        row = steps[state]
        for column in first | ({END} if context.no_first else set()):
            if row[column] & 1 != row[edge] & 1 or may_match(row[column] >> 1):
                return None

    opened = [step >> 1 for step in steps[START]]
    ends_match = {column for column in last if any(steps[state][edge] & 1 for state in arrivals[column])}
    ends_gap = {column for column in last if not steps[opened[column]][edge] & 1}
    starts_match = {column for column in first if may_match(opened[column])}
    starts_gap = {column for column in first if not must_match(opened[column])}

    def among(ranges: Ranges, classes: set[int], chosen: set[int]) -> Ranges:
        return ranges if chosen == classes else _members(automaton, ranges, chosen)

    return (
        Side(among(context.last, last, ends_match), among(context.last, last, ends_gap)),
        Side(among(context.first, first, starts_match), among(context.first, first, starts_gap)),
    )


def _readers(automaton: Automaton, earlier: Ranges | None, last: set[int]) -> set[int]:
    """The states in which a search may come to the last character before the cut.

    One starts there only if the earlier character may lie in a gap, or end a match that no longer one is sure to beat.
    """
    steps = automaton.steps
    if earlier is None:
        return set(range(len(steps)))
    columns = _classes(automaton, earlier)
    states = {row[column] >> 1 for row in steps for column in columns}
    opened = {steps[START][column] >> 1 for column in columns}
    may_start = any(
        (steps[state][column] & 1 or state in opened) and steps[state][column] >> 1 not in _sure_states(automaton)
        for state in states
        for column in last
    )
    return states | {START} if may_start else states


def is_in_no_match(automaton: Automaton, characters: Ranges) -> bool:
    return not any(row[column] >> 1 for column in _classes(automaton, characters) for row in automaton.steps)


def starts_no_match(automaton: Automaton, characters: Ranges) -> bool:
    return not any(automaton.steps[START][column] for column in _classes(automaton, characters))


def largest_subset(states: set[int], stays: Callable[[int, set[int]], bool]) -> set[int]:
    """Drops states until each that is left passes a test, which is given those that are left."""
    while (kept := {state for state in states if stays(state, states)}) != states:
        states = kept
    return states


@lru_cache(maxsize=8)
def _sure_states(automaton: Automaton) -> set[int]:
    """The states from which a search finds a match that ends here or later, whatever follows."""
    steps = automaton.steps
    ending = {state for state, row in enumerate(steps) if row[END] & row[CUT] & 1}
    return largest_subset(ending, lambda state, sure: all(step & 1 or step >> 1 in sure for step in steps[state]))


def _runs_between(automaton: Automaton, low: int, high: int) -> list[tuple[int, int]]:
    runs = automaton.classes
    return runs[bisect_left(runs, (low + 1,)) - 1 : bisect_left(runs, (high + 1,))]


def _classes(automaton: Automaton, ranges: Ranges) -> set[int]:
    return {column for low, high in ranges for _, column in _runs_between(automaton, low, high)}


def _members(automaton: Automaton, ranges: Ranges, classes: set[int]) -> Ranges:
    """The characters of `ranges` that belong to these classes."""
    if not classes:
        return ()
    runs = _runs_between(automaton, ranges[0][0], ranges[-1][1])
    ends = [point - 1 for point, _ in runs[1:]] + [LAST_CODE_POINT]
    spans = union((point, end) for (point, column), end in zip(runs, ends, strict=True) if column in classes)
    return intersection(ranges, spans)
