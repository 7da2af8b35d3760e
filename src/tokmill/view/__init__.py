"""Tokens made visible. `cells` cuts a text at its tokens and lines up several cuts; `terminal` and `page` draw them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from rich.text import Text

from tokmill.view import page, terminal
from tokmill.view.cells import Row, row_of

if TYPE_CHECKING:
    from rich.console import Console, ConsoleOptions

    from tokmill.chat import Chat
    from tokmill.engine.interface import Policy, Special
    from tokmill.tokenizer import Tokenizer

PLAIN_WIDTH = 100


class View:
    """A notebook shows it in colour, as does `rich.print`. `print` shows it plain, and `html()` is a whole page."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows

    def html(self) -> str:
        return page.page([self.rows])

    def _repr_html_(self) -> str:
        return page.fragment([self.rows])

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        for line in terminal.lines(self.rows, options.max_width):
            yield Text.assemble(*((part.text, part.style or "") for part in line), overflow="fold")

    def __repr__(self) -> str:
        return "\n".join("".join(part.text for part in line) for line in terminal.lines(self.rows, PLAIN_WIDTH))


def show(tok: Tokenizer, text: str, special: Special | Policy | None = None) -> View:
    return compare({"": tok}, text, special)


def compare(toks: Mapping[str, Tokenizer], text: str, special: Special | Policy | None = None) -> View:
    """One text under several named tokenizers. A view marks special tokens, so by default they are no error."""

    def policy(tok: Tokenizer) -> Special | Policy | None:
        return "parse" if special is None and tok._special == "error" else special

    return View([row_of(name, tok, text, tok.spans(text, special=policy(tok))) for name, tok in toks.items()])


def show_chat(tok: Tokenizer, chat: Chat, name: str = "") -> View:
    """A conversation, with the tokens that have a label marked."""
    return View([row_of(name, tok, chat.text, chat.spans, [label >= 0 for label in chat.labels])])
