import pytest
from hypothesis import given
from hypothesis import strategies as st
from outside import data
from references import ours
from rich.console import Console
from rich.segment import Segment

import tokmill
from tokmill.view import compare, terminal


def drawn(view):
    return repr(view).splitlines()


def test_a_character_that_spans_tokens_is_kept_whole():
    assert drawn(ours("r50k").show("🦉"))[:2] == ["🦉", "8582+99+231"]


def test_white_space_is_visible_and_a_newline_ends_a_line():
    assert drawn(ours("r50k").show("Well,  ok\n\t's"))[:4] == [
        "Well ,  ·   ·ok   ↵",
        "5779 11 220 12876 198",
        "→   's",
        "197 338",
    ]


def test_a_special_is_marked_unless_the_tokenizer_takes_it_as_text():
    assert drawn(ours("r50k").show("a<|endoftext|>"))[:2] == ["a  <|endoftext|>", "64 50256*"]
    as_text = tokmill.load(data("vocab/openai/r50k_base.tiktoken"), special="text")
    assert drawn(as_text.show("a<|endoftext|>b"))[1] == "64 27 91 437 1659 5239 91 29 65"
    with pytest.raises(tokmill.SpecialTokenError):
        ours("r50k").show("<|endoftext|>", special="error")


def test_rows_line_up_where_their_tokens_share_a_boundary():
    words = tokmill.from_vocab({"ab": 0, "c": 1}, model="word")
    letters = tokmill.from_vocab({"a": 0, "b": 1, " ": 2, "c": 3}, model="char")
    expected = ["words    ab  · c", "         0     1", "letters  a b · c", "         0 1 2 3"]
    assert drawn(compare({"words": words, "letters": letters}, "ab c"))[:4] == expected


@given(st.text(st.characters() | st.sampled_from(" \n\t\x1b\x9b\u202e\u0301"), max_size=60))
def test_any_text_is_drawn_whole_with_all_its_ids_and_no_control_character(text):
    toks = {name: ours(name) for name in ("r50k", "llama2", "bert")}
    view = compare(toks, text)
    for row, tok in zip(view.rows, toks.values(), strict=True):
        assert "".join(text[cell.start : cell.end] for cell in row.cells) == text
        assert [id for cell in row.cells for id in cell.ids] == tok.encode(text, special="parse")
    assert all(line.isprintable() for line in repr(view).split("\n"))


def test_lines_wrap_to_the_width():
    text = data("seed/the-verdict.txt").read_text("utf-8")[:2000] + "请考试我的软件" * 5
    rows = compare({name: ours(name) for name in ("r50k", "bert")}, text).rows
    assert max(map(Segment.get_line_length, terminal.lines(rows, 50))) <= 50


def test_rich_draws_what_print_does_and_reads_no_markup_in_the_text():
    view, console = ours("r50k").show("[bold]a[/] :smile:"), Console(width=100, color_system=None)
    with console.capture() as printed:
        console.print(view)
    assert printed.get() == f"{view}\n"
