import json

import pytest
from click.testing import CliRunner
from commands import on_terminal, printed, refusal
from outside import data, hub

from tokmill.cli import main

MESSAGES = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]


@pytest.fixture(autouse=True)
def known_names():
    data("vocab")


@pytest.fixture
def smol():
    return hub("HuggingFaceTB/SmolLM2-135M-Instruct")


def test_a_terminal_gets_colour_unless_no_color_is_set_and_a_pipe_gets_none():
    arguments = ["show", "-t", "gpt2", "--text", "hello world"]
    assert "48;5;" in on_terminal(*arguments)
    assert "8;5;" not in on_terminal(*arguments, NO_COLOR="1")
    assert printed(*arguments) == "hello ·world\n31373 995\n\ngpt2: 2 tokens, 11 characters\n"


def test_the_page_goes_to_a_file_or_to_standard_output(tmp_path):
    arguments = ["show", "-t", "gpt2", "--text", "hello", "--html"]
    assert printed(*arguments, tmp_path / "page.html") == ""
    assert (tmp_path / "page.html").read_text("utf-8") == printed(*arguments)
    assert printed(*arguments).startswith("<!doctype html>")


def test_a_text_file_after_html_is_not_written_over(tmp_path):
    (path := tmp_path / "notes.txt").write_text("mine")
    assert ".html" in refusal("show", "-t", "gpt2", "--html", path)
    assert path.read_text() == "mine"


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(MESSAGES, indent=2),
        "\ufeff" + json.dumps({"messages": MESSAGES}) + "\r\n\r\n",
        "\n".join(map(json.dumps, MESSAGES)),
        json.dumps([{"messages": MESSAGES}], indent=2),
        json.dumps([MESSAGES]),
    ],
)
def test_a_conversation_has_its_reply_and_end_marker_underlined(content, smol, tmp_path):
    (path := tmp_path / "chat.json").write_bytes(content.encode())
    lines = printed("show", "-t", smol, "--chat", path).splitlines()
    (marked,) = [number for number, line in enumerate(lines) if "▔" in line]
    assert lines[marked - 1 : marked + 1] == ["Hello <|im_end|> ↵", "▔▔▔▔▔ ▔▔▔▔▔▔▔▔▔▔"]
    assert lines[-1].endswith("2 trained (underlined)")


@pytest.mark.parametrize("content", ["", "{", "[1]", '{"text": "a"}', "null", "[" * 100_000])
def test_a_file_that_is_no_conversation_is_refused(content, smol, tmp_path):
    (path := tmp_path / "chat.json").write_text(content)
    assert refusal("show", "-t", smol, "--chat", path).startswith("Error: ")


def test_a_bad_conversation_is_named_by_its_number(smol, tmp_path):
    (path := tmp_path / "chat.json").write_text(json.dumps([MESSAGES, [{"content": "Hi"}]]))
    assert "chat.json, conversation 2: messages[0]" in refusal("show", "-t", smol, "--chat", path, "--html")


def test_a_template_is_a_file_or_its_text_and_no_reply_gets_one_line_of_warning(tmp_path):
    (tmp_path / "chat.json").write_text(json.dumps(MESSAGES[:1]))
    (tmp_path / "plain.jinja").write_text(template := "{{ messages[0].content }}!")
    for given in (template, str(tmp_path / "plain.jinja")):
        result = CliRunner().invoke(
            main, ["show", "-t", "gpt2", "--chat", str(tmp_path / "chat.json"), "--template", given]
        )
        assert result.stdout.split()[:2] == ["Hi", "!"]
        (warning,) = result.stderr.splitlines()
        assert warning.startswith("Warning: ") and "assistant" in warning
