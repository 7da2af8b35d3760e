"""The stand-in gives what tiktoken gives, and raises what it raises."""

import hashlib
import inspect
import pickle
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from outside import data, sample
from references import PUBLISHER, read_ranks, tiktoken_encoding

import tokmill
from tokmill.compat import tiktoken

original = pytest.importorskip("tiktoken")
END, PREFIX = "<|endoftext|>", "<|fim_prefix|>"


def both(name="cl100k_base"):
    expected = tiktoken_encoding(name)
    return tiktoken.get_encoding(name), expected


def outcome(call, *arguments, **options):
    """The result, or the built-in type of the exception."""
    try:
        return call(*arguments, **options)
    except Exception as error:
        kinds = (KeyError, OverflowError, UnicodeDecodeError, ValueError, TypeError, AssertionError, FileNotFoundError)
        return next(kind for kind in kinds if isinstance(error, kind))


def test_every_public_name_is_there_with_the_same_parameters():
    ours, expected = both()
    pairs = [(getattr(ours, name), getattr(expected, name)) for name in dir(expected) if not name.startswith("_")]
    names = ["Encoding", "get_encoding", "encoding_for_model", "encoding_name_for_model", "list_encoding_names"]
    pairs += [(getattr(tiktoken, name), getattr(original, name)) for name in names]

    def parameters(call):
        return [(found.name, found.kind, found.default) for found in inspect.signature(call).parameters.values()]

    for mine, theirs in pairs:
        assert parameters(mine) == parameters(theirs) if callable(theirs) else mine == theirs


def test_models_and_names_lead_to_the_same_encodings():
    assert tiktoken.list_encoding_names() == original.list_encoding_names()
    prefixed = [f"{prefix}mini:x" for prefix in original.model.MODEL_PREFIX_TO_ENCODING]
    for model in [*original.model.MODEL_TO_ENCODING, *prefixed, "gpt-6", "", "GPT-4"]:
        assert outcome(tiktoken.encoding_name_for_model, model) == outcome(original.encoding_name_for_model, model)
    assert outcome(tiktoken.get_encoding, "cl100k") is outcome(tiktoken.get_encoding, None) is ValueError


@pytest.mark.parametrize("name", ["gpt2", "p50k_edit", "cl100k_base", "o200k_harmony"])
def test_a_published_encoding_is_the_same(name):
    ours, expected = both(name)
    for attribute in ("name", "n_vocab", "eot_token", "_pat_str", "_special_tokens", "_mergeable_ranks"):
        assert getattr(ours, attribute) == getattr(expected, attribute)
    texts = [*sample("multi", 10, 500), " a".join(expected.special_tokens_set), "\ud83d\udc4d \ud83d"]
    assert ours.encode_batch(texts, allowed_special="all") == expected.encode_batch(texts, allowed_special="all")
    assert ours.encode_ordinary_batch(texts) == expected.encode_ordinary_batch(texts)
    assert pickle.loads(pickle.dumps(ours)) is ours


@pytest.mark.parametrize(
    "name, tokens",
    [("cl100k_base", [END, PREFIX, "word"]), ("o200k_harmony", [END, "<|endofprompt|>", "<|reserved_200018|>"])],
)
def test_allowed_and_disallowed_specials_mean_the_same(name, tokens):
    ours, expected = both(name)
    choices = st.just("all") | st.frozensets(st.sampled_from(tokens))

    @settings(max_examples=150)
    @given(st.lists(st.sampled_from([*tokens, " ", "a"]), max_size=4).map("".join), choices, choices)
    def check(text, allowed, disallowed):
        options = {"allowed_special": allowed, "disallowed_special": disallowed}
        right = outcome(expected.encode, text, **options)
        assert outcome(ours.encode, text, **options) == right
        assert outcome(lambda: ours.encode_batch([text], **options)[0]) == right
        assert outcome(lambda: ours.encode_to_numpy(text, **options).tolist()) == right

    check()


def test_a_folder_with_the_name_of_an_encoding_is_not_taken_for_it(tmp_path, monkeypatch):
    expected = tiktoken_encoding("gpt2")
    tokmill.from_vocab({"hello": 0}).save(tmp_path / "gpt2")
    monkeypatch.chdir(tmp_path)
    assert tiktoken.core.published.__wrapped__("gpt2").encode("hello") == expected.encode("hello")


