"""The token that tokenizers reports for an id, and the white space that it trims off that token's offsets."""

from functools import cached_property
from typing import Any

from tokenizers.models import Unigram

# A byte-level space, and Unicode's White_Space.
BLANKS = "Ġ\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


class Spelling:
    """`blanks` remembers `count_blanks` for the ids whose token is always the same."""

    def __init__(self, backend: Any, unk_id: int | None) -> None:
        self.backend, self._unk_id = backend, unk_id
        self.blanks: dict[int, tuple[int, int]] = {}

    @cached_property
    def as_found(self) -> dict[int, bool]:
        """The ids whose token is the text that they stand for, and whether that is the normalized text."""
        found = {id: token.normalized for id, token in self.backend.get_added_tokens_decoder().items()}
        if isinstance(self.backend.model, Unigram) and self._unk_id is not None:
            found[self._unk_id] = True
        return found

    def token(self, id: int, found: str) -> str:
        """`found` is the text that the id stands for."""
        token = self.backend.id_to_token(id)
        if id not in self.as_found:
            return token
        if not self.as_found[id]:
            return found if found.strip() == token.strip() else token  # the model made it, as it makes [UNK]
        normalizer = self.backend.normalizer
        found = found if normalizer is None else normalizer.normalize_str(found)
        if id == self._unk_id and found != token:  # a character may normalize to several, of which one is unknown
            return next((part.value for part in self.backend.model.tokenize(found) if part.id == id), found)
        return found

    def count_blanks(self, id: int, found: str) -> tuple[int, int]:
        """At the token's start, and at its end."""
        token = self.token(id, found)
        blanks = len(token) - len(token.lstrip(BLANKS)), len(token) - len(token.rstrip(BLANKS))
        if id not in self.as_found:
            self.blanks[id] = blanks
        return blanks
