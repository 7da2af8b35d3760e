"""SentencePieceNormalizer gives sentencepiece's text, with origins that follow the text's order."""

import io
import random

import pytest
from normalizing import (
    characters_with_offsets,
    charsmap,
    describe,
    normalize,
    protos,
    random_text,
    sentencepiece,
    sentencepiece_reference,
    sentencepiece_settings,
)
from outside import data, sample

from tokmill import spec

SYMBOLS = ("Ａ，", "  ", " a", "e.", "\t", "Z  Z")


@pytest.mark.parametrize("protected", [(), SYMBOLS], ids=["plain", "protected"])
@pytest.mark.parametrize("name", ["", "nmt_nfkc", "nfkc_cf", "odd"])
def test_random_texts_under_every_setting(name, protected):
    chance = random.Random(3)
    for normalizer in sentencepiece_settings(name, protected):
        for _ in range(150):
            parts = [random_text(chance, 3), *chance.choices([*SYMBOLS, " ", "ae", "▁", "a", "<"], k=2), ""]
            text = "".join(chance.choices(parts, k=chance.randint(1, 5)))
            expected = sentencepiece_reference(normalizer).normalize(text)
            assert normalize(normalizer, text) == expected, (describe(normalizer), ascii(text))
            aligned = characters_with_offsets([normalizer], text)
            assert "".join(character for character, _ in aligned) == expected
            places = [offsets for _, offsets in aligned]
            assert places == sorted(places) and all(start <= end for start, end in places), ascii(text)


@pytest.mark.parametrize("step", [41, pytest.param(1, marks=pytest.mark.long)])
@pytest.mark.parametrize("context", ["{} ", "a{}", "{}\u0301", "\u1100{}\u11a8"])
def test_the_code_points_in_each_context(context, step):
    normalizer = spec.SentencePieceNormalizer(charsmap("nmt_nfkc"))
    text = "".join(context.format(chr(point)) for point in range(0, 0x110000, step) if not 0xD800 <= point < 0xE000)
    assert normalize(normalizer, text).split("▁") == sentencepiece_reference(normalizer).normalize(text).split("▁")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"normalization_rule_name": "identity", "remove_extra_whitespaces": False},
        {"normalization_rule_name": "nmt_nfkc_cf", "user_defined_symbols": ["The", "，"], "add_dummy_prefix": False},
        {"normalization_rule_name": "nfkc", "treat_whitespace_as_suffix": True},
    ],
    ids=str,
)
def test_trained_models_on_documents_in_many_languages(options):
    written = io.BytesIO()
    lines = iter(data("seed/the-verdict.txt").read_text("utf-8").splitlines())
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=lines, model_writer=written, model_type="char", vocab_size=40, minloglevel=2, **options
    )
    model = protos.ModelProto.FromString(written.getvalue())
    normalizer = spec.SentencePieceNormalizer(
        model.normalizer_spec.precompiled_charsmap,
        model.normalizer_spec.add_dummy_prefix,
        model.normalizer_spec.remove_extra_whitespaces,
        model.normalizer_spec.escape_whitespaces,
        model.trainer_spec.treat_whitespace_as_suffix,
        tuple(model.trainer_spec.user_defined_symbols),
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=written.getvalue())
    for text in sample("multi") + sample("code", 5):
        assert normalize(normalizer, text) == processor.normalize(text)


def test_what_a_key_becomes_comes_from_all_of_the_key_and_the_prefix_from_nothing():
    aligned = characters_with_offsets([spec.SentencePieceNormalizer(charsmap("nmt_nfkc"))], "  ﬁ  ｶﾞ ")
    assert aligned == [("▁", (2, 2)), ("f", (2, 3)), ("i", (2, 3)), ("▁", (3, 4)), ("ガ", (5, 7))]
