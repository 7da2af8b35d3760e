import json

import pytest
from click.testing import CliRunner

from tokmill.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "good.json").write_text('{"a": 0, "<|endoftext|>": 1}')
    (tmp_path / "typo.json").write_text('{"a": 0, "<|endof_text|>": 1}')
    return lambda *arguments: CliRunner().invoke(main, arguments)


def test_check_exits_1_on_an_error_and_0_on_a_warning(run):
    failed, warned = run("check", "typo.json", "--expect", "<|endoftext|>"), run("check", "typo.json")
    assert failed.exit_code == 1 and failed.output.startswith("error [missing-special]: typo.json has no")
    assert warned.exit_code == 0 and warned.output.startswith("warning [unusual-spelling]")
    assert run("check", "good.json").output == "Nothing is wrong.\n"


def test_check_prints_json(run):
    (finding,) = json.loads(run("check", "good.json", "--expect", "<|endoftext|>", "--expect", "<s>", "--json").output)
    assert (finding["severity"], finding["code"]) == ("error", "missing-special") and "<s>" in finding["message"]
    assert json.loads(run("check", "good.json", "--json").output) == []


def test_diff_exits_1_if_they_differ(run):
    assert run("diff", "good.json", "good.json").exit_code == 0
    result = run("diff", "good.json", "typo.json", "--json")
    assert result.exit_code == 1
    assert [(row["kind"], row["tokens"]) for row in json.loads(result.output)] == [
        ("added", ["<|endof_text|>"]),
        ("removed", ["<|endoftext|>"]),
    ]


def test_a_source_may_follow_t_as_in_the_other_verbs(run):
    assert run("check", "-t", "typo.json").output.startswith("warning [unusual-spelling]")
    assert run("diff", "-t", "good.json", "-t", "typo.json").output.startswith("added: '<|endof_text|>'")
    for arguments in (["check"], ["check", "good.json", "-t", "good.json"], ["diff", "good.json"]):
        result = run(*arguments)
        assert result.exit_code == 2 and "This verb takes" in result.output


def test_a_source_that_is_not_there_is_one_line(run):
    result = run("diff", "good.json", "god.json")
    assert result.exit_code == 1 and result.output.count("\n") == 1 and "'good.json'" in result.output
