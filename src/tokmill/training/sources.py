"""Blocks of UTF-8 from the `files` or the `texts` that a user trains on."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from tokmill.corpus import blocks
from tokmill.corpus.blocks import Block, Cut, Reading, batched, block_of, is_small, joined
from tokmill.corpus.inputs import Sources, find_inputs
from tokmill.corpus.reading import read_blocks
from tokmill.engine import compiled
from tokmill.errors import ArgumentError, ArgumentTypeError
from tokmill.training.recipe import Progress

STAGE = "Reading"


class Corpus(NamedTuple):
    files: Sources | None = None
    texts: Iterable[str] | None = None
    reading: Reading = Reading()

    def blocks(self, cut: Cut, progress: Progress) -> Iterator[Block]:
        if (self.files is None) == (self.texts is None):
            raise ArgumentError('Give the text in one way: files=["corpus.txt"], or texts=["a document", "another"].')
        done, total = 0, None

        def advance(size: int) -> None:
            nonlocal done
            progress(STAGE, done := done + size, total)

        if self.files is not None:
            inputs = find_inputs(self.files)
            if all(file.size is not None for file in inputs):
                total = sum(file.size or 0 for file in inputs)
            read = read_blocks(inputs, self.reading, cut=cut, progress=advance)
            yield from map(joined, batched((block, _joinable_size(block)) for block in read))
        else:
            for block in _text_blocks(self.texts, cut):
                advance(len(block.data))
                yield block


def _text_blocks(texts: object, cut: Cut) -> Iterator[Block]:
    if isinstance(texts, str | bytes | Mapping) or not isinstance(texts, Iterable):
        raise ArgumentTypeError(f"texts must be a list or other iterable of str, not {type(texts).__name__}.")
    for batch in batched((data, len(data) if len(data) <= blocks.BLOCK_BYTES else None) for data in _as_utf8(texts)):
        yield from _parts(batch[0], cut) if len(batch) == 1 else [block_of(batch, 0)]


def _as_utf8(texts: Iterable[object]) -> Iterator[bytes]:
    utf8 = compiled("counter").utf8
    for position, text in enumerate(texts):
        if not isinstance(text, str):
            raise ArgumentTypeError(f"texts[{position}] must be a str, not {type(text).__name__}.")
        yield utf8(text)


def _joinable_size(block: Block) -> int | None:
    return len(block.data) if is_small(len(block.data)) and not block.is_part else None


def _parts(data: bytes, cut: Cut) -> Iterator[Block]:
    """A part of a long document goes to any thread."""
    start, step = 0, blocks.BLOCK_BYTES
    for window in range(0, len(data) - step, step):
        if offset := cut(data[window : window + step]):
            yield block_of([data[start : window + offset]], 0)._replace(continued=start > 0, continues=True)
            start = window + offset
    yield block_of([data[start:]], 0)._replace(continued=start > 0)
