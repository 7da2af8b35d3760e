"""Spans that come from the memo are those that tokenizers gives, whatever was asked before."""

import pytest
from outside import sample
from references import VOCABULARIES, ours
from small_tokenizers import KINDS, pair, prose

from tokmill import Tokenizer
from tokmill.spec import BPE, Spec


def expected(theirs, text):
    encoding = theirs.encode(text, add_special_tokens=False)
    return [(id, *offsets) for id, offsets in zip(encoding.ids, encoding.offsets, strict=True)]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in ("fallback", "first")])
def test_ids_and_spans_of_one_text_may_be_asked_in_turn(kind):
    tok, theirs = pair(kind)
    text = prose(20_000, more=["水车", "É", "<left>", "\n\n", "l" * 40])
    for _ in range(3):
        assert tok.spans(text) == expected(theirs, text)
        assert tok.encode(text) == theirs.encode(text, add_special_tokens=False).ids


@pytest.mark.parametrize("kind", ["wordpiece", "wordlevel", "unigram"])
@pytest.mark.parametrize("length", [1, 14, 15, 16, 17, 125, 126, 127, 128, 5000])
def test_a_token_or_a_gap_may_have_any_length(kind, length):
    tok, theirs = pair(kind)
    for character in " \nж":
        text = f"mill{character * length}mill {character * length}" * 2
        assert tok.spans(text) == expected(theirs, text)


@pytest.mark.parametrize("name", ["bert", "t5"])
def test_real_spans_hold_where_a_removed_first_character_shifts_all_the_others(name):
    tok = ours(name)
    theirs = pytest.importorskip("tokenizers").Tokenizer.from_file(f"{VOCABULARIES[name].path}/tokenizer.json")
    texts = ["\x04ab cd ef", "x \x04ab cd ef", "\x04" + "ab cd ef " * 8000, *sample("multi", 10), *sample("code", 5)]
    for text in texts:
        assert tok.spans(text, special="parse") == expected(theirs, text), ascii(text[:40])


def test_a_token_after_a_held_back_unknown_spans_its_own_character():
    tok = Tokenizer.from_spec(Spec(BPE({"<unk>": 0, " ": 1, "<0x42>": 2, "a": 3}, [], unk="<unk>", byte_fallback=True)))
    for words in (False, True):
        assert [span[:3] for span in tok.spans("ßB a", words=words)][-2:] == [(1, 2, 3), (3, 3, 4)]
