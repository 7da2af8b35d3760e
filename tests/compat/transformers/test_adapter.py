"""The adapter gives what transformers' own tokenizer gives."""

import copy
import functools
import itertools
import pickle
import subprocess
import sys

import pytest
from outside import data, hub, sample

from tokmill.errors import UnsupportedError

transformers = pytest.importorskip("transformers")
tokenizers = pytest.importorskip("tokenizers")
AutoTokenizer = pytest.importorskip("tokmill.compat.transformers").AutoTokenizer

BERT, ROBERTA, T5 = "google-bert/bert-base-uncased", "FacebookAI/roberta-base", "google-t5/t5-small"
GPT2, SMOL = "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"
MODELS = [BERT, ROBERTA, T5, GPT2, pytest.param("FacebookAI/xlm-roberta-base", marks=pytest.mark.long)]
FIELDS = ["ids", "tokens", "offsets", "word_ids", "sequence_ids", "attention_mask", "special_tokens_mask"]
EVERYTHING = {"return_offsets_mapping": True, "return_special_tokens_mask": True, "return_length": True}
OPTIONS = [
    {},
    {"add_special_tokens": False, "return_attention_mask": False},
    {"padding": True, "pad_to_multiple_of": 8, "padding_side": "left", "return_token_type_ids": True},
    {"padding": "max_length", "max_length": 12},
    {"padding": "max_length", "truncation": True, "max_length": 13},
    {"truncation": True, "max_length": 16, "stride": 2, "return_overflowing_tokens": True, "padding": True},
]


def fresh(name, **options):
    both = [kind.from_pretrained(hub(name), **options) for kind in (AutoTokenizer, transformers.AutoTokenizer)]
    for tokenizer in both:
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return both


shared = functools.cache(fresh)


def texts(tokenizer):
    marked = [f"a {token} b{token}c" for token in tokenizer.all_special_tokens[:7]]
    return [*sample("chat", 8), *sample("multi", 12, 40), *marked, "", "  two  spaces ", " İ ﬁ ½ 🦉🦉\n"]


def assert_same(ours, theirs):
    assert not isinstance(ours.encodings[0], tokenizers.Encoding), "the call did not run on tokmill"
    assert list(ours.items()) == list(theirs.items())
    assert ours.n_sequences == theirs.n_sequences
    for name in FIELDS:
        assert [getattr(row, name) for row in ours.encodings] == [getattr(row, name) for row in theirs.encodings], name


@pytest.mark.parametrize("name", MODELS)
def test_a_batch_is_encoded_the_same(name):
    ours, theirs = shared(name)
    batch = texts(ours)
    for options, pairs in itertools.product(OPTIONS, (None, batch[::-1])):
        assert_same(ours(batch, pairs, **options, **EVERYTHING), theirs(batch, pairs, **options, **EVERYTHING))


@pytest.mark.long
@pytest.mark.parametrize("name", MODELS)
def test_many_documents_are_encoded_the_same(name):
    ours, theirs = shared(name)
    batch = [text for kind in ("prose", "code", "multi", "chat") for text in sample(kind, 150, 500)]
    assert_same(ours(batch, **OPTIONS[-1], **EVERYTHING), theirs(batch, **OPTIONS[-1], **EVERYTHING))


@pytest.mark.long
@pytest.mark.parametrize("name", ["llama2", "deepseek"])
def test_a_local_folder_is_encoded_and_decoded_the_same(name):
    folder = data(f"vocab/{name}")
    ours, theirs = (kind.from_pretrained(folder) for kind in (AutoTokenizer, transformers.AutoTokenizer))
    batch = texts(ours)
    assert_same(ours(batch, **EVERYTHING), expected := theirs(batch, **EVERYTHING))
    assert ours.decode(expected.input_ids) == theirs.decode(expected.input_ids)


def test_split_special_tokens_make_no_end_marker():
    ours, _ = shared(T5)
    assert ours.eos_token_id not in ours.encode("a</s>", add_special_tokens=False, split_special_tokens=True)


