"""The benchmark lets only an exact peer set the bar, and reports a wrong result of ours."""

import os
import subprocess
import sys

import pytest

if sys.platform != "linux":
    pytest.skip("the benchmark needs Linux", allow_module_level=True)

from bench import report
from bench.cell import ROOT
from bench.method import Standing, share_wrong


def result(ours, **peers):
    return report.Result("flat/a<b", "MB/s", 10**6, 2, {"tokmill": ours, **peers})


def test_a_peer_that_is_wrong_on_over_one_in_a_hundred_sets_no_bar():
    found = result(
        Standing([1, 2, 9]), fast=Standing([1], wrong=0.011), exact=Standing([3.999], wrong=0.01), out=Standing()
    )
    assert found.row()[2:7] == ["0.5", "exact", "0.25", "1.99x", "2x, not met"]
    assert "flat/a&lt;b" in report.chart([found])


def test_one_wrong_document_of_ours_misses_the_goal():
    found = result(Standing([1], wrong=share_wrong([1, 2, 3], [1, 2, 3, 4])), peer=Standing([9]))
    assert not found.is_met
    assert "WRONG on 25.00%" in found.row()


def test_a_cell_runs_on_a_users_own_text_and_vocabulary(tmp_path):
    pytest.importorskip("tokenizers")
    import tokmill

    tokmill.train(files=[ROOT / "LICENSE"], model="bpe", vocab_size=300).save(tmp_path / "mine")
    command = [sys.executable, "-m", "bench", "lists", "--peers", "tokenizers", "--runs", "1"]
    command += ["--corpus", ROOT / "LICENSE", "--tokenizer", tmp_path / "mine"]
    printed = subprocess.check_output(command, cwd=ROOT, env=os.environ | {"TOKMILL_BENCH": str(tmp_path)}, text=True)
    name, unit, _, peer, *_ = printed.splitlines()[1].split()
    assert (name, unit, peer) == ("lists/own/own", "MB/s", "tokenizers")
