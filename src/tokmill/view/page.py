"""Draws cells as HTML that has no script and makes no request. All of the user's text goes through `escape`."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files

from tokmill.printing import printable
from tokmill.view.cells import Cell, Row, columns, runs

HEAD = """<!doctype html>
<html class="tokmill-page">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>Tokens</title>
<body>
"""


def page(views: Iterable[Sequence[Row]]) -> str:
    return f"{HEAD}{fragment(views)}\n</body>\n</html>\n"


def fragment(views: Iterable[Sequence[Row]]) -> str:
    style = files("tokmill.view").joinpath("page.css").read_text("utf-8")
    return f"<style>\n{style}</style>\n" + "\n".join("".join(_view(rows)) for rows in views)


def _view(rows: Sequence[Row]) -> Iterator[str]:
    """With several rows, each column is a small grid, so that the rows wrap together."""
    yield f'<div class="tokmill{" compared" * (len(rows) > 1)}"><ol>'
    yield from (f"<li>{escape(row.summary)}</li>" for row in rows)
    yield '</ol><div class="line">'
    for column, ends_line in columns(rows):
        shares = ["".join(_cell(row, cell) for cell in cells) for row, cells in zip(rows, column, strict=True)]
        stacked = "".join(f"<span>{share}</span>" for share in shares)
        yield f'<span class="column">{stacked}</span>' if len(rows) > 1 else shares[0]
        if ends_line:
            yield '</div>\n<div class="line">'
    yield "</div></div>"


def _cell(row: Row, cell: Cell) -> str:
    text = row.text[cell.start : cell.end]
    drawn = "".join(f"<i>{escape(run)}</i>" if is_sign else escape(run) for run, is_sign in runs(text))
    kind = "special" if cell.is_special else f"shade{cell.shade}" if cell.ids else "dropped"
    details = escape("\n".join(_details(row, cell, text)) or "dropped by the tokenizer")
    attributes = f'class="cell {kind}{" trained" * cell.is_trained}" tabindex="-1" title="{details}"'
    return f"<span {attributes}><bdi>{drawn}</bdi><small>{cell.label}</small></span>"


def _details(row: Row, cell: Cell, text: str) -> Iterator[str]:
    for id in cell.ids:
        # Decoded alone, a token may lose its leading space; so the text tells the bytes wherever it can.
        data = row.tok.decode_bytes([id]) if len(cell.ids) > 1 else text.encode("utf-8", "replace")
        yield f"id {id}, token {printable(row.tok.token(id))}, bytes {data.hex(' ') or 'none'}"
