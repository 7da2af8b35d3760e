"""The texts and vocabularies that cells ask for. A user's own take the place of the standard ones."""

import base64
import functools
import math
import pickle
import random
import re
import string
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench import vocabularies
from bench.cell import DATA, Items
from bench.libraries import LIBRARIES, OURS
from bench.method import place, store, stored
from tokmill.corpus.reading import read_documents

OWN = "own"
CORPORA = ("prose", "code", "multi", "chat")
REFERENCES = {"gpt2": "tiktoken", "o200k": "tiktoken", "llama3": "tiktoken", "llama2": "sentencepiece"}
# The libraries disagree, by design, on what the spelling of a special token means.
MARKER = re.compile(r"<\|\w+\|>|<｜|</?s>|<(unk|pad|mask|extra_id_\d+)>|\[(CLS|SEP|PAD|UNK|MASK)\]")
SHORT_LINE = range(20, 201)
MADE_DOCUMENT_BYTES = 12_000


@dataclass(frozen=True)
class Vocabulary:
    name: str
    files: Callable[[], dict]

    @property
    def reference(self):
        return REFERENCES.get(self.name, "tokenizers")

    def peers(self, call="flat"):
        """The peers that have the call, and read a form of this vocabulary."""
        left_out = {OURS, "tiktoken", "sentencepiece"} - {self.reference, "sentencepiece" if self.name == "t5" else ""}
        return [name for name, library in LIBRARIES.items() if name not in left_out and hasattr(library, call)]


def size(texts):
    return sum(len(text.encode()) for text in texts)


def spread(texts, megabytes):
    """Evenly spaced texts that come to about that size, or all of them."""
    share = min(1, megabytes * 1e6 / max(1, size(texts)))
    return [text for index, text in enumerate(texts) if math.ceil((index + 1) * share) > math.ceil(index * share)]


@functools.cache
def colliding_words():
    """Words that a careless hash of two machine words takes for one. With its space, each fills a key of the memo."""
    chance = random.Random(0)
    parts = ["".join(chance.choices(string.ascii_lowercase, k=6)) for _ in range(500)]
    mirrored = [part.translate(str.maketrans(string.ascii_lowercase, string.ascii_lowercase[::-1])) for part in parts]
    same_start, same_end = [f"millrace{part}" for part in parts], [f"{part}millrace" for part in parts]
    same_xor = [f"{part}ab{part}" for part in parts]
    same_sum = [f"{part}ab{mirror}" for part, mirror in zip(parts, mirrored, strict=True)]
    return same_start + same_end + same_xor + same_sum


def made_document(kind, chance):
    if kind == "base64":
        return base64.b64encode(chance.randbytes(MADE_DOCUMENT_BYTES * 3 // 4)).decode()
    if kind == "colliding":
        return " ".join(chance.choices(colliding_words(), k=MADE_DOCUMENT_BYTES // 15))
    words = (chance.choices(string.ascii_lowercase, k=chance.randint(4, 10)) for _ in range(MADE_DOCUMENT_BYTES // 8))
    return " ".join(map("".join, words))


@functools.lru_cache(maxsize=1)
def read(path):
    return [text for text in dict.fromkeys(read_documents(path)) if not MARKER.search(text)]


@dataclass(frozen=True)
class Inputs:
    corpus: Path | None
    tokenizer: str | None
    megabytes: float

    def vocabularies(self, *names):
        if self.tokenizer:
            return [Vocabulary(OWN, functools.cache(lambda: vocabularies.from_user(self.tokenizer)))]
        return [self.vocabulary(name) for name in names]

    def vocabulary(self, name):
        """One that a user's own cannot replace."""
        return Vocabulary(name, functools.partial(vocabularies.files_of, name))

    def texts(self, *names):
        """A corpus folder with files named as the standard ones replaces those; any other corpus is "own"."""
        is_own = self.corpus and not any((self.corpus / f"{name}.jsonl.zst").exists() for name in CORPORA)
        return [OWN] if is_own else list(names)

    def documents(self, text, megabytes=math.inf):
        """For `Cell.items`: a list of str, and its size in bytes."""
        megabytes = min(megabytes, self.megabytes)
        return self.items(text, megabytes, lambda: (found := self._documents(text, megabytes), size(found)))

    def lines(self, text, count):
        """For `Cell.items`: distinct short lines, and how many they are."""

        def make():
            lines = (line for document in self._documents(text, self.megabytes) for line in document.splitlines())
            found = list(dict.fromkeys(line for line in lines if len(line) in SHORT_LINE))
            found = found[:: max(1, len(found) // count)][:count]
            return found, len(found)

        return self.items(text, ("lines", count, self.megabytes), make)

    def ids(self, text, vocabulary, megabytes, by_id=False):
        """For `Cell.items`: each document's ids as an array; and the size of the text or, `by_id`, the ids' count."""
        megabytes = min(megabytes, self.megabytes)

        def make():
            import numpy as np

            documents = self._documents(text, megabytes)
            library = LIBRARIES[vocabulary.reference](vocabulary.files())
            ids = [np.array(row, np.uint32) for row in library.rows(library.flat(documents, 1))]
            return ids, sum(map(len, ids)) if by_id else size(documents)

        return lambda: self.items(text, ("ids", vocabulary.files(), megabytes, by_id), make)()

    def items(self, text, key, make):
        """For `Cell.items`: `make` returns a list and what it amounts to. It runs once for each text and key."""

        def prepare():
            files = [] if (path := self._path(text)) is None else [path, *sorted(path.rglob("*"))]
            whole_key = (text, key, [(str(file), file.stat().st_size, file.stat().st_mtime) for file in files])
            target = place("items", whole_key)

            def write():
                found, amount = make()
                store(target, pickle.dumps(found))
                return amount

            return Items(target, stored(str(target), write))

        return prepare

    def _path(self, text):
        if text == OWN:
            return self.corpus
        folders = [
            folder for folder in (self.corpus, DATA / "corpora") if folder and (folder / f"{text}.jsonl.zst").exists()
        ]
        return (folders or [DATA / "corpora"])[0] / f"{text}.jsonl.zst" if text in CORPORA else None

    def _documents(self, text, megabytes):
        if (path := self._path(text)) is not None:
            return spread(read(path), megabytes)
        chance = random.Random(0)
        return [made_document(text, chance) for _ in range(math.ceil(megabytes * 1e6 / MADE_DOCUMENT_BYTES))]
