"""Each fault of a model's folder, put into a folder that has none."""

import json

import pytest
from conversations import CHATML, tokenizer_for
from hypothesis import given
from hypothesis import strategies as st
from references import VOCABULARIES

import tokmill

END, END_ID = "<|im_end|>", 259


def sound_files():
    vocab = dict(tokenizer_for(CHATML).spec.model.vocab)
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False) | {"special": True}
    added = {id: {"content": text, **flags} for id, text in enumerate(["<s>", "</s>", "<|im_start|>", END], 256)}
    roles = {"bos_token": "<s>", "eos_token": END, "pad_token": "</s>"}
    files = {
        "tokenizer.json": {
            "added_tokens": [{"id": id, **token} for id, token in added.items()],
            "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False},
            "model": {"type": "BPE", "vocab": vocab, "merges": []},
        },
        "tokenizer_config.json": {"added_tokens_decoder": added, "chat_template": CHATML, **roles},
        "special_tokens_map.json": roles,
        "config.json": {"vocab_size": 260, "bos_token_id": 256, "eos_token_id": END_ID, "pad_token_id": 257},
        "generation_config.json": {"eos_token_id": [257, END_ID]},
    }
    return json.loads(json.dumps(files))


def checked(folder, changes):
    """`changes` maps a file's name and a path of keys, joined by slashes, to a value."""
    files = sound_files()
    for path, value in changes.items():
        *keys, last = path.split("/")
        place = files
        for key in keys:
            place = place[int(key) if isinstance(place, list) else key]
        place[last] = value
    for name, content in files.items():
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return tokmill.check(folder)


def in_both(key, value):
    return {f"tokenizer_config.json/{key}": value, f"special_tokens_map.json/{key}": value}


def test_a_sound_folder_has_no_finding(tmp_path):
    assert checked(tmp_path, {}) == []


