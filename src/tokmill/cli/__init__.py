"""The `tokmill` command. A verb's file is imported only when that verb runs, so that the command starts quickly."""

import gc
import sys
from importlib import import_module
from typing import Any

import click

from tokmill import __version__
from tokmill.cli.common import one_line_errors

FILE_OF_VERB = {
    "encode": "encode",
    "decode": "decode",
    "count": "count",
    "show": "show",
    "vocab": "vocab",
    "train": "train",
    "check": "check",
    "diff": "check",
    "pack": "pack",
}


def _imported(file: str) -> Any:
    """Modules live until the end. The collector's walks over them would be a tenth of a short command."""
    gc.disable()
    try:
        return import_module(f"{__name__}.{file}")
    finally:
        gc.freeze()
        gc.enable()


class Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(FILE_OF_VERB)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in FILE_OF_VERB:
            return getattr(_imported(FILE_OF_VERB[cmd_name]), cmd_name)
        if ctx.resilient_parsing:
            return None
        from difflib import get_close_matches

        near = get_close_matches(cmd_name.lower(), FILE_OF_VERB, n=1)
        hint = f"Did you mean {near[0]!r}?" if near else f"The verbs are {', '.join(FILE_OF_VERB)}."
        raise click.UsageError(f"There is no verb {cmd_name!r}. {hint}", ctx)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with one_line_errors(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with one_line_errors(ctx):
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()  # a closed pipe must show here, where click ends quietly on it, and not at exit


@click.group(cls=Verbs, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="tokmill", message="%(prog)s %(version)s")
def main() -> None:
    """Text to the token ids of language models, and back.

    \b
    Example:
      tokmill encode -t gpt2 --text "Hello, world"

    \b
    Shell completion (for zsh or fish, write zsh_source or fish_source):
      eval "$(_TOKMILL_COMPLETE=bash_source tokmill)"
    """
