"""`tokmill vocab`."""

import click

from tokmill.bytelevel import spell
from tokmill.cli.common import json_option, print_json, print_line, tokenizer_options, write
from tokmill.printing import printable
from tokmill.tokenizer import Tokenizer

SPECIALS_SHOWN = 40


def print_summary(tok: Tokenizer) -> None:
    print_line(f"size      {len(tok)}")
    print_line(f"model     {type(tok.spec.model).__name__}")
    for role, token in tok.roles.items():
        print_line(f"{role:10}{tok.vocab.get(token, '-')} {token}")
    print_line(f"specials  {len(tok.specials)}")
    for token, id in list(tok.specials.items())[:SPECIALS_SHOWN]:
        print_line(f"          {id} {token}")
    if len(tok.specials) > SPECIALS_SHOWN:
        print_line("          ... --specials lists them all")


@click.command()
@tokenizer_options()
@click.option("--search", metavar="TEXT", help="List the tokens that hold this text.")
@click.option("--specials", is_flag=True, help="List the special tokens.")
@click.option("--head", metavar="N", type=click.IntRange(min=0), help="List the first N.")
@click.option("--tail", metavar="N", type=click.IntRange(min=0), help="List the last N.")
@click.option("--all", "everything", is_flag=True, help="List every token.")
@json_option
def vocab(
    tok: Tokenizer,
    search: str | None,
    specials: bool,
    head: int | None,
    tail: int | None,
    everything: bool,
    as_json: bool,
) -> None:
    """The size, special tokens and roles; or a list of ids and tokens.

    \b
    Example:
      tokmill vocab -t gpt2 --tail 5
    """
    if not (specials or everything) and search is None and head is None and tail is None:
        if as_json:
            print_json({"size": len(tok), "specials": dict(tok.specials), "roles": dict(tok.roles)})
        else:
            print_summary(tok)
        return
    entries = list((tok.specials if specials else tok.vocab).items())
    if search is not None:
        spellings = {search, search.replace(" ", "▁"), spell(search.encode("utf-8", "replace"))}
        entries = [(token, id) for token, id in entries if any(spelling in token for spelling in spellings)]
    if head is not None or tail is not None:
        entries = entries[: head or 0] + entries[max(head or 0, len(entries) - (tail or 0)) :]
    if as_json:
        print_json(dict(entries))
    else:
        write("".join(f"{id}\t{printable(token)}\n" for token, id in entries))
