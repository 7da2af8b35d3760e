import json

import pytest
from commands import printed, refusal
from references import tiktoken_encoding

END = "<|endoftext|>"


@pytest.fixture
def line_of():
    encoding = tiktoken_encoding("gpt2")
    return lambda text, **options: " ".join(map(str, encoding.encode(text, **options))) + "\n"


@pytest.mark.parametrize("text", ["Well,  ok\n", "one\r\ntwo\r\n\r\n", "", "🦉\0"])
def test_input_is_taken_whole_from_a_pipe_a_file_or_inline(text, line_of, tmp_path):
    (path := tmp_path / "my notes.TXT").write_bytes(b"\xef\xbb\xbf" + text.encode())
    assert printed("encode", "-t", "gpt2", stdin=text.encode()) == line_of(text)
    assert printed("encode", "-t", "gpt2", path) == line_of(text)
    assert printed("encode", "-t", "gpt2", "--text", text) == line_of(text)


def test_each_record_gets_a_line_and_its_markers(line_of, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"body": "one"}\n\n{"body": "two"}\n')
    arguments = ["encode", "-t", "gpt2", tmp_path, "--field", "body", "--bos", "--eos"]
    expected = [line_of(f"{END}{text}{END}", allowed_special="all") for text in ("one", "two")]
    assert printed(*arguments) == "".join(expected)
    assert [*map(json.loads, printed(*arguments, "--json").splitlines())] == [
        [*map(int, line.split())] for line in expected
    ]


def test_a_special_token_is_refused_with_the_file_and_both_options(line_of, tmp_path):
    (path := tmp_path / "a.txt").write_text(f"a{END}b")
    message = refusal("encode", "-t", "gpt2", path)
    assert all(part in message for part in ("a.txt", END, "--special parse", "--special text"))
    assert printed("encode", "-t", "gpt2", path, "--special", "text") == line_of(f"a{END}b", disallowed_special=())
    for special in ("parse", END):
        assert printed("encode", "-t", "gpt2", path, "--special", special) == line_of(f"a{END}b", allowed_special="all")
    assert "pars" in refusal("encode", "-t", "gpt2", path, "--special", "pars")


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_another_encoding_is_refused_until_it_is_named(encoding, line_of):
    content = "café au lait".encode(encoding)
    assert "--encoding" in refusal("encode", "-t", "gpt2", stdin=content)
    assert printed("encode", "-t", "gpt2", "--encoding", encoding, stdin=content) == line_of("café au lait")


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["missing.txt"], "missing.txt"),
        (["Hello world"], "--text"),
        (["--text", "two", "words"], "quotes"),
        (["--text", "caf\udce9"], "UTF-8"),
    ],
)
def test_input_that_cannot_be_meant_is_refused(arguments, cause, line_of):
    assert cause in refusal("encode", "-t", "gpt2", *arguments)


def test_a_separator_may_be_typed_with_escapes(line_of):
    for separator, text in [(r"\n", "one\ntwo"), (r"\\n", r"one\ntwo")]:
        assert printed("encode", "-t", "gpt2", "--separator", separator, stdin=text) == line_of("one") + line_of("two")
