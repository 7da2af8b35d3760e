"""The public class: special tokens in text, markers and roles, batches, and wrong arguments."""

import copy
import pickle

import numpy as np
import pytest
from small_files import LINES, ranks
from small_tokenizers import KINDS, expected, pair, ranked

import tokmill
from tokmill.spec import AddedToken, Spec, WordLevel

END, FILL = "<|endoftext|>", "<|fill|>"
SPECIALS = {END: 300, FILL: 302}
TEXT = f"the mill?{END}In{FILL}"
CALLS = {
    "encode": lambda tok, text, **options: tok.encode(text, **options),
    "encode_batch": lambda tok, text, **options: tok.encode_batch([text], **options).tolist()[0],
    "model_inputs": lambda tok, text, **options: tok.model_inputs([text], **options)["input_ids"][0].tolist(),
    "spans": lambda tok, text, **options: [span[0] for span in tok.spans(text, **options)],
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@pytest.fixture(scope="module")
def tok():
    return ranked(specials=SPECIALS)[0]


@pytest.fixture(scope="module")
def theirs():
    return ranked(specials=SPECIALS)[1]


def with_default(tok, special):
    return tokmill.Tokenizer.from_spec(tok.spec, special)


# Special tokens in text


@each_call
def test_a_special_token_is_an_error_by_default(tok, call):
    with pytest.raises(tokmill.SpecialTokenError) as caught:
        call(tok, "é水🦉" + TEXT)
    assert (caught.value.token, caught.value.position) == (END, 12)


def test_the_error_names_the_token_its_place_and_both_remedies(tok):
    with pytest.raises(ValueError) as caught:
        tok.encode(TEXT)
    assert str(caught.value) == (
        "'<|endoftext|>' at character 9 is a special token. "
        'Pass special="parse" to encode it as id 300, or special="text" to encode its spelling.'
    )
    sent = pickle.loads(pickle.dumps(caught.value))
    assert (str(sent), sent.token, sent.position, sent.index) == (str(caught.value), END, 9, None)


@each_call
def test_a_special_token_is_parsed_or_spelled_on_request(tok, theirs, call):
    assert call(tok, TEXT, special="parse") == theirs.encode(TEXT, allowed_special="all")
    assert call(tok, TEXT, special="text") == theirs.encode_ordinary(TEXT)
    mixed = theirs.encode(TEXT, allowed_special={END}, disallowed_special=())
    assert call(tok, TEXT, special={END: "parse", FILL: "text"}) == mixed


@each_call
def test_a_set_parses_its_tokens_and_refuses_the_others(tok, theirs, call):
    for special in ({END, FILL}, [END, FILL], tok.specials):
        assert call(tok, TEXT, special=special) == theirs.encode(TEXT, allowed_special="all")
    for special, refused in (({END}, FILL), (set(), END)):
        with pytest.raises(tokmill.SpecialTokenError) as caught:
            call(tok, TEXT, special=special)
        assert caught.value.token == refused


@each_call
def test_the_default_is_set_when_loading_and_a_call_overrides_it(tok, theirs, call, tmp_path):
    tok.save(tmp_path)
    parsing = tokmill.load(tmp_path, special="parse")
    assert call(parsing, TEXT) == theirs.encode(TEXT, allowed_special="all")
    with pytest.raises(tokmill.SpecialTokenError):
        call(parsing, TEXT, special="error")


@pytest.mark.parametrize("default", ["error", "parse"])
def test_calls_that_handle_data_take_a_special_token_as_text(tok, theirs, default):
    tok, ids = with_default(tok, default), theirs.encode_ordinary(TEXT)
    assert tok.count(TEXT) == len(ids)
    assert tok.truncate(TEXT, 8) == theirs.decode(ids[:8])
    assert max(len(theirs.encode_ordinary(chunk)) for chunk in tok.chunks(TEXT, 4)) == 4


def test_a_near_miss_is_ordinary_text(tok, theirs):
    text = "<|endoftext| <|EndOfText|> <<|endoftext"
    assert tok.encode(text) == theirs.encode(text)


@pytest.mark.parametrize("special", ["error", "parse", "text", set()], ids=str)
def test_an_added_token_that_is_not_special_is_always_parsed(special):
    assert pair("bpe")[0].encode("a水 milla", special=special) == expected("bpe", "a水 milla")


def test_with_no_unknown_token_the_error_names_the_word_and_its_place():
    tok = tokmill.from_vocab({"the": 0, "mill": 1}, model="word")
    with pytest.raises(tokmill.UnknownTokenError, match="'wheel' at character 4 is not in the vocabulary"):
        tok.encode("the wheel mill")
    with pytest.raises(tokmill.UnknownTokenError, match="'水车' at character 9 of text 1 "):
        tok.encode_batch(["the", "the mill 水车"])


# Markers and roles


@pytest.mark.parametrize("text", ["", "the mill", "the mill " * 500], ids=len)
def test_markers_are_added_only_on_request(text):
    tok, theirs = ranked(specials={"<s>": 300, "</s>": 301})
    for bos, eos in ((False, False), (True, False), (False, True), (True, True)):
        wanted = [300] * bos + theirs.encode(text) + [301] * eos
        assert tok.encode(text, bos=bos, eos=eos) == wanted
        assert tok.encode_batch([text] * 2, bos=bos, eos=eos).tolist() == [wanted] * 2


@pytest.mark.parametrize("role", ["bos", "eos"])
def test_asking_for_a_marker_that_is_missing_is_an_error(role):
    with pytest.raises(tokmill.ArgumentError, match=f"no {role} token. Give it one with with_specials"):
        ranked()[0].encode("mill", **{role: True})


@pytest.mark.parametrize(
    ("tokens", "stated", "bos_eos_pad_unk"),
    [
        ([END], {}, (1, 1, 1, None)),
        (["<BOS>"], {}, (1, 1, 1, None)),
        (["<unk>", "<s>", "</s>"], {}, (2, 3, None, 1)),
        (["<pad>", "</s>"], {}, (None, 2, 1, None)),
        (["[PAD]", "[UNK]", "[CLS]", "[SEP]"], {}, (None, None, 1, 2)),
        (["<s>", "</s>", "<|im_end|>"], {"eos": "<|im_end|>"}, (1, 3, None, None)),
        ([FILL], {}, (None, None, None, None)),
    ],
    ids=str,
)
def test_roles_are_those_stated_or_follow_from_spellings(tokens, stated, bos_eos_pad_unk):
    added = tuple(AddedToken(text, id) for id, text in enumerate(tokens, 1))
    tok = tokmill.Tokenizer.from_spec(Spec(WordLevel({"a": 0}), added=added, roles=stated))
    assert (tok.bos_id, tok.eos_id, tok.pad_id, tok.unk_id) == bos_eos_pad_unk


# What it is


def test_the_vocabulary_is_in_id_order_and_its_length_counts_the_gaps(tok):
    assert list(tok.vocab.values()) == [*ranks().values(), 300, 302]
    assert (len(tok), tok.specials) == (303, SPECIALS)
    assert (tok.token(302), tok.token(np.uint32(ranks()[b" the"]))) == (FILL, "Ġthe")
    for id in (-1, 301, 303, 2**70):
        with pytest.raises(tokmill.UnknownIdError, match=f"Id {id} "):
            tok.token(id)


def test_a_tokenizer_cannot_be_changed(tok):
    for name in ("eos_id", "vocab", "encode", "new"):
        with pytest.raises(AttributeError, match="immutable"):
            setattr(tok, name, 1)
        with pytest.raises(AttributeError, match="immutable"):
            delattr(tok, name)
    for mapping in (tok.vocab, tok.specials, tok.roles):
        with pytest.raises(TypeError):
            mapping["new"] = 1


def test_the_default_is_a_copy_that_pickling_and_renaming_keep(tok):
    parsed = {END}
    strict = with_default(tok, parsed)
    parsed.add(FILL)
    for same in (strict, copy.deepcopy(strict), strict.with_specials(["<|new|>"])):
        assert same.encode(END) == [300]
        with pytest.raises(tokmill.SpecialTokenError):
            same.encode(FILL)
    renamed = with_default(tok, {END: "text"}).rename_special(END, "<|x|>")
    assert renamed.encode("<|x|>") == list(b"<|x|>")


@pytest.mark.parametrize("kind", KINDS)
def test_spans_index_the_callers_text(kind):
    for text in [*LINES, "ＭILL  <left>é<right>  🦉 水 mill"]:
        encoding = pair(kind)[1].encode(text, add_special_tokens=False)
        assert [span[1:] for span in pair(kind)[0].spans(text)] == encoding.offsets
    assert pair(kind)[0].spans("") == []


# Batches


def test_a_batch_is_one_array_with_a_view_for_each_text(tok, theirs):
    texts = [LINES[0], "", LINES[2]]
    batch, rows = tok.encode_batch(texts), [*map(theirs.encode, texts)]
    assert (len(batch), batch.ids.dtype, batch.bounds.dtype) == (3, np.uint32, np.int64)
    assert batch.ids.tolist() == rows[0] + rows[2]
    assert batch.bounds.tolist() == [0, len(rows[0]), len(rows[0]), len(batch.ids)]
    assert [row.tolist() for row in batch] == batch.tolist() == pickle.loads(pickle.dumps(batch)).tolist() == rows
    last = batch[-1]
    assert np.shares_memory(last, batch.ids)
    with pytest.raises(IndexError, match="no text 3"):
        batch[3]
    with pytest.raises(tokmill.ArgumentTypeError, match="slice"):
        batch[:2]
    del batch
    assert last.tolist() == rows[2]


def test_a_batch_may_be_empty(tok):
    batch = tok.encode_batch([], bos=True)
    assert (len(batch), batch.tolist(), batch.ids.tolist(), batch.bounds.tolist()) == (0, [], [], [0])


@pytest.mark.parametrize("holder", [tuple, iter, np.array, lambda lines: np.array(lines, object)])
def test_a_batch_takes_any_iterable_of_str(tok, theirs, holder):
    assert tok.encode_batch(holder(LINES)).tolist() == [*map(theirs.encode, LINES)]


@pytest.mark.parametrize("kind", ["string", "large_string", "string_view"])
def test_a_batch_takes_arrow_arrays_whole_sliced_or_in_chunks(tok, theirs, kind):
    pa = pytest.importorskip("pyarrow")
    array = pa.array(["", *LINES], getattr(pa, kind)())
    for texts in (array, array[2:4], array[:1], array[:0], pa.chunked_array([array[3:], array[:0], array[:2]])):
        assert tok.encode_batch(texts).tolist() == [*map(theirs.encode, texts.to_pylist())]
    with pytest.raises(tokmill.SpecialTokenError, match="at character 2 of text 1 "):
        tok.encode_batch(pa.array(["a", "水车" + END], array.type))


def test_an_arrow_array_must_hold_text_throughout(tok):
    pa = pytest.importorskip("pyarrow")
    with pytest.raises(tokmill.ArgumentTypeError, match=r"texts\[1\] is null"):
        tok.encode_batch(pa.array(["a", None]))
    for wrong in (pa.array([1]), pa.array([b"a"]), pa.table({"text": ["a"]})):
        with pytest.raises(tokmill.ArgumentTypeError, match="one column of text"):
            tok.encode_batch(wrong)
    with pytest.raises(tokmill.ArgumentError, match="UTF-8"):
        tok.encode_batch(pa.array([b"\xf0"]).view(pa.string()))


# Wrong arguments

WRONG_TYPES = {
    "threads must be an int, not float": lambda tok: tok.encode_batch(["a"], threads=1.5),
    "text must be a str, not bytes. Decode it": lambda tok: tok.encode(b"a"),
    "text must be a str, not list. For many texts": lambda tok: tok.encode(["a"]),
    "text must be a str, not NoneType": lambda tok: tok.spans(None),
    "text must be a str, not int": lambda tok: tok.count(1),
    r"texts\[1\] is NoneType": lambda tok: tok.encode_batch(["a", None]),
    r"texts\[2\] is bytes": lambda tok: tok.encode_batch(["a", "b", b"c"]),
    r"texts must be a list of str, not str. For one text, pass \[text\]": lambda tok: tok.encode_batch("a"),
    "texts must be a list of str, not NoneType": lambda tok: tok.encode_batch(None),
    "texts is a dict. Pass one column": lambda tok: tok.encode_batch({"text": ["a"]}),
    "special must be .* not True": lambda tok: tok.encode("a", special=True),
    "n must be an int, not ndarray": lambda tok: tok.truncate("a", np.array([1, 2])),
    "id must be an int, not ndarray": lambda tok: tok.token(np.array([1, 2])),
    r"Get one from tokmill.load": lambda tok: tokmill.Tokenizer("gpt2"),
    "id must be an int, not float": lambda tok: tok.token(1.0),
}
WRONG_VALUES = {
    "special must be .* not 'all'": lambda tok: tok.encode("a", special="all"),
    r"Did you mean '<\|endoftext\|>'": lambda tok: tok.encode("a", special={"<|endofText|>"}),
    "threads is 0": lambda tok: tok.encode_batch(["a"], threads=0),
}


@pytest.mark.parametrize("message", WRONG_TYPES | WRONG_VALUES)
def test_a_wrong_argument_is_named(tok, message):
    with pytest.raises(tokmill.ArgumentTypeError if message in WRONG_TYPES else tokmill.ArgumentError, match=message):
        (WRONG_TYPES | WRONG_VALUES)[message](tok)
