"""Encodes the pieces of a corpus on several threads, to pack them or only to count their tokens."""

from array import array
from collections.abc import Callable
from functools import partial
from typing import Any

from tokmill.corpus.blocks import BLOCK_BYTES, Block, Reading
from tokmill.corpus.inputs import Input
from tokmill.corpus.pipeline import run_in_order
from tokmill.corpus.reading import DEFAULT, read_blocks
from tokmill.corpus.seams import cut_for, lead_in
from tokmill.engine.batches import encode_utf8
from tokmill.engine.threads import thread_count
from tokmill.errors import CorpusError, TokenError
from tokmill.tokenizer import Tokenizer

# A block this large holds one long document, and is encoded by all threads together.
SHARED_BLOCK_BYTES = 4 * BLOCK_BYTES


def encode_block(tok: Tokenizer, source: Input, block: Block, threads: int) -> tuple[Any, Any]:
    """The uint32 ids and their int64 bounds. A special token's spelling is text."""
    threads = threads if len(block.data) > SHARED_BLOCK_BYTES else 1
    data, bounds, dropped = block.data, block.bounds, 0
    try:
        if block.continued and not block.bad:
            start = lead_in(tok, block.before)
            data, dropped = start.encode() + data, tok.count(start)
            bounds = array("q", [0, len(data)])
        ids, bounds = encode_utf8(tok, data, bounds, False, False, tok.policy("text"), threads).buffers
    except TokenError as error:
        raise CorpusError(
            f"{source.name} holds {error.token!r}, which is not in the vocabulary. Use one that has an unknown token."
        ) from error
    bounds = memoryview(bounds).cast("B").cast("q")
    return ids, array("q", [dropped, bounds[1]]) if dropped else bounds


def count_tokens(
    tok: Tokenizer, source: Input, reading: Reading = DEFAULT, progress: Callable[[int], object] | None = None
) -> int:
    """The sum of `tok.count` over a file's documents, on all cores and in bounded memory."""
    threads, total = thread_count(None), 0

    def add(bounds: Any) -> None:
        nonlocal total
        total += bounds[-1] - bounds[0]

    blocks = read_blocks(source, reading, cut=partial(cut_for, tok), progress=progress)
    sized = ((block, len(block.data)) for block in blocks)
    run_in_order(sized, lambda block: encode_block(tok, source, block, threads)[1], add, threads)
    return total
