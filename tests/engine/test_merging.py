"""BPE's short cuts (lanes, windows, runs, whole characters) give the ids of plain merging."""

import random

import pytest
from small_tokenizers import in_both, ranked

import tokmill
from tokmill.spec import BPE, Spec

LENGTHS = [*range(1, 20), 31, 32, 33, 61, 62, 63, 64, 129, 896, 1023, 1024, 1025, 2500]


def document(vocab, merges, **options):
    return {"model": {"type": "BPE", "vocab": vocab, "merges": merges} | options, "added_tokens": []}


def texts_of(alphabet, tokens, chance):
    rows = ["".join(chance.choices(alphabet, k=length)) for length in LENGTHS]
    return [*rows, *tokens, *("".join(chance.choices([*tokens, *alphabet], k=count)) for count in [2, 3, 40] * 10)]


@pytest.mark.parametrize("seed", range(12))
def test_random_ranks_merge_as_in_tiktoken(seed):
    """Tokens are in no order, hold parts of characters, and some can only be taken whole."""
    chance = random.Random(seed)
    alphabet = ["ab", "aé水", "aж水车🦉"][seed % 3]
    data = "".join(chance.choices(alphabet, k=400)).encode()
    more = [data[at : at + chance.choice([2, 2, 2, 3, 3, 4, 6, 9])] for at in chance.sample(range(390), 60)]
    ours, theirs = ranked(more, split=r"\S+")
    for text in texts_of(alphabet, [token.decode(errors="ignore") for token in more], chance) * 2:
        assert ours.encode(text) == theirs.encode(text) == [span[0] for span in ours.spans(text, words=True)]


@pytest.mark.parametrize("ignore_merges", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_random_merges_apply_as_in_tokenizers(seed, ignore_merges):
    chance, alphabet = random.Random(seed), "abé水"
    tokens, merges = list(alphabet), []
    while len(merges) < 14:
        if "".join(merge := chance.choices(tokens, k=2)) not in tokens:
            tokens.append("".join(merge))
            merges.append(merge)
    tokens = list(dict.fromkeys([*tokens, "水水", "é水a", "bab"]))
    merges = chance.sample(merges, len(merges)) if seed % 2 else merges
    vocab = {token: id for id, token in enumerate([*tokens, "?"])}
    ours, theirs = in_both(document(vocab, merges, ignore_merges=ignore_merges, unk_token="?"))
    for text in texts_of(alphabet + "车", tokens, chance) * 2:
        assert ours.encode(text) == theirs.encode(text).ids


def test_a_token_that_merging_cannot_make_is_taken_only_as_a_whole_piece():
    ours, theirs = ranked(["水车".encode()])
    for text in ("水车", "水车水车", "ж水车", "水车ж", "ж水车ж", "水车", "ж" * 40 + "水车"):
        assert ours.encode(text) == theirs.encode(text)


@pytest.mark.parametrize("length", [1023, 2048, 5000, 20_001])
def test_a_token_may_be_longer_than_a_window(length):
    ours, theirs = ranked([b"a" * 2**power for power in range(1, 13)])
    assert ours.encode("b" + "a" * length) == theirs.encode("b" + "a" * length)


@pytest.mark.parametrize("length", [1500, 1501, 9001])
def test_the_last_character_may_decide_the_first_token(length):
    """Each pair outranks the one on its left, so the row pairs off from its end."""
    letters = [chr(0x4E00 + number) for number in range(length)]
    merges = [letters[at : at + 2] for at in reversed(range(length - 1))]
    ours, theirs = in_both(document({token: id for id, token in enumerate([*letters, *map("".join, merges)])}, merges))
    assert ours.encode("".join(letters)) == theirs.encode("".join(letters)).ids


def test_a_symbol_past_the_basic_plane_leaves_the_plane_alone():
    fallback = tuple(f"<0x{byte:02X}>" for byte in range(256))
    vocab = {token: id for id, token in enumerate([*fallback, "\uffff", "🦉x"])}
    tok = tokmill.Tokenizer.from_spec(Spec(BPE(vocab, byte_fallback=True, atoms=("🦉x",), inert=fallback)))
    assert tok.encode("\uffff") == [vocab["\uffff"]]
