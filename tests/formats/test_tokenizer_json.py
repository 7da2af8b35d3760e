"""`tokenizer.json` is read as tokenizers reads it, older spellings included, and written so that it reads the same."""

import json

import pytest
import small_files as small

import tokmill
from tokmill.errors import LimitError, LoadError, UnsupportedError
from tokmill.formats.tokenizer_json import read_tokenizer_json
from tokmill.formats.writing import tokenizer_json

hf = pytest.importorskip("tokenizers")

N, P, D, F = hf.normalizers, hf.pre_tokenizers, hf.decoders, hf.processors
ARGUMENTS = {
    N.Replace: (hf.Regex(r"\s+"), "_"),
    N.Prepend: ("▁",),
    N.Precompiled: (b"\4\0\0\0\0\0\0\0a\0",),
    N.Strip: (True, False),
    N.Sequence: ([N.NFD(), N.Lowercase()],),
    P.Split: ("e", "merged_with_next", True),
    P.CharDelimiterSplit: ("e",),
    P.Punctuation: ("contiguous",),
    P.Metaspace: ("_", "first", False),
    P.Digits: (True,),
    P.Sequence: ([P.Whitespace(), P.Digits()],),
    D.Replace: ("a", "b"),
    D.Strip: ("a", 1, 2),
    D.Sequence: ([D.Fuse(), D.ByteFallback()],),
}
COMPONENTS = [
    (stage, kind)
    for stage, module, base in [
        ("normalizer", N, N.Normalizer),
        ("pre_tokenizer", P, P.PreTokenizer),
        ("decoder", D, D.Decoder),
    ]
    for kind in vars(module).values()
    if isinstance(kind, type) and issubclass(kind, base) and kind is not base
]


def spec_of(document):
    return read_tokenizer_json(json.dumps(document).encode())


def as_tokenizers_rewrites(document):
    return json.loads(hf.Tokenizer.from_str(json.dumps(document)).to_str())


@pytest.mark.parametrize(("stage", "kind"), COMPONENTS, ids=lambda value: getattr(value, "__name__", value))
def test_every_component_of_tokenizers_survives_reading_and_writing(stage, kind):
    theirs = hf.Tokenizer.from_str(json.dumps(small.tokenizer_json("wordpiece")))
    setattr(theirs, stage, kind(*ARGUMENTS.get(kind, ())))
    before = json.loads(theirs.to_str())
    after = as_tokenizers_rewrites(json.loads(tokenizer_json(spec_of(before))))
    unused = {"trim_offsets"} | ({"add_prefix_space", "use_regex"} if stage == "decoder" else set())
    assert {key: after[stage][key] for key in after[stage].keys() - unused} == {
        key: before[stage][key] for key in before[stage].keys() - unused
    }


@pytest.mark.parametrize("kind", ["bpe", "wordpiece", "unigram", "wordlevel"])
def test_a_model_with_no_type_is_told_by_its_fields(kind):
    document = small.tokenizer_json(kind)
    wanted = spec_of(document)
    del document["model"]["type"]
    if kind == "bpe":
        document["model"]["merges"] = ["#version: 0.2", *map(" ".join, document["model"]["merges"])]
    assert spec_of(document) == wanted


@pytest.mark.parametrize(
    "older",
    [
        {"normalizer": {"clean_text": True, "handle_chinese_chars": False, "lowercase": False}},
        {"normalizer": {"normalizers": [{"strip_left": False, "strip_right": True}, {"prepend": "a"}]}},
        {"pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "str_rep": "▁", "add_prefix_space": True}},
        {"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": True, "trim_offsets": True}},
        {"pre_tokenizer": {"type": "Punctuation"}},
        {"post_processor": {"sep": ["[SEP]", 3], "cls": ["[CLS]", 2]}},
        {"post_processor": {"type": "RobertaProcessing", "sep": ["[SEP]", 3], "cls": ["[CLS]", 2]}},
    ],
)
def test_older_spellings_mean_what_they_mean_to_tokenizers(older):
    document = small.tokenizer_json("wordpiece") | older
    assert spec_of(document) == spec_of(as_tokenizers_rewrites(document))


