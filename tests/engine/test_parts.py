"""A long text is encoded in parts, and no seam between two of them shows."""

import pytest
from small_tokenizers import KINDS, MARKERS, PART, expected, pair, prose, ranked

import tokmill

SPECIALS = {"<|end of text|>": 400, "🦉an owl": 401}


def around_the_first_seam(middle, widest="x"):
    """Texts in which the search for a seam starts at each character of `middle`. `widest` sets the kind of `str`."""
    head, tail = ("wheel " * PART)[: PART + 1], " the mill" * (PART // 9 + 9) + widest
    return [head[: PART - shift] + middle + tail for shift in range(-1, len(middle) + 1)]


@pytest.mark.parametrize("widest", ["x", "é", "水", "🦉", "\ud800"], ids=ascii)
def test_a_special_token_is_found_across_a_seam_in_every_kind_of_str(widest):
    ours, theirs = ranked(specials=SPECIALS)
    for text in around_the_first_seam(" <|end of text|> a", widest)[::3]:
        assert ours.encode(text, special="parse") == theirs.encode(text, allowed_special="all")


@pytest.mark.parametrize(
    "middle", ["a \ud83e\udd89 b\n\ud83e\udd89", " \ud83e \udd89\n\udd89", "\ud83e\udd89an owl"], ids=ascii
)
def test_surrogates_at_a_seam_are_read_as_tiktoken_reads_them(middle):
    ours, theirs = ranked(specials=SPECIALS, split="o200k")
    for text in around_the_first_seam(middle):
        assert ours.encode(text, special="parse") == theirs.encode(text, allowed_special="all")


@pytest.mark.parametrize("kind", ["bpe", "unigram", "first"])
@pytest.mark.parametrize("middle", ["a  \n <left> a", "<right> \n  a b", "a <word> <word>a", "\n水 mill a"], ids=ascii)
def test_tokens_that_look_at_their_neighbours_do_so_across_a_seam(kind, middle):
    """Only the middle goes to the slow reference: the words around it are counted off."""
    ours = pair(kind)[0]
    tail, whole_tail = expected(kind, "the the")[len(expected(kind, "the")) :], " the" * (PART // 4 + 9)
    for shift in range(len(middle) + 4):
        words, rest = divmod(PART - shift - 8, 4)
        core = " " + "x" * (rest + 1) + " the" + middle + " the"
        wanted = expected(kind, "the" + core)
        first = len(expected(kind, "the"))
        ids = ours.encode("the" + " the" * words + core + whole_tail)
        assert ids == wanted[:first] + tail * words + wanted[first:] + tail * (len(whole_tail) // 4)


@pytest.mark.parametrize("kind", KINDS)
def test_a_long_text_has_the_ids_and_spans_of_the_reference(kind):
    ours, theirs = pair(kind)
    text = prose(2 * PART + 5000, more=["\n", "  ", "\n\n", MARKERS[0]["content"]] + ["mill"] * 200)
    encoding = theirs.encode(text, add_special_tokens=False)
    spans = [(id, *offsets) for id, offsets in zip(encoding.ids, encoding.offsets, strict=True)]
    assert ours.encode(text) == encoding.ids
    assert ours.spans(text) == spans
    assert ours.spans(text, words=True) == [(*span, word) for span, word in zip(spans, encoding.word_ids, strict=True)]


def test_a_refusal_in_a_late_part_names_its_character():
    text = prose(3 * PART) + "\ud83e\udd89 <|end of text|>"
    with pytest.raises(tokmill.SpecialTokenError) as caught:
        ranked(specials=SPECIALS)[0].encode(text)
    assert caught.value.position == text.index("<|end")


@pytest.mark.parametrize("character", ["é", "ж", "水", "🦉", "\ud800", "\udc00", "\ud83e\udd89", "\0"], ids=ascii)
def test_a_character_is_read_at_any_place_in_a_vector(character):
    ours, theirs = ranked()
    texts = [fill * at + character + fill * (70 - at) for fill in "aé水" for at in range(71)]
    assert ours.encode_batch(texts).tolist() == [*map(theirs.encode, texts)]


def test_spans_count_each_surrogate_as_a_character():
    spans = ranked()[0].spans("a\ud83e\udd89\ud800b")
    assert [span[1:] for span in spans] == [(0, 1), *[(1, 3)] * 4, *[(3, 4)] * 3, (4, 5)]
