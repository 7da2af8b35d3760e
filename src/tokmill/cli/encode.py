"""`tokmill encode`."""

import click

from tokmill.cli.common import json_option, print_json, tokenizer_options, write
from tokmill.cli.documents import Documents, document_options, naming, special_option
from tokmill.engine.interface import Special
from tokmill.tokenizer import Tokenizer


@click.command()
@tokenizer_options()
@document_options
@special_option(default="error")
@click.option("--bos", is_flag=True, help="Start each document with the token that begins a text.")
@click.option("--eos", is_flag=True, help="End each document with the token that ends a text.")
@json_option
def encode(tok: Tokenizer, documents: Documents, special: Special, bos: bool, eos: bool, as_json: bool) -> None:
    """Text to ids, on one line for each document.

    A text file is one document, with its last newline. With no FILE, standard input is read.

    \b
    Example:
      tokmill encode -t gpt2 --eos --text "Hello, world"
    """
    policy = tok.policy(special)
    for name, text in documents.each():
        with naming(name):
            ids = tok.encode(text, bos=bos, eos=eos, special=policy)
        if as_json:
            print_json(ids)
        else:
            write(str(ids)[1:-1].replace(",", "") + "\n")  # a join would first make a str of every id
