"""Ids to text."""

from itertools import product

from bench.cell import Cell, Timed, each
from bench.libraries import LIBRARIES


def open_library(task):
    library = LIBRARIES[task.library](task.files)
    library.decode(task.items[0][:1].tolist())  # some libraries finish loading in their first call
    return library


def decode(task):
    return each(open_library(task).decode, [ids.tolist() for ids in task.items])


def stream(task):
    library, documents = open_library(task), [ids.tolist() for ids in task.items]

    def run():
        for ids in documents:
            push = library.stream()
            for id in ids:
                push(id)

    return Timed(run, lambda _: ("".join(filter(None, map(library.stream(), ids))) for ids in documents))


def cells(inputs):
    for vocabulary, text in product(inputs.vocabularies("o200k", "llama2"), inputs.texts("prose", "multi")):
        items = inputs.ids(text, vocabulary, 16)
        yield Cell(
            f"decode/{vocabulary.name}/{text}",
            decode,
            vocabulary.peers(),
            vocabulary.reference,
            items,
            vocabulary.files,
        )
    for vocabulary, text in product(inputs.vocabularies("o200k", "llama2"), inputs.texts("prose")):
        items = inputs.ids(text, vocabulary, 2, by_id=True)
        yield Cell(
            f"stream/{vocabulary.name}/{text}",
            stream,
            vocabulary.peers("stream"),
            "tokenizers",
            items,
            vocabulary.files,
            unit="ns",
        )
