"""Every real vocabulary: where it is, and the library whose ids are the right ones."""

import base64
import functools
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pytest
from outside import data, hub

PUBLISHER = "https://openaipublic.blob.core.windows.net"
PUBLISHED = {
    "gpt-2/encodings/main/encoder.json": "vocab/gpt2/encoder.json",
    "gpt-2/encodings/main/vocab.bpe": "vocab/gpt2/vocab.bpe",
    **{
        f"encodings/{name}_base.tiktoken": f"vocab/openai/{name}_base.tiktoken"
        for name in ("r50k", "p50k", "cl100k", "o200k")
    },
}
# From llama-models 0.3.0 and qwen-agent.
_PUBLISHERS_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|%s| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
LLAMA3_PATTERN, QWEN_PATTERN = _PUBLISHERS_PATTERN % r"\p{N}{1,3}", _PUBLISHERS_PATTERN % r"\p{N}"


def prepare_tiktoken_cache(folder):
    """Fills a folder for TIKTOKEN_CACHE_DIR, from which tiktoken and tokmill load known names with no network."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for address, name in PUBLISHED.items():
        link = folder / hashlib.sha1(f"{PUBLISHER}/{address}".encode()).hexdigest()
        if not link.exists():
            link.symlink_to(data(name).resolve())
    return folder


class Reference(NamedTuple):
    """`encode` adds no frame and takes the spelling of a special token as text. `engine` is the library's object."""

    encode: Callable[[str], list[int]]
    decode: Callable[[list[int]], str]
    engine: object


def read_ranks(path):
    return {base64.b64decode(token): int(rank) for token, rank in map(bytes.split, path.read_bytes().splitlines())}


def tiktoken_encoding(name):
    """tiktoken's own encoding of a known name, built from the data folder."""
    import tempfile

    tiktoken = pytest.importorskip("tiktoken")
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("TIKTOKEN_CACHE_DIR", str(prepare_tiktoken_cache(folder)))
        return tiktoken.get_encoding(name)


def _known(name):
    def build(path):
        encoding = tiktoken_encoding(name)
        return Reference(encoding.encode_ordinary, encoding.decode, encoding)

    return build


def _ranks(pattern):
    def build(path):
        tiktoken = pytest.importorskip("tiktoken")
        encoding = tiktoken.Encoding(path.name, pat_str=pattern, mergeable_ranks=read_ranks(path), special_tokens={})
        return Reference(encoding.encode_ordinary, encoding.decode, encoding)

    return build


def tokenizers_reference(path):
    tokenizer = pytest.importorskip("tokenizers").Tokenizer.from_file(
        str(path / "tokenizer.json" if path.is_dir() else path)
    )
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True
    return Reference(
        lambda text: tokenizer.encode(text, add_special_tokens=False).ids,
        lambda ids: tokenizer.decode(ids, skip_special_tokens=False),
        tokenizer,
    )


def sentencepiece_reference(path):
    processor = pytest.importorskip("sentencepiece").SentencePieceProcessor(model_file=str(path))
    return Reference(processor.encode, processor.decode, processor)


def _tekken(path):
    module = pytest.importorskip("mistral_common.tokens.tokenizers.tekken")
    tekken = module.Tekkenizer.from_file(path)
    decode = functools.partial(tekken.decode, special_token_policy=module.SpecialTokenPolicy.KEEP)
    return Reference(lambda text: tekken.encode(text, bos=False, eos=False), decode, tekken)


class Vocabulary(NamedTuple):
    """`file` is under the data folder, or in the Hub model `repository` (all of it, if empty)."""

    title: str
    kind: str
    library: str
    build: Callable[[Path], Reference]
    file: str = ""
    repository: str = ""

    @property
    def path(self):
        return hub(self.repository) / self.file if self.repository else data(f"vocab/{self.file}")


def _openai(name):
    return Vocabulary(name, "ranks", "tiktoken", _known(name), f"openai/{name}.tiktoken")


def _hub(repository):
    return Vocabulary(repository, "tokenizer.json", "tokenizers", tokenizers_reference, repository=repository)


def _pieces(title, file, repository=""):
    return Vocabulary(title, "SentencePiece", "sentencepiece", sentencepiece_reference, file, repository)


VOCABULARIES = {
    "gpt2": Vocabulary("GPT-2", "encoder.json, vocab.bpe", "tiktoken", _known("gpt2"), "gpt2/encoder.json"),
    "r50k": _openai("r50k_base"),
    "p50k": _openai("p50k_base"),
    "cl100k": _openai("cl100k_base"),
    "o200k": _openai("o200k_base"),
    "llama3": Vocabulary("Llama 3", "ranks", "tiktoken", _ranks(LLAMA3_PATTERN), "llama3/tokenizer.model"),
    "qwen": Vocabulary("Qwen", "ranks", "tiktoken", _ranks(QWEN_PATTERN), "qwen/qwen.tiktoken"),
    "tekken": Vocabulary("Mistral NeMo", "tekken", "mistral-common", _tekken, "mistral/tekken_240718.json"),
    "llama2": _pieces("Llama 2", "llama2/tokenizer.model"),
    "mistral": _pieces("Mistral 7B", "mistral/tokenizer.model.v1"),
    "t5-spm": _pieces("T5's spiece.model", "spiece.model", "google-t5/t5-small"),
    "xlm-r-spm": _pieces("XLM-R's sentencepiece.bpe.model", "sentencepiece.bpe.model", "FacebookAI/xlm-roberta-base"),
    "deepseek": Vocabulary("DeepSeek V3", "tokenizer.json", "tokenizers", tokenizers_reference, "deepseek"),
    "gpt2-hub": _hub("openai-community/gpt2"),
    "smollm2": _hub("HuggingFaceTB/SmolLM2-135M-Instruct"),
    "bert": _hub("google-bert/bert-base-uncased"),
    "mbert": _hub("google-bert/bert-base-multilingual-cased"),
    "roberta": _hub("FacebookAI/roberta-base"),
    "xlm-r": _hub("FacebookAI/xlm-roberta-base"),
    "t5": _hub("google-t5/t5-small"),
}


@functools.lru_cache(maxsize=4)
def reference(name):
    vocabulary = VOCABULARIES[name]
    return vocabulary.build(vocabulary.path)


@functools.lru_cache(maxsize=4)
def ours(name):
    import tokmill

    return tokmill.load(VOCABULARIES[name].path)


def control_ids(name):
    """The ids that no plain text may give. Some references do make them of it, and there we depart from them."""
    tokenizer = ours(name)
    return set(tokenizer.specials.values()) - {tokenizer.unk_id}


def first_difference(name, text):
    """Where we part from the reference on a text, in one line."""
    tokenizer, theirs = ours(name), reference(name)
    ids, wanted = tokenizer.encode(text, special="text"), theirs.encode(text)
    if ids != wanted:
        at = max(0, len(os.path.commonprefix([ids, wanted])) - 2)
        tokens = [[tokenizer.token(id) for id in side[at : at + 8]] for side in (ids, wanted)]
        return f"encode gives {tokens[0]!a} for {tokens[1]!a}, in {text[:200]!a}"
    decoded, wanted = tokenizer.decode(ids), theirs.decode(ids)
    if decoded != wanted:
        at = max(0, len(os.path.commonprefix([decoded, wanted])) - 10)
        return f"decode gives {decoded[at : at + 30]!a} for {wanted[at : at + 30]!a}, in {text[:200]!a}"
    return f"only encode_batch differs, in {text[:200]!a}"
