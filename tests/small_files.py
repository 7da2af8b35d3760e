"""Small vocabulary files in every format, made by their own libraries, for the tests and for the fuzzer."""

import base64
import functools
import io
import json
import tempfile
from pathlib import Path

import pytest

LINES = [
    "The miller's wheel turns slowly, and the stones grind the grain to flour.",
    "Flour and water make the dough; the baker then bakes 12 or 144 loaves.",
    "Le café du moulin ouvre à l'aube. Die Mühle mahlt.  Мельница, 水车.",
    "the wheel, the water, the miller and the baker: they're all at the mill!",
]
TEXTS = [*LINES, "", " ", "  the  mill ", "The\tmill\n\nturns", "ﬁne ½ Ｍill", "owl 🦉🦉 zzz", "a<sep>b <sep> mill▁"]


def write(folder, files):
    """Writes {name: bytes, text or JSON}, and returns the first file's path."""
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return Path(folder, next(iter(files)))


def tokenizer_json(kind):
    """A fresh copy of the document of a "bpe", "wordpiece", "unigram" or "wordlevel" tokenizer."""
    return json.loads(_tokenizer_json(kind))


@functools.cache
def _tokenizer_json(kind):
    hf = pytest.importorskip("tokenizers")
    if kind == "bpe":
        tokenizer = hf.Tokenizer(hf.models.BPE())
        tokenizer.pre_tokenizer = hf.pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.decoder = hf.decoders.ByteLevel()
        alphabet = hf.pre_tokenizers.ByteLevel.alphabet()
        trainer = hf.trainers.BpeTrainer(vocab_size=320, initial_alphabet=alphabet, show_progress=False)
        tokenizer.train_from_iterator(LINES, trainer)
        tokenizer.add_special_tokens(["<s>", "</s>"])
        return tokenizer.to_str()
    words = sorted({word for line in LINES for word in line.lower().split() if len(word) > 1})
    letters = sorted(set("".join(LINES).lower()) - {" "})
    if kind == "unigram":
        pieces = ["<unk>", "</s>", "▁", *letters, *(f"▁{word}" for word in words)]
        tokenizer = hf.Tokenizer(hf.models.Unigram([(text, -2 - len(text) / 4) for text in pieces], unk_id=0))
        tokenizer.normalizer = hf.normalizers.Sequence([hf.normalizers.NFKC(), hf.normalizers.Replace("\t", " ")])
        tokenizer.pre_tokenizer, tokenizer.decoder = hf.pre_tokenizers.Metaspace(), hf.decoders.Metaspace()
        tokenizer.add_special_tokens(pieces[:2])
        tokenizer.post_processor = hf.processors.TemplateProcessing("$A </s>", "$A </s> $B </s>", [("</s>", 1)])
        return tokenizer.to_str()
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{letter}" for letter in letters), *words]
    model = hf.models.WordPiece if kind == "wordpiece" else hf.models.WordLevel
    tokenizer = hf.Tokenizer(model({text: id for id, text in enumerate(tokens)}, unk_token="[UNK]"))
    tokenizer.normalizer = hf.normalizers.BertNormalizer()
    tokenizer.pre_tokenizer, tokenizer.decoder = hf.pre_tokenizers.BertPreTokenizer(), hf.decoders.WordPiece()
    tokenizer.add_special_tokens(tokens[:5])
    tokenizer.post_processor = hf.processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return tokenizer.to_str()


def vocab_txt():
    return "".join(f"{token}\n" for token in tokenizer_json("wordpiece")["model"]["vocab"])


def vocab_and_merges(*markers):
    model = tokenizer_json("bpe")["model"]
    vocab = model["vocab"] | {text: id for id, text in enumerate(markers, len(model["vocab"]))}
    merges = "".join(f"{left} {right}\n" for left, right in model["merges"])
    return {"vocab.json": vocab, "merges.txt": f"#version: 0.2\n{merges}"}


def ranks():
    words = [b"th", b"the", b" the", b"ll", b"mi", b"mill", b" mill", b"er", b"  ", b"\xc3\xa9", b"wheel"]
    return {token: rank for rank, token in enumerate([*(bytes([byte]) for byte in range(256)), *words])}


def ranks_file():
    return b"".join(b"%b %d\n" % (base64.b64encode(token), rank) for token, rank in ranks().items())


def tekken():
    config = {"pattern": r" ?\p{L}+|\p{N}|\s+|.", "default_num_special_tokens": 5, "default_vocab_size": 270}
    return {
        "config": config | {"num_vocab_tokens": len(ranks()), "version": "v13"},
        "vocab": [
            {"rank": rank, "token_bytes": base64.b64encode(token).decode(), "token_str": None}
            for token, rank in ranks().items()
        ],
        "special_tokens": [
            {"rank": rank, "token_str": text, "is_control": True} for rank, text in enumerate(["<unk>", "<s>", "</s>"])
        ],
    }


@functools.cache
def spm(model_type="bpe", **options):
    model = io.BytesIO()
    options = {"vocab_size": 90 + 256 * options.get("byte_fallback", False), "character_coverage": 1.0} | options
    pytest.importorskip("sentencepiece").SentencePieceTrainer.train(
        sentence_iterator=iter(LINES * 3),
        model_writer=model,
        model_type=model_type,
        hard_vocab_limit=False,
        num_threads=1,
        minloglevel=2,
        **options,
    )
    return model.getvalue()


def gguf(architecture="llama", **entries):
    """A model with one tensor. Each entry names an `add_` method of the gguf package's writer."""
    import numpy as np

    with tempfile.TemporaryDirectory() as folder:
        writer = pytest.importorskip("gguf").GGUFWriter(Path(folder, "model.gguf"), architecture)
        writer.add_context_length(2048)
        for name, value in entries.items():
            getattr(writer, f"add_{name}")(value)
        writer.add_tensor("weights", np.frombuffer(b"WEIGHTS!" * 8, np.float32))
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        return Path(folder, "model.gguf").read_bytes()


def gguf_of_spm(model, name="llama", **entries):
    """As llama.cpp converts a SentencePiece model."""
    pieces = pytest.importorskip("sentencepiece").SentencePieceProcessor(model_proto=model)
    ids = range(len(pieces))
    kinds = {2: pieces.is_unknown, 3: pieces.is_control, 6: pieces.is_byte}
    return gguf(
        tokenizer_model=name,
        token_list=[pieces.id_to_piece(id) for id in ids],
        token_scores=[pieces.get_score(id) for id in ids],
        token_types=[next((kind for kind, test in kinds.items() if test(id)), 1) for id in ids],
        unk_token_id=pieces.unk_id(),
        eos_token_id=pieces.eos_id(),
        **entries,
    )


def gguf_of_bpe(document, pre, **entries):
    """As llama.cpp converts a byte-level `tokenizer.json`."""
    kinds = {token["content"]: 3 if token["special"] else 4 for token in document["added_tokens"]}
    ids = document["model"]["vocab"] | {token["content"]: token["id"] for token in document["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    return gguf(
        tokenizer_model="gpt2",
        tokenizer_pre=pre,
        token_list=tokens,
        token_types=[kinds.get(token, 1) for token in tokens],
        token_merges=[merge if isinstance(merge, str) else " ".join(merge) for merge in document["model"]["merges"]],
        **entries,
    )