BOS_FRAME = {
    "type": "TemplateProcessing",
    "single": [{"SpecialToken": {"id": "<s>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}],
    "pair": [{"Sequence": {"id": "A", "type_id": 0}}, {"Sequence": {"id": "B", "type_id": 0}}],
    "special_tokens": {"<s>": {"id": "<s>", "ids": [256], "tokens": ["<s>"]}},
}
NO_DECODER = {"tokenizer_config.json/added_tokens_decoder": None}
TEMPLATE = "tokenizer_config.json/chat_template"
ERRORS = [
    ("unknown-role-token", in_both("eos_token", "<|imend|>"), ["'<|imend|>'", "tokenizer_config.json", END]),
    ("unknown-role-token", {"generation_config.json/eos_token_id": [END_ID, 999]}, ["999", "generation_config"]),
    ("role-conflict", {"special_tokens_map.json/eos_token": {"content": "</s>"}}, [END, "</s>", "special_tokens_map"]),
    ("role-conflict", {"config.json/eos_token_id": 256}, ["config.json", "256", END]),
    ("role-conflict", {"config.json/bos_token_id": 65}, ["config.json", "'A'", "<s>"]),
    ("id-conflict", {"tokenizer_config.json/added_tokens_decoder/300": {"content": END}}, [END, "259", "300"]),
    ("id-conflict", {"tokenizer_config.json/added_tokens_decoder/257/content": "<x>"}, ["257", "</s>", "<x>"]),
    ("id-conflict", {"added_tokens.json": {END: 5}}, [END, "added_tokens.json"]),
    ("shared-id", {"tokenizer.json/added_tokens/0/id": 65}, ["65", "'A'", "<s>"]),
    ("doubled-special", {"tokenizer.json/added_tokens/1/content": "<s>"}, ["<s>", "256, 257"]),
    ("unreadable", {"generation_config.json": "{"}, ["generation_config.json"]),
    ("unreadable", {"tokenizer.json": "version https://git-lfs.github.com/spec/v1"}, ["Git LFS"]),
]
WARNINGS = [
    ("role-conflict", {"config.json/pad_token_id": 256}, ["pad_token_id", "</s>"]),
    ("past-vocab-size", {"config.json/vocab_size": 259}, [END, "259", "resize_token_embeddings(260)"]),
    ("renumbered", {"tokenizer.json/added_tokens/3/id": 300, **NO_DECODER}, [END, "300 to 259"]),
    ("saved-truncation", {"tokenizer.json/truncation": {"max_length": 128}}, ["128", "tokenizer.json"]),
    ("saved-padding", {"tokenizer.json/padding": {"strategy": {"Fixed": 128}}}, ["128", "tokenizer.json"]),
    ("template-conflict", {"chat_template.jinja": CHATML + "{{ 1 }}"}, ["chat_template.jinja"]),
    ("template-marker", {TEMPLATE: CHATML.replace("im_start", "im_strat")}, ["<|im_strat|>", "<|im_start|>"]),
    ("template-marker", {TEMPLATE: "{{ '<|' + messages[0].role + '|>' }}"}, ["<|user|>"]),
    ("template-no-stop", {TEMPLATE: CHATML.replace(END, "<s>")}, ["'<s>'", "Add 256", "generation_config.json"]),
    ("template-fails", {TEMPLATE: "{% for %}"}, ["line 1"]),
    (
        "template-double-bos",
        {"tokenizer.json/post_processor": BOS_FRAME, TEMPLATE: "{{ bos_token }}" + CHATML},
        ["'<s>'", "add_special_tokens=False"],
    ),
    ("pad-is-eos", {**in_both("pad_token", END), "config.json/pad_token_id": None}, [END, "with_specials"]),
    ("unsupported", {"tokenizer.json/normalizer": {"type": "Novel"}}, ["Novel"]),
]


@pytest.mark.parametrize(("code", "changes", "named"), ERRORS)
def test_an_error_names_the_token_and_the_file(code, changes, named, tmp_path):
    found = [finding for finding in checked(tmp_path, changes) if finding.code == code]
    assert found[0].severity == "error" and all(part in found[0].message for part in named)


@pytest.mark.parametrize(("code", "changes", "named"), WARNINGS)
def test_a_warning_comes_alone_and_names_the_token_and_the_file(code, changes, named, tmp_path):
    (finding,) = checked(tmp_path, changes)
    assert (finding.severity, finding.code) == ("warning", code) and all(part in finding.message for part in named)


def paths_in(value, path=""):
    for key, item in value.items() if isinstance(value, dict) else ():
        yield path + key
        if key != "vocab":
            yield from paths_in(item, f"{path}{key}/")


JUNK = st.sampled_from([None, True, -1, 2**70, 1.5, "", "x", [], [None], [[1, 2]], {}, {"content": 1}, {"1": []}])


@given(changes=st.dictionaries(st.sampled_from(list(paths_in(sound_files()))), JUNK, min_size=1, max_size=1))
def test_any_damage_gives_findings_of_one_line(changes, tmp_path):
    assert all("\n" not in finding.message for finding in checked(tmp_path, changes))


QUICK = ("smollm2", "bert", "llama2", "t5")


@pytest.mark.parametrize("name", [n if n in QUICK else pytest.param(n, marks=pytest.mark.long) for n in VOCABULARIES])
def test_a_published_model_has_no_error(name):
    assert [finding for finding in tokmill.check(VOCABULARIES[name].path) if finding.severity == "error"] == []


def test_smollm2_lacks_21_bytes_and_its_other_markers_are_no_error():
    findings = {finding.code: finding for finding in tokmill.check(VOCABULARIES["smollm2"].path, expect=[END])}
    assert "21 of the 256 bytes (0x04" in findings["missing-bytes"].message
    assert {finding.severity for finding in findings.values()} == {"warning"}


def test_a_packed_corpus_is_verified(tmp_path):
    (tmp_path / "a.txt").write_text("Hello")
    tokmill.pack([tmp_path / "a.txt"], tokenizer_for(CHATML), tmp_path / "out")
    assert tokmill.check(tmp_path / "out") == []
    next((tmp_path / "out").glob("*.bin")).write_bytes(b"")
    assert {finding.code for finding in tokmill.check(tmp_path / "out")} == {"damaged-shards"}
