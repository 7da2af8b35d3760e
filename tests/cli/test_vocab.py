import json

import pytest
from commands import printed
from outside import data

import tokmill


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lesson")
    tokmill.train(files=[data("seed/the-verdict.txt")], model="word").save(folder)
    return folder


def test_the_tail_is_the_lessons_last_five_entries(lesson):
    expected = "1127\tyounger\n1128\tyour\n1129\tyourself\n1130\t<|endoftext|>\n1131\t<|unk|>\n"
    assert printed("vocab", "-t", lesson, "--tail", 5) == expected
    assert printed("vocab", "-t", lesson, "--tail", 0) == ""
    assert printed("vocab", "-t", lesson, "--head", 1, "--tail", 1) == "0\t!\n1131\t<|unk|>\n"
    assert printed("vocab", "-t", lesson, "--tail", 9999) == printed("vocab", "-t", lesson, "--all")


def test_the_summary_has_the_size_specials_and_roles(lesson):
    lines = [line.split() for line in printed("vocab", "-t", lesson).splitlines()]
    assert all(line in lines for line in (["size", "1132"], ["unk", "1131", "<|unk|>"], ["1130", "<|endoftext|>"]))
    summary = json.loads(printed("vocab", "-t", lesson, "--json"))
    assert (summary["size"], summary["specials"]) == (1132, {"<|endoftext|>": 1130, "<|unk|>": 1131})


def test_a_search_takes_text_as_it_is_typed():
    vocab = json.loads(data("vocab/gpt2/encoder.json").read_text("utf-8"))
    expected = {token: id for token, id in vocab.items() if "Ġcaf" in token}
    assert json.loads(printed("vocab", "-t", "gpt2", "--search", " caf", "--json")) == expected


def test_control_characters_in_a_token_are_escaped(tmp_path):
    tokmill.from_vocab({"\x1b": 0, "\n": 1, "\x9b": 2}, model="char").save(tmp_path)
    assert printed("vocab", "-t", tmp_path, "--all") == "0\t\\x1b\n1\t\\n\n2\t\\x9b\n"
    assert printed("vocab", "-t", tmp_path, "--all", "--json").isascii()
