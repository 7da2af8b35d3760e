"""What `BatchEncoding` asks of a `tokenizers.Encoding`, which Python code cannot construct."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from tokmill.compat.transformers.call import Call
from tokmill.errors import ArgumentError

COLUMNS = {
    "ids": "input_ids",
    "type_ids": "token_type_ids",
    "attention_mask": "attention_mask",
    "special_tokens_mask": "special_tokens_mask",
}
FIELDS = (*COLUMNS, "tokens", "offsets", "word_ids", "sequence_ids", "n_sequences", "overflowing")


class Encodings(Sequence[Any]):
    """The rows of a call. Most callers never look at one, so each is made when it is first asked for."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self._fields: dict[tuple[str, int], Any] = {}

    def __len__(self) -> int:
        return len(self.call)

    def __getitem__(self, index: Any) -> Any:
        rows = range(len(self))[index]
        return [Encoding(self, row) for row in rows] if isinstance(rows, range) else Encoding(self, rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self[:],)

    def field(self, name: str, row: int) -> Any:
        if (name, row) not in self._fields:
            self._fields[name, row] = self._work_out(name, row)
        return self._fields[name, row]

    def _work_out(self, name: str, row: int) -> Any:
        call = self.call
        if name in COLUMNS:
            return call.lists(COLUMNS[name], row, row + 1)[0]
        match name:
            case "n_sequences":
                return len(call.inputs)
            case "overflowing":
                return self._overflowing(row)
        return getattr(call, name)(row)

    def _overflowing(self, row: int) -> list["Encoding"]:
        sources = self.call.sources
        if (row and sources[row - 1] == sources[row]) or self._with_overflow is None:
            return []
        wider = self._with_overflow.call.sources
        return self._with_overflow[bisect_left(wider, sources[row]) + 1 : bisect_right(wider, sources[row])]

    @cached_property
    def _with_overflow(self) -> "Encodings | None":
        try:
            return Encodings(self.call.with_overflow())
        except ArgumentError:  # a text kept no token, so it has no windows
            return None


class Encoding:
    """One row. It has the FIELDS, each worked out on first use."""

    def __init__(self, encodings: Encodings, row: int) -> None:
        self._encodings, self._row = encodings, row

    def __getattr__(self, name: str) -> Any:
        if name not in FIELDS:
            raise AttributeError(f"An Encoding has no attribute {name!r}.")
        value = self._encodings.field(name, self._row)
        value = vars(self)[name] = value.copy() if isinstance(value, list) else value  # callers change these lists
        return value

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in FIELDS}

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"Encoding(num_tokens={len(self)}, attributes=[{', '.join(FIELDS)}])"

    def token_to_sequence(self, token_index: int) -> int | None:
        return self.sequence_ids[token_index] if 0 <= token_index < len(self.sequence_ids) else None

    def token_to_word(self, token_index: int) -> int | None:
        return None if self.token_to_sequence(token_index) is None else self.word_ids[token_index]

    def token_to_chars(self, token_index: int) -> tuple[int, int] | None:
        return None if self.token_to_sequence(token_index) is None else self.offsets[token_index]

    def _tokens_of(self, sequence_index: int) -> list[int]:
        """tokenizers looks through the whole row for a sequence that it does not have."""
        is_absent = sequence_index >= self.n_sequences
        return [index for index, sequence in enumerate(self.sequence_ids) if is_absent or sequence == sequence_index]

    def word_to_tokens(self, word_index: int, sequence_index: int = 0) -> tuple[int, int] | None:
        found = [index for index in self._tokens_of(sequence_index) if self.word_ids[index] == word_index]
        return (found[0], found[-1] + 1) if found else None

    def word_to_chars(self, word_index: int, sequence_index: int = 0) -> tuple[int, int] | None:
        found = self.word_to_tokens(word_index, sequence_index)
        return found and (self.offsets[found[0]][0], self.offsets[found[1] - 1][1])

    def char_to_token(self, char_pos: int, sequence_index: int = 0) -> int | None:
        offsets = self.offsets
        found = (
            index for index in self._tokens_of(sequence_index) if offsets[index][0] <= char_pos < offsets[index][1]
        )
        return next(found, None)

    def char_to_word(self, char_pos: int, sequence_index: int = 0) -> int | None:
        token = self.char_to_token(char_pos, sequence_index)
        return None if token is None else self.word_ids[token]
