"""Real vocabularies decode as their reference libraries do."""

import functools
import io
import random

import pytest
from outside import data, hub, sample

import tokmill

HUB = [
    "openai-community/gpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "google-bert/bert-base-uncased",
    "google-t5/t5-small",
]


@functools.cache
def llama2():
    return tokmill.load(data("vocab/llama2/tokenizer.model"))


def texts():
    return [*sample("prose", 10, 500), *sample("code", 10, 500), *sample("multi", 30, 300), "", " ", "  a 🦉\n"]


def random_ids(*pools):
    """Short lists, each id from one of the pools."""
    chance = random.Random(0)
    return [[chance.choice(chance.choice(pools)) for _ in range(chance.randrange(7))] for _ in range(2000)]


def streamed(tok, ids, skip_special=False):
    stream = tok.stream(skip_special=skip_special)
    return [*map(stream.push, ids), stream.flush()]


@pytest.mark.parametrize("name", HUB)
def test_a_tokenizer_json_decodes_as_in_tokenizers(name):
    reference = pytest.importorskip("tokenizers").Tokenizer.from_file(str(hub(name) / "tokenizer.json"))
    tok = tokmill.load(hub(name))
    rows = [reference.encode(text).ids for text in texts()]
    rows += random_ids(range(len(tok)), range(len(tok)), range(300), list(tok.specials.values()))
    for skip in (False, True):
        expected = [reference.decode(ids, skip) for ids in rows]
        assert tok.decode_batch(rows, skip_special=skip) == expected
        assert ["".join(streamed(tok, ids, skip)) for ids in rows] == expected


def test_a_ranks_file_decodes_as_in_tiktoken():
    tiktoken = pytest.importorskip("tiktoken")
    path = data("vocab/openai/cl100k_base.tiktoken")
    ranks = pytest.importorskip("tiktoken.load").load_tiktoken_bpe(str(path))
    reference = tiktoken.Encoding("", pat_str=r"\s?\S+|\s", mergeable_ranks=ranks, special_tokens={})
    tok = tokmill.load(path)
    for ids in [*map(reference.encode, texts()), *random_ids(range(len(ranks)), range(256))]:
        assert tok.decode(ids) == "".join(streamed(tok, ids)) == reference.decode(ids)
        assert tok.decode_bytes(ids) == reference.decode_bytes(ids)


def assert_decodes_as_sentencepiece(tok, reference):
    odd = [0, 1, 2, *map(reference.piece_to_id, ["▁", "▁▁", "<0x20>", "<0xC3>", "<0xA9>", "<0xE4>"])]
    for ids in [*reference.encode(texts()), *random_ids(range(len(tok)), range(259), odd, odd)]:
        assert tok.decode(ids, skip_special=True) == "".join(streamed(tok, ids, True)) == reference.decode(ids)


def test_llama_2_decodes_as_in_sentencepiece():
    reference = pytest.importorskip("sentencepiece").SentencePieceProcessor(str(data("vocab/llama2/tokenizer.model")))
    assert_decodes_as_sentencepiece(llama2(), reference)


@pytest.mark.parametrize(
    "options",
    [
        {"byte_fallback": True, "user_defined_symbols": ["a▁b"], "control_symbols": ["<c>"]},
        {"add_dummy_prefix": False, "unk_surface": "?"},
        {"add_dummy_prefix": False, "remove_extra_whitespaces": False},
        {"treat_whitespace_as_suffix": True},
    ],
)
def test_each_option_of_sentencepiece_decodes_as_there(options, tmp_path):
    sentencepiece = pytest.importorskip("sentencepiece")
    model, lines = io.BytesIO(), data("seed/the-verdict.txt").read_text().splitlines()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=model, model_type="bpe", vocab_size=400, minloglevel=2, **options
    )
    (tmp_path / "tokenizer.model").write_bytes(model.getvalue())
    reference = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    assert_decodes_as_sentencepiece(tokmill.load(tmp_path / "tokenizer.model"), reference)


def test_a_streamed_llama_2_reply_keeps_its_spaces_and_whole_characters():
    pieces = streamed(llama2(), llama2().encode("Hello world 🦉 饕餮"))
    assert list(filter(None, pieces)) == ["Hello", " world", " ", "🦉", " ", "饕", "餮"]


def test_a_control_token_shows_its_spelling():
    assert llama2().decode(llama2().encode("Hi", bos=True, eos=True)) == "<s> Hi</s>"


def test_decoding_does_not_tidy():
    for tok in (llama2(), tokmill.load(data("vocab/gpt2"))):
        assert tok.decode(tok.encode("do n't .")) == "do n't ."
