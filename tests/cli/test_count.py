import json

from commands import printed
from outside import data
from references import tiktoken_encoding


def counted(name, text):
    return len(tiktoken_encoding(name).encode_ordinary(text))


def test_each_file_gets_a_line_and_several_get_a_total():
    paths = [data("seed/the-verdict.txt"), data("seed/names.txt")]
    counts = [counted("gpt2", path.read_text("utf-8")) for path in paths]
    lines = [line.split(maxsplit=1) for line in printed("count", "-t", "gpt2", *paths).splitlines()]
    assert lines == [
        [str(count), str(name)] for count, name in zip([*counts, sum(counts)], [*paths, "total"], strict=True)
    ]


def test_a_pipe_gives_the_number_alone_and_a_special_counts_as_text():
    text = "a<|endoftext|>b\n"
    expected = f"{counted('gpt2', text)}\n"
    assert printed("count", "-t", "gpt2", stdin=text) == printed("count", "-t", "gpt2", "--text", text) == expected


def test_vocabularies_stand_side_by_side_also_on_a_pipe():
    text = "Привет, мир"
    expected = {name: counted(name, text) for name in ("gpt2", "cl100k_base")}
    arguments = ["count", "-t", "gpt2", "-t", "cl100k_base"]
    assert printed(*arguments, stdin=text).split() == [*expected, *map(str, expected.values())]
    assert json.loads(printed(*arguments, "--json", stdin=text)) == {"files": {"-": expected}, "total": expected}
