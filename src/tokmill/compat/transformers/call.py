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

    def with_overflow(self) -> "Call":
        call = copy.copy(self)
        vars(call).pop("_places", None)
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
    def _places(self) -> list[tuple[int, list[list[int]], int]]:
        """For each row: its source, its range of each text's own tokens, and its padding."""
        layout = self.layout
        ranges = layout.ranges.copy()
        for text, batch in enumerate(self.batches):
            ranges[:, text] -= batch.bounds[layout.sources, None]
        padding = np.diff(layout.bounds) - layout.lengths
        return list(zip(layout.sources.tolist(), ranges.tolist(), padding.tolist(), strict=True))

    def _row(self, row: int, of_text: Callable[[int, int, list[Span]], list[Any]], blank: Any) -> list[Any]:
        """A value for each token of a row: `blank` for the frame and the padding."""
        source, ranges, padding = self._places[row]
        values = []
        for text in self.layout.texts:
            values += [blank] if text < 0 else of_text(text, source, self._spans_of(text, source)[slice(*ranges[text])])
        return [blank] * padding + values if self.layout.padding.side == "left" else values + [blank] * padding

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
        tokens = [self.backend.id_to_token(span[0]) for span in spans]
        for index, (id, start, end, word) in enumerate(spans):
            if id in self._found_in_text:
                given = self.inputs[text][source]
                tokens[index] = self._as_found(id, tokens[index], (given[word] if self.in_words else given)[start:end])
        return tokens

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
        for token, (_, start, end, _) in zip(self._tokens(text, source, spans), spans, strict=True):
            leading, trailing = len(token) - len(token.lstrip(BLANKS)), len(token) - len(token.rstrip(BLANKS))
            if not (leading == 1 and self.frame.trim_keeps_prefix_space and (start == 0 or not offsets)):
                start = min(start + leading, end)
            offsets.append((start, max(end - trailing, start) if end >= trailing else end))
        return offsets


def _untrimmed(text: int, source: int, spans: list[Span]) -> list[tuple[int, int]]:
    return [span[1:3] for span in spans]
