"""Between the two ways to state BPE: a list of merges, and tokens with ranks or scores, in which any pair may merge.

Wherever a token is made, the merges inside it come in the same order as when it is encoded alone. So one pair for
each token, the last of its own encoding, does all that every pair does.
"""

from tokmill.spec import BPE

_NEVER = float("inf")


def implied_merges(model: BPE, left_out: frozenset[str] = frozenset()) -> list[tuple[str, str]]:
    """The merges that act as the model's ranks or scores do."""
    scores, apart = model.scores, {*model.inert, *model.atoms, *left_out}
    ranks = {token: id if scores is None else -scores[id] for token, id in model.vocab.items() if token not in apart}
    # Of equal scores the leftmost merges first, so that a run of one character grows from its start: longest first.
    tokens = sorted(ranks, key=lambda token: (ranks[token], -len(token)))
    pairs = (_last_merge(token, ranks) for token in tokens if len(token) > 1)
    return [pair for pair in pairs if pair and pair[0] in ranks and pair[1] in ranks]


def _last_merge(token: str, ranks: dict[str, float]) -> tuple[str, str] | None:
    rank, parts = ranks.get, list(token)
    joined = [rank(token[at : at + 2], _NEVER) for at in range(len(token) - 1)]
    while len(parts) > 2:
        if (best := min(joined)) == _NEVER:
            return None
        at = joined.index(best)
        parts[at] += parts.pop(at + 1)
        del joined[at]
        if at > 0:
            joined[at - 1] = rank(parts[at - 1] + parts[at], _NEVER)
        if at < len(joined):
            joined[at] = rank(parts[at] + parts[at + 1], _NEVER)
    return parts[0], parts[1]
