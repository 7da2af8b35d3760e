"""`tokmill show`."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import msgspec
from rich.console import Console
from rich.segment import Segments

from tokmill.cli.common import tokenizer_options, write
from tokmill.cli.documents import Documents, document_options, naming, special_option
from tokmill.corpus.inputs import STDIN
from tokmill.corpus.reading import Reading, read_documents
from tokmill.engine.interface import Special
from tokmill.errors import ChatError, TokmillError
from tokmill.formats.atomic import write_files
from tokmill.tokenizer import Tokenizer
from tokmill.view import View, compare, show_chat, terminal
from tokmill.view.page import page

STDOUT = "-"


def whole_text(path: str, encoding: str | None) -> str:
    return "\n".join(read_documents(path, Reading(encoding=encoding, input_format="text")))


def conversations(path: str, encoding: str | None) -> list[dict[str, Any]]:
    """From JSON or JSON Lines. A conversation is a list of messages, or an object with "messages" and any "tools"."""
    try:
        records = msgspec.json.Decoder().decode_lines(whole_text(path, encoding))
    except (msgspec.DecodeError, RecursionError) as error:
        raise ChatError(f"{path} is not JSON or JSON Lines ({error}). Correct the file.") from error
    if len(records) == 1 and isinstance(records[0], list):
        records = records[0]
    if records and all(isinstance(record, dict) and "role" in record for record in records):
        records = [records]
    found = [record if isinstance(record, dict) else {"messages": record} for record in records]
    if not found or any("messages" not in record for record in found):
        raise ChatError(f'{path} must hold lists of messages, or objects with a list of "messages". Correct the file.')
    return found


def chat_views(toks: dict[str, Tokenizer], path: str, template: str | None, encoding: str | None) -> Iterator[View]:
    if template is not None and os.path.exists(template):
        template = whole_text(template, encoding)
    for number, record in enumerate(conversations(path, encoding), 1):
        with naming(f"{path}, conversation {number}", TokmillError):
            for name, tok in toks.items():
                yield show_chat(tok, tok.chat(record["messages"], tools=record.get("tools"), template=template), name)


def text_views(toks: dict[str, Tokenizer], documents: Documents, special: Special) -> Iterator[View]:
    for name, text in documents.each():
        with naming(name):
            yield compare(toks, text, special)


def draw(views: Iterator[View]) -> None:
    console = Console(file=sys.stdout)
    for number, view in enumerate(views):
        write("\n" * bool(number))
        for line in terminal.lines(view.rows, console.width):
            with console.capture() as drawn:
                console.print(Segments(line), crop=False, end="")
            write(drawn.get() + "\n")


@click.command()
@tokenizer_options(several=True)
@document_options
@special_option(default="parse")
@click.option(
    "--chat",
    metavar="FILE",
    type=click.Path(),
    help="Draw conversations, from JSON or JSON Lines, with the trained tokens marked.",
)
@click.option("--template", metavar="FILE", type=click.Path(), help="A Jinja chat template's file, text or name.")
@click.option(
    "--html",
    metavar="[PAGE.html]",
    type=click.Path(),
    is_flag=False,
    flag_value=STDOUT,
    help="Write one self-contained page, to this file or to standard output.",
)
def show(
    toks: dict[str, Tokenizer],
    documents: Documents,
    special: Special,
    chat: str | None,
    template: str | None,
    html: str | None,
) -> None:
    """Each token in colour, above its id.

    A space is drawn as ·, a tab as → and a newline as ↵. Tokens that share a character are drawn together, with their
    ids joined by +. With no FILE, standard input is read.

    \b
    Example:
      tokmill show -t gpt2 -t o200k_base --text "Naïve tokenizers 🦉"
    """
    if html not in (None, STDOUT) and not html.lower().endswith((".html", ".htm")):  # it may be meant as input
        raise click.UsageError(f"--html would write over {html!r}. Name a page that ends in .html, or put --html last.")
    if chat is None and template is not None:
        raise click.UsageError("--template needs --chat FILE.")
    if chat is not None and [file.path for file in documents.files] != [STDIN]:
        raise click.UsageError("Give either --chat or a text to show.")
    encoding = documents.reading.encoding
    views = text_views(toks, documents, special) if chat is None else chat_views(toks, chat, template, encoding)
    if html == STDOUT:
        write(page(view.rows for view in views))
    elif html is not None:
        write_files({Path(html): page(view.rows for view in views).encode()})
    else:
        draw(views)
