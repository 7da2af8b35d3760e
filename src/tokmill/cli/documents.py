"""The options by which `encode`, `count` and `show` take their text: files, standard input, or `--text`."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import click

from tokmill.cli.common import Verb, encoding_option, separator_option
from tokmill.corpus.inputs import STDIN
from tokmill.corpus.reading import INPUT_FORMATS, Input, Reading, find_inputs, read_documents
from tokmill.engine.explaining import ACTIONS
from tokmill.errors import CorpusError, TokenError, TokmillError


class Documents(NamedTuple):
    """`text` is that of `--text`, in which case there are no `files`."""

    text: str | None
    files: list[Input]
    reading: Reading

    def each(self) -> Iterator[tuple[str, str]]:
        """Each document, after a name for it."""
        if self.text is not None:
            yield "--text", self.text
        for file in self.files:
            for number, document in enumerate(read_documents(file, self.reading), 1):
                yield file.name if number == 1 else f"{file.name}, document {number}", document


def _files(paths: tuple[str, ...]) -> list[Input]:
    try:
        return find_inputs(paths or STDIN)
    except CorpusError as error:
        raise CorpusError(f"{error} To give the text itself, use --text.") from error


def document_options(verb: Verb) -> Verb:
    """Hands the verb `documents`."""

    @click.argument("paths", metavar="[FILE]...", nargs=-1, type=click.Path(readable=False))
    @click.option("--text", help="The text itself, in place of files.")
    @click.option(
        "--field", default="text", show_default=True, help="Where a record of JSON Lines or Parquet has its text."
    )
    @separator_option
    @click.option("--input-format", type=click.Choice(INPUT_FORMATS), help="What the files hold.  [default: by suffix]")
    @encoding_option
    @functools.wraps(verb)
    def with_documents(paths: tuple[str, ...], text: str | None, **rest: Any) -> Any:
        reading = Reading(**{name: rest.pop(name) for name in ("field", "separator", "encoding", "input_format")})
        if text is not None and paths:
            raise click.UsageError(
                f"Give either --text or files, such as {paths[0]!r}. A text with spaces needs quotes."
            )
        if text is not None and text.encode("utf-8", "replace").decode() != text:
            raise click.UsageError("--text is not valid UTF-8. Put the text in a file, and name its --encoding.")
        return verb(documents=Documents(text, _files(paths) if text is None else [], reading), **rest)

    return with_documents


def special_option(default: str) -> Verb:
    def read(ctx: click.Context, option: click.Parameter, values: tuple[str, ...]) -> str | set[str]:
        return values[0] if len(values) == 1 and values[0] in ACTIONS else set(values)

    return click.option(
        "--special",
        metavar="error|parse|text|TOKEN",
        multiple=True,
        default=[default],
        show_default=True,
        callback=read,
        shell_complete=lambda ctx, option, start: [action for action in ACTIONS if action.startswith(start)],
        help="What the spelling of a special token means. Or name each one to parse; the others are errors.",
    )


@contextmanager
def naming(document: str, kind: type[TokmillError] = TokenError) -> Iterator[None]:
    """Says in which document a text could not be encoded."""
    try:
        yield
    except kind as error:
        raise kind(f"{document}: {error}") from error