def test_the_refusal_gives_the_remedies_in_tiktokens_terms():
    with pytest.raises(
        ValueError, match=r"disallowed special token '<\|endoftext\|>'.*allowed_special=.*disallowed_special=\(\)"
    ):
        both()[0].encode(f"a{END}")


@pytest.mark.parametrize(
    "ids", [[], [9468], [9468, 239, 235, 15339], [100257], [100256], [10**6], [-1], [2**40], [1.5]]
)
def test_decoding_gives_the_same_text_or_exception(ids):
    ours, expected = both()
    for call in ("decode", "decode_bytes", "decode_tokens_bytes", "decode_with_offsets"):
        assert outcome(getattr(ours, call), ids) == outcome(getattr(expected, call), ids)
    for errors in ("strict", "ignore"):
        assert outcome(ours.decode_batch, [ids], errors=errors) == outcome(expected.decode_batch, [ids], errors=errors)


def test_single_tokens_and_bytes_that_are_not_text_give_the_same():
    ours, expected = both()
    for token in ("hello", b"\xf0\x9f", END, "no such token", b"\xff\xfe\xfd", b"a  \n \xff b", ""):
        assert outcome(ours.encode_single_token, token) == outcome(expected.encode_single_token, token)
        raw = token.encode() if isinstance(token, str) else token
        assert ours._encode_bytes(raw) == expected._encode_bytes(raw)
    assert ours.token_byte_values() == expected.token_byte_values()
    assert outcome(ours.encode, None) is outcome(ours.encode_batch, [b"a"]) is TypeError


@pytest.mark.parametrize("text", ["", "hello fanta", "today\n \n", "x  \t", "我非常", f"a{END}", f"{END}ab", "1234 🦉"])
def test_unstable_endings_are_the_same(text):
    ours, expected = both("r50k_base")
    stable, completions = expected.encode_with_unstable(text, allowed_special="all")
    assert ours.encode_with_unstable(text, allowed_special="all") == (stable, sorted(completions))


def test_the_constructor_extends_an_encoding_which_then_pickles():
    base = both("r50k_base")[0]
    specials = {**base._special_tokens, "<|im_start|>": 50300, "<|twin|>": 50300}
    options = {"pat_str": base._pat_str, "mergeable_ranks": base._mergeable_ranks, "special_tokens": specials}
    ours, expected = (
        pickle.loads(pickle.dumps(tiktoken.Encoding("mine", **options))),
        original.Encoding("mine", **options),
    )
    text = f"<|im_start|>user <|twin|> hi{END}"
    assert ours.encode(text, allowed_special="all") == expected.encode(text, allowed_special="all")
    assert (ours.n_vocab, repr(ours)) == (expected.n_vocab, repr(expected))
    assert outcome(tiktoken.Encoding, "mine", explicit_n_vocab=50301, **options) is AssertionError


def test_ranks_load_from_a_path_or_the_publishers_address_and_are_checked_by_hash():
    path, load = data("vocab/openai/r50k_base.tiktoken"), tiktoken.load.load_tiktoken_bpe
    assert load(str(path), hashlib.sha256(path.read_bytes()).hexdigest()) == read_ranks(path)
    assert load(f"{PUBLISHER}/encodings/r50k_base.tiktoken") == load(path.as_uri()) == read_ranks(path)
    assert outcome(load, str(path), "0" * 64) is outcome(load, str(data("seed/names.txt"))) is ValueError
    assert outcome(load, "missing.tiktoken") is FileNotFoundError


def test_langchain_splits_a_text_in_the_same_places(monkeypatch):
    splitters = pytest.importorskip("langchain_text_splitters")
    text = data("seed/the-verdict.txt").read_text("utf-8")

    def chunks():
        options = {"encoding_name": "cl100k_base", "chunk_size": 100, "chunk_overlap": 20}
        recursive = splitters.RecursiveCharacterTextSplitter.from_tiktoken_encoder(**options)
        by_token = splitters.TokenTextSplitter(**options)
        return recursive.split_text(text), by_token.split_text(text), type(by_token._tokenizer)

    *expected, _ = chunks()
    monkeypatch.setitem(sys.modules, "tiktoken", tiktoken)
    assert chunks() == (*expected, tiktoken.Encoding)
