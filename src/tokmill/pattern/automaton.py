"""Compiles a pattern to a deterministic automaton that finds the match a backtracking engine would.

A state is the list of places in the pattern that are still in play, best first. When one of them reaches the pattern's
end, those behind it are dropped. Each step sees the next character, which is all that a lookahead here may ask about.
"""

from collections import defaultdict
from functools import lru_cache

from msgspec import Struct

from tokmill.pattern.minimise import minimise
from tokmill.pattern.parser import parse
from tokmill.pattern.tree import (
    Atomic,
    Capture,
    Characters,
    Choice,
    End,
    Look,
    Node,
    Repeat,
    Sequence,
    may_be_empty,
    walk,
)
from tokmill.spec import Pattern
from tokmill.unicode.sets import LAST_CODE_POINT, Ranges

DEAD, START = 0, 1  # states
END, CUT, FIRST_CHARACTER = 0, 1, 2  # classes
MAX_CLASSES = 256
MAX_STATES = 2000
MAX_PLACES = 20_000
MAX_WORK = 1_000_000  # steps of the construction, which could otherwise take exponential time


class Automaton(Struct, frozen=True, eq=False):
    """Finds the match that starts at a given place. No match is empty.

    `classes` lists (first code point, class) for runs that cover all code points. `steps[state][class]` is twice the
    next state, plus one if a match ends before this character; the last such end counts. Class END is the end of the
    text. At class CUT the text goes on, but out of sight: no character matches there, and neither does `$`.
    """

    classes: list[tuple[int, int]]
    steps: list[list[int]]


class _OutsideSubset(Exception):
    pass


@lru_cache(maxsize=64)
def compile_pattern(pattern: Pattern) -> Automaton | None:
    """None if the pattern needs a backtracking engine. Raises if no engine of ours can honour it."""
    tree = parse(pattern)
    try:
        runs, masks = partition(list({node.ranges for node in walk(tree) if isinstance(node, Characters)}))
        width = max(number for _, number in runs) + 1
        if width > MAX_CLASSES or may_be_empty(tree):
            return None
        places = _Places(masks, width)
        steps = minimise(places.determinise(places.add(tree, _Places.MATCH)))
    except _OutsideSubset:
        return None
    return _merge_classes(runs, steps) if len(steps) <= MAX_STATES else None


def partition(sets: list[Ranges]) -> tuple[list[tuple[int, int]], dict[Ranges, int]]:
    """Groups the code points that no set tells apart. Gives the runs, and each set as a bit mask of classes."""
    if len(sets) > 4 * MAX_CLASSES:
        raise _OutsideSubset
    toggles = defaultdict(int, {0: 0})
    for number, ranges in enumerate(sets):
        bit = 1 << number
        for low, high in ranges:
            toggles[low] ^= bit
            toggles[high + 1] ^= bit
    toggles.pop(LAST_CODE_POINT + 1, None)
    classes: dict[int, int] = {}
    runs, inside = [], 0
    for point in sorted(toggles):
        inside ^= toggles[point]
        runs.append((point, classes.setdefault(inside, len(classes) + FIRST_CHARACTER)))
    if len(classes) > MAX_CLASSES:
        raise _OutsideSubset
    masks = [sum(1 << column for inside, column in classes.items() if inside >> n & 1) for n in range(len(sets))]
    return runs, dict(zip(sets, masks, strict=True))


def _merge_classes(runs: list[tuple[int, int]], steps: list[list[int]]) -> Automaton:
    columns = list(zip(*steps, strict=True))
    distinct: dict[tuple[int, ...], int] = {}
    renumbered = [distinct.setdefault(column, len(distinct) + FIRST_CHARACTER) for column in columns[FIRST_CHARACTER:]]
    classes: list[tuple[int, int]] = []
    for point, old in runs:
        if not classes or classes[-1][1] != renumbered[old - FIRST_CHARACTER]:
            classes.append((point, renumbered[old - FIRST_CHARACTER]))
    return Automaton(classes, [list(row) for row in zip(*columns[:FIRST_CHARACTER], *distinct, strict=True)])


