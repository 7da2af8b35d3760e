"""Ranks files, and Mistral's tekken, which holds ranks."""

import re

import pytest
import small_files as small
from references import QWEN_PATTERN, VOCABULARIES, ours, reference

import tokmill
from tokmill.errors import (
    ArgumentError,
    ArgumentTypeError,
    LimitError,
    LoadError,
    UnknownTokenError,
    UnsupportedError,
    VocabularyError,
)
from tokmill.formats.ranks import parse_ranks, ranks_spec
from tokmill.formats.reading import read
from tokmill.formats.sources import locate
from tokmill.tokenizer import Tokenizer


@pytest.fixture
def path(tmp_path):
    return small.write(tmp_path, {"small.tiktoken": small.ranks_file()})


@pytest.mark.parametrize(("split", "pattern"), [("qwen", QWEN_PATTERN), (r"\w+| ", r"\w+| ")])
def test_unpublished_ranks_take_a_pattern_and_specials(path, split, pattern):
    specials = {"<|end|>": 300}
    encoding = pytest.importorskip("tiktoken").Encoding(
        "small", pat_str=pattern, mergeable_ranks=small.ranks(), special_tokens=specials
    )
    tokenizer = tokmill.load(path, split=split, special_tokens=specials)
    for text in small.TEXTS:
        assert tokenizer.encode(f"{text}<|end|>", special="parse") == [*encoding.encode(text), 300]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, LoadError, "Pass split="),
        ({"split": "gtp2"}, ArgumentError, "names no pattern"),
        ({"split": 3}, ArgumentTypeError, "split must be"),
        ({"split": "gpt2", "special_tokens": ["<s>"]}, ArgumentTypeError, "special_tokens must be a dict"),
        ({"split": "gpt2", "special_tokens": {"<s>": 1.5}}, ArgumentTypeError, "'<s>': 1.5"),
        ({"split": "gpt2", "special_tokens": {"": 300}}, VocabularyError, "empty"),
        ({"split": "gpt2", "special_tokens": {"mill": 300}}, VocabularyError, "'mill'"),
        ({"split": "gpt2", "special_tokens": {"<s>": 7}}, VocabularyError, "<s>"),
        ({"split": "gpt2", "special_tokens": {"<s>": 2**31}}, LimitError, "2,?147,?483,?648"),
    ],
)
def test_wrong_options_are_named(path, options, error, message):
    with pytest.raises(error, match=message):
        tokmill.load(path, **options)


def test_a_wrong_line_is_named():
    with pytest.raises(LoadError, match="line 3 .*'Yw== two'"):
        parse_ranks(b"YQ== 0\nYg== 1\nYw== two\n")
    with pytest.raises(VocabularyError, match="b'a' twice"):
        parse_ranks(b"YQ== 0\nYg== 1\nYQ== 2\n")


def test_a_byte_with_no_rank_is_an_error_and_is_never_dropped():
    tokenizer = Tokenizer.from_spec(ranks_spec({b"a": 0, b"b": 1, b"ab": 2}, "gpt2"))
    assert tokenizer.encode("aba") == [2, 0]
    with pytest.raises(UnknownTokenError):
        tokenizer.encode("abc")


def test_an_empty_token_keeps_its_id(tmp_path):
    path = small.write(tmp_path, {"whisper.tiktoken": small.ranks_file() + b"= 267\n"})
    tokenizer = tokmill.load(path, split="gpt2")
    assert (len(tokenizer), tokenizer.decode([97, 267, 98])) == (268, "ab")


def test_published_ranks_have_their_publishers_specials():
    llama, qwen = (read(locate(VOCABULARIES[name].path)) for name in ("llama3", "qwen"))
    specials = {token.text: token.id for token in llama.added + qwen.added}
    wanted = {"<|begin_of_text|>": 128000, "<|eot_id|>": 128009, "<|reserved_special_token_245|>": 128255}
    wanted |= {"<|endoftext|>": 151643, "<|im_end|>": 151645, "<|extra_204|>": 151850}
    assert wanted.items() <= specials.items() and len(specials) == 256 + 208
    assert [slot.content for slot in llama.frame.single + qwen.frame.single] == [128000, "A", "A"]


def test_options_replace_those_of_a_published_file():
    tokenizer = tokmill.load(VOCABULARIES["r50k"].path, split=r"\S|\s", special_tokens={"<end>": 50256})
    assert dict(tokenizer.specials) == {"<end>": 50256}
    assert tokenizer.encode("the") == [id for letter in "the" for id in reference("r50k").encode(letter)]
    assert ours("r50k").encode("the") == reference("r50k").encode("the")


@pytest.mark.parametrize("listed", [True, False])
def test_tekken_has_the_size_and_specials_of_mistral_common(tmp_path, listed):
    document = small.tekken()
    if not listed:
        del document["special_tokens"]
        document["config"] |= {"version": "v3", "default_num_special_tokens": 25, "default_vocab_size": 290}
    path = small.write(tmp_path, {"tekken.json": document})
    theirs = pytest.importorskip("mistral_common.tokens.tokenizers.tekken").Tekkenizer.from_file(path)
    tokenizer = tokmill.load(path)
    assert (len(tokenizer), tokenizer.bos_id, tokenizer.eos_id) == (theirs.n_words, theirs.bos_id, theirs.eos_id)
    assert list(tokenizer.specials) == [theirs.id_to_piece(id) for id in range(theirs.num_special_tokens)]
    assert [*map(tokenizer.encode, small.TEXTS)] == [theirs.encode(text, bos=False, eos=False) for text in small.TEXTS]


@pytest.mark.parametrize(
    ("change", "message"),
    [({"default_vocab_size": 999}, "994 distinct ranks"), ({"default_num_special_tokens": 2}, "do not fill")],
)
def test_tekken_that_contradicts_itself_is_refused(tmp_path, change, message):
    document = small.tekken()
    document["config"] |= {"default_vocab_size": 260} | change
    with pytest.raises(LoadError, match=message):
        tokmill.load(small.write(tmp_path, {"tekken.json": document}))


@pytest.mark.parametrize("source", [r"\d+\.?\d+", "i+d*i+x", "i+d??i*", "(?:i+d?i*)+", "x(?:i+(?:di*)?)*"])
def test_a_pattern_that_tiktoken_does_not_match_as_written_is_refused(source):
    text, ranks = "1 ix idi xidd", small.ranks()
    theirs = pytest.importorskip("tiktoken").Encoding("x", pat_str=source, mergeable_ranks=ranks, special_tokens={})
    assert theirs.decode(theirs.encode(text)) != "".join(re.findall(source, text))
    with pytest.raises(UnsupportedError, match="does not match as written"):
        ranks_spec(ranks, source)
