"""The content tells a file's format, however it was saved. A wrong file is told for what it is."""

import codecs
import gzip
import json
import pickle

import pytest
import small_files as small
from outside import data

import tokmill
from tokmill.errors import ArgumentError, LimitError, LoadError
from tokmill.formats.reading import read
from tokmill.formats.sources import locate

TEXT_FORMATS = {
    "tokenizer.json": lambda: {
        "tokenizer.json": small.tokenizer_json("bpe"),
        "tokenizer_config.json": {"eos_token": "<s>"},
        "chat_template.jinja": "a\nb\n",
    },
    "ranks": lambda: {"a.tiktoken": data("vocab/openai/r50k_base.tiktoken").read_bytes()},
    "tekken": lambda: {"tekken.json": small.tekken()},
    "vocab.txt": lambda: {"vocab.txt": small.vocab_txt(), "config.json": {"model_type": "bert"}},
    "vocab.json": lambda: small.vocab_and_merges("<|endoftext|>"),
}
SAVED_AS = {
    "BOM": lambda content: codecs.BOM_UTF8 + content,
    "CRLF": lambda content: content.replace(b"\n", b"\r\n"),
    "CR": lambda content: content.replace(b"\n", b"\r"),
    "blank lines at the end": lambda content: content if content.startswith(b"a\n") else content + b"\n\n",
}


@pytest.mark.parametrize("way", SAVED_AS)
@pytest.mark.parametrize("kind", TEXT_FORMATS)
def test_files_as_editors_save_them_read_the_same(tmp_path, kind, way):
    clean = small.write(tmp_path / "clean", TEXT_FORMATS[kind]())
    small.write(tmp_path / "as saved", {path.name: SAVED_AS[way](path.read_bytes()) for path in clean.parent.iterdir()})
    assert read(locate(tmp_path / "as saved" / clean.name)) == read(locate(clean))


@pytest.mark.parametrize("kind", TEXT_FORMATS)
def test_the_case_of_a_files_name_does_not_matter(tmp_path, kind):
    files = TEXT_FORMATS[kind]()
    clean = small.write(tmp_path / "clean", files)
    upper = small.write(tmp_path / "upper", {name.upper(): content for name, content in files.items()})
    assert read(locate(upper)) == read(locate(upper.parent)) == read(locate(clean))


@pytest.mark.parametrize("kind", TEXT_FORMATS)
def test_utf_16_is_named(tmp_path, kind):
    path = small.write(tmp_path, TEXT_FORMATS[kind]())
    path.write_text(path.read_text(encoding="utf-8"), encoding="utf-16")
    with pytest.raises(LoadError, match="UTF-16, not UTF-8"):
        read(locate(path))


def test_the_name_does_not_tell_the_format(tmp_path):
    contents = {"BPE": small.spm(), "WordPiece": small.vocab_txt(), "Unigram": small.tokenizer_json("unigram")}
    for model, content in contents.items():
        assert type(read(locate(small.write(tmp_path, {"x.tiktoken": content}))).model).__name__ == model


WRONG = {
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
    "HTML page": b"\n<!DOCTYPE html>\n<html><body>Sign in</body></html>",
    "server's error message": b"Entry not found",
    "server's error message, 'Gated'": {"error": "Gated"},
    "is empty": b"",
    "model's config.json": {"model_type": "llama", "vocab_size": 32000, "eos_token_id": 2, "tokenizer_class": "X"},
    "a tokenizer_config.json": {"tokenizer_class": "LlamaTokenizer", "eos_token": "</s>"},
    "generation_config.json": {"eos_token_id": 2, "do_sample": True},
    "special_tokens_map.json": {"eos_token": "</s>"},
    "no merges.txt": {"a": 0, "model": 1},
    "list of merges": "#version: 0.2\na b\n",
    "a comment": '// mine\n{"model": {}}',
    "JSON list": [{"text": "a"}],
    ".vocab listing": "<unk>\t0\n<s>\t0\n",
    "compressed": gzip.compress(b"{}"),
    "pickle": pickle.dumps({}),
    "safetensors": b'\x08\0\0\0\0\0\0\0{"a": 1}',
    "binary data": bytes(range(256)),
    "plain text": "Once upon a time\n",
    "Latin-1": "[UNK]\ncafé\n".encode("latin-1"),
    "not valid JSON": '{"model": {},}',
}


@pytest.mark.parametrize("what", WRONG)
def test_a_wrong_file_is_told_for_what_it_is(tmp_path, what):
    with pytest.raises(LoadError, match=f"^Cannot load '.*tokenizer.json': .*{what}"):
        tokmill.load(small.write(tmp_path, {"tokenizer.json": WRONG[what]}))


@pytest.mark.parametrize("name", ["tokenizer_config.json", "chat_template.jinja", "merges.txt", "config.json"])
def test_a_wrong_companion_is_named(tmp_path, name):
    with pytest.raises(LoadError, match=f"'{name}' is a Git LFS pointer"):
        tokmill.load(small.write(tmp_path, small.vocab_and_merges() | {name: WRONG["Git LFS pointer"]}))


@pytest.mark.parametrize(
    "whole",
    [
        lambda: json.dumps(small.tokenizer_json("bpe")).encode(),
        lambda: json.dumps(small.tekken()).encode(),
        lambda: small.spm(normalization_rule_name="identity"),
        lambda: small.gguf_of_spm(small.spm())[:-200],
        small.ranks_file,
    ],
    ids=["tokenizer.json", "tekken", "sentencepiece", "gguf", "ranks"],
)
def test_a_file_that_is_cut_off_says_so(tmp_path, whole):
    content = whole()
    for end in range(20, len(content) - 1, 37):
        with pytest.raises(LoadError, match="cut off"):
            read(locate(small.write(tmp_path, {"file": content[:end]})))


@pytest.mark.parametrize("name", ["tokenizer.json", "tokenizer_config.json", "config.json"])
def test_json_nested_very_deep_is_refused(tmp_path, name):
    deep = '{"normalizer":' * 100_000 + "1" + "}" * 100_000
    small.write(tmp_path, {"tokenizer.json": small.tokenizer_json("bpe")} | {name: deep})
    with pytest.raises((LimitError, LoadError), match="nest"):
        tokmill.load(tmp_path)


def test_split_is_for_ranks_files_only(tmp_path):
    with pytest.raises(ArgumentError, match="are for ranks files"):
        tokmill.load(small.write(tmp_path, {"vocab.txt": small.vocab_txt()}), split="gpt2")