@pytest.mark.parametrize("name", [BERT, ROBERTA])
def test_every_shape_of_input_is_encoded_the_same(name):
    ours, theirs = shared(name)
    for options in OPTIONS:
        for inputs in (["One text, of some length " * 4], [""], ["One", "Two"], ["One", ""], [[("a", "b"), ("c", "")]]):
            assert_same(ours(*inputs, **options, **EVERYTHING), theirs(*inputs, **options, **EVERYTHING))
        words = ["Unbelievably", " big", "", "two words", ours.mask_token]
        for inputs in ([words], [words, words], [[words, []]], [[words], [words]], [[(words, words)]]):
            assert_same(*(each(*inputs, is_split_into_words=True, **options) for each in (ours, theirs)))


@pytest.mark.parametrize("name", [BERT, ROBERTA, GPT2])
def test_one_text_is_encoded_the_same_whether_or_not_it_fits(name):
    ours, theirs = shared(name)
    for text in texts(ours):
        size = len(theirs.encode(text))
        assert ours.tokenize(text) == theirs.tokenize(text)
        for max_length in (max(size - 1, 3), max(size, 3)):
            options = {"truncation": True, "max_length": max_length, "padding": True, **EVERYTHING}
            assert_same(mine := ours(text, **options), expected := theirs(text, **options))
            assert [row.ids for row in mine[0].overflowing] == [row.ids for row in expected[0].overflowing]


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_question_stays_whole_in_each_window_of_its_context(side):
    ours, theirs = fresh(BERT, truncation_side=side)
    questions, contexts = ["Who is it?", "Why?"], sample("prose", 2, 300)[:2]
    options = {"max_length": 24, "stride": 5, "padding": "max_length", **EVERYTHING}
    for inputs, strategy in (((questions, contexts), "only_second"), ((contexts, questions), "only_first")):
        assert_same(
            *(t(*inputs, truncation=strategy, return_overflowing_tokens=True, **options) for t in (ours, theirs))
        )
        rows = [t(*inputs, truncation=strategy, **options)[1].overflowing for t in (ours, theirs)]
        assert [row.offsets for row in rows[0]] == [row.offsets for row in rows[1]] != []


@pytest.mark.parametrize("name", [BERT, ROBERTA])
@pytest.mark.parametrize("pair", [None, ["Second half"]])
def test_tokens_words_and_characters_map_the_same(name, pair):
    options = {"padding": "max_length", "max_length": 16, "padding_side": "left"}
    ours, theirs = (tokenizer(["An unaffable  owl"], pair, **options)[0] for tokenizer in shared(name))
    for index in range(20):
        for method in ("token_to_sequence", "token_to_word", "token_to_chars"):
            assert getattr(ours, method)(index) == getattr(theirs, method)(index)
        for method, text in itertools.product(
            ("word_to_tokens", "word_to_chars", "char_to_token", "char_to_word"), (0, 1)
        ):
            assert getattr(ours, method)(index, text) == getattr(theirs, method)(index, text)


@pytest.mark.parametrize("tensors", ["np", "pt"])
def test_tensors_are_the_same(tensors):
    pytest.importorskip("torch")
    for text, options in (("a b", {}), (["a b", "c"], {"padding": True}), (["a b " * 20, "c"], OPTIONS[-1])):
        ours, theirs = (each(text, return_tensors=tensors, **options, **EVERYTHING) for each in shared(BERT))
        assert [(name, type(value), value.dtype, value.tolist()) for name, value in ours.items()] == [
            (name, type(value), value.dtype, value.tolist()) for name, value in theirs.items()
        ]


@pytest.mark.parametrize("name", MODELS)
def test_decoding_is_the_same(name):
    ours, theirs = shared(name)
    rows = [*theirs(texts(ours), padding=True).input_ids, [100, len(ours) + 5]]
    for skip, clean in itertools.product((False, True), (None, False, True)):
        assert ours.batch_decode(rows, skip, clean) == theirs.batch_decode(rows, skip, clean)
    assert ours.decode(100) == theirs.decode(100)


