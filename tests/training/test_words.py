"""Word and character vocabularies, as the two lessons build them."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from outside import data

import tokmill

SENTENCE = "Hello, do you like tea? <|endoftext|> In the sunlit terraces of the palace."
WORDS = r"""([,.:;?_!"()']|--|\s)"""
OLDER_WORDS = r"""([,.?_!"()']|--|\s)"""


def lesson_words(pattern, text):
    return [word.strip() for word in re.split(pattern, text) if word and word.strip()]


def ids(text):
    return [int(id) for id in text.split()]


@pytest.fixture(scope="module")
def verdict():
    return tokmill.train(files=[data("seed/the-verdict.txt")], model="word")


@pytest.fixture(scope="module")
def names():
    lines = data("seed/names.txt").read_text().splitlines()
    return tokmill.train(texts=lines, model="char", special_tokens=["<BOS>"], specials_first=True)


def test_the_story_gives_its_sorted_words_and_then_the_markers(verdict):
    words = sorted(set(lesson_words(WORDS, data("seed/the-verdict.txt").read_text())))
    assert list(verdict.vocab) == [*words, "<|endoftext|>", "<|unk|>"]
    assert (len(words), len(verdict)) == (1130, 1132)
    assert (verdict.eos_id, verdict.unk_id, verdict.token(1130)) == (1130, 1131, "<|endoftext|>")


def test_the_lesson_sentence_encodes_and_decodes(verdict):
    expected = ids("1131 5 355 1126 628 975 10 1130 55 988 956 984 722 988 1131 7")
    assert verdict.encode(SENTENCE, special="parse") == expected
    assert verdict.decode(expected) == "<|unk|>, do you like tea? <|endoftext|> In the sunlit terraces of the <|unk|>."


def test_the_older_edition_of_the_lesson():
    tok = tokmill.train(files=[data("seed/the-verdict.txt")], model="word", split=OLDER_WORDS)
    assert len(tok) == 1161
    assert tok.encode(SENTENCE, special="parse") == ids(
        "1160 5 362 1155 642 1000 10 1159 57 1013 981 1009 738 1013 1160 7"
    )


def test_names_start_and_stop_with_one_marker(names):
    assert len(names) == 27
    assert names.encode("emma", bos=True, eos=True) == [0, 5, 13, 13, 1, 0]
    assert (names.bos_id, names.eos_id, names.unk_id) == (0, 0, None)
    assert names.decode([0, 5, 13, 13, 1, 0], skip_special=True) == "emma"


def test_names_are_the_same_after_saving(names, tmp_path):
    names.save(tmp_path)
    again = tokmill.load(tmp_path)
    assert (again.vocab, again.encode("emma", bos=True, eos=True)) == (names.vocab, [0, 5, 13, 13, 1, 0])
    with pytest.raises(tokmill.UnknownTokenError, match="E"):
        again.encode("Emma")
    theirs = pytest.importorskip("tokenizers").Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    assert theirs.encode("<BOS>emma<BOS>").ids == [0, 5, 13, 13, 1, 0]


def test_a_marker_needs_no_spaces_around_it(verdict):
    assert verdict.encode("tea?<|endoftext|>In", special="parse") == [975, 10, 1130, 55]


@pytest.mark.parametrize("model", ["word", "char"])
def test_a_marker_in_the_training_text_renumbers_nothing(model):
    marked = tokmill.train(texts=["one two<|endoftext|>three<|unk|> four"], model=model)
    assert marked.vocab == tokmill.train(texts=["one two", "three", " four"], model=model).vocab


def test_specials_keep_their_order_at_either_end():
    options = {"texts": ["b a"], "model": "word", "special_tokens": ["<z>", "<y>"]}
    assert list(tokmill.train(**options).vocab) == ["a", "b", "<z>", "<y>"]
    assert list(tokmill.train(**options, specials_first=True).vocab) == ["<z>", "<y>", "a", "b"]


def test_each_unknown_character_is_one_unknown_token():
    assert tokmill.train(texts=["a b\n"], model="char").encode("a\n🦉é b") == [2, 0, 5, 5, 1, 3]


@pytest.mark.parametrize(("model", "token", "position"), [("word", "aéb", 2), ("char", "é", 3)])
def test_with_no_unknown_token_the_error_names_what_is_unknown(model, token, position):
    with pytest.raises(tokmill.UnknownTokenError, match=token) as error:
        tokmill.train(texts=["a b"], model=model, special_tokens=[]).encode("a aéb")
    assert (error.value.token, error.value.position) == (token, position)


@pytest.mark.parametrize(("model", "text"), [("word", "z z z y y b a a"), ("char", "zzzyybaa")])
def test_a_size_keeps_the_most_frequent_and_a_minimum_drops_the_rare(model, text):
    assert list(tokmill.train(texts=[text], model=model, vocab_size=4).vocab)[:-2] == ["a", "z"]
    assert list(tokmill.train(texts=[text], model=model, min_count=2).vocab)[:-2] == ["a", "y", "z"]
    with pytest.raises(tokmill.TrainingError, match="min_count=3"):
        tokmill.train(texts=[text], model=model, min_count=4)


PATTERNS = [
    *(WORDS, OLDER_WORDS, r"(\s)", r"\s+", ",", r"([,.])", r"([,.]|\s)", r"\s*([,.])\s*", r"([,.])|\s+", r"\W+"),
    *(r"(,)|\W", r"-+|(\W)", r"(a b|\s)", r"(,)|(\.)", r"(?<=\.)\s+", r"(?i)(A)", r"\b"),
]


@pytest.mark.parametrize("pattern", PATTERNS)
@settings(derandomize=True, deadline=None, max_examples=12)
@given(st.lists(st.text("ab ,.-:\n\x1c\xa0é", max_size=30), min_size=3, max_size=8))
def test_a_pattern_is_read_as_re_split_reads_it(pattern, texts):
    tok = tokmill.train(texts=[*texts, "b"], model="word", split=pattern, special_tokens=[])
    assert list(tok.vocab) == sorted({word for text in [*texts, "b"] for word in lesson_words(pattern, text)})
    for text in texts:
        assert [tok.token(id) for id in tok.encode(text)] == lesson_words(pattern, text)


@pytest.mark.parametrize("pattern", [r"((a)|b)", r"a(b)", r"(a)+", r"(,)|\bx"])
def test_groups_that_no_saved_file_could_express_are_refused(pattern):
    with pytest.raises(tokmill.ArgumentError, match="cannot express"):
        tokmill.train(texts=["a b"], model="word", split=pattern)


@pytest.mark.parametrize(
    "options",
    [
        {"model": "word"},
        {"model": "word", "split": OLDER_WORDS, "specials_first": True},
        {"model": "word", "split": r"(,)|\W", "lowercase": True},
        {"model": "word", "split": r"([.?])"},
        {"model": "char"},
        {"model": "char", "specials_first": True},
    ],
)
def test_a_saved_vocabulary_is_the_same_here_and_in_hugging_face(options, tmp_path):
    tokenizers = pytest.importorskip("tokenizers")
    story = data("seed/the-verdict.txt").read_text()
    tok = tokmill.train(texts=[story], **options)
    tok.save(tmp_path)
    theirs, again = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json")), tokmill.load(tmp_path)
    assert (again.vocab, again.specials, again.roles) == (tok.vocab, tok.specials, tok.roles)
    for text in (story, SENTENCE, "tea?<|endoftext|>In 🦉🦉\x1cthe\xa0a---b"):
        expected = theirs.encode(text).ids
        assert tok.encode(text, special="parse") == again.encode(text, special="parse") == expected
        assert tok.decode(expected) == again.decode(expected) == theirs.decode(expected, skip_special_tokens=False)
