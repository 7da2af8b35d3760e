"""Whether a model gives the same ids for a piece as for its two halves.

Only BPE can. WordPiece and word vocabularies judge a piece as a whole, and Unigram's sums of scores round differently
when they start elsewhere.
"""

from functools import cached_property

from tokmill.engine.tables.context import Context
from tokmill.spec import BPE, Model
from tokmill.unicode.sets import Ranges, contains

_BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]
_BETWEEN = "\ud800"  # in no text


def splits_freely(model: Model) -> "Merges | None":
    """None if no cut inside a piece can be safe."""
    if isinstance(model, BPE) and not (model.prefix or model.suffix or model.ignore_merges):
        return Merges(model)
    return None


class Merges:
    """If nothing can join the symbols on the two sides of a cut, each side merges as it would alone."""

    def __init__(self, model: BPE) -> None:
        self.model, self.inert = model, set(model.inert)

    def never_span(self, context: Context) -> bool:
        if not self._symbols_stay_apart(context) or self._stand_ins_merge:
            return False
        return not any(
            contains(context.last, ord(before))
            for after, befores in self._neighbours.items()
            if contains(context.first, ord(after))
            for before in befores
        )

    def _symbols_stay_apart(self, context: Context) -> bool:
        """An unknown character may fuse with the next, or be dropped so that its neighbours meet."""
        model = self.model
        if model.byte_fallback and all(token in model.vocab for token in _BYTE_TOKENS):
            return True
        return self._are_tokens(context.first) and (model.unk in model.vocab or self._are_tokens(context.last))

    def _are_tokens(self, ranges: Ranges) -> bool:
        characters = (chr(point) for low, high in ranges for point in range(low, high + 1))
        return all(character in self.model.vocab and character not in self.inert for character in characters)

    @cached_property
    def _stand_ins_merge(self) -> bool:
        """The unknown token and the byte tokens stand for other characters than they spell."""
        model = self.model
        stand_ins = {model.unk, *(_BYTE_TOKENS if model.byte_fallback else ())}
        if model.merges is not None:
            return any(left in stand_ins or right in stand_ins for left, right in model.merges)
        tokens = _BETWEEN.join(model.vocab.keys() - stand_ins)
        return bool(model.unk and model.unk in tokens) or (model.byte_fallback and "<0x" in tokens)

    @cached_property
    def _neighbours(self) -> dict[str, list[str]]:
        """For each character, those that a merge or an atom may join to its left."""
        model = self.model
        wholes = _BETWEEN.join([*model.atoms, *(model.vocab.keys() - self.inert if model.merges is None else ())])
        pairs = set(zip(wholes, wholes[1:], strict=False))
        pairs.update((left[-1], right[0]) for left, right in model.merges or () if left and right)
        neighbours: dict[str, list[str]] = {}
        for before, after in pairs:
            if _BETWEEN not in (before, after):
                neighbours.setdefault(after, []).append(before)
        return neighbours
