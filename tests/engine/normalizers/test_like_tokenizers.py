"""Every normalizer gives tokenizers' text and offsets."""

import itertools
import random

import pytest
from normalizing import (
    BERTS,
    ENDS,
    FORMS,
    HEAD,
    MAPS,
    TAIL,
    characters_with_offsets,
    describe,
    normalize,
    precompiled,
    random_text,
    reference,
    reference_with_offsets,
    rewrite,
)
from outside import data, sample

from tokmill import spec
from tokmill.errors import LimitError

SWEPT = [*FORMS, *MAPS, spec.BertNormalizer(lowercase=False), *precompiled()]
# Before and after a base, between marks, in Hangul, and on each side of each rule that joins graphemes.
CONTEXTS = [
    "{}",
    "a{}",
    "{}\u0301",
    "a\u0345{}\u0334\U0001d165",
    "\u1100{}\u11a8",
    "{}\u200d™\u0301",
    "©{}\u200d™\u0301",
]
CONTEXTS += ["{}\u094dक\u0301", "क{}क\u0301", "{}\u1161\u0301", "\u0600\u1100{}", "{}ª"]


def assert_same_lines(normalizer, lines):
    text = "\n".join(lines)
    if normalize(normalizer, text) != reference(normalizer).normalize_str(text):
        for line in lines:
            assert normalize(normalizer, line) == reference(normalizer).normalize_str(line), ascii(line)
        pytest.fail("the lines differ only when they are joined")


def sweep(normalizer, points):
    characters = [chr(point) for point in points if not 0xD800 <= point < 0xE000]
    for context in CONTEXTS:
        assert_same_lines(normalizer, list(map(context.format, characters)))


@pytest.mark.parametrize("normalizer", SWEPT, ids=describe)
def test_a_slice_of_the_code_points_in_each_context(normalizer):
    sweep(normalizer, [*range(0x400), *range(0x400, 0x20000, 37), *range(0x20000, 0x110000, 1009)])


@pytest.mark.long
@pytest.mark.parametrize("normalizer", SWEPT, ids=describe)
def test_every_code_point_in_each_context(normalizer):
    for start in range(0, 0x110000, 0x2000):
        sweep(normalizer, range(start, start + 0x2000))


@pytest.fixture(scope="module")
def unicode_test_inputs():
    lines = data("conformance/unicode-15.0/NormalizationTest.txt").read_text("utf-8").splitlines()
    fields = {field for line in lines if line[:1] not in "#@" for field in line.split(";")[:5]}
    return sorted("".join(chr(int(point, 16)) for point in field.split()) for field in fields)


@pytest.mark.parametrize("normalizer", [*FORMS, spec.BertNormalizer(), precompiled()[0]], ids=describe)
def test_the_inputs_of_unicodes_own_test(normalizer, unicode_test_inputs):
    assert_same_lines(normalizer, unicode_test_inputs)


@pytest.mark.parametrize("normalizer", SWEPT, ids=describe)
def test_documents_in_many_languages(normalizer):
    texts = sample("multi", 60, 600)
    assert_same_lines(normalizer, texts)
    for text in texts[::10]:
        assert characters_with_offsets([normalizer], text) == reference_with_offsets([normalizer], text)


@pytest.mark.parametrize("rounds", [8000, pytest.param(400_000, marks=pytest.mark.long)])
def test_random_sequences_of_normalizers_give_the_same_text_and_offsets(rounds):
    chance = random.Random(1)
    groups = [FORMS, BERTS, MAPS, ENDS, precompiled()]
    for _ in range(rounds):
        normalizers = [chance.choice(chance.choice(groups)) for _ in range(chance.randint(1, 3))]
        text = random_text(chance)
        expected = reference_with_offsets(normalizers, text)
        case = ([*map(describe, normalizers)], ascii(text))
        assert characters_with_offsets(normalizers, text) == expected, case
        assert rewrite(normalizers, text) == ("".join(character for character, _ in expected), None), case


@pytest.mark.parametrize("normalizer", precompiled(), ids=describe)
def test_precompiled_finds_the_same_graphemes(normalizer):
    alphabet = "e\r\n\u0301\u0600\u200d©™क\u094d\u093e\u1100\u1161"
    assert_same_lines(normalizer, ["".join(letters) for letters in itertools.product(alphabet, repeat=4)])


@pytest.mark.parametrize("normalizer", [*FORMS, spec.BertNormalizer()], ids=describe)
def test_a_long_run_of_marks_is_sorted_with_equals_in_order(normalizer):
    text = "a" + "".join(random.Random(2).choices("\u0301\u0308\u0323\u0334\u0344\u302e\U0001d165\U0001d16d", k=3000))
    assert characters_with_offsets([normalizer], text) == reference_with_offsets([normalizer], text)


def test_millions_of_marks_in_the_worst_order_are_sorted():
    half = 1_000_000
    assert normalize(FORMS[0], "a" + "\u0301" * half + "\u0316" * half) == "á" + "\u0316" * half + "\u0301" * (half - 1)


@pytest.mark.parametrize(
    ("edges", "stripped", "prepended"),
    [(0, " a ", " a "), (HEAD, "a ", "▁ a "), (TAIL, " a", " a "), (HEAD | TAIL, "a", "▁ a ")],
)
def test_nothing_is_stripped_or_added_at_a_cut(edges, stripped, prepended):
    assert normalize(spec.Strip(), " a ", edges) == stripped
    assert normalize(spec.Prepend("▁"), " a ", edges) == prepended


@pytest.mark.long
def test_a_text_that_grows_past_the_limit_is_refused():
    with pytest.raises(LimitError, match="Split it"):
        normalize(FORMS[3], "\ufdfa" * 33_000_000)  # 33 bytes each