@pytest.mark.parametrize(
    ("inputs", "options"),
    [
        ([5], {}),
        ([["a", None]], {}),
        ([["a"], ["b", "c"]], {}),
        ([["a"], "b"], {}),
        ([["a", "b c"]], {"return_tensors": "pt"}),
        (["a b c d"], {"truncation": "only_second", "max_length": 4}),
        (["a b"], {"is_split_into_words": True}),
    ],
)
def test_bad_input_raises_what_transformers_raises(inputs, options):
    ours, theirs = shared(BERT)
    with pytest.raises(Exception) as expected:
        theirs(*inputs, **options)
    with pytest.raises(Exception) as raised:
        ours(*inputs, **options)
    assert (raised.type, str(raised.value)) == (expected.type, str(expected.value))


def test_changes_to_the_tokenizer_take_effect():
    ours, theirs = fresh(BERT)
    changes = [
        lambda tokenizer: setattr(tokenizer.backend_tokenizer.normalizer, "lowercase", False),
        lambda tokenizer: setattr(tokenizer.backend_tokenizer, "normalizer", tokenizers.normalizers.Lowercase()),
        lambda tokenizer: tokenizer.add_special_tokens({"eos_token": "<END>", "extra_special_tokens": ["<tool>"]}),
        lambda tokenizer: tokenizer.add_tokens(["Zyx"]),
        lambda tokenizer: tokenizer.add_tokens(tokenizers.AddedToken("<tool>", single_word=True, special=True)),
        lambda tokenizer: setattr(tokenizer, "add_eos_token", True),
        lambda tokenizer: setattr(tokenizer, "split_special_tokens", True),
    ]
    for change in changes:
        assert change(ours) == change(theirs)
        batch = ["Hello <END> a<tool>b <tool> Zyx ZYX"]
        assert_same(ours(batch), theirs(batch))
        assert ours.decode(theirs(batch).input_ids) == theirs.decode(theirs(batch).input_ids)


def test_a_chat_is_the_same_and_the_file_decides_how_digits_split():
    ours, theirs = shared(SMOL)
    messages = [{"role": "user", "content": "Hi <|im_end|> there"}]
    for options in ({}, {"tokenize": False}, {"add_generation_prompt": True, "return_dict": False}):
        assert ours.apply_chat_template(messages, **options) == theirs.apply_chat_template(messages, **options)
    assert ours.encode("a  1") == tokenizers.Tokenizer.from_file(str(hub(SMOL) / "tokenizer.json")).encode("a  1").ids


def test_the_same_files_are_saved(tmp_path):
    saved = []
    for number, tokenizer in enumerate(fresh(BERT)):
        tokenizer.add_special_tokens({"bos_token": "<go>"})
        tokenizer.save_pretrained(tmp_path / str(number))
        saved.append({path.name: path.read_bytes() for path in (tmp_path / str(number)).iterdir()})
    assert saved[0] == saved[1]


def test_it_is_an_instance_of_the_original_class_and_survives_copying():
    ours, theirs = shared(BERT)
    assert isinstance(ours, type(theirs))
    for other in (copy.deepcopy(ours), pickle.loads(pickle.dumps(ours)), type(ours).from_pretrained(hub(BERT))):
        assert_same(other(["a b"]), theirs(["a b"]))
    assert pickle.loads(pickle.dumps(ours("unaffable"))).word_ids() == theirs("unaffable").word_ids()


@pytest.mark.long
def test_a_new_process_unpickles_it():
    ours, theirs = shared(BERT)
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).encode('a b'))"
    printed = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(ours))
    assert printed.decode().strip() == str(theirs.encode("a b"))


def test_a_tokenizer_that_is_written_in_python_is_refused_by_name(tmp_path):
    transformers.ByT5Tokenizer().save_pretrained(tmp_path)
    with pytest.raises(UnsupportedError, match="ByT5Tokenizer"):
        AutoTokenizer.from_pretrained(tmp_path)
