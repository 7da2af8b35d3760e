"""`tokmill train`."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

import tokmill
from tokmill.cli.common import SOURCE_HELP, json_option, print_json, print_line, progress, threads_option
from tokmill.cli.documents import Documents, document_options
from tokmill.training.recipe import DEFAULT_SUBWORDS, MODELS, STYLES, Progress, checked_recipe
from tokmill.training.report import Compression, train_and_measure
from tokmill.training.sources import Corpus


@click.command()
@document_options
@click.option("-o", "--output", metavar="FOLDER", required=True, type=click.Path(file_okay=False), help="Save it here.")
@click.option("--model", type=click.Choice(MODELS), default="bpe", show_default=True)
@click.option(
    "--vocab-size",
    type=int,
    help=f"The final size, with the special tokens.  [default: {DEFAULT_SUBWORDS}, or all words]",
)
@click.option("--special-token", "special_tokens", multiple=True, help="Replaces the model's own. Repeat it for more.")
@click.option("--specials-first", is_flag=True, help="Give the special tokens the first ids, not the last.")
@click.option("--split", metavar="PATTERN", help="A pattern, or a name: gpt2, cl100k, o200k, words.")
@click.option("--style", type=click.Choice(STYLES), help=f"For bpe.  [default: {STYLES[0]}]")
@click.option("--lowercase", is_flag=True, help="Lower the case of all text. For wordpiece, strip accents too.")
@click.option("--min-count", type=int, default=1, help="Learn nothing that is seen less often.")
@click.option("--max-token-length", type=int, help="In characters, or in bytes for byte-level BPE.")
@click.option("--base", metavar="SOURCE", help=f"A BPE tokenizer to extend. {SOURCE_HELP}")
@click.option("--ranks", metavar="FILE", type=click.Path(dir_okay=False), help="Also write a .tiktoken ranks file.")
@click.option("--held-out", metavar="PATH", multiple=True, help="Measure compression on these files, not on a sample.")
@threads_option
@json_option
def train(
    documents: Documents,
    output: str,
    special_tokens: tuple[str, ...],
    base: str | None,
    ranks: str | None,
    held_out: tuple[str, ...],
    as_json: bool,
    **options: Any,
) -> None:
    """Learn a vocabulary from files, folders, globs or standard input.

    \b
    Example:
      tokmill train corpus/ --model bpe --vocab-size 32768 -o my-tokenizer
    """
    with _stages() as show:
        base_tok = None if base is None else tokmill.load(base)
        recipe = checked_recipe(special_tokens=special_tokens or None, base=base_tok, progress=show, **options)
        if ranks and (recipe.model, recipe.style) != ("bpe", "byte-level"):
            raise click.UsageError("Only byte-level BPE has a ranks file. Leave out --ranks.")
        for folder in (output, os.path.dirname(ranks or output)):
            _check_writable(folder)
        corpus = Corpus(documents.files or None, None if documents.files else [documents.text or ""], documents.reading)
        tok, compression = train_and_measure(recipe, corpus, held_out or None)
    if ranks:
        tok.save_ranks(ranks)
    tok.save(output)
    if shortfall := recipe.shortfall(len(tok)):
        click.echo(f"Warning: {shortfall}", err=True)
    _report(tok, compression, output, as_json)


def _check_writable(folder: str) -> None:
    """Finds out before the long work."""
    existing = os.path.abspath(folder)
    while not os.path.lexists(existing):
        existing = os.path.dirname(existing)
    if not (os.path.isdir(existing) and os.access(existing, os.W_OK)):
        raise click.UsageError(f"Cannot write into {existing!r}. Choose another folder.")


@contextmanager
def _stages() -> Iterator[Progress]:
    """Shows one bar at a time."""
    with ExitStack() as bar:
        current, shown = "", 0
        advance: Callable[[int], None]

        def show(stage: str, done: int, total: int | None) -> None:
            nonlocal current, shown, advance
            if stage != current or done < shown:
                bar.close()
                current, shown, advance = stage, 0, bar.enter_context(progress(stage, total))
            advance(done - shown)
            shown = done

        yield show


def _report(tok: tokmill.Tokenizer, compression: Compression | None, output: str, as_json: bool) -> None:
    size, ratio = (compression.bytes, compression.bytes / compression.tokens) if compression else (0, None)
    if as_json:
        facts = {"size": len(tok), "bytes_per_token": ratio, "held_out_bytes": size, "specials": dict(tok.specials)}
        print_json({"folder": output, **facts})
        return
    print_line(f"saved to: {output}")
    print_line(f"size: {len(tok)}")
    figure = f"{ratio:.2f} on {size} bytes of held-out text" if ratio else "no held-out text could be measured"
    print_line(f"bytes per token: {figure}")
    for token, id in tok.specials.items():
        print_line(f"special: {token} = {id}")
