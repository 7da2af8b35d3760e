"""One call of the tokenizer: its rows of ids and, only when someone asks, their offsets, words and tokens."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, Literal, NamedTuple

import numpy as np

from tokmill.batch import Batch
from tokmill.compat.transformers.mirror import Engine, Framing
from tokmill.errors import ArgumentError, ArgumentTypeError
from tokmill.inputs import UNBOUNDED, Layout, Padding, Truncation


class Settings(NamedTuple):
    """With `in_words`, each text is a list of words."""

    framing: Framing
    truncation: Truncation
    padding: Padding | None
    in_words: bool
    special: Literal["text", "parse"]


class Call:
    """`inputs` has the first texts, and perhaps the second ones. A text is known by those two numbers."""

    def __init__(self, engine: Engine, inputs: Sequence[Sequence[Any]], settings: Settings) -> None:
        _, truncation, padding, in_words, _ = settings
        if truncation.stride < 0 or (padding and (padding.multiple < 0 or padding.side not in ("left", "right"))):
            raise ArgumentError("stride, pad_to_multiple_of or padding_side is out of range.")
        if in_words and not all(isinstance(words, list | tuple) for words in chain(*inputs)):
            raise ArgumentTypeError("With is_split_into_words, each text must be a list of words.")
        self.engine, self.settings = engine, settings
        # The caller may change its lists before it asks for offsets.
        self.inputs: list[list[Any]] = [list(map(tuple, texts) if in_words else texts) for texts in inputs]
        self.form = settings.framing.forms[len(inputs) - 1]
        self._spans: dict[tuple[int, int, bool], list[Any]] = {}
        self._lone = self._lone_ids()
        self.longest = self._layout.longest if self._lone is None else len(self._lone) + self.form.markers

    def with_overflow(self) -> "Call":
        truncation = self.settings.truncation._replace(overflow=True)
        return Call(self.engine, self.inputs, self.settings._replace(truncation=truncation))

    # Ids

    def _lone_ids(self) -> list[int] | None:
        """Those of a single text that is neither cut nor padded. They need no batch and no layout."""
        _, truncation, padding, in_words, special = self.settings
        if len(self.inputs) > 1 or len(self.inputs[0]) > 1 or in_words or self.form.texts.count(0) != 1:
            return None
        if padding and (padding.length is not None or padding.multiple > 1):
            return None
        ids = self.engine.tokenizer.encode(self.inputs[0][0], special=special)
        room = UNBOUNDED if truncation.max_length is None else truncation.max_length - self.form.markers
        return ids if len(ids) <= room else None

    @cached_property
    def _encoded(self) -> list[Batch]:
        """Of the texts or, if they are lists of words, of all the words."""
        flat = [list(chain.from_iterable(texts)) for texts in self.inputs] if self.settings.in_words else self.inputs
        return [self.engine.tokenizer.encode_batch(texts, special=self.settings.special) for texts in flat]

    @cached_property
    def _batches(self) -> tuple[Batch, ...]:
        if not self.settings.in_words:
            return tuple(self._encoded)
        return tuple(
            Batch(words.ids, words.bounds[np.cumsum([0, *map(len, texts)])])
            for words, texts in zip(self._encoded, self.inputs, strict=True)
        )

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self._batches, self.form, self.settings.truncation, self.settings.padding)

    def __len__(self) -> int:
        return len(self._layout) if self._lone is None else 1

    def lists(self, column: str, first: int = 0, stop: int = UNBOUNDED) -> list[list[int]]:
        return self._layout.lists(column, first, stop) if self._lone is None else [self.form.row(column, self._lone)]

    def array(self, column: str) -> Any:
        """None if the rows differ in length."""
        if self._lone is not None:
            return np.array(self.lists(column), np.int64)
        return None if self._layout.is_ragged else self._layout.array(column)

    @cached_property
    def sources(self) -> list[int]:
        """For each row, the number of its text."""
        return self._layout.places()[::5].tolist() if self._lone is None else [0]

    # What each id stands for

    @cached_property
    def _kept(self) -> list[list[slice]]:
        """For the first texts and the second ones: which of its own tokens stand in each row."""
        places, kept = np.reshape(self._layout.places(), (-1, 5)), []
        for text, batch in enumerate(self._batches):
            starts, stops = places[:, 1 + 2 * text : 3 + 2 * text].T - batch.bounds[places[:, 0]]
            kept.append(list(map(slice, starts.tolist(), stops.tolist())))
        return kept

    def _row(self, row: int, of_text: Callable[[int, int, slice], list[Any]], blank: Any) -> list[Any]:
        """A value for each token of a row: `blank` for the frame and the padding."""
        values: list[Any] = []
        if self._lone is not None:
            for text in self.form.texts:
                values += (blank,) if text < 0 else of_text(0, 0, slice(0, len(self._lone)))
            return values
        source, layout = self.sources[row], self._layout
        for text in self.form.texts:
            values += (blank,) if text < 0 else of_text(text, source, self._kept[text][row])
        padding = [blank] * (layout.width - len(values))
        return padding + values if layout.padding.side == "left" else values + padding

    def _spans_of(self, text: int, source: int, numbered: bool = False) -> list[Any]:
        """(id, start, end), and the word's number if `numbered` or if the text is a list of words."""
        spans = self._spans.get((text, source, numbered))
        if spans is None:
            given, tok, special = self.inputs[text][source], self.engine.tokenizer, self.settings.special
            if self.settings.in_words:
                spans = [(*span, n) for n, word in enumerate(given) for span in tok.spans(word, special=special)]
            else:
                spans = tok.spans(given, special=special, words=numbered)  # type: ignore[call-overload]
            self._spans[text, source, numbered] = spans
        return spans

    def _found(self, text: int, source: int, span: Any) -> str:
        given = self.inputs[text][source]
        return (given[span[3]] if self.settings.in_words else given)[span[1] : span[2]]

    def sequence_ids(self, row: int) -> list[int | None]:
        return self._row(row, lambda text, source, kept: [text] * (kept.stop - kept.start), None)

    def word_ids(self, row: int) -> list[int | None]:
        return self._row(row, self._given_words if self.settings.in_words else self._words, None)

    def _words(self, text: int, source: int, kept: slice) -> list[int]:
        return [span[3] for span in self._spans_of(text, source, True)[kept]]

    def _given_words(self, text: int, source: int, kept: slice) -> list[int]:
        numbers, starts = self._word_numbers[text]
        return numbers[starts[source] + kept.start : starts[source] + kept.stop]

    @cached_property
    def _word_numbers(self) -> list[tuple[list[int], list[int]]]:
        """For each batch of lists of words: the word of each id, and where each text's ids start."""
        found = []
        for texts, words, batch in zip(self.inputs, self._encoded, self._batches, strict=True):
            numbers = np.fromiter(chain.from_iterable(map(range, map(len, texts))), np.int64)
            found.append((numbers.repeat(np.diff(words.bounds)).tolist(), batch.bounds.tolist()))
        return found

    def offsets(self, row: int) -> list[tuple[int, int]]:
        return self._row(row, self._trimmed if self.settings.framing.frame.trim_offsets else self._untrimmed, (0, 0))

    def _untrimmed(self, text: int, source: int, kept: slice) -> list[tuple[int, int]]:
        return [(span[1], span[2]) for span in self._spans_of(text, source)[kept]]

    def _trimmed(self, text: int, source: int, kept: slice) -> list[tuple[int, int]]:
        spelling, keeps_prefix = self.engine.spelling, self.settings.framing.frame.trim_keeps_prefix_space
        known = spelling.blanks
        offsets: list[tuple[int, int]] = []
        for span in self._spans_of(text, source)[kept]:
            id, start, end = span[0], span[1], span[2]
            leading, trailing = known[id] if id in known else spelling.count_blanks(id, self._found(text, source, span))
            if leading and not (keeps_prefix and leading == 1 and (start == 0 or not offsets)):
                start = start + leading if start + leading < end else end
            offsets.append((start, max(end - trailing, start) if 0 < trailing <= end else end))
        return offsets

    def tokens(self, row: int) -> list[str]:
        ids, spelling = self.lists("input_ids", row, row + 1)[0], self.engine.spelling
        tokens = list(map(spelling.backend.id_to_token, ids))
        places = [place for place, id in enumerate(ids) if id in spelling.as_found]
        if len(places) > sum(id in spelling.as_found for id in self.form.columns["input_ids"]):  # not just the frame
            spelled = self._row(row, self._tokens, None)
            for place in places:
                tokens[place] = tokens[place] if spelled[place] is None else spelled[place]
        return tokens

    def _tokens(self, text: int, source: int, kept: slice) -> list[str]:
        token = self.engine.spelling.token
        return [token(span[0], self._found(text, source, span)) for span in self._spans_of(text, source)[kept]]
