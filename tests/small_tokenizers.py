"""One small tokenizer for each way through the engine, beside the same one in its reference library."""

import functools
import json
import random
import tempfile

import pytest
from small_files import LINES, ranks, tokenizer_json, write

import tokmill
from tokmill.pattern import NAMED

KINDS = ("bpe", "wordpiece", "unigram", "wordlevel", "fallback", "first")
PART = 1 << 16  # a long text is encoded in parts of about this many characters
WORDS = " ".join(LINES).split()


def added(text, special=True, **flags):
    usual = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False}
    return {"content": text, "special": special} | usual | flags


MARKERS = [
    added("<|end of text|>"),
    added("<left>", lstrip=True),
    added("<right>", rstrip=True),
    added("<word>", single_word=True),
    added("水 mill", special=False),
    added("🦉an owl"),
]


def _with_byte_fallback(kind):
    """Llama 2's two spellings: a normalizer with no splitter, and Metaspace with a prefix for the first piece only."""
    hf = pytest.importorskip("tokenizers")
    tokenizer = hf.Tokenizer(hf.models.BPE(unk_token="<unk>", byte_fallback=True))
    tokenizer.pre_tokenizer = hf.pre_tokenizers.Metaspace()
    tokens = ["<unk>", *(f"<0x{byte:02X}>" for byte in range(256))]
    trainer = hf.trainers.BpeTrainer(vocab_size=380, special_tokens=tokens, show_progress=False)
    tokenizer.train_from_iterator(LINES, trainer)
    tokenizer.pre_tokenizer = hf.pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    if kind == "fallback":
        tokenizer.pre_tokenizer = None
        tokenizer.normalizer = hf.normalizers.Sequence([hf.normalizers.Prepend("▁"), hf.normalizers.Replace(" ", "▁")])
    return json.loads(tokenizer.to_str()) | {"added_tokens": []}


def in_both(document, special="parse"):
    """(ours, tokenizers') for the document of a `tokenizer.json`."""
    with tempfile.TemporaryDirectory() as folder:
        path = write(folder, {"tokenizer.json": document})
        return tokmill.load(path, special=special), pytest.importorskip("tokenizers").Tokenizer.from_file(str(path))


@functools.cache
def pair(kind):
    """(ours, tokenizers'), with the MARKERS added, and parsed by default."""
    document = _with_byte_fallback(kind) if kind in ("fallback", "first") else tokenizer_json(kind)
    size = max([len(document["model"]["vocab"]), *(token["id"] + 1 for token in document["added_tokens"])])
    document["added_tokens"] += [token | {"id": id} for id, token in enumerate(MARKERS, size)]
    return in_both(document)


def expected(kind, text):
    return pair(kind)[1].encode(text, add_special_tokens=False).ids


def ranked(more=(), specials=None, split="gpt2"):
    """(ours, tiktoken's) for a small ranks file, with `more` tokens after its own."""
    tokens = {token: rank for rank, token in enumerate(dict.fromkeys([*ranks(), *more]))}
    specials = specials or {}
    source = NAMED[split].source if split in NAMED else split
    theirs = pytest.importorskip("tiktoken").Encoding(
        "small", pat_str=source, mergeable_ranks=tokens, special_tokens=specials
    )
    return tokmill.from_vocab(tokens, model="bpe", split=split, special_tokens=specials), theirs


def prose(characters, seed=0, more=()):
    chance = random.Random(seed)
    return " ".join(chance.choices([*WORDS, *more], k=characters // 2))[:characters]
