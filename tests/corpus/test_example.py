import runpy
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "tiny_model.py"


def test_the_tiny_model_learns_its_documents_and_where_they_end(tmp_path, capsys):
    torch = pytest.importorskip("torch")
    torch.set_num_threads(1)
    (tmp_path / "words.txt").write_text("wheat\nrye\n" * 100)
    runpy.run_path(str(EXAMPLE))["main"]([str(tmp_path / "words.txt"), "--steps", "60"])
    assert set(capsys.readouterr().out.splitlines()[-10:]) == {"wheat", "rye"}
