"""Cases that other tokenizers have got wrong."""

import pytest
import small_files as small
from references import ours, reference

import tokmill


@pytest.mark.parametrize(
    ("name", "text", "ids"),
    [
        ("gpt2", "\u088f's", [156, 95, 237, 6, 82]),
        ("gpt2", "a\ud800b", [64, 4210, 65]),
        ("gpt2", "\t's", [197, 338]),
        ("gpt2", "\n\n\x0c", [628, 200]),
        ("gpt2", "Well,  ok\n", [5779, 11, 220, 12876, 198]),
        ("gpt2", "a<|endoftext|>b", [64, 27, 91, 437, 1659, 5239, 91, 29, 65]),
        ("gpt2", "🦉", [8582, 99, 231]),
        ("o200k", "o'ſ'Se", [78, 6, 70067, 6, 1584]),
        ("t5", " ", []),
    ],
    ids=ascii,
)
def test_known_ids(name, text, ids):
    assert ours(name).encode(text, special="text") == ids


def test_a_million_of_one_character():
    assert len(ours("gpt2").encode(" " * 1_000_000 + "x")) == 1_000_000
    assert len(ours("gpt2").encode("a" * 1_000_000)) == 250_000


def streamed(tokenizer, text):
    stream = tokenizer.stream()
    return [*map(stream.push, tokenizer.encode(text)), stream.flush()]


def test_streaming_llama_2_keeps_the_space_before_each_word():
    assert streamed(ours("llama2"), "The capital is Paris") == ["The", " capital", " is", " Paris", ""]


@pytest.mark.parametrize("name", ["llama2", "gpt2"])
def test_streaming_shows_no_half_characters(name):
    assert "".join(streamed(ours(name), "🦉 猫头鹰在树上🦉")) == "🦉 猫头鹰在树上🦉"


@pytest.mark.parametrize("name", ["llama2", "gpt2", "roberta", "t5"])
def test_decoding_does_not_tidy(name):
    assert ours(name).decode(ours(name).encode("I do n't . Do you ?")) == "I do n't . Do you ?"


@pytest.mark.parametrize("name", ["t5", "xlm-r", "t5-spm", "xlm-r-spm"])
@pytest.mark.parametrize("text", ["a</s>b", "a </s>", "＜/s＞"])
def test_plain_text_makes_no_end_marker(name, text):
    tokenizer = ours(name)
    assert tokenizer.eos_id not in tokenizer.encode(text, special="text")
    assert "/s>" in tokenizer.decode(tokenizer.encode(text, special="text"))


@pytest.mark.parametrize("name", ["xlm-r", "bert", "gpt2-hub"])
def test_spans_index_the_original_text(name):
    text = "İstanbul's ﬁne café, ½ a 🦉!"
    wanted = reference(name).engine.encode(text, add_special_tokens=False)
    assert ours(name).spans(text) == [(id, *offsets) for id, offsets in zip(wanted.ids, wanted.offsets, strict=True)]


def test_an_added_token_with_a_letter_of_the_byte_alphabet_decodes_as_itself(tmp_path):
    document = small.tokenizer_json("bpe")
    document["added_tokens"].append(document["added_tokens"][0] | {"content": "čaj", "id": 322, "special": False})
    tokenizer = tokmill.load(small.write(tmp_path, {"tokenizer.json": document}))
    assert tokenizer.encode("čaj") == [322]
    assert tokenizer.decode(tokenizer.encode("the čaj mill")) == "the čaj mill"


def test_a_byte_that_the_vocabulary_lacks_is_dropped_as_in_the_reference():
    assert (
        ours("smollm2").encode("a\x04b")
        == reference("smollm2").encode("a\x04b")
        == [*map(ours("smollm2").vocab.get, "ab")]
    )
