"""`model_inputs` gives transformers' arrays."""

import functools
import itertools

import numpy as np
import pytest
from outside import data, hub, sample

import tokmill
from tokmill.errors import ArgumentError, ArgumentTypeError, LimitError, SpecialTokenError

BERT, GPT2 = "google-bert/bert-base-uncased", "openai-community/gpt2"
MODELS = [BERT, GPT2, "FacebookAI/roberta-base", "google-t5/t5-small"]
MODELS += [pytest.param("FacebookAI/xlm-roberta-base", marks=pytest.mark.long)]


@functools.cache
def load(name):
    return tokmill.load(hub(name))


@functools.cache
def reference(name):
    tokenizer = pytest.importorskip("transformers").AutoTokenizer.from_pretrained(hub(name))
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return tokenizer


def assert_same(arrays, expected):
    assert {name: array.tolist() for name, array in arrays.items()} == dict(expected)


@pytest.mark.parametrize("name", MODELS)
def test_the_arrays_are_those_of_transformers(name):
    texts = [*sample("chat", 20), *sample("multi", 10, 60), "", "a"]
    for pairs, max_length, multiple, side in itertools.product(
        (None, texts[::-1], texts), (None, 4, 15, 24), (None, 4), (None, "left")
    ):
        if (max_length, multiple) != (15, 4):
            arrays = load(name).model_inputs(texts, pairs, max_length=max_length, pad_to_multiple=multiple, side=side)
            options = {"max_length": max_length, "pad_to_multiple_of": multiple, "padding_side": side}
            assert_same(arrays, reference(name)(texts, pairs, padding=True, truncation=bool(max_length), **options))


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("stride", [0, 3])
def test_overflow_windows_are_those_of_transformers(name, stride):
    texts = [*sample("chat", 20), ""]
    for pairs in (None, texts[::-1]):
        arrays = load(name).model_inputs(texts, pairs, max_length=15, overflow=True, stride=stride)
        options = {"max_length": 15, "return_overflowing_tokens": True, "stride": stride}
        assert_same(arrays, reference(name)(texts, pairs, padding=True, truncation=True, **options))


def test_nothing_is_cut_off_unless_asked_and_overflow_knows_the_length_of_the_model():
    assert load(BERT).model_inputs(["a " * 600])["input_ids"].shape == (1, 602)
    assert load(BERT).model_inputs(["a " * 600], overflow=True)["input_ids"].shape == (2, 512)


def test_an_end_marker_is_attended_to_when_it_also_pads():
    arrays = load(GPT2).model_inputs(["a<|endoftext|>", "a b c"], special="parse")
    assert arrays["input_ids"][0].tolist() == [64, 50256, 50256]
    assert arrays["attention_mask"][0].tolist() == [1, 1, 0]


def test_a_model_without_a_pad_token_pads_with_its_end_marker():
    arrays = tokmill.load(data("vocab/llama2/tokenizer.model")).model_inputs(["", "a"])
    assert arrays["input_ids"][0].tolist() == [1, 2]


def test_the_arrays_go_into_torch_without_a_copy():
    torch = pytest.importorskip("torch")
    for array in load(BERT).model_inputs(["a b c d", "a"], max_length=4, overflow=True).values():
        tensor = torch.from_numpy(array)
        assert (tensor.dtype, tensor.data_ptr(), tensor.is_contiguous()) == (torch.int64, array.ctypes.data, True)


def test_no_texts_give_no_rows():
    assert load(BERT).model_inputs([])["input_ids"].shape == (0, 0)
    assert load(GPT2).model_inputs(iter([""]), max_length=np.int64(3))["input_ids"].shape == (1, 0)


def test_with_nothing_to_pad_with_the_error_gives_the_call_that_adds_it():
    tok = tokmill.from_vocab({"a": 0}, model="char", special_tokens=[])
    with pytest.raises(ArgumentError, match="with_specials") as raised:
        tok.model_inputs(["a"])
    padded = eval(str(raised.value).partition("tok = ")[2].removesuffix("."))
    assert padded.model_inputs(["a", "aa"])["input_ids"].tolist() == [[0, 1], [0, 0]]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"texts": "one text"}, ArgumentTypeError, "str"),
        ({"pairs": [None]}, ArgumentTypeError, r"pairs.*0"),
        ({"pairs": ["[SEP]"]}, SpecialTokenError, "pairs.*SEP"),
        ({"pairs": ["a", "b"]}, ArgumentError, "1 texts and 2 pairs"),
        ({"max_length": 1}, ArgumentError, "the frame takes 2"),
        ({"max_length": 8.0}, ArgumentTypeError, "max_length must be an int"),
        ({"max_length": 6, "pad_to_multiple": 4}, ArgumentError, "multiple"),
        ({"pad_to_multiple": 0}, ArgumentError, "pad_to_multiple is 0"),
        ({"pad_to_multiple": 2**70}, LimitError, "rows need over"),
        ({"side": "top"}, ArgumentError, "side is 'top'"),
        ({"stride": 1}, ArgumentError, "overflow=True"),
        ({"max_length": 4, "overflow": True, "stride": 2}, ArgumentError, "lower stride"),
        ({"texts": ["a " * 5000], "pairs": ["a " * 5000], "max_length": 5, "overflow": True}, LimitError, "overflow"),
    ],
)
def test_a_bad_argument_is_named(options, error, message):
    with pytest.raises(error, match=message):
        load(BERT).model_inputs(**{"texts": ["a b c d"], **options})