class _Places:
    """The pattern as a graph. A place lets some classes pass, may consume the character, and leads to others."""

    MATCH = 0

    def __init__(self, masks: dict[Ranges, int], width: int) -> None:
        self.masks, self.width, self.any = masks, width, (1 << width) - 1
        self.places: list[tuple[int, bool, list[int]]] = [(self.any, False, [])]
        self.work = 0

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > MAX_WORK or len(self.places) > MAX_PLACES:
            raise _OutsideSubset

    def place(self, passing: int, targets: list[int], consumes: bool = False) -> int:
        self.places.append((passing, consumes, targets))
        return len(self.places) - 1

    def add(self, node: Node, then: int) -> int:
        """Adds the places that match `node` and go on to `then`. Returns the first."""
        self.spend(1 + (len(node.ranges) // 8 if isinstance(node, Characters) else 0))
        match node:
            case Characters(ranges):
                return self.place(self.masks[ranges], [then], consumes=True)
            case Sequence(items):
                for item in reversed(items):
                    then = self.add(item, then)
                return then
            case Choice(items):
                return self.place(self.any, [self.add(item, then) for item in items])
            case Capture(item) | Atomic(Characters() as item):
                return self.add(item, then)
            case Repeat():
                return self.add_repeat(node, then, then)
            case Atomic(Repeat(Characters(ranges), lazy=False) as repeat):
                return self.add_repeat(repeat, then, self.place(self.any & ~self.masks[ranges], [then]))
            case Look() | End():
                return self.place(self.ahead(node), [then])
        raise _OutsideSubset

    def add_repeat(self, repeat: Repeat, full: int, early: int) -> int:
        """Goes on to `full` after the most rounds allowed, and to `early` after fewer."""
        if repeat.most != 1 and may_be_empty(repeat.item):
            raise _OutsideSubset
        order = -1 if repeat.lazy else 1
        if repeat.most is None:
            choices: list[int] = []
            then = self.place(self.any, choices)
            choices += [self.add(repeat.item, then), early][::order]
        else:
            then = full
            for _ in range(repeat.most - repeat.least):
                then = self.place(self.any, [self.add(repeat.item, then), early][::order])
        for _ in range(repeat.least):
            then = self.add(repeat.item, then)
        return then

    def ahead(self, node: Node) -> int:
        """The classes before which `node` matches, if the next character alone decides that."""
        match node:
            case Characters(ranges):
                return self.masks[ranges]
            case End():
                return 1 << END
            case Look(item, behind=False, negative=negative):
                return self.ahead(item) ^ (self.any if negative else 0)
            case Capture(item) | Repeat(item, least=1):
                return self.ahead(item)
            case Choice(items):
                passing = 0
                for item in items:
                    passing |= self.ahead(item)
                return passing
        raise _OutsideSubset

    def moves(self, state: tuple[int, ...]) -> tuple[list[tuple[int, int]], int]:
        """(classes, next place) for each way to consume a character, best first; and the classes that end a match."""
        moves, matched = [], 0
        visited: dict[int, int] = {}
        pending = [(place, self.any) for place in reversed(state)]
        while pending:
            place, classes = pending.pop()
            passing, consumes, targets = self.places[place]
            seen = visited.get(place, 0)
            if classes := classes & passing & ~(seen | matched):
                visited[place] = seen | classes
                if place == self.MATCH:
                    matched |= classes
                elif consumes:
                    moves.append((classes, targets[0]))
                else:
                    pending += [(target, classes) for target in reversed(targets)]
                self.spend(len(targets))
        return moves, matched

    def determinise(self, first: int) -> list[list[int]]:
        states: list[tuple[int, ...]] = [(), (first,)]
        numbers = {state: number for number, state in enumerate(states)}
        steps = []
        for state in states:
            moves, matched = self.moves(state)
            self.spend(self.width * (2 + len(moves) // 4))
            row = []
            for column in range(self.width):
                after = tuple(dict.fromkeys([place for classes, place in moves if classes >> column & 1]))
                if numbers.setdefault(after, len(states)) == len(states):
                    states.append(after)
                row.append(numbers[after] * 2 + (matched >> column & 1))
            steps.append(row)
            if len(states) > 4 * MAX_STATES:
                raise _OutsideSubset
        return steps
