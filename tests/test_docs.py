"""The manual's examples run, and give what it says.

A `pycon` block is a doctest. In a `console` block each `$` line runs in a shell. Other blocks are not run.
"""

import doctest
import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from outside import data

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
LINKED = {"the-verdict.txt": "seed/the-verdict.txt", "names.txt": "seed/names.txt", "vocab": "vocab"}
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def shell(command):
    path = f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "COLUMNS": "100", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    done = subprocess.run(command, shell=True, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    print(done.stdout.decode().rstrip("\n"))


def examples_of(page):
    for block in MarkdownIt().parse(page.read_text("utf-8")):
        if block.type == "fence" and block.info in ("pycon", "console"):
            source = block.content
            if block.info == "console":
                source = re.sub(r"(?m)^$\n", "<BLANKLINE>\n", source)
                source = re.sub(r"(?m)^\$ (.*)", lambda found: f">>> shell({found[1]!r})", source)
            for example in doctest.DocTestParser().get_examples(source):
                example.lineno += block.map[0] + 1
                example.want = example.want.replace("<BLANKLINE>", "")
                yield example


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples_of(page))], ids=lambda page: page.name)
def test_the_examples_give_what_the_page_says(page, tmp_path, monkeypatch):
    examples = list(examples_of(page))
    for module in re.findall(
        r"(?m)^(?:from|import) (?:tokmill\.compat\.(?=transformers))?(\w+)",
        "".join(example.source for example in examples),
    ):
        pytest.importorskip(module)
    for name, target in LINKED.items():
        (tmp_path / name).symlink_to(data(target))
    monkeypatch.chdir(tmp_path)
    report = []
    test = doctest.DocTest(examples, {"shell": shell}, page.name, str(page), 0, None)
    assert doctest.DocTestRunner(optionflags=FLAGS, verbose=False).run(test, out=report.append).failed == 0, "".join(
        report
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_within_the_manual_leads_to_a_file(page):
    parts = [part for block in MarkdownIt().parse(page.read_text("utf-8")) for part in block.children or ()]
    targets = [part.attrs.get("href") or part.attrs.get("src") or "" for part in parts]
    local = [target.partition("#")[0] for target in targets if target and "://" not in target]
    assert [target for target in local if not (page.parent / target).exists()] == []
