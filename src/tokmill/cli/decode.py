"""`tokmill decode`."""

import re
import sys

import click

from tokmill.cli.common import encoding_option, json_option, print_json, tokenizer_options, write
from tokmill.corpus.inputs import STDIN
from tokmill.corpus.reading import Reading, read_documents
from tokmill.errors import ArgumentError
from tokmill.printing import printable
from tokmill.tokenizer import Tokenizer

WORD = re.compile(r"[^\s,\[\]]+")
NUMBER = re.compile(r"-?[0-9]{1,18}")


def ids_in(text: str) -> list[int]:
    """Reads ids as `encode` prints them, with or without `--json`."""
    ids: list[int] = []
    for word in WORD.finditer(text):
        if not NUMBER.fullmatch(word[0]):
            problem = f"{word[0][:40]!r}, at position {len(ids)}, is not an id."
            raise ArgumentError(f"{problem} Give whole numbers, with spaces or commas between.")
        ids.append(int(word[0]))
    return ids


@click.command()
@tokenizer_options()
@click.argument("arguments", metavar="[ID... | FILE...]", nargs=-1, type=click.Path(readable=False))
@click.option("--text", help="The ids themselves, in place of files.")
@click.option("--skip-special", is_flag=True, help="Leave the special tokens out.")
@encoding_option
@json_option
def decode(
    tok: Tokenizer, arguments: tuple[str, ...], text: str | None, skip_special: bool, encoding: str, as_json: bool
) -> None:
    """Ids to text.

    Into a pipe or a file goes exactly the text, with no newline added. With --json, each line of ids is decoded apart,
    and printed as a JSON string. With no argument, standard input is read.

    \b
    Example:
      tokmill decode -t gpt2 15496 11 995
    """
    if text is not None and arguments:
        raise click.UsageError("Give either --text or arguments. Ids with spaces between need quotes after --text.")
    if arguments and all(NUMBER.fullmatch(word) for word in WORD.findall(" ".join(arguments))):
        text = " ".join(arguments)
    reading = Reading(encoding=encoding, input_format="text")
    for content in read_documents(arguments or STDIN, reading) if text is None else [text]:
        for part in content.splitlines() if as_json else [content]:
            decoded = tok.decode(ids_in(part), skip_special=skip_special)
            if as_json:
                print_json(decoded)
            elif sys.stdout.isatty():
                escaped = re.sub(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", lambda found: printable(found[0]), decoded)
                write(escaped.removesuffix("\n") + "\n")
            else:
                write(decoded)
