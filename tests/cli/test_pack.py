import json
import os
import subprocess
import sys

import outside
import pytest
from click.testing import CliRunner
from corpora import END, GPT2, json_lines, reference_ids, stored_ids, write

from tokmill.cli import main


@pytest.fixture
def arguments(tmp_path):
    corpus = write(tmp_path / "my corpus.jsonl", ["Hello, world", "Bye"])
    return ["pack", str(corpus), "-t", str(outside.hub(GPT2)), "-o", str(tmp_path / "out")]


def test_it_says_what_it_packed_and_says_so_again_on_a_finished_folder(tmp_path, arguments):
    expected = [id for ids in reference_ids(["Hello, world", "Bye"]) for id in (*ids, END)]
    for _ in range(2):
        result = CliRunner().invoke(main, arguments)
        assert (result.exit_code, result.output) == (0, f"train: 2 documents, {len(expected)} tokens, 1 shard\n")
    assert stored_ids(tmp_path / "out") == expected
    assert json.loads(CliRunner().invoke(main, [*arguments, "--json"]).stdout)["tokens"] == len(expected)


def test_a_bad_record_stops_it_on_one_line_or_is_listed(tmp_path, arguments):
    write(tmp_path / "my corpus.jsonl", json_lines(["a"]) + b'{"\\u001b[2J": 1}\n')
    result = CliRunner().invoke(main, arguments)
    assert (result.exit_code, result.stderr.count("\n"), "\x1b" in result.stderr) == (1, 1, False)
    assert "my corpus.jsonl, line 2" in result.stderr
    assert "--skip-bad to leave" in result.stderr
    result = CliRunner().invoke(main, [*arguments, "--skip-bad"])
    assert result.exit_code == 0
    assert "my corpus.jsonl, line 2" in result.stderr
    assert "Skipped 1 bad record in all" in result.stderr


def test_a_split_that_gets_no_document_is_pointed_out(arguments):
    assert "Every document went to train" in CliRunner().invoke(main, [*arguments, "--validation", "1e-9"]).stderr


def test_check_verifies_the_folder(tmp_path, arguments):
    CliRunner().invoke(main, arguments)
    assert CliRunner().invoke(main, ["check", str(tmp_path / "out")]).exit_code == 0
    shard = tmp_path / "out" / "train_000000.bin"
    shard.write_bytes(shard.read_bytes()[::-1])
    result = CliRunner().invoke(main, ["check", str(tmp_path / "out")])
    assert result.exit_code != 0
    assert "train_000000.bin does not match its checksum" in result.output


def test_a_terminal_is_shown_bytes_tokens_and_time_left_without_waiting_for_numpy(arguments):
    screen, terminal = os.openpty()
    code = f"import sys; from tokmill.cli import main; main({arguments}, standalone_mode=False)"
    command = [sys.executable, "-c", f"{code}; assert 'numpy' not in sys.modules"]
    subprocess.run(command, stderr=terminal, check=True, env=os.environ | {"TERM": "xterm", "COLUMNS": "120"})
    shown = os.read(screen, 1 << 16).decode(errors="replace")
    os.close(screen), os.close(terminal)
    assert all(word in shown for word in ("bytes", "7 tokens", "left"))
