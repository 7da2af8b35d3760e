"""Each vocabulary's files, in every form that some library needs. tokmill always loads the `source`."""

import functools
import hashlib
import json
from pathlib import Path

import tokmill
from bench.cell import DATA, WORK
from bench.method import store

HUB = {
    "gpt2": "openai-community/gpt2",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "bert": "google-bert/bert-base-uncased",
    "t5": "google-t5/t5-small",
    "xlmr": "FacebookAI/xlm-roberta-base",
}
LLAMA3_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
SENTENCEPIECE_DECODERS = [
    {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
    {"type": "ByteFallback"},
    {"type": "Fuse"},
    {"type": "Strip", "content": " ", "start": 1, "stop": 0},
]


def hub_folder(name):
    from huggingface_hub import snapshot_download, utils

    utils.disable_progress_bars()

    return Path(
        snapshot_download(name, allow_patterns=["tokenizer*", "config.json", "special_tokens_map.json", "spiece.model"])
    )


def bare_json(name, make):
    """A `tokenizer.json` that adds, cuts and pads nothing, so that every peer's plainest call gives the bare ids."""
    path = WORK / "vocabularies" / name / "tokenizer.json"
    if not path.exists():
        content = json.loads(make()) | {"post_processor": None, "truncation": None, "padding": None}
        store(path, json.dumps(content, ensure_ascii=False).encode())
    return str(path)


def from_folder(name, folder):
    return {"source": str(folder), "json": bare_json(name, (folder / "tokenizer.json").read_bytes)}


def from_ranks(name, path, gigatoken_pattern, pat_str, special_tokens):
    def convert():
        if name in HUB:
            return (hub_folder(HUB[name]) / "tokenizer.json").read_bytes()
        from transformers.convert_slow_tokenizer import TikTokenConverter

        return TikTokenConverter(str(path), pat_str).converted().to_str()

    files = {"source": str(path), "ranks": str(path), "json": bare_json(name, convert)}
    return files | {"pattern": pat_str, "gigatoken_pattern": gigatoken_pattern, "specials": special_tokens}


def from_openai(name, encoding, gigatoken_pattern):
    from unittest import mock

    from tiktoken_ext import openai_public

    with mock.patch.object(openai_public, "load_tiktoken_bpe"):  # only the pattern and the specials are wanted
        stated = openai_public.ENCODING_CONSTRUCTORS[encoding]()
    path = DATA / "vocab" / "openai" / f"{encoding}.tiktoken"
    return from_ranks(name, path, gigatoken_pattern, stated["pat_str"], stated["special_tokens"])


def from_sentencepiece(name, path):
    def convert():
        from gigatoken._load.sentencepiece import sentencepiece_to_tokenizer_json

        content = json.loads(sentencepiece_to_tokenizer_json(path.read_bytes()))
        return json.dumps(content | {"decoder": {"type": "Sequence", "decoders": SENTENCEPIECE_DECODERS}})

    return {"source": str(path), "sentencepiece": str(path), "json": bare_json(name, convert)}


def from_user(source):
    """A user's own. Where it has no `tokenizer.json`, the peers and the reference get the one that tokmill saves."""
    path = Path(source).resolve()
    given = path / "tokenizer.json" if path.is_dir() else path
    if given.name != "tokenizer.json" or not given.exists():
        tokmill.load(source).save(WORK / "vocabularies" / "saved")
        given = WORK / "vocabularies" / "saved" / "tokenizer.json"
    name = hashlib.sha256(given.read_bytes()).hexdigest()[:16]
    return {"source": str(path) if path.exists() else source, "json": bare_json(name, given.read_bytes)}


@functools.cache
def files_of(name):
    match name:
        case "gpt2":
            return from_openai(name, "r50k_base", "gpt2")
        case "o200k":
            return from_openai(name, "o200k_base", "o200k")
        case "llama3":
            gigatoken_pattern = None  # it cannot read this ranks file, and takes the tokenizer.json
            return from_ranks(name, DATA / "vocab/llama3/tokenizer.model", gigatoken_pattern, LLAMA3_PATTERN, {})
        case "llama2":
            return from_sentencepiece(name, DATA / "vocab/llama2/tokenizer.model")
        case "deepseek":
            return from_folder(name, DATA / "vocab/deepseek")
        case "t5":
            folder = hub_folder(HUB[name])
            return from_folder(name, folder) | {"sentencepiece": str(folder / "spiece.model")}
    return from_folder(name, hub_folder(HUB[name]))
