"""A tokenizer in a GGUF file gives the ids of the one that it was converted from."""

import json
import os

import hard_texts
import pytest
import small_files as small
from outside import data, hub
from references import reference

import tokmill
from tokmill.errors import LimitError, LoadError, UnsupportedError
from tokmill.formats.gguf_header import read_entries
from tokmill.formats.sources import locate

TEXTS = small.TEXTS + hard_texts.random_texts(200)


def load(folder, content):
    return tokmill.load(small.write(folder, {"model.gguf": content}), special="text")


def test_llama_2(tmp_path):
    templates = [{"name": "default", "template": "a"}, {"name": "rag", "template": "b"}]
    tokenizer = load(
        tmp_path, small.gguf_of_spm(data("vocab/llama2/tokenizer.model").read_bytes(), chat_template=templates)
    )
    cases = hard_texts.llama_cpp_cases("llama-spm")
    assert [(tokenizer.decode(ids), tokenizer.encode(text)) for text, ids in cases] == cases
    assert tokenizer.model_inputs([""])["input_ids"].tolist() == [[1]]
    assert (tokenizer.eos_id, tokenizer.spec.chat_templates) == (2, {"default": "a", "rag": "b"})


def test_unigram_with_a_character_map(tmp_path):
    model = small.spm("unigram")
    proto = pytest.importorskip("sentencepiece.sentencepiece_model_pb2").ModelProto.FromString(model)
    settings = {"add_space_prefix": True, "remove_extra_whitespaces": True}
    content = small.gguf_of_spm(
        model, "t5", precompiled_charsmap=proto.normalizer_spec.precompiled_charsmap, **settings
    )
    theirs = pytest.importorskip("sentencepiece").SentencePieceProcessor(model_proto=model)
    assert [*map(load(tmp_path, content).encode, TEXTS)] == theirs.encode(TEXTS)


def test_smollm_2(tmp_path):
    document = json.loads((hub("HuggingFaceTB/SmolLM2-135M-Instruct") / "tokenizer.json").read_bytes())
    tokenizer = load(tmp_path, small.gguf_of_bpe(document, "smollm", eos_token_id=2))
    assert [*map(tokenizer.encode, TEXTS)] == [*map(reference("smollm2").encode, TEXTS)]
    assert (tokenizer.roles["eos"], len(tokenizer.specials)) == ("<|im_end|>", 17)


def test_bert(tmp_path):
    lines = (hub("google-bert/bert-base-uncased") / "vocab.txt").read_text(encoding="utf-8").splitlines()
    kinds = [3 if id in (0, 100, 101, 102, 103) else 1 for id in range(len(lines))]
    tokens = [line if kinds[id] == 3 else f"▁{line}".replace("▁##", "") for id, line in enumerate(lines)]
    tokenizer = load(tmp_path, small.gguf("bert", tokenizer_model="bert", token_list=tokens, token_types=kinds))
    cases = hard_texts.llama_cpp_cases("bert-bge")
    assert [(text, tokenizer.encode(text)) for text, _ in cases] == cases
    assert tokenizer.model_inputs([""])["input_ids"].tolist() == [[101, 102]]


def test_no_weights_are_read(tmp_path):
    path = small.write(tmp_path, {"model.gguf": small.gguf_of_bpe(small.tokenizer_json("bpe"), "gpt-2")})
    os.truncate(path, 50 << 30)
    [content] = locate(tmp_path).files.values()
    assert len(content) < 10_000 and b"WEIGHTS!" not in content
    assert len(tokmill.load(path)) == 322


@pytest.mark.parametrize(
    ("content", "error", "message"),
    [
        (lambda: small.gguf_of_bpe(small.tokenizer_json("bpe"), "unheard-of"), UnsupportedError, "'unheard-of'"),
        (lambda: small.gguf_of_bpe(small.tokenizer_json("bpe"), "default"), UnsupportedError, "'default'"),
        (lambda: small.gguf(tokenizer_model="rwkv", token_list=["a"]), UnsupportedError, "'rwkv'"),
        (lambda: small.gguf(), LoadError, "no tokenizer"),
        (lambda: b"GGUF\0\0\0\3" + bytes(16), UnsupportedError, "little-endian"),
        (lambda: b"GGUF\3\0\0\0" + b"\xff" * 16, LimitError, "2,000,000 values"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, content, error, message):
    with pytest.raises(error, match=message):
        load(tmp_path, content())


def test_every_kind_of_value_reads_as_in_the_gguf_package(tmp_path):
    gguf = pytest.importorskip("gguf")
    writer = gguf.GGUFWriter(path := tmp_path / "model.gguf", "llama")
    values = {"uint8": 200, "int8": -3, "uint16": 60_000, "int16": -300, "uint32": 2**32 - 1, "int32": -(2**31)}
    values |= {"uint64": 2**64 - 1, "int64": -(2**63), "float32": 0.1, "float64": 0.1, "bool": True, "string": "é"}
    for name, value in values.items():
        kind = gguf.GGUFValueType[name.upper()]
        for owner in ("other", "tokenizer"):
            writer.add_key_value(f"{owner}.{name}", value, kind)
            writer.add_key_value(f"{owner}.{name}s", [value] * 3, gguf.GGUFValueType.ARRAY, kind)
    writer.add_string("other.long", "x" * 3_000_000)
    writer.add_string("tokenizer.last", "after several reads")
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    fields = gguf.GGUFReader(path).fields
    wanted = {key: field.contents() for key, field in fields.items() if key.startswith(("tokenizer", "general"))}
    assert read_entries(locate(path).files["model.gguf"]) == wanted


def test_metadata_that_is_cut_off_anywhere_is_refused(tmp_path):
    whole = locate(small.write(tmp_path, {"model.gguf": small.gguf_of_spm(small.spm())})).files["model.gguf"]
    for size in [*range(4, 200), *range(200, len(whole), 37), len(whole) - 1]:
        with pytest.raises(LoadError, match="cut off"):
            load(tmp_path, whole[:size])
