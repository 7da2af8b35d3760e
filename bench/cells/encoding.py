"""Text to ids."""

import os
from itertools import product

from bench.cell import ALL_CORES, Cell, Timed, each
from bench.libraries import LIBRARIES

VOCABULARIES = ("gpt2", "o200k", "llama3", "deepseek", "smollm2", "llama2", "bert", "t5", "xlmr")
CORES = {"one": 1, "all": ALL_CORES}
FIRST_TEXT = "Ready, café 1."
SHORT_LINES = 200_000


def open_library(task):
    """Some libraries finish loading in their first call, which takes up to 60 ms. That call is off the clock."""
    library = LIBRARIES[task.library](task.files)
    library.encode(FIRST_TEXT)
    library.flat([FIRST_TEXT] * task.cores, task.cores)
    return library


def flat(task):
    if "level" in task.options:
        os.environ["TOKMILL_LEVEL"] = task.options["level"]
    if task.library == "copy":
        data = "".join(task.items).encode()
        return Timed(lambda: bytearray(data))
    library = open_library(task)
    return Timed(lambda: library.flat(task.items, task.cores), library.rows)


def huge(task):
    library, texts = open_library(task), ["\n".join(task.items)]
    return Timed(lambda: library.flat(texts, task.cores), library.rows)


def lists(task):
    library = open_library(task)
    return Timed(lambda: library.lists(task.items, task.cores), iter)


def short(task):
    library = open_library(task)
    return each(library.encode, task.items, library.ids)


def spans(task):
    """Only the ids are compared, as the peers count offsets in different units."""
    library = open_library(task)
    return each(
        library.spans, task.items, lambda found: found[0] if isinstance(found, tuple) else [span[0] for span in found]
    )


def cells(inputs):
    def cell(name, entry, vocabulary, items, **rest):
        rest = {"peers": vocabulary.peers(), "reference": vocabulary.reference} | rest
        return Cell(name, entry, items=items, files=vocabulary.files, **rest)

    for vocabulary, text, cores in product(
        inputs.vocabularies(*VOCABULARIES), inputs.texts("prose", "code", "multi"), CORES
    ):
        yield cell(
            f"flat/{vocabulary.name}/{text}/{cores}", flat, vocabulary, inputs.documents(text), cores=CORES[cores]
        )
    for vocabulary, text in product(inputs.vocabularies("o200k", "llama2"), inputs.texts("prose")):
        yield cell(f"lists/{vocabulary.name}/{text}", lists, vocabulary, inputs.documents(text))
    for vocabulary, text in product(
        inputs.vocabularies("gpt2", "o200k", "llama2", "bert"), inputs.texts("prose", "chat")
    ):
        yield cell(f"short/{vocabulary.name}/{text}", short, vocabulary, inputs.lines(text, SHORT_LINES), unit="ns")
    for vocabulary, text in product(inputs.vocabularies("o200k", "bert"), inputs.texts("prose")):
        with_offsets = {"peers": vocabulary.peers("spans"), "reference": "tokenizers"}
        yield cell(f"spans/{vocabulary.name}/{text}", spans, vocabulary, inputs.documents(text, 4), **with_offsets)
    for vocabulary, text in product(inputs.vocabularies("o200k"), inputs.texts("prose")):
        documents = inputs.documents(text)
        yield cell(f"huge/{vocabulary.name}/{text}", huge, vocabulary, documents, cores=ALL_CORES)
        yield cell(
            f"copy/{vocabulary.name}/{text}", flat, vocabulary, documents, peers=["copy"], reference=None, goal=None
        )
        level = {"level": "baseline"}
        yield cell(
            f"baseline/{vocabulary.name}/{text}",
            flat,
            vocabulary,
            documents,
            peers=[vocabulary.reference],
            options=level,
            goal=10,
        )
    for vocabulary, text in product(inputs.vocabularies("o200k", "llama2", "bert"), ("base64", "words")):
        yield cell(f"unrepeated/{vocabulary.name}/{text}", flat, vocabulary, inputs.documents(text, 4), goal=1)
    for vocabulary in inputs.vocabularies("o200k", "llama2", "bert"):
        yield cell(f"colliding/{vocabulary.name}", flat, vocabulary, inputs.documents("colliding", 16), goal=1)
