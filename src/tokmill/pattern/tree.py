"""A parsed pattern. Flags and the quirks of its dialect are resolved, so equal trees mean the same."""

from collections.abc import Iterator

from msgspec import Struct

from tokmill.unicode.sets import Ranges


class Node(Struct, frozen=True):
    pass


class Characters(Node, frozen=True):
    """Any one of these."""

    ranges: Ranges


class Sequence(Node, frozen=True):
    items: tuple[Node, ...]


class Choice(Node, frozen=True):
    """Earlier items are preferred."""

    items: tuple[Node, ...]


class Repeat(Node, frozen=True):
    item: Node
    least: int
    most: int | None
    lazy: bool = False


class Atomic(Node, frozen=True):
    """Never gives back what it took. A possessive repeat is an `Atomic` around a `Repeat`."""

    item: Node


class Look(Node, frozen=True):
    item: Node
    behind: bool = False
    negative: bool = False


class Capture(Node, frozen=True):
    """Captures are numbered from 1, in the order in which they open."""

    item: Node


class Backreference(Node, frozen=True):
    number: int


class Start(Node, frozen=True):
    """Of the whole text."""


class End(Node, frozen=True):
    """Of the whole text."""


def walk(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, Sequence | Choice):
            pending += node.items
        elif isinstance(node, Repeat | Atomic | Look | Capture):
            pending.append(node.item)


def may_be_empty(node: Node) -> bool:
    match node:
        case Characters():
            return False
        case Sequence(items):
            return all(map(may_be_empty, items))
        case Choice(items):
            return any(map(may_be_empty, items))
        case Repeat(item, least):
            return least == 0 or may_be_empty(item)
        case Atomic(item) | Capture(item):
            return may_be_empty(item)
    return True


def size(node: Node) -> int:
    """The count of nodes and ranges of characters, with repeats written out as the `regex` library does it."""
    match node:
        case Characters(ranges):
            return len(ranges) or 1
        case Sequence(items) | Choice(items):
            return 1 + sum(map(size, items))
        case Repeat(item, least):
            return 1 + (least + 1) * size(item)
        case Atomic(item) | Capture(item) | Look(item):
            return 1 + size(item)
    return 1
