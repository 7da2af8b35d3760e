"""What holds for every kind of model."""

import gzip
import json

import pytest
from outside import sample

import tokmill

SUBWORDS = [
    {"model": "bpe"},
    {"model": "bpe", "split": "cl100k", "specials_first": True},
    {"model": "bpe", "style": "sentencepiece"},
    {"model": "bpe", "style": "sentencepiece", "split": "o200k"},
    {"model": "wordpiece"},
    {"model": "wordpiece", "lowercase": True, "specials_first": True},
    {"model": "wordpiece", "split": "gpt2"},
    {"model": "unigram"},
    {"model": "unigram", "split": "gpt2", "specials_first": True},
]


def mixed(documents=20):
    return [*sample("prose", documents), *sample("code", documents), *sample("multi", documents, 300)]


def saved(tok, folder):
    tok.save(folder)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("options", SUBWORDS, ids=str)
def test_the_size_is_final_and_hugging_face_gives_the_same_ids(options, tmp_path):
    tokenizers = pytest.importorskip("tokenizers")
    tok = tokmill.train(texts=mixed(), vocab_size=3000, **options)
    tok.save(tmp_path)
    theirs, again = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json")), tokmill.load(tmp_path)
    assert len(tok) == len(tok.vocab) == theirs.get_vocab_size() == 3000
    first = 0 if options.get("specials_first") else 3000 - len(tok.specials)
    assert list(tok.specials.values()) == list(range(first, first + len(tok.specials)))
    for text in [*mixed(7), "  a" + " b".join(tok.specials) + "🦉"]:
        expected = theirs.encode(text, add_special_tokens=False).ids
        assert tok.encode(text, special="parse") == again.encode(text, special="parse") == expected
        assert tok.decode(expected) == theirs.decode(expected, skip_special_tokens=False)


@pytest.mark.parametrize("model", ["bpe", "unigram", "char"])
def test_the_training_text_survives_a_round_trip(model):
    texts = [*mixed(5), "  two spaces\r\n\tand a tab "]
    tok = tokmill.train(texts=texts, model=model, vocab_size=None if model == "char" else 1500)
    assert [tok.decode(tok.encode(text)) for text in texts] == texts


@pytest.mark.parametrize("model", ["word", "bpe", "wordpiece", "unigram"])
def test_the_file_depends_neither_on_threads_nor_on_order(model, tmp_path):
    texts = sample("prose", 60, 25_000)
    files = [tmp_path / f"{number}.txt" for number in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        file.write_bytes(text.encode())
    sources = [
        {"files": files, "threads": 1},
        {"files": files[::-1], "threads": 4},
        {"texts": iter(texts), "threads": 2},
    ]
    results = [saved(tokmill.train(model=model, vocab_size=2000, **source), tmp_path / "out") for source in sources]
    assert results[0] == results[1] == results[2]


def test_files_folders_globs_and_records_are_all_documents(tmp_path):
    (tmp_path / "a b.TXT").write_bytes("\ufeffone\r\ntwo".encode())
    (tmp_path / "c.jsonl.gz").write_bytes(gzip.compress(json.dumps({"body": "three"}).encode() + b"\n\n"))
    for files in (tmp_path, str(tmp_path / "*"), sorted(tmp_path.iterdir())):
        assert list(tokmill.train(files, model="word", field="body").vocab)[:-2] == ["one", "three", "two"]


@pytest.mark.parametrize("model", ["bpe", "wordpiece", "unigram"])
def test_a_special_token_is_a_boundary_and_is_never_learned(model):
    texts, options = sample("prose", 20, 300), {"model": model, "vocab_size": 600, "special_tokens": ["<|stop|>"]}
    joined = tokmill.train(texts=["<|stop|>".join(texts)], **options)
    assert joined.spec == tokmill.train(texts=texts, **options).spec


@pytest.mark.parametrize(
    ("model", "specials"),
    [
        ("bpe", ["<|endoftext|>"]),
        ("unigram", ["<|endoftext|>", "<|unk|>"]),
        ("wordpiece", ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]),
    ],
)
def test_a_text_that_cannot_fill_the_size_says_so(model, specials):
    with pytest.warns(UserWarning, match="of the 5,000 entries") as caught:
        tok = tokmill.train(texts=["so little text"], model=model, vocab_size=5000)
    assert f"only {len(tok)} " in str(caught[0].message)
    assert list(tok.specials) == specials


def test_a_word_that_spells_a_special_token_once_lowered_is_unknown():
    tok = tokmill.train(texts=["a <END>"], model="word", lowercase=True, special_tokens=["<end>", "<unk>"])
    assert list(tok.vocab) == ["a", "<end>", "<unk>"]
    assert tok.encode("<END>") == [tok.unk_id]


def test_wordpiece_has_the_frame_of_bert():
    tok = tokmill.train(texts=["a b"], model="wordpiece")
    inputs = tok.model_inputs(["a"], ["b é"])
    assert [tok.token(id) for id in inputs["input_ids"][0]] == ["[CLS]", "a", "[SEP]", "b", "[UNK]", "[SEP]"]
    assert inputs["token_type_ids"].tolist() == [[0, 0, 0, 1, 1, 1]]


def test_progress_is_reported_for_each_stage(tmp_path):
    (tmp_path / "a.txt").write_text("some words")
    calls = []
    tokmill.train(tmp_path, progress=lambda *call: calls.append(call))
    assert calls[0] == ("Reading", 10, 10)
    assert calls[1][0] == "Merging"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"texts": []}, "no text"),
        ({"texts": ["", "<|endoftext|>"]}, "no text"),
        ({"texts": [" \n"], "model": "word"}, "no text"),
        ({"vocab_size": 256}, "below the alphabet.*vocab_size=257"),
        ({"vocab_size": 4, "model": "unigram"}, "below the alphabet.*vocab_size=6"),
        ({"vocab_size": 8, "model": "wordpiece"}, "below the alphabet.*vocab_size=10"),
        ({"vocab_size": 2, "model": "word"}, "vocab_size=3"),
        ({"vocab_size": 2**31}, "over the limit"),
        ({"vocab_size": 300.0}, "vocab_size must be an int"),
        ({"min_count": 0}, "min_count is 0"),
        *(({"min_count": 9, "model": model}, "Nothing is seen 9 times") for model in ("word", "wordpiece", "unigram")),
        ({"threads": 0}, "threads"),
        ({"model": "BPE"}, "model is 'BPE'"),
        ({"special_tokens": ["<x>", "<x>"]}, "'<x>' is given twice"),
        ({"special_tokens": "<x>"}, "special_tokens must be a list"),
        ({"special_tokens": ["x"]}, "'x' is also an ordinary token"),
        ({"split": "gtp2"}, "'gtp2' names no pattern"),
        ({"split": "(a"}, "pattern"),
        ({"split": "gpt2", "model": "char"}, "no use for split"),
        ({"texts": "abc"}, "texts must be a list"),
        ({"texts": ["a", None]}, r"texts\[1\] must be a str"),
        ({"texts": None}, "files=.*texts="),
        ({"files": ["a.txt"]}, "in one way"),
        ({"texts": None, "files": ["missing.txt"]}, "missing.txt"),
    ],
)
def test_what_cannot_work_is_a_clear_error(options, message):
    with pytest.raises(tokmill.TokmillError, match=message):
        tokmill.train(**{"texts": ["abc"], **options})
