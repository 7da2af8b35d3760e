"""`tokmill check` and `tokmill diff`."""

import dataclasses
import sys
from typing import Any

import click

import tokmill
from tokmill.cli.common import (
    json_option,
    print_json,
    print_line,
    revision_option,
    source_type,
    sources_option,
    split_option,
)


def exactly(count: int, sources: tuple[str, ...]) -> tuple[str, ...]:
    if len(sources) != count:
        raise click.UsageError(f"This verb takes {count} tokenizer{'s' * (count > 1)}, not {len(sources)}.")
    return sources


def report(items: list[Any], as_json: bool, if_none: str) -> None:
    if as_json:
        print_json([dataclasses.asdict(item) for item in items])
    else:
        for line in [*map(str, items)] or [if_none]:
            print_line(line)


@click.command()
@click.argument("named", metavar="SOURCE", nargs=-1, type=source_type)
@sources_option("SOURCE, as the other verbs take it.")
@click.option("--expect", metavar="TOKEN", multiple=True, help="A special token that it should have. Repeat it.")
@split_option
@revision_option
@json_option
def check(
    named: tuple[str, ...],
    sources: tuple[str, ...],
    expect: tuple[str, ...],
    split: str | None,
    revision: str | None,
    as_json: bool,
) -> None:
    """Find what is wrong with a tokenizer.

    SOURCE is a known name, a Hub id, a folder, a tokenizer's file, a JSON file of {token: id}, or a packed corpus.
    The exit status is 1 if there is an error, and 0 if there are only warnings.

    \b
    Example:
      tokmill check vocab.json --expect "<|endoftext|>" --expect "<|unk|>"
    """
    (source,) = exactly(1, sources + named)
    findings = tokmill.check(source, expect, split=split, revision=revision)
    report(findings, as_json, "Nothing is wrong.")
    sys.exit(1 if any(finding.severity == "error" for finding in findings) else 0)


@click.command()
@click.argument("named", metavar="A B", nargs=-1, type=source_type)
@sources_option("A, then B, as the other verbs take them.")
@split_option
@json_option
def diff(named: tuple[str, ...], sources: tuple[str, ...], split: str | None, as_json: bool) -> None:
    """Show how two tokenizers differ.

    It lists what changes from A to B, and the first sample text whose ids change. The exit status is 1 if they differ.

    \b
    Example:
      tokmill diff r50k_base p50k_base
    """
    differences = tokmill.diff(*exactly(2, sources + named), split=split)
    report(differences, as_json, "They are the same.")
    sys.exit(1 if differences else 0)
