"""Every decoder, and any chain of them, gives the text that tokenizers gives."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tokmill import Tokenizer, spec
from tokmill.bytelevel import ALPHABET, spell
from tokmill.engine import compiled
from tokmill.engine.tables.decoder import build_decoder
from tokmill.errors import LimitError

tokenizers = pytest.importorskip("tokenizers")
theirs = tokenizers.decoders

WORDS = ["a", "b", "ab", "▁", "▁a", "▁▁b▁", "##a", "##", " ", "  a ", "a</w>", "</w>", ".", "n't", "do not", "|", "'"]
WORDS += ["<pad>", "Ġa", "Ã", "©", "中", "🦉" * 9, "<0x20>", "<0x61>", "<0xC3>", "<0xa9>", "<0xFF>", "<0x+A>", "<0xZZ>"]
SPECIAL = "<s>"
VOCAB = {word: id for id, word in enumerate(WORDS)}
id_lists = st.lists(st.integers(0, len(WORDS)), max_size=10)


def literal(old, new):
    return spec.Replace(spec.Pattern(old, "literal"), new), theirs.Replace(old, new)


def regex(old, new):
    return spec.Replace(spec.Pattern(old), new), theirs.Replace(tokenizers.Regex(old), new)


def strip(content, start, stop):
    return spec.StripDecoder(content, start, stop), theirs.Strip(content, start, stop)


FUSE, FALLBACK = (spec.Fuse(), theirs.Fuse()), (spec.ByteFallback(), theirs.ByteFallback())
BYTE_LEVEL = (spec.ByteLevel(), theirs.ByteLevel())
METASPACES = [(spec.Metaspace("▁", scheme), theirs.Metaspace("▁", scheme)) for scheme in ("always", "first", "never")]
WORDPIECES = [(spec.WordPieceDecoder(*how), theirs.WordPiece(*how)) for how in (("##", True), (" ", False), ("", True))]
OTHERS = [(spec.SuffixDecoder(suffix), theirs.BPEDecoder(suffix)) for suffix in ("</w>", "")]
OTHERS += [(spec.CTC("<pad>", "|", cleanup), theirs.CTC("<pad>", "|", cleanup)) for cleanup in (True, False)]
OTHERS += [literal("▁", " "), literal("ab", ""), literal("aa", "b"), literal("", "-")]
OTHERS += [regex("^", " "), regex(r" (?=[.'])", ""), regex("a+$", "b")]
OTHERS += [strip(" ", 1, 0), strip("a", 2, 0), strip("▁", 1, 0), strip(" ", 1, 1), strip("a", 0, 2)]
DECODERS = [FUSE, FALLBACK, BYTE_LEVEL, *METASPACES, *WORDPIECES, *OTHERS]
USUAL = {
    "none": None,
    "empty": [],
    "joined": [FUSE],
    "byte-level": [BYTE_LEVEL],
    "byte-level, stripped": [BYTE_LEVEL, strip(" ", 2, 0)],
    "llama 2": [literal("▁", " "), FALLBACK, FUSE, strip(" ", 1, 0)],
    "gemma": [literal("▁", " "), FALLBACK, FUSE],
    "metaspace": METASPACES[:1],
    "metaspace with bytes": [METASPACES[0], FALLBACK],
    "wordpiece": WORDPIECES[:1],
    "wordpiece with bytes": [WORDPIECES[0], FALLBACK, FUSE],
}


def decoder_of(whole):
    return compiled("decoder").Decoder(build_decoder(whole, whole.tokens()))


def both(chain):
    reference = tokenizers.Tokenizer(tokenizers.models.WordLevel(VOCAB, "a"))
    reference.add_special_tokens([SPECIAL])
    if chain is not None:
        reference.decoder = theirs.Sequence([pair[1] for pair in chain])
    decoders = None if chain is None else tuple(pair[0] for pair in chain)
    added = (spec.AddedToken(SPECIAL, len(WORDS)),)
    return decoder_of(spec.Spec(spec.WordLevel(VOCAB), added=added, decoders=decoders)), reference


def assert_same(decoder, reference, ids, skip):
    text = decoder.decode(ids, skip)
    try:
        expected = reference.decode(ids, skip)
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # its Strip panics on a token that it strips whole
            raise
        expected = text
    assert text == expected
    stream = decoder.stream(skip)
    if "\ufffd" not in text:
        assert "".join(map(stream.push, ids)) + stream.flush() == expected


@pytest.mark.parametrize("name", USUAL)
@settings(max_examples=40)
@given(st.lists(id_lists, max_size=8), st.booleans())
def test_the_usual_chains_decode_as_in_tokenizers(name, rows, skip):
    decoder, reference = both(USUAL[name])
    for ids in rows:
        assert_same(decoder, reference, ids, skip)


def check_chain(chain, rows, skip):
    decoder, reference = both(chain)
    for ids in rows:
        assert_same(decoder, reference, ids, skip)


random_chains = given(
    st.lists(st.sampled_from(DECODERS) | st.sampled_from(DECODERS[:3]), min_size=1, max_size=5),
    st.lists(id_lists, min_size=4, max_size=8),
    st.booleans(),
)
test_any_chain_decodes_as_in_tokenizers = settings(max_examples=300)(random_chains(check_chain))


@pytest.mark.long
@settings(max_examples=6000)
@random_chains
def test_many_more_chains_decode_as_in_tokenizers(chain, rows, skip):
    check_chain(chain, rows, skip)


@pytest.mark.parametrize("between", ["<s>", "##"])
def test_a_token_between_two_bytes_ends_their_run_unless_it_is_skipped(between):
    decoder, reference = both([literal("##", ""), FALLBACK])
    ids = [reference.token_to_id(token) for token in ("<0xC3>", between, "<0xa9>")]
    assert decoder.decode(ids, True) == reference.decode(ids, True)


def test_a_stream_holds_back_only_what_may_still_change():
    decoder, _ = both([FUSE, literal("ab", "X"), strip(" ", 0, 1)])
    stream = decoder.stream(False)
    assert [stream.push(VOCAB[word]) for word in ("b", "a", "b", " ", "b", "a")] == ["b", "", "X", "", " b", ""]
    assert stream.flush() == "a"


@pytest.mark.parametrize("chain", [(spec.ByteLevel(),), (spec.ByteLevel(), spec.Metaspace())])
@pytest.mark.parametrize("in_model", [False, True])
def test_an_added_token_decodes_as_itself_in_a_byte_level_vocabulary(chain, in_model):
    vocab = {character: id for id, character in enumerate(ALPHABET)} | ({"čaj": 256} if in_model else {})
    added = (spec.AddedToken("čaj", 256, special=False),)
    decoder = decoder_of(spec.Spec(spec.BPE(vocab, []), added=added, decoders=chain))
    assert decoder.decode([32, 256, 33], False) == " čaj!"


def test_an_added_token_that_is_also_a_byte_keeps_meaning_that_byte():
    vocab = {character: id for id, character in enumerate(ALPHABET)}
    added = (spec.AddedToken(spell(b"\xe9"), 0xE9, special=False),)
    decoder = decoder_of(spec.Spec(spec.BPE(vocab, []), added=added, decoders=(spec.ByteLevel(),)))
    assert decoder.decode(list("面".encode()), False) == "面"


@pytest.mark.parametrize("normalized", [False, True])
def test_an_added_token_decodes_as_itself_after_a_byte_level_normalizer(normalized):
    vocab = {character: id for id, character in enumerate(ALPHABET)}
    added = (spec.AddedToken("čaj", 256, special=False, normalized=normalized),)
    whole = spec.Spec(spec.BPE(vocab, []), (spec.ByteLevelNormalizer(),), added=added, decoders=(spec.ByteLevel(),))
    assert Tokenizer.from_spec(whole).decode([256]) == "čaj"


def test_replacements_that_would_fill_the_memory_are_refused():
    with pytest.raises(LimitError, match="times as long"):
        both([literal("a", "aa")] * 60)
