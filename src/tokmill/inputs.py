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


class Form:
    """The slots of a frame. `texts` has 0 or 1 where a text stands, and -1 for a marker.

    Each of `columns` has a value for each slot, or None where a text's own ids go.
    """

    def __init__(self, slots: Sequence[Slot]) -> None:
        self.texts = tuple(TEXT_NUMBERS.get(slot.content, -1) for slot in slots)
        self.markers = self.texts.count(-1)
        self.columns: dict[str, list[Any]] = {
            "input_ids": [None if slot.content in TEXT_NUMBERS else slot.content for slot in slots],
            "token_type_ids": [slot.type_id for slot in slots],
            "attention_mask": [1] * len(slots),
            "special_tokens_mask": [int(text < 0) for text in self.texts],
        }

    def row(self, column: str, ids: list[int]) -> list[int]:
        """For one text that is neither cut nor padded, which takes far less than a `Layout`."""
        row: list[int] = []
        for text, value in zip(self.texts, self.columns[column], strict=True):
            row += (value,) if text < 0 else ids if value is None else [value] * len(ids)
        return row


class Layout:
    """Where each token of one batch, or of a pair of batches, stands in the rows."""

    def __init__(self, batches: tuple[Batch, ...], form: Form, truncation: Truncation, padding: Padding | None) -> None:
        self.form, self.padding, markers = form, padding or NO_PADDING, form.markers
        room = UNBOUNDED if truncation.max_length is None else min(truncation.max_length - markers, UNBOUNDED)
        if room < 0:
            raise ArgumentError(
                f"max_length is {truncation.max_length}, but the frame takes {markers} tokens. Raise it."
            )
        self._rows = rows = _native.Rows([batch.buffers for batch in batches], form.texts)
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

    def places(self) -> memoryview:
        """Five numbers for each row: that of its text, then the start and stop of its ids in each batch."""
        return memoryview(self._rows.table()).cast("q")

    def array(self, column: str) -> Array:
        """For rows that are not ragged."""
        array = np.empty((len(self), self.longest), np.int64)
        self._rows.fill(self._values(column), array)
        return array

    def lists(self, column: str, first: int = 0, stop: int = UNBOUNDED) -> list[list[int]]:
        return self._rows.lists(self._values(column), first, stop)

    def _values(self, column: str) -> list[Any]:
        pads = {"input_ids": self.padding.id, "token_type_ids": self.padding.type_id, "special_tokens_mask": 1}
        return [*self.form.columns[column], pads.get(column, 0)]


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
    layout = Layout(batches, Form(frame.single if pairs is None else frame.pair), truncation, padding)
    columns = ["input_ids", "attention_mask", *["token_type_ids"] * frame.has_type_ids]
    arrays = {column: layout.array(column) for column in columns}
    return arrays | {"overflow_to_sample_mapping": np.array(layout.places()[::5], np.int64)} if overflow else arrays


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
