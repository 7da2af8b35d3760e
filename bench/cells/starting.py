"""From nothing to a first answer. The clock takes in the start of Python."""

import time

from bench.cell import Cell, Timed, command, python
from bench.libraries import OURS

LINE = "The quick brown fox jumps over 13 lazy dogs."


def loading(task):
    code = f"from bench.libraries import LIBRARIES; library = LIBRARIES[{task.library!r}]({task.files!r})"
    return f"{code}; print(*library.ids(library.encode({LINE!r})))"


def load(task):
    python(loading(task))  # so that the file has been seen before
    return Timed(lambda: python(loading(task)), lambda printed: [printed])


def first_load(task):
    return Timed(lambda: python(loading(task), TOKMILL_CACHE=str(task.scratch)), lambda printed: [printed])


def count(task):
    """The bar is twice the time of importing click, and 50 ms."""
    if task.library != OURS:
        return Timed(lambda: (python("import click"), python("import click"), time.sleep(0.05)))
    (task.scratch / "small.txt").write_text(LINE * 100)
    arguments = ("count", "-t", task.files["source"], task.scratch / "small.txt")
    command(*arguments)
    return Timed(lambda: command(*arguments))


def cells(inputs):
    for vocabulary in inputs.vocabularies("gpt2", "o200k", "xlmr"):
        common = {"files": vocabulary.files, "unit": "ms", "screened": False}
        yield Cell(f"load/{vocabulary.name}", load, vocabulary.peers(), vocabulary.reference, **common)
        yield Cell(f"first-load/{vocabulary.name}", first_load, ["tokenizers"], "tokenizers", goal=0.5, **common)
    for vocabulary in inputs.vocabularies("o200k"):
        yield Cell(
            f"count/{vocabulary.name}", count, ["allowance"], files=vocabulary.files, unit="ms", goal=1, screened=False
        )
