"""`tokmill pack`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from tokmill.cli.common import (
    encoding_option,
    json_option,
    print_json,
    print_line,
    printable,
    separator_option,
    tokenizer_options,
)
from tokmill.corpus import packing
from tokmill.corpus.layouts import FORMATS
from tokmill.corpus.manifest import MANIFEST, Manifest
from tokmill.corpus.reading import INPUT_FORMATS
from tokmill.tokenizer import Tokenizer

SKIPPED_SHOWN = 20


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=click.Path(readable=False))
@tokenizer_options()
@click.option("-o", "--output", metavar="FOLDER", required=True, type=click.Path(), help="A new or empty folder.")
@click.option("--format", type=click.Choice(FORMATS), default=FORMATS[0], show_default=True, help="Of the shards.")
@click.option("--shard-tokens", default=packing.SHARD_TOKENS, show_default=True, help="The most tokens in a shard.")
@click.option("--validation", metavar="FRACTION", default=0.0, help="The share of documents to hold out.")
@click.option("--shuffle", metavar="SEED", type=int, help="Shuffle the documents.  [default: input order]")
@click.option("--bos", is_flag=True, help="Put the start marker before each document.")
@click.option("--end-marker", metavar="TOKEN", help="A special token to use in place of the eos token.")
@click.option("--field", default="text", show_default=True, help="The field or column that holds the text.")
@separator_option
@encoding_option
@click.option("--input-format", type=click.Choice(INPUT_FORMATS), help="[default: by each file's suffix]")
@click.option("--skip-bad", is_flag=True, help="Count and list bad records, and go on.")
@click.option("--threads", "--workers", "workers", type=int, help="How many cores to use.  [default: all]")
@click.option("--ray", is_flag=True, help="Run on the Ray cluster at RAY_ADDRESS, or on a new local one.")
@json_option
def pack(inputs: tuple[str, ...], tok: Tokenizer, output: str, as_json: bool, **options: Any) -> None:
    """Pack a corpus into training shards.

    INPUT is a file, folder, glob or URL of text, JSON Lines, Parquet or Arrow, or - for standard input. If a run stops,
    the same command resumes it.

    \b
    Example:
      tokmill pack corpus.jsonl.zst -t gpt2 -o shards --validation 0.01
    """
    with _progress() as show:
        manifest = packing.pack(inputs, tok, output, progress=show, **options)
    for line in _warnings(manifest):
        click.echo(printable(line), err=True)
    if as_json:
        from dataclasses import asdict

        print_json(asdict(manifest))
        return
    for split in dict.fromkeys(shard.split for shard in manifest.shards):
        shards = [shard for shard in manifest.shards if shard.split == split]
        documents, tokens = sum(shard.documents for shard in shards), sum(shard.tokens for shard in shards)
        print_line(f"{split}: {_some(documents, 'document')}, {_some(tokens, 'token')}, {_some(len(shards), 'shard')}")


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _warnings(manifest: Manifest) -> Iterator[str]:
    for record in manifest.skipped_records[:SKIPPED_SHOWN]:
        yield f"Skipped {record.path}, line {record.line}: {record.problem}."
    if manifest.skipped:
        yield f"Skipped {_some(manifest.skipped, 'bad record')} in all. {MANIFEST} has the list."
    if manifest.validation and len(splits := {shard.split for shard in manifest.shards}) == 1:
        yield f"Every document went to {splits.pop()}, as documents are never divided. Give more, or use --separator."


@contextmanager
def _progress() -> Iterator[Callable[[packing.Progress], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn, TransferSpeedColumn

    columns = "Packing", BarColumn(), DownloadColumn(), TransferSpeedColumn(), "{task.fields[tokens]:,} tokens"
    with Progress(*columns, TimeRemainingColumn(), "left", console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None, tokens=0)
        yield lambda now: bar.update(task, completed=now.bytes, total=now.total_bytes, tokens=now.tokens)
