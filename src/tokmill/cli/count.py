"""`tokmill count`."""

from collections.abc import Callable, Collection
from contextlib import nullcontext

import click

from tokmill.cli.common import json_option, print_json, print_line, progress, tokenizer_options
from tokmill.cli.documents import Documents, document_options, naming
from tokmill.corpus.encoding import count_tokens
from tokmill.corpus.inputs import STDIN
from tokmill.corpus.reading import Input, Reading, read_documents
from tokmill.tokenizer import Tokenizer

QUICK_BYTES = 1 << 24  # less is counted sooner than a progress bar is imported


def counts_of(toks: Collection[Tokenizer], file: Input, reading: Reading, advance: Callable[[int], None]) -> list[int]:
    if file.size is not None or len(toks) == 1:
        return [count_tokens(tok, file, reading, advance) for tok in toks]
    counts = [0] * len(toks)
    for text in read_documents(file, reading):  # a pipe can be read only once
        counts = [before + tok.count(text) for before, tok in zip(counts, toks, strict=True)]
    return counts


def print_table(sources: list[str], rows: list[tuple[str, list[int]]]) -> None:
    table = [([*map(str, counts)], "" if name == STDIN and len(rows) == 1 else name) for name, counts in rows]
    if len(sources) > 1:
        table.insert(0, (sources, ""))
    widths = [max(len(texts[column]) for texts, _ in table) for column in range(len(sources))]
    for texts, name in table:
        print_line(" ".join([*map(str.rjust, texts, widths), *filter(None, [name])]))


@click.command()
@tokenizer_options(several=True)
@document_options
@json_option
def count(toks: dict[str, Tokenizer], documents: Documents, as_json: bool) -> None:
    """The number of tokens in each file, like wc.

    The spelling of a special token counts as text. With no FILE, standard input is read.

    \b
    Example:
      tokmill count -t gpt2 -t o200k_base README.md docs/
    """
    rows = [] if documents.text is None else [(STDIN, [tok.count(documents.text) for tok in toks.values()])]
    size = sum(file.size or 0 for file in documents.files) * len(toks)
    with progress("Counting", size) if size > QUICK_BYTES else nullcontext(lambda amount: None) as advance:
        for file in documents.files:
            with naming(file.name):
                rows.append((file.path, counts_of(toks.values(), file, documents.reading, advance)))
    total = [sum(column) for column in zip(*(counts for _, counts in rows), strict=True)]
    if as_json:
        files = {name: dict(zip(toks, counts, strict=True)) for name, counts in rows}
        print_json({"files": files, "total": dict(zip(toks, total, strict=True))})
    else:
        print_table(list(toks), [*rows, ("total", total)] if len(rows) > 1 else rows)
