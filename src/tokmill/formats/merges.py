"""The two ways to state BPE: a list of merges, and tokens with ranks or scores, in which any pair may merge.

Wherever a token is made, the merges inside it come in the same order as when it is encoded alone. So one pair for
each token, the last of its own encoding, does all that every pair does.
"""

from heapq import heapify, heappop, heappush

from tokmill.engine import compiled
from tokmill.errors import LoadError
from tokmill.formats.parsing import AGAIN, quoted
from tokmill.spec import BPE

_GONE = -1


def merge_pairs(merges: list[str] | list[tuple[str, str] | str]) -> list[tuple[str, str]]:
    """Merges as pairs. The older spelling, which is also that of a `merges.txt`, has a space between the two."""
    try:
        return compiled("reader").split_merges(merges)
    except ValueError as error:
        raise LoadError(f"the merge {quoted(error.args[0])} is not two tokens with a space between. {AGAIN}") from None


def implied_merges(model: BPE, left_out: frozenset[str] = frozenset()) -> list[tuple[str, str]]:
    """The merges that act as the model's ranks or scores do."""
    scores, apart = model.scores, {*model.inert, *model.atoms, *left_out}
    ranks = {token: id if scores is None else -scores[id] for token, id in model.vocab.items() if token not in apart}
    # Of equal scores the leftmost merges first, so that a run of one character grows from its start: longest first.
    tokens = sorted(ranks, key=lambda token: (ranks[token], -len(token)))
    pairs = (_last_merge(token, ranks) for token in tokens if len(token) > 1)
    return [pair for pair in pairs if pair and pair[0] in ranks and pair[1] in ranks]


def _last_merge(token: str, ranks: dict[str, float]) -> tuple[str, str] | None:
    """Merges the token's characters and gives the last pair, if they come to one token."""
    size = len(token)
    ends, starts = list(range(1, size + 1)), list(range(-1, size))  # of the part that starts, or ends, at each place
    waiting = [(ranks[pair], at, at + 2) for at in range(size - 1) if (pair := token[at : at + 2]) in ranks]
    heapify(waiting)
    while waiting:
        _, start, end = heappop(waiting)
        middle = ends[start]
        if not start < middle < size or ends[middle] != end:
            continue
        if end - start == size:
            return token[:middle], token[middle:]
        ends[start], ends[middle], starts[end] = end, _GONE, start
        if start > 0 and (pair := token[starts[start] : end]) in ranks:
            heappush(waiting, (ranks[pair], starts[start], end))
        if end < size and (pair := token[start : ends[end]]) in ranks:
            heappush(waiting, (ranks[pair], start, ends[end]))
    return None
