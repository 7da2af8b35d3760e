"""The book's own examples, with the results that it prints."""

import re

import pytest
from outside import data

import tokmill
from tokmill.compat.book import SimpleTokenizerV1, SimpleTokenizerV2


def vocabulary(*markers, pattern=r"""([,.:;?_!"()']|--|\s)"""):
    words = {word.strip() for word in re.split(pattern, data("seed/the-verdict.txt").read_text())} - {""}
    return {token: id for id, token in enumerate([*sorted(words), *markers])}


def test_the_first_version_knows_only_the_words_of_the_story():
    tokenizer = SimpleTokenizerV1(vocabulary())
    ids = tokenizer.encode(""""It's the last he painted, you know," \n Mrs. Gisburn said with pardonable pride.""")
    assert ids == [1, 56, 2, 850, 988, 602, 533, 746, 5, 1126, 596, 5, 1, 67, 7, 38, 851, 1108, 754, 793, 7]
    assert (
        tokenizer.decode(ids) == """" It' s the last he painted, you know," Mrs. Gisburn said with pardonable pride."""
    )
    assert (tokenizer.str_to_int["It"], tokenizer.int_to_str[56]) == (56, "It")
    for markers in ((), ("<|endoftext|>", "<|unk|>")):
        with pytest.raises(tokmill.UnknownTokenError, match="Hello"):
            SimpleTokenizerV1(vocabulary(*markers)).encode("Hello, do you like tea?")


def test_the_second_version_has_markers():
    tokenizer = SimpleTokenizerV2(vocabulary("<|endoftext|>", "<|unk|>"))
    ids = tokenizer.encode("Hello, do you like tea? <|endoftext|> In the sunlit terraces of the palace.")
    assert ids == [1131, 5, 355, 1126, 628, 975, 10, 1130, 55, 988, 956, 984, 722, 988, 1131, 7]
    assert tokenizer.decode(ids) == "<|unk|>, do you like tea? <|endoftext|> In the sunlit terraces of the <|unk|>."


def test_the_pattern_of_older_editions():
    pattern = r"""([,.?_!"()']|--|\s)"""
    tokenizer = SimpleTokenizerV2(vocabulary("<|endoftext|>", "<|unk|>", pattern=pattern), split=pattern)
    assert tokenizer.encode("Hello, do you like tea?<|endoftext|>") == [1160, 5, 362, 1155, 642, 1000, 10, 1159]
