"""`tokmill check` and `tokmill diff`."""

import dataclasses
import sys

import click

import tokmill
from tokmill.cli.common import json_option, print_json, print_line

_source = click.Path(readable=False)
_split_option = click.option(
    "--split", metavar="PATTERN", help="For a ranks file of your own: its pattern, or the name of one."
)


@click.command()
@click.argument("source", type=_source)
@click.option("--expect", metavar="TOKEN", multiple=True, help="A special token that it should have. Repeat it.")
@_split_option
@click.option("--revision", help="For a Hub id: a branch, tag or commit.")
@json_option
def check(source: str, expect: tuple[str, ...], split: str | None, revision: str | None, as_json: bool) -> None:
    """Find what is wrong with a tokenizer.

    SOURCE is a known name, a Hub id, a folder, a tokenizer's file, a JSON file of {token: id}, or a packed corpus.
    The exit status is 1 if there is an error, and 0 if there are only warnings.

    \b
    Example:
      tokmill check vocab.json --expect "<|endoftext|>" --expect "<|unk|>"
    """
    findings = tokmill.check(source, expect, split=split, revision=revision)
    if as_json:
        print_json([dataclasses.asdict(finding) for finding in findings])
    else:
        for line in [*map(str, findings)] or ["Nothing is wrong."]:
            print_line(line)
    sys.exit(1 if any(finding.severity == "error" for finding in findings) else 0)


@click.command()
@click.argument("a", type=_source)
@click.argument("b", type=_source)
@_split_option
@json_option
def diff(a: str, b: str, split: str | None, as_json: bool) -> None:
    """Show how two tokenizers differ.

    It lists what changes from A to B, and the first sample text whose ids change. The exit status is 1 if they differ.

    \b
    Example:
      tokmill diff r50k_base p50k_base
    """
    differences = tokmill.diff(a, b, split=split)
    if as_json:
        print_json([dataclasses.asdict(difference) for difference in differences])
    else:
        for line in [*map(str, differences)] or ["They are the same."]:
            print_line(line)
    sys.exit(1 if differences else 0)
