"""`tokmill train`."""

import json
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner
from outside import data, sample

import tokmill
from tokmill.cli import main


def train(*arguments, **options):
    return CliRunner().invoke(main, ["train", *map(str, arguments)], **options)


def test_the_lesson_vocabulary_and_its_report(tmp_path):
    result = train(data("seed/the-verdict.txt"), "--model", "word", "-o", tmp_path)
    lines = result.stdout.splitlines()
    assert lines[1] == "size: 1132"
    assert lines[3:] == ["special: <|endoftext|> = 1130", "special: <|unk|> = 1131"]
    assert tokmill.load(tmp_path).encode("do you like tea?") == [355, 1126, 628, 975, 10]


def test_standard_input_with_special_tokens_of_ones_own(tmp_path):
    options = ["--model", "char", "--special-token", "<BOS>", "--special-token", "<x>", "--specials-first"]
    assert train(*options, "--separator", "\n", "-o", tmp_path, input="ba\r\nc\r\n").exit_code == 0
    assert list(tokmill.load(tmp_path).vocab) == ["<BOS>", "<x>", "a", "b", "c"]


def test_the_figure_comes_from_unseen_text_and_the_vocabulary_from_all_text(tmp_path):
    text = "".join(sample("prose", 10, 4000))
    report = json.loads(train("--vocab-size", 2000, "-o", tmp_path, "--json", input=text).stdout)
    assert tokmill.load(tmp_path).vocab == tokmill.train(texts=[text], vocab_size=2000).vocab
    size = report["held_out_bytes"]
    seen, unseen = text.encode()[:-size].decode(), text.encode()[-size:].decode()
    assert size == pytest.approx(len(text) / 20, rel=0.05)
    assert report["bytes_per_token"] == size / tokmill.train(texts=[seen], vocab_size=2000).count(unseen)


def test_held_out_files_of_ones_own(tmp_path):
    (tmp_path / "held out.txt").write_text("abab")
    result = train("--text", "ab", "--held-out", tmp_path / "held out.txt", "-o", tmp_path / "out")
    assert "bytes per token: 2.00 on 4 bytes" in result.stdout


def test_a_fault_in_held_out_text_shows_before_the_corpus_is_read(tmp_path):
    (tmp_path / "held.txt").write_bytes(b"caf\xe9")
    assert "held.txt, line 1" in train("--held-out", tmp_path / "held.txt", "-o", tmp_path, input=b"\xff").stderr


def test_a_base_is_extended_and_ranks_are_written(tmp_path):
    train("--text", "ab", "--special-token", "<s>", "--specials-first", "-o", tmp_path / "base")
    ranks = tmp_path / "more.tiktoken"
    train("--text", "abc", "--base", tmp_path / "base", "--vocab-size", 259, "--ranks", ranks, "-o", tmp_path / "more")
    assert tokmill.load(tmp_path / "more").encode("abc") == tokmill.load(ranks, split="gpt2").encode("abc") == [258]


def test_a_short_text_warns(tmp_path):
    result = train("--text", "ab", "--vocab-size", 999, "-o", tmp_path)
    assert (result.exit_code, result.stderr[:47]) == (0, "Warning: The text fills only 258 of the 999 ent")


@pytest.mark.parametrize(
    ("arguments", "text", "message"),
    [
        ([], b"", "no text"),
        (["--vocab-size", 9], b"a", "--vocab-size 257"),
        (["--model", "word", "--ranks", "a.tiktoken"], b"a", "Only byte-level BPE"),
        (["--held-out", "missing.txt"], b"a", "missing.txt"),
        ([], "café".encode("latin-1"), "--encoding"),
    ],
)
def test_an_error_is_one_line_and_writes_nothing(arguments, text, message, tmp_path):
    result = train(*arguments, "-o", tmp_path / "out", input=text)
    assert result.exit_code != 0
    assert message in result.stderr and result.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_ctrl_c_leaves_no_output(tmp_path):
    command = [sys.executable, "-m", "tokmill", "train", "-o", tmp_path / "out"]
    # A test that runs in the background inherits an ignored SIGINT.
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=restore) as process:
        process.stdin.write(b"some more words " * 400_000)  # returns once most of it has been read
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate(timeout=60)[1]  # in a shell, Ctrl-C ends the writer too
    assert process.returncode != 0
    assert not list(tmp_path.iterdir())