def test_an_older_metaspace_with_no_prefix_never_prepends():
    older = {"pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "add_prefix_space": False}}
    assert spec_of(small.tokenizer_json("unigram") | older).splitters[0].prepend_scheme == "never"


def test_added_tokens_get_the_ids_that_tokenizers_gives_them():
    document = small.tokenizer_json("bpe")
    stated = [("<far>", 900), ("he", 901), ("", 902), ("<near>", 5), ("<far>", 903)]
    document["added_tokens"] += [document["added_tokens"][0] | {"content": text, "id": id} for text, id in stated]
    wanted = [(token["content"], token["id"]) for token in as_tokenizers_rewrites(document)["added_tokens"]]
    assert [(token.text, token.id) for token in spec_of(document).added] == wanted


TEMPLATE = F.TemplateProcessing(
    "two $A:1", "$B two:2 $A:3", [{"id": "two", "ids": [320, 321], "tokens": ["<s>", "</s>"]}]
)


@pytest.mark.parametrize(
    "processor",
    [
        None,
        F.BertProcessing(("</s>", 321), ("<s>", 320)),
        F.RobertaProcessing(("</s>", 321), ("<s>", 320)),
        F.ByteLevel(trim_offsets=True),
        TEMPLATE,
        F.Sequence([F.ByteLevel(trim_offsets=False), TEMPLATE]),
    ],
    ids=lambda processor: type(processor).__name__,
)
def test_each_post_processor_frames_as_in_tokenizers(processor):
    theirs = hf.Tokenizer.from_str(json.dumps(small.tokenizer_json("bpe")))
    theirs.post_processor = processor
    spec = read_tokenizer_json(theirs.to_str().encode())
    saved, ids = hf.Tokenizer.from_str(tokenizer_json(spec).decode()), {"A": theirs.token_to_id("a")}
    ids["B"] = theirs.token_to_id("b")
    for slots, texts in [(spec.frame.single, "a"), (spec.frame.pair, "ab")]:
        framed = theirs.encode(*texts)
        assert [ids.get(slot.content, slot.content) for slot in slots] == framed.ids
        assert [slot.type_id for slot in slots] == framed.type_ids
    before, after = (tokenizer.encode(" the  mill", "a b") for tokenizer in (theirs, saved))
    assert (after.ids, after.type_ids, after.offsets) == (before.ids, before.type_ids, before.offsets)


def test_saved_truncation_and_padding_change_no_ids(tmp_path):
    theirs = hf.Tokenizer.from_str(json.dumps(small.tokenizer_json("bpe")))
    wanted = theirs.encode(small.LINES[0]).ids
    theirs.enable_truncation(4)
    theirs.enable_padding(length=99, pad_token="</s>", pad_id=321, direction="left")
    tokenizer = tokmill.load(small.write(tmp_path, {"tokenizer.json": theirs.to_str()}))
    assert tokenizer.model_inputs(small.LINES[:1])["input_ids"].tolist() == [wanted]
    assert (tokenizer.pad_id, tokenizer.spec.frame.padding_side) == (321, "left")


@pytest.mark.parametrize("stage", ["normalizer", "pre_tokenizer", "post_processor", "decoder", "model"])
def test_an_unknown_component_is_refused_by_name(stage):
    with pytest.raises(UnsupportedError, match=f"{stage} 'Jieba'"):
        spec_of(small.tokenizer_json("bpe") | {stage: {"type": "Jieba"}})


@pytest.mark.parametrize(
    ("stage", "change", "error", "message"),
    [
        ("model", {"dropout": 0.1}, UnsupportedError, "dropout"),
        ("model", {"merges": ["a b c"]}, LoadError, "'a b c'"),
        ("model", {"merges": [["a", "zz"]]}, LoadError, "zz"),
        ("model", {"vocab": {"a": 2**31}, "merges": []}, LimitError, "2,?147,?483,?648"),
        ("model", {"vocab": {"a": 0, "b": 0}, "merges": []}, LoadError, "'a'|'b'"),
        ("model", {"vocab": {"a": "0"}}, LoadError, "malformed"),
        ("pre_tokenizer", {"type": "FixedLength", "length": 0}, LoadError, "FixedLength"),
        ("pre_tokenizer", {"type": "Digits"}, LoadError, "individual_digits"),
        ("decoder", {"type": "Sequence", "decoders": [{"type": "Fuse"}] * 300}, LimitError, "256 components"),
    ],
)
def test_what_cannot_work_is_named(tmp_path, stage, change, error, message):
    document = small.tokenizer_json("bpe")
    document[stage] |= change
    with pytest.raises(error, match=message):
        tokmill.load(small.write(tmp_path, {"tokenizer.json": document}))


def test_a_model_that_is_only_a_vocabulary_is_refused():
    with pytest.raises(UnsupportedError, match="no type"):
        spec_of({"model": {"vocab": {"a": 0}}})


def test_a_frame_with_an_id_outside_the_vocabulary_is_refused(tmp_path):
    document = small.tokenizer_json("bpe") | {"post_processor": {"sep": ["</s>", 999], "cls": ["<s>", 320]}}
    with pytest.raises(LoadError, match="999"):
        tokmill.load(small.write(tmp_path, {"tokenizer.json": document}))
