import pytest
from commands import on_terminal, printed, refusal
from outside import data


@pytest.fixture(autouse=True)
def known_names():
    data("vocab")


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_what_encode_prints_decodes_to_exactly_the_text(options):
    text = "one\r\n\x1b[0m 🦉 no newline"
    assert printed("decode", "-t", "gpt2", stdin=printed("encode", "-t", "gpt2", *options, stdin=text.encode())) == text


def test_ids_come_from_arguments_a_file_or_inline(tmp_path):
    (path := tmp_path / "ids.txt").write_bytes(b"\xef\xbb\xbf31373\r\n\r\n995\r\n")
    for arguments in ([31373, 995], ["[31373,", "995]"], ["--text", "31373, 995"], [path]):
        assert printed("decode", "-t", "gpt2", *arguments) == "hello world"


def test_json_keeps_lines_apart_and_specials_can_be_skipped():
    assert printed("decode", "-t", "gpt2", "--json", "--skip-special", stdin="31373 50256\n198\n") == '"hello"\n"\\n"\n'


@pytest.mark.parametrize("word", ["50257", "-1", "1.5", "hello", "9" * 30])
def test_what_is_not_an_id_is_named(word):
    assert word in refusal("decode", "-t", "gpt2", stdin=f"1 {word} 2")


def test_control_characters_do_not_reach_a_terminal():
    assert (
        on_terminal("decode", "-t", "gpt2", printed("encode", "-t", "gpt2", "--text", "a\x1b[2J\tb\r"))
        == "a\\x1b[2J\tb\\r\n"
    )
