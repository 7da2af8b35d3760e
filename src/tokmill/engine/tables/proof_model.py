"""Whether a model gives the same ids for a piece as for its two halves.

Only BPE can. WordPiece and word vocabularies judge a piece as a whole, and Unigram's sums of scores round differently
when they start elsewhere.
"""

from functools import cached_property

from tokmill.engine import compiled
from tokmill.engine.tables.context import Context
from tokmill.spec import BPE, Model
from tokmill.unicode.sets import Ranges, difference, of_text

_BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]
_BETWEEN = "\ud800"  # in no text


def splits_freely(model: Model, added: set[int]) -> "Merges | None":
    """None if no cut inside a piece can be safe."""
    if isinstance(model, BPE) and not (model.prefix or model.suffix or model.ignore_merges):
        return Merges(model, added)
    return None


class Merges:
    """If nothing can join the symbols on the two sides of a cut, each side merges as it would alone."""

    def __init__(self, model: BPE, added: set[int]) -> None:
        self.model, self.inert, self.added = model, set(model.inert), added

    def never_span(self, context: Context) -> bool:
        if not self._symbols_stay_apart(context) or self._stand_ins_merge:
            return False
        return not compiled("builder").holds_pair(self._joinable, _marks(context.last), _marks(context.first))

    def _symbols_stay_apart(self, context: Context) -> bool:
        """An unknown character may fuse with the next, or be dropped so that its neighbours meet."""
        model = self.model
        if model.byte_fallback and all(map(self._is_at_hand, _BYTE_TOKENS)):
            return True
        return self._are_tokens(context.first) and (model.unk in model.vocab or self._are_tokens(context.last))

    def _are_tokens(self, ranges: Ranges) -> bool:
        characters = (chr(point) for low, high in ranges for point in range(low, high + 1))
        return all(self._is_at_hand(character) and character not in self.inert for character in characters)

    def _is_at_hand(self, token: str) -> bool:
        """A call's policy may forbid the model to make an added token."""
        return token in self.model.vocab and self.model.vocab[token] not in self.added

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
    def _joinable(self) -> str:
        """A text in which two characters are neighbours if a merge or an atom may join them."""
        model = self.model
        wholes = model.vocab.keys() - self.inert if model.merges is None else ()
        return _BETWEEN.join([*model.atoms, *wholes, *(left[-1:] + right[:1] for left, right in model.merges or ())])


def _marks(ranges: Ranges) -> bytes:
    """A byte for each code point up to the last of the ranges."""
    marks = bytearray()
    for low, high in difference(ranges, of_text(_BETWEEN)):
        marks += bytes(low - len(marks)) + b"\1" * (high + 1 - low)
    return bytes(marks)
