"""Merges the states of an automaton that behave alike. Those from which no match can follow join the dead state."""

from collections import defaultdict


def minimise(steps: list[list[int]]) -> list[list[int]]:
    """State 0 stays dead and state 1 stays the start, even where nothing can match."""
    blocks = _blocks(steps)
    if blocks[0] == blocks[1]:
        return [steps[0], steps[0]]
    kept: dict[int, int] = {}
    for state, block in enumerate(blocks):
        kept.setdefault(block, state)
    numbers = {block: number for number, block in enumerate(kept)}
    return [[numbers[blocks[step >> 1]] * 2 + (step & 1) for step in steps[state]] for state in kept.values()]


def _blocks(steps: list[list[int]]) -> list[int]:
    """Splits one block of all states until each is uniform, looking again only at states whose successors moved."""
    sources: list[set[int]] = [set() for _ in steps]
    for state, row in enumerate(steps):
        for step in row:
            sources[step >> 1].add(state)
    blocks, sizes = [0] * len(steps), [len(steps)]
    suspects = set(range(len(steps)))
    while suspects:
        splits: dict[int, dict[tuple[int, ...], list[int]]] = defaultdict(lambda: defaultdict(list))
        for state in suspects:
            splits[blocks[state]][tuple([blocks[step >> 1] * 2 + (step & 1) for step in steps[state]])].append(state)
        suspects = set()
        for block, by_behaviour in splits.items():
            groups = sorted(by_behaviour.values(), key=len)
            if sum(map(len, groups)) == sizes[block]:
                groups.pop()  # the largest keeps the block's number
            for group in groups:
                for state in group:
                    blocks[state] = len(sizes)
                    suspects |= sources[state]
                sizes[block] -= len(group)
                sizes.append(len(group))
    return blocks
