"""Writes small corpora, and reads shards without tokmill."""

import functools
import json
import random

import numpy as np
import outside

import tokmill

GPT2 = "openai-community/gpt2"
END = 50256
PHRASES = ["The mill", " grinds", " slowly,", " and it's 1234", "\n\n", "\r\n", "  ", " naïve", " 世界", " 🦉", '"\\']


@functools.cache
def gpt2():
    return tokmill.load(outside.hub(GPT2))


@functools.cache
def _reference(name):
    from tokenizers import Tokenizer

    reference = Tokenizer.from_file(str(outside.hub(name) / "tokenizer.json"))
    reference.encode_special_tokens = True
    return reference


def reference_ids(texts, name=GPT2):
    return [encoding.ids for encoding in _reference(name).encode_batch(texts, add_special_tokens=False)]


def documents(count=300, longest=40):
    chance = random.Random(count)
    return [f"{number}:" + "".join(chance.choices(PHRASES, k=chance.randrange(longest))) for number in range(count)]


def json_lines(texts):
    lines = (json.dumps({"id": n, "text": text}, ensure_ascii=n % 2) + "\n" for n, text in enumerate(texts))
    return "".join(lines).encode()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json_lines(content))
    return path


def contents(folder):
    """Every entry's bytes. A folder left inside shows as None."""
    return {path.name: path.read_bytes() if path.is_file() else None for path in folder.iterdir()}


def stamps(folder):
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.glob("*_*")}


def stored_ids(folder, pattern="train_*.bin"):
    return [id for path in sorted(folder.glob(pattern)) for id in np.fromfile(path, "<u2").tolist()]


def packed_documents(folder, split="train"):
    return [document.tolist() for document in tokmill.Shards(folder, split)]
