"""No plain text becomes a special id, whatever the model, and whatever was encoded before."""

import pytest
from small_tokenizers import KINDS, MARKERS, PART, pair, prose, ranked

import tokmill
from tokmill.spec import BPE, AddedToken, Spec, UnicodeForm, Unigram, WhitespaceSplit, WordLevel, WordPiece

TOKENS = ["?", "<", "s", ">", "<s", "<s>", "##s", "##>", "<s>>"]
VOCAB = {token: id for id, token in enumerate(TOKENS)}
MARKER = VOCAB["<s>"]
# Models that hold the special token themselves, and what each must make of its spelling.
MODELS = {
    "merges": (BPE(VOCAB, [("<", "s"), ("<s", ">"), ("<s>", ">")], unk="?"), ["<s", ">"]),
    "whole pieces": (BPE(VOCAB, [], unk="?", ignore_merges=True), ["<", "s", ">"]),
    "wordpiece": (WordPiece(VOCAB, unk="?"), ["<s", "##>"]),
    "unigram": (Unigram([(token, -1.0) for token in TOKENS], unk_id=0), ["<s", ">"]),
    "words": (WordLevel(VOCAB, unk="?"), ["?"]),
}
SPECIALS = {"<|a|>": 400, "<|b|>": 401}


def holding(model):
    spec = Spec(model, (UnicodeForm("NFKC"),), (WhitespaceSplit(),), (AddedToken("<s>", MARKER),))
    return tokmill.Tokenizer.from_spec(spec)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_makes_a_special_id_only_when_told_to_parse(name):
    tok, spelled = holding(MODELS[name][0]), [VOCAB[token] for token in MODELS[name][1]]
    for _ in range(2):
        for text in ("<s>", "＜s＞"):
            assert tok.encode(f"{text} {text} {text}", special="parse") == [MARKER] * 3
            assert tok.encode(f"{text} {text} {text}", special="text") == spelled * 3
            assert [span[0] for span in tok.spans(text, special="text")] == spelled
            assert tok.count(text) == len(spelled)
        assert tok.encode("＜s＞ ＜s＞") == spelled * 2


def test_a_special_token_may_be_a_step_towards_an_ordinary_one():
    tok = holding(MODELS["merges"][0])
    assert tok.encode("<s>>", special="text") == [VOCAB["<s>>"]]
    assert tok.spans("<s>>", special="text") == [(VOCAB["<s>>"], 0, 4)]


@pytest.mark.parametrize("kind", KINDS)
def test_as_text_nothing_but_the_unknown_token_is_special(kind):
    tok = pair(kind)[0]
    text = prose(3000, more=[*tok.specials] * 3)
    assert set(tok.encode(text)) >= {tok.specials[MARKERS[0]["content"]]}
    assert set(tok.encode(text, special="text")) & set(tok.specials.values()) <= {tok.unk_id}


@pytest.mark.parametrize("before", ["", "é水🦉", "\ud800", "\ud83e\udd89", "mill " * PART], ids=len)
def test_a_policy_within_ranges_holds_for_the_tokens_that_touch_them(before):
    ours, theirs = ranked(specials=SPECIALS)
    text, at = before + "<|a|><|b|><|a|>", len(before) + 5
    wanted = theirs.encode(text, allowed_special={"<|a|>"}, disallowed_special=())
    for start, end in ((at, at + 5), (at, at + 1), (at + 4, at + 5)):
        policy = ours.policy("text").within([(start, end)])
        assert ours.encode(text, special=policy) == wanted
    assert [span[0] for span in ours.spans(text, special=policy)] == wanted
    assert ours.encode(text, special=ours.policy("error").within([])) == theirs.encode(text, allowed_special="all")
    with pytest.raises(tokmill.SpecialTokenError) as caught:
        ours.encode(text, special=ours.policy("error").within([(at, at + 1)]))
    assert (caught.value.token, caught.value.position) == ("<|b|>", at)


def test_ranges_that_part_surrogates_do_not_shift_later_ones():
    ours, theirs = ranked(specials=SPECIALS)
    text = "\ud83e\udd89" * 4 + "." * 20 + "<|a|>"
    policy = ours.policy("text").within([*((at, at + 1) for at in range(8)), (28, 33)])
    assert ours.encode(text, special=policy) == theirs.encode_ordinary(text)


@pytest.mark.parametrize("ranges", [[(0, 5)], [(-1, 1)], [(2, 1)], [(2, 3), (0, 1)], [(0, 2), (1, 3)]], ids=str)
def test_ranges_must_be_in_order_and_inside_the_text(ranges):
    tok = ranked(specials=SPECIALS)[0]
    with pytest.raises(tokmill.ArgumentError, match="out of order, or outside the text"):
        tok.encode("mill", special=tok.policy("text").within(ranges))


def test_a_policy_serves_one_tokenizer_and_its_ranges_one_text():
    tok, other = ranked(specials=SPECIALS)[0], ranked()[0]
    with pytest.raises(tokmill.ArgumentError, match="another tokenizer"):
        tok.encode("<|a|>", special=other.policy("parse"))
    with pytest.raises(tokmill.ArgumentError, match="for one text"):
        tok.encode_batch(["mill"], special=tok.policy("text").within([(0, 1)]))


def test_any_number_of_policies_may_be_in_use():
    specials = {f"<|{number}|>": 400 + number for number in range(200)}
    tok = ranked(specials=specials)[0]
    first = tok.policy({"<|0|>"})
    assert [tok.encode(token, special={token}) for token in specials] == [[id] for id in specials.values()]
    assert tok.encode("<|0|>", special=first) == [400]
