"""SentencePiece models of every kind give sentencepiece's ids, before and after saving."""

import hard_texts
import pytest
import small_files as small

import tokmill
from tokmill.errors import UnsupportedError
from tokmill.formats.spm import UNUSED

sentencepiece = pytest.importorskip("sentencepiece")

TEXTS = small.TEXTS + hard_texts.random_texts(150, more=["<sep>", "mill", "the ", "<cls>", "<s>", "<unk>", "Ｍ"] * 5)
PLAIN = {"normalization_rule_name": "identity"}
OPTIONS = {
    "usual": {},
    "llama": PLAIN | {"byte_fallback": True, "remove_extra_whitespaces": False, "required_chars": "<0x>"},
    "no prefix": PLAIN | {"add_dummy_prefix": False},
    "suffix": PLAIN | {"treat_whitespace_as_suffix": True},
    "across spaces": PLAIN | {"split_by_whitespace": False},
    "symbols": {"user_defined_symbols": "<sep>,ill,Ｍ,▁the,(", "control_symbols": "<cls>"},
    "other markers": PLAIN
    | {"unk_id": 3, "bos_id": -1, "eos_id": 1, "pad_id": 0, "eos_piece": "[E]", "unk_surface": "?"},
}


def assert_same(tokenizer, model):
    theirs = sentencepiece.SentencePieceProcessor(model_proto=model)
    roles = [None if id < 0 else id for id in (theirs.bos_id(), theirs.eos_id(), theirs.pad_id(), theirs.unk_id())]
    assert [tokenizer.bos_id, tokenizer.eos_id, tokenizer.pad_id, tokenizer.unk_id] == roles
    for text in TEXTS:
        ids = theirs.encode(text)
        assert (tokenizer.encode(text, special="text"), tokenizer.decode(ids)) == (ids, theirs.decode(ids)), text


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("model_type", ["bpe", "unigram", "char"])
def test_ids_text_and_roles_are_sentencepieces(tmp_path, model_type, options):
    model = small.spm(model_type, **OPTIONS[options])
    tokenizer = tokmill.load(small.write(tmp_path, {"small.model": model}))
    assert_same(tokenizer, model)
    tokenizer.save(tmp_path / "saved")
    assert_same(tokmill.load(tmp_path / "saved" / "tokenizer.json"), model)


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("model_type", ["bpe", "unigram"])
def test_tokenizers_gives_a_saved_model_the_same_ids(tmp_path, model_type, options):
    model = small.spm(model_type, **OPTIONS[options])
    tokmill.load(small.write(tmp_path, {"small.model": model})).save(tmp_path)
    saved = pytest.importorskip("tokenizers").Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    theirs = sentencepiece.SentencePieceProcessor(model_proto=model)
    for text in [*(text for text in small.TEXTS if "Ｍ" not in text), "a <0x41> (b)"]:
        assert saved.encode(text, add_special_tokens=False).ids == theirs.encode(text), text


def with_unused(model, piece):
    proto = pytest.importorskip("sentencepiece.sentencepiece_model_pb2").ModelProto.FromString(model)
    next(entry for entry in proto.pieces if entry.piece == piece).type = UNUSED
    return proto.SerializeToString()


@pytest.mark.parametrize(("model_type", "piece"), [("unigram", "▁the"), ("char", "e")])
def test_an_unused_piece_is_never_given(tmp_path, model_type, piece):
    model = with_unused(small.spm(model_type, **PLAIN), piece)
    assert_same(tokmill.load(small.write(tmp_path, {"small.model": model})), model)


def test_what_is_not_implemented_is_refused_by_name(tmp_path):
    rules = small.write(tmp_path, {"rules.tsv": "61\t41\n"})
    models = {
        "'word'": small.spm("word", **PLAIN),
        "'denormalizer'": small.spm(denormalization_rule_tsv=str(rules), **PLAIN),
        "unused piece '▁the'": with_unused(small.spm(**PLAIN), "▁the"),
    }
    for name, model in models.items():
        with pytest.raises(UnsupportedError, match=name):
            tokmill.load(small.write(tmp_path, {"small.model": model}))
