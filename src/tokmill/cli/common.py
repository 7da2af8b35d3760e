"""What the verbs share: options, one-line errors, output and progress.

A verb lets a `TokmillError` or an `OSError` rise, and `one_line_errors` prints it.
"""

import functools
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

import tokmill
from tokmill.errors import TokmillError
from tokmill.printing import printable

if TYPE_CHECKING:
    from tokmill.tokenizer import Tokenizer

Verb = Callable[..., Any]
SOURCE_HELP = "A known name (gpt2, o200k_base, ...), a Hugging Face Hub id, a folder or a file."
source_type = click.Path(readable=False)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
split_option = click.option(
    "--split", metavar="PATTERN", help="For a ranks file of your own: its pattern, or the name of one."
)
revision_option = click.option("--revision", help="For a Hub id: a branch, tag or commit.")
encoding_option = click.option("--encoding", default="utf-8", show_default=True, help="How the files are encoded.")
threads_option = click.option("--threads", type=click.IntRange(min=1), help="How many cores to use.  [default: all]")


def _unescaped(ctx: click.Context, option: click.Parameter, value: str | None) -> str | None:
    escapes = {r"\n": "\n", r"\r": "\r", r"\t": "\t", r"\\": "\\"}
    return value and re.sub(r"\\.", lambda found: escapes.get(found[0], found[0]), value)


separator_option = click.option(
    "--separator", callback=_unescaped, help=r"What divides a text file into documents. It may hold \n, \r, \t and \\."
)


def sources_option(help: str) -> Callable[[Verb], Verb]:
    return click.option("-t", "--tokenizer", "sources", metavar="SOURCE", type=source_type, multiple=True, help=help)


def tokenizer_options(several: bool = False) -> Callable[[Verb], Verb]:
    """Adds `-t`, and hands the verb `tok`, or with `several` a dict `toks` from each source to its tokenizer."""

    def decorate(verb: Verb) -> Verb:
        @sources_option(SOURCE_HELP + (" Repeat it to compare." if several else ""))
        @split_option
        @revision_option
        @functools.wraps(verb)
        def with_tokenizers(sources: tuple[str, ...], split: str | None, revision: str | None, **rest: Any) -> Any:
            if not sources:
                raise click.UsageError("Name a tokenizer, as in -t gpt2.")
            if len(sources) > 1 and not several:
                raise click.UsageError(f"This verb takes one tokenizer, not {len(sources)}. Give -t once.")
            toks: dict[str, Tokenizer] = {name: tokmill.load(name, split=split, revision=revision) for name in sources}
            return verb(toks=toks, **rest) if several else verb(tok=toks[sources[0]], **rest)

        return with_tokenizers

    return decorate


def write(text: str) -> None:
    """Writes UTF-8 to standard output, whatever the locale, and adds nothing."""
    sys.stdout.buffer.write(text.encode("utf-8", "backslashreplace"))


def print_line(text: str) -> None:
    """Prints one line. Control characters in it, which may come from a user's file, are shown as escapes."""
    write(printable(text) + "\n")


def print_json(value: object) -> None:
    import json

    write(re.sub("[\x7f-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False)) + "\n")


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Shows a bar while standard error is a terminal. Call what it yields with each further amount that is done."""
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress, TimeElapsedColumn

    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(printable(description)), total=total)
        yield functools.partial(bar.advance, task)


class _Failure(click.ClickException):
    def __init__(self, message: str, exit_code: int = 1) -> None:
        super().__init__(printable(" ".join(line.strip() for line in message.split("\n"))))
        self.exit_code = exit_code  # type: ignore[misc]


def _as_options(message: str, ctx: click.Context) -> str:
    """Respells a remedy for the command line: `special="text"` becomes `--special text`, if the verb has that."""
    assert isinstance(ctx.command, click.Group)
    verb = ctx.command.get_command(ctx, ctx.invoked_subcommand) if ctx.invoked_subcommand else ctx.command
    flags = {option.name: option.opts[-1] for option in getattr(verb, "params", ()) if isinstance(option, click.Option)}

    def respell(found: re.Match[str]) -> str:
        name, value = found[1], (found[2] or "").strip('"')
        return f"{flags[name]} {'' if value == 'True' else value}".rstrip() if name in flags else found[0]

    return re.sub(r'(?<![^ (])(\w+)=("[^"]*"|\w+)?', respell, message)


@contextmanager
def one_line_errors(ctx: click.Context) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *where: click.echo(f"Warning: {printable(str(message))}", err=True)
            yield
    except (click.exceptions.NoArgsIsHelpError, BrokenPipeError):
        raise
    except click.UsageError as error:
        verb = f" {ctx.invoked_subcommand}" if ctx.invoked_subcommand else ""
        message = error.format_message()
        message += "" if message.endswith((".", "?")) else "."
        raise _Failure(f"{message} See 'tokmill{verb} --help'.", error.exit_code) from error
    except TokmillError as error:
        raise _Failure(_as_options(str(error), ctx)) from error
    except OSError as error:
        raise _Failure(f"{error.filename}: {error.strerror}." if error.filename else str(error)) from error
