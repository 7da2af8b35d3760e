"""Trains, and measures the compression of text that was not trained on.

Setting text aside would change the vocabulary. So the vocabulary learns from all of the corpus, and the figure comes
from a twin that learns from the same counts less those of a sample.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from tokmill.corpus.blocks import Block
from tokmill.corpus.inputs import Sources, find_inputs
from tokmill.corpus.reading import read_blocks, read_documents
from tokmill.errors import TrainingError, UnknownTokenError
from tokmill.tokenizer import Tokenizer
from tokmill.training.recipe import Recipe
from tokmill.training.sources import Corpus
from tokmill.training.trainer import Trainer

SAMPLE_SHARE = 20  # one part in this many
MAX_SAMPLE_BYTES = 1 << 21
_SPACE = re.compile(rb"\s")


class Compression(NamedTuple):
    bytes: int
    tokens: int


def train_and_measure(recipe: Recipe, corpus: Corpus, held_out: Sources | None) -> tuple[Tokenizer, Compression | None]:
    """With `held_out` files there is no twin. No figure is given if the text is too short, or cannot be encoded."""
    trainer, sample = Trainer(recipe), Sample()
    if held_out is not None:
        files = find_inputs(held_out)
        for _ in read_blocks([file for file in files if file.size is not None], corpus.reading):
            pass  # a fault in them shows before the long work, which it would otherwise waste
        tokenizer = trainer.learn(trainer.count(trainer.blocks(corpus)))
        return tokenizer, _compression(tokenizer, read_documents(files, corpus.reading))
    counts = trainer.count(sample.watch(trainer.blocks(corpus)))
    twin = Trainer(replace(recipe, progress=lambda _, done, total: recipe.progress("Measuring", done, total)))
    try:
        rest = counts.without(twin.count(twin.blocks(Corpus(texts=sample.texts()))))
        compression = _compression(twin.learn(rest), sample.texts())
    except TrainingError:
        compression = None
    return trainer.learn(counts), compression


def _compression(tokenizer: Tokenizer, texts: Iterable[str]) -> Compression | None:
    size = tokens = 0
    try:
        for text in texts:
            size, tokens = size + len(text.encode()), tokens + len(tokenizer.encode(text, special="parse"))
    except UnknownTokenError:
        return None
    return Compression(size, tokens) if tokens else None


class Sample:
    """An even sample of a stream of unknown length: the last parts of evenly spaced blocks."""

    def __init__(self) -> None:
        self._parts: list[list[bytes]] = []
        self._size, self._stride = 0, 1

    def watch(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for number, block in enumerate(blocks):
            if number % self._stride == 0:
                self._parts.append(_last_part(block))
                self._size += sum(map(len, self._parts[-1]))
            if self._size > MAX_SAMPLE_BYTES and len(self._parts) > 1:
                self._parts, self._stride = self._parts[::2], 2 * self._stride
                self._size = sum(len(text) for part in self._parts for text in part)
            yield block

    def texts(self) -> Iterator[str]:
        return (text.decode() for part in self._parts for text in part)


def _last_part(block: Block) -> list[bytes]:
    """It starts at a document, or else at whitespace, so that its pieces are among those that were counted."""
    data, bounds = block.data, block.bounds
    start = len(data) - min(len(data) // SAMPLE_SHARE, MAX_SAMPLE_BYTES // 2)
    later = list(bounds[bisect_left(bounds, start) :])
    if later and (space := _SPACE.search(data, start, later[0])):
        later.insert(0, space.start())
    return [bytes(data[start:end]) for start, end in pairwise(later)]
