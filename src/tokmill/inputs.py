"""A model's input: each text in the model's frame, truncated inside it, and padded."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from tokmill.arguments import whole_number
from tokmill.engine import compiled
from tokmill.errors import ArgumentError, LimitError, TokmillError
from tokmill.spec import Frame, Slot

if TYPE_CHECKING:
    from tokmill.batch import Batch
    from tokmill.tokenizer import Tokenizer

Array = NDArray[np.int64]
MAX_CELLS = 2**30
UNBOUNDED = 2**62
TEXT_NUMBERS: dict[str | int, int] = {"A": 0, "B": 1}
_native = compiled("rows")


class Truncation(NamedTuple):
    """`strategy` is one of tokenizers': "longest_first", "only_first" or "only_second"."""

    max_length: int | None = None
    side: str = "right"
    overflow: bool = False
    stride: int = 0
    strategy: str = "longest_first"


class Padding(NamedTuple):
    """To `length` or else to the longest row, rounded up to a `multiple`."""

    id: int
    side: str = "right"
    multiple: int = 1
    length: int | None = None
    type_id: int = 0


NO_PADDING = Padding(0, length=0)


class Layout:
    """Where each token of one batch, or of a pair of batches, stands in the rows.

    Its columns are "input_ids", "token_type_ids", "attention_mask" and "special_tokens_mask".
    """

    def __init__(
        self, batches: tuple[Batch, ...], slots: Sequence[Slot], truncation: Truncation, padding: Padding | None
    ) -> None:
        self.slots, self.padding = slots, padding or NO_PADDING
        self.texts = tuple([TEXT_NUMBERS.get(slot.content, -1) for slot in slots])
        markers = self.texts.count(-1)
        room = UNBOUNDED if truncation.max_length is None else min(truncation.max_length - markers, UNBOUNDED)
        if room < 0:
            raise ArgumentError(
                f"max_length is {truncation.max_length}, but the frame takes {markers} tokens. Raise it."
            )
        self._rows = rows = _native.Rows([batch.buffers for batch in batches], self.texts)
        stride = min(truncation.stride, UNBOUNDED)
        rows.plan(room, truncation.strategy, truncation.side == "left", truncation.overflow, stride)
        shortest, longest, total = rows.measure()
        self.width = longest if self.padding.length is None else self.padding.length  # no row is shorter
        self.width += -self.width % self.padding.multiple
        if max(total, self.width, len(rows) * self.width) > MAX_CELLS:
            raise LimitError(f"The rows need over {MAX_CELLS:,} ids. Pass fewer texts, or a smaller max_length.")
        rows.pad_to(self.width, self.padding.side == "left")
        self.longest, self.is_ragged = max(longest, self.width), max(shortest, self.width) < longest

    def __len__(self) -> int:
        return len(self._rows)

    def places(self) -> Array:
        """For each row: the number of its text, then the start and stop of its ids in each batch."""
        return np.frombuffer(self._rows.table(), np.int64).reshape(-1, 5)

    def array(self, column: str) -> Array:
        """For rows that are not ragged."""
        array = np.empty((len(self), self.longest), np.int64)
        self._rows.fill(self._values(column), array)
        return array

    def lists(self, column: str, first: int = 0, stop: int = UNBOUNDED) -> list[list[int]]:
        return self._rows.lists(self._values(column), first, stop)

    def _values(self, column: str) -> list[Any]:
        match column:
            case "input_ids":
                return [
                    *[None if slot.content in TEXT_NUMBERS else slot.content for slot in self.slots],
                    self.padding.id,
                ]
            case "token_type_ids":
                return [*[slot.type_id for slot in self.slots], self.padding.type_id]
            case "attention_mask":
                return [1] * len(self.slots) + [0]
        return [*[int(text < 0) for text in self.texts], 1]


def model_inputs(
    tok: Tokenizer,
    texts: Any,
    pairs: Any,
    max_length: int | None,
    pad_to_multiple: int | None,
    side: str | None,
    overflow: bool,
    stride: int,
    special: Any,
) -> dict[str, Array]:
    frame = msgspec.convert(tok._tables["frame"], Frame)
    truncation, padding = _truncation(frame, max_length, overflow, stride), _padding(tok, frame, pad_to_multiple, side)
    if truncation.max_length is not None and truncation.max_length % padding.multiple:
        raise ArgumentError(
            f"Padding to a multiple of {padding.multiple} would pass the max_length of {truncation.max_length}. "
            "Make max_length a multiple of pad_to_multiple."
        )
    batches: tuple[Batch, ...] = (tok.encode_batch(texts, special=special),)
    if pairs is not None:
        batches += (_encode_pairs(tok, pairs, special),)
    if len(batches[0]) != len(batches[-1]):
        raise ArgumentError(f"There are {len(batches[0])} texts and {len(batches[1])} pairs. Give each text one.")
    layout = Layout(batches, frame.single if pairs is None else frame.pair, truncation, padding)
    columns = ["input_ids", "attention_mask", *["token_type_ids"] * frame.has_type_ids]
    arrays = {column: layout.array(column) for column in columns}
    return arrays | {"overflow_to_sample_mapping": layout.places()[:, 0].copy()} if overflow else arrays


def _encode_pairs(tok: Tokenizer, pairs: Any, special: Any) -> Batch:
    try:
        return tok.encode_batch(pairs, special=special)
    except TokmillError as error:
        message = str(error)
        error.args = ("pairs" + message.removeprefix("texts") if message.startswith("texts") else f"pairs: {message}",)
        raise


def _truncation(frame: Frame, max_length: int | None, overflow: bool, stride: int) -> Truncation:
    stride = whole_number("stride", stride, least=0)
    if stride and not overflow:
        raise ArgumentError("stride is how far the rows of an overflow overlap. Pass overflow=True too, or no stride.")
    if max_length is not None:
        max_length = whole_number("max_length", max_length, least=1)
    elif overflow and (max_length := frame.max_length) is None:
        raise ArgumentError("This tokenizer states no length at which a row overflows. Pass max_length.")
    return Truncation(max_length, frame.truncation_side, bool(overflow), stride)


def _padding(tok: Tokenizer, frame: Frame, multiple: int | None, side: str | None) -> Padding:
    if side not in (None, "left", "right"):
        raise ArgumentError(f'side is {side!r}. Pass "left" or "right".')
    pad = next((id for id in (tok.pad_id, tok.eos_id, tok.bos_id) if id is not None), None)
    if pad is None:
        raise ArgumentError(
            "This tokenizer has no pad token, and no boundary marker to pad with. "
            'Add one: tok = tok.with_specials(["<|pad|>"], roles={"pad": "<|pad|>"}).'
        )
    multiple = 1 if multiple is None else whole_number("pad_to_multiple", multiple, least=1)
    return Padding(pad, side or frame.padding_side, multiple)
