"""What all verbs have in common."""

import subprocess
import sys

import pytest
from click.testing import CliRunner
from commands import COMMAND, printed, refusal
from outside import data

import tokmill
from tokmill.cli import FILE_OF_VERB, main


@pytest.mark.parametrize("verb", FILE_OF_VERB)
def test_each_verb_is_listed_and_its_help_has_an_example(verb):
    assert f"\n  {verb} " in printed("--help")
    assert f"tokmill {verb} " in printed(verb, "--help").partition("Example")[2]


def test_the_version_is_the_packages():
    assert printed("--version") == f"tokmill {tokmill.__version__}\n"


@pytest.mark.parametrize(
    "arguments, hint",
    [
        (["encdoe"], "Did you mean 'encode'?"),
        (["encode", "--tokeniser", "gpt2"], "--tokenizer"),
        (["encode", "-t", "cl100k_bse", "--text", "a"], "cl100k_base"),
        (["encode", "--text", "a"], "-t gpt2"),
        (["encode", "-t", "gpt2", "-t", "r50k_base"], "Give -t once"),
    ],
)
def test_a_mistake_gets_one_line_with_a_hint(arguments, hint):
    assert hint in refusal(*arguments)


@pytest.mark.parametrize(
    "words, expected", [("tokmill c", ["count", "check"]), ("tokmill show --special p", ["parse"])]
)
def test_a_shell_can_complete_verbs_and_values(words, expected):
    environment = {"_TOKMILL_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    result = CliRunner().invoke(main, env=environment, prog_name="tokmill")
    assert result.stdout.split() == [f"plain,{word}" for word in expected]


@pytest.mark.parametrize("arguments", [["vocab", "--all"], ["encode", "--text", "a"], ["show", "--text", "a"]])
def test_a_closed_pipe_ends_the_command_quietly(arguments):
    command = [*COMMAND, *arguments, "-t", data("vocab/openai/r50k_base.tiktoken")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_counting_a_small_file_imports_nothing_heavy():
    arguments = ["count", "-t", data("vocab/openai/r50k_base.tiktoken"), data("seed/the-verdict.txt")]
    printed(*arguments)
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments], capture_output=True, text=True
    )
    modules = {line.rpartition("|")[2].strip() for line in imports.stderr.splitlines()}
    assert "click" in modules
    assert not modules & {"numpy", "rich", "jinja2", "huggingface_hub", "fsspec", "regex"}
