"""One call of the tokenizer. Its ids are made at once, and offsets, words and tokens only when someone asks."""

import copy
import functools
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, Literal

import numpy as np
from tokenizers.models import Unigram

from tokmill.batch import Batch
from tokmill.compat.transformers.mirror import Mirror
from tokmill.errors import ArgumentError, ArgumentTypeError
from tokmill.inputs import TEXT_NUMBERS, Layout, Padding, Truncation

Span = tuple[int, int, int, int]  # id, start, end, word
# What tokenizers trims off an offset: a byte-level space, and Unicode's White_Space.
BLANKS = "Ġ\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


class Call:
    """`inputs` has the first texts, and perhaps the second ones. With `in_words`, each text is a list of words."""

    def __init__(
        self,
        mirror: Mirror,
        inputs: tuple[Sequence[Any], ...],
        truncation: Truncation,
        padding: Padding | None,
        framed: bool,
        in_words: bool,
        special: Literal["text", "parse"],
    ) -> None:
        if truncation.stride < 0 or (padding and (padding.multiple < 0 or padding.side not in ("left", "right"))):
            raise ArgumentError("stride, pad_to_multiple_of or padding_side is out of range.")
        if in_words and not all(isinstance(words, list | tuple) for words in chain(*inputs)):
            raise ArgumentTypeError("With is_split_into_words, each text must be a list of words.")
        self.backend, self.engine, self.frame = mirror.backend, mirror.engine(), mirror.frame()
        self.truncation, self.padding, self.in_words, self.special = truncation, padding, in_words, special
        # The caller may change its lists before it asks for offsets.
        self.inputs: list[list[Any]] = [list(map(tuple, texts) if in_words else texts) for texts in inputs]
        slots = self.frame.single if len(inputs) == 1 else self.frame.pair
        self.slots = [slot for slot in slots if framed or slot.content in TEXT_NUMBERS]
        self.batches = tuple(map(self._encode, self.inputs))
        self.layout = Layout(self.batches, self.slots, truncation, padding)
        self._spans: dict[tuple[int, int], list[Span]] = {}
        self._blanks: dict[int, tuple[int, int]] = {}

    def with_overflow(self) -> "Call":
        call = copy.copy(self)
        for name in ("sources", "_slices"):
            vars(call).pop(name, None)
        call.layout = Layout(self.batches, self.slots, self.truncation._replace(overflow=True), self.padding)
        return call

    def _encode(self, texts: Sequence[Any]) -> Batch:
        if not self.in_words:
            return self.engine.encode_batch(texts, special=self.special)
        words = self.engine.encode_batch(list(chain.from_iterable(texts)), special=self.special)
        return Batch(words.ids, words.bounds[np.cumsum([0, *map(len, texts)])])

    def _spans_of(self, text: int, source: int) -> list[Span]:
        if (text, source) not in self._spans:
            given = self.inputs[text][source]
            if self.in_words:
                parts = (self.engine.spans(word, special=self.special) for word in given)
                self._spans[text, source] = [(*span, word) for word, spans in enumerate(parts) for span in spans]
            else:
                self._spans[text, source] = self.engine.spans(given, special=self.special, words=True)
        return self._spans[text, source]

    @functools.cached_property
    def sources(self) -> list[int]:
        """For each row, the number of its text."""
        return self.layout.places()[:, 0].tolist()

    @functools.cached_property
    def _slices(self) -> list[list[slice]]:
        """For the first texts and the second ones: which of its own tokens stand in each row."""
        places, slices = self.layout.places(), []
        for text, batch in enumerate(self.batches):
            starts, stops = places[:, 1 + 2 * text : 3 + 2 * text].T - batch.bounds[places[:, 0]]
            slices.append(list(map(slice, starts.tolist(), stops.tolist())))
        return slices

    def _row(self, row: int, of_text: Callable[[int, int, list[Span]], list[Any]], blank: Any) -> list[Any]:
        """A value for each token of a row: `blank` for the frame and the padding."""
        source, values = self.sources[row], []
        for text in self.layout.texts:
            values += (
                [blank] if text < 0 else of_text(text, source, self._spans_of(text, source)[self._slices[text][row]])
            )
        padding = [blank] * (self.layout.width - len(values))
        return padding + values if self.layout.padding.side == "left" else values + padding

    def word_ids(self, row: int) -> list[int | None]:
        return self._row(row, lambda text, source, spans: [span[3] for span in spans], None)

    def sequence_ids(self, row: int) -> list[int | None]:
        return self._row(row, lambda text, source, spans: [text] * len(spans), None)

    def offsets(self, row: int) -> list[tuple[int, int]]:
        return self._row(row, self._trimmed if self.frame.trim_offsets else _untrimmed, (0, 0))

    def tokens(self, row: int, ids: list[int]) -> list[str]:
        tokens = zip(self._row(row, self._tokens, None), ids, strict=True)
        return [self.backend.id_to_token(id) if token is None else token for token, id in tokens]

    @functools.cached_property
    def _found_in_text(self) -> dict[int, bool]:
        """The ids whose token is the text that they stand for, and whether that is the normalized text."""
        found = {id: token.normalized for id, token in self.backend.get_added_tokens_decoder().items()}
        if isinstance(self.backend.model, Unigram) and self.engine.unk_id is not None:
            found[self.engine.unk_id] = True
        return found

    def _tokens(self, text: int, source: int, spans: list[Span]) -> list[str]:
        return [self._token(text, source, span) for span in spans]

    def _token(self, text: int, source: int, span: Span) -> str:
        id, start, end, word = span
        token, given = self.backend.id_to_token(id), self.inputs[text][source]
        if id not in self._found_in_text:
            return token
        return self._as_found(id, token, (given[word] if self.in_words else given)[start:end])

    def _as_found(self, id: int, token: str, found: str) -> str:
        if not self._found_in_text[id]:
            return found if found.strip() == token.strip() else token  # the model made it, as it makes [UNK]
        normalizer = self.backend.normalizer
        found = found if normalizer is None else normalizer.normalize_str(found)
        if id == self.engine.unk_id and found != token:  # a character may normalize to several, of which one is unknown
            return next((part.value for part in self.backend.model.tokenize(found) if part.id == id), found)
        return found

    def _trimmed(self, text: int, source: int, spans: list[Span]) -> list[tuple[int, int]]:
        offsets: list[tuple[int, int]] = []
        for span in spans:
            id, start, end, _ = span
            leading, trailing = self._blanks.get(id) or self._count_blanks(text, source, span)
            if leading and not (leading == 1 and (start == 0 or not offsets) and self.frame.trim_keeps_prefix_space):
                start = start + leading if start + leading < end else end
            offsets.append((start, max(end - trailing, start) if 0 < trailing <= end else end))
        return offsets

    def _count_blanks(self, text: int, source: int, span: Span) -> tuple[int, int]:
        token = self._token(text, source, span)
        blanks = len(token) - len(token.lstrip(BLANKS)), len(token) - len(token.rstrip(BLANKS))
        if span[0] not in self._found_in_text:
            self._blanks[span[0]] = blanks
        return blanks


def _untrimmed(text: int, source: int, spans: list[Span]) -> list[tuple[int, int]]:
    return [span[1:3] for span in spans]
