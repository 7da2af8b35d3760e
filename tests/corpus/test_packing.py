import gzip
import hashlib
import io
import json
import sys
from collections import Counter

import numpy as np
import outside
import pytest
import zstandard
from corpora import END, contents, documents, json_lines, packed_documents, reference_ids, stored_ids, write

import tokmill
from tokmill import ArgumentError, ArgumentTypeError, CorpusError, pack
from tokmill.corpus.encoding import count_tokens
from tokmill.corpus.layouts import FORMATS
from tokmill.corpus.orders import permuted
from tokmill.corpus.reading import Reading, find_inputs

pytestmark = pytest.mark.usefixtures("small_blocks")
TEXTS = documents()
ONE_PASS, IN_STAGES = 2, 8  # counts of workers
BOTH_WAYS = pytest.mark.parametrize("workers", [ONE_PASS, IN_STAGES])


@pytest.fixture
def corpus(tmp_path):
    return write(tmp_path / "corpus.jsonl", TEXTS)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "my shards"


def ended(texts):
    return [[*ids, END] for ids in reference_ids(texts)]


def test_each_document_gets_one_end_marker_and_a_spelled_one_stays_text(tmp_path, tok, out):
    texts = ["a<|endoftext|>b", "", *TEXTS]
    manifest = pack(write(tmp_path / "a.jsonl", texts), tok, out)
    assert stored_ids(out) == sum(ended(texts), [])
    assert stored_ids(out).count(END) == manifest.documents == len(texts)


@BOTH_WAYS
def test_many_small_files_keep_their_order_and_their_names(tmp_path, tok, out, workers):
    for number, text in enumerate(TEXTS):
        write(tmp_path / "in" / f"{number:03}.txt", text.encode() if number % 100 else b"a\n\xff")
    manifest = pack(tmp_path / "in", tok, out, workers=workers, skip_bad=True)
    assert packed_documents(out) == ended([text for number, text in enumerate(TEXTS) if number % 100])
    assert [(one.path[-7:], one.line) for one in manifest.skipped_records] == [(f"{n}00.txt", 2) for n in range(3)]


@BOTH_WAYS
@pytest.mark.parametrize("shuffle", [None, 1])
def test_a_shard_takes_whole_documents_while_they_fit(corpus, tok, out, workers, shuffle):
    pack(corpus, tok, out, shard_tokens=100, workers=workers, shuffle=shuffle)
    shards = [stored_ids(out, path.name) for path in sorted(out.glob("*.bin"))]
    for shard, following in zip(shards, shards[1:], strict=False):
        assert shard[-1] == END
        assert len(shard) <= 100 or shard.count(END) == 1
        assert len(shard) + following.index(END) + 1 > 100


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("shuffle", [None, 7])
def test_the_bytes_are_the_same_for_any_number_of_workers(tmp_path, corpus, tok, format, shuffle):
    archive = write(tmp_path / "b.jsonl.zst", zstandard.compress(json_lines(documents(50)) + b"broken\n"))
    long, short = write(tmp_path / "long.txt", "".join(TEXTS[:90]).encode()), write(tmp_path / "c.txt", b"short")
    options = {"format": format, "shuffle": shuffle, "validation": 0.2, "shard_tokens": 6000, "skip_bad": True}
    for workers in 1, ONE_PASS, IN_STAGES:
        pack([short, long, corpus, archive], tok, tmp_path / str(workers), workers=workers, **options)
        assert contents(tmp_path / str(workers)) == contents(tmp_path / "1")


@pytest.mark.parametrize("name", ["openai-community/gpt2", "google-t5/t5-small"])
@pytest.mark.parametrize("shard_tokens", [10, 10**6])
def test_a_long_text_that_is_read_in_parts_has_the_ids_of_the_whole(tmp_path, out, name, shard_tokens):
    tok, texts = tokmill.load(outside.hub(name)), ["first", "".join(TEXTS), "between", "".join(TEXTS[::-1])]
    path = write(tmp_path / "a.txt", "<cut>".join(texts).encode())
    pack(path, tok, out, format="megatron", separator="<cut>", shard_tokens=shard_tokens, bos=tok.bos_id is not None)
    start, expected = [] if tok.bos_id is None else [tok.bos_id], reference_ids(texts, name)
    assert packed_documents(out) == [[*start, *ids, tok.eos_id] for ids in expected]
    assert count_tokens(tok, *find_inputs(path), Reading(separator="<cut>")) == sum(map(len, expected))


def test_validation_takes_whole_documents_by_their_content(tmp_path, tok):
    texts = documents(3000, longest=5)
    pack(write(tmp_path / "a.jsonl", texts), tok, tmp_path / "a", validation=0.1)
    train, val = packed_documents(tmp_path / "a"), packed_documents(tmp_path / "a", "val")
    assert 240 < len(val) < 360
    assert [ids for ids in ended(texts) if ids not in val] == train
    pack(write(tmp_path / "b.jsonl", texts[::-1]), tok, tmp_path / "b", validation=0.1)
    assert packed_documents(tmp_path / "b", "val") == val[::-1]


def test_a_shuffle_mixes_documents_across_shards_by_its_seed(tmp_path, corpus, tok):
    places = {tuple(ids): place for place, ids in enumerate(ended(TEXTS))}
    orders = []
    for seed in 0, 1:
        pack(corpus, tok, tmp_path / str(seed), shuffle=seed, shard_tokens=2000)
        orders.append([places[tuple(ids)] for ids in packed_documents(tmp_path / str(seed))])
        assert sorted(orders[-1]) == list(range(len(TEXTS)))
    assert np.abs(np.corrcoef([range(len(TEXTS)), *orders]) - np.eye(3)).max() < 0.2


def test_every_order_of_three_is_about_as_likely():
    counts = Counter(tuple(permuted(np.arange(3), 3, seed)) for seed in range(120))
    assert len(counts) == 6
    assert min(counts.values()) >= 8


def test_the_manifest_describes_the_tokenizer_the_inputs_and_the_shards(tmp_path, corpus, tok, out):
    pack(corpus, tok, out, shard_tokens=5000)
    tok.save(tmp_path / "saved")
    manifest = json.loads((out / "manifest.json").read_bytes())
    assert manifest["tokenizer_sha256"] == hashlib.sha256((tmp_path / "saved/tokenizer.json").read_bytes()).hexdigest()
    assert (manifest["version"], manifest["documents"], manifest["tokens"]) == (1, len(TEXTS), len(stored_ids(out)))
    assert [(one["path"], one["size"]) for one in manifest["inputs"]] == [(str(corpus), corpus.stat().st_size)]
    hashes = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in out.glob("*.bin")}
    assert {shard["name"]: shard["sha256"] for shard in manifest["shards"]} == hashes


@BOTH_WAYS
def test_progress_ends_at_all_bytes_and_tokens(corpus, tok, out, workers):
    seen = []
    manifest = pack(corpus, tok, out, workers=workers, progress=seen.append)
    assert seen[-1] == (corpus.stat().st_size, corpus.stat().st_size, manifest.tokens)


def test_standard_input_is_packed_but_never_taken_for_the_same_again(tok, out, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(json_lines(TEXTS)))))
    pack("-", tok, out)
    assert packed_documents(out) == ended(TEXTS)
    with pytest.raises(CorpusError, match="from a pipe"):
        pack("-", tok, out)


class TestBadRecords:
    @pytest.fixture
    def inputs(self, tmp_path, corpus):
        lines = json_lines(TEXTS).splitlines(keepends=True)
        lines[199], lines[249] = b'{"text": null}\n', b"{broken\n"
        return [corpus, write(tmp_path / "bad.jsonl", b"".join(lines))]

    @BOTH_WAYS
    def test_the_first_stops_the_run_which_can_go_on_without_them(self, inputs, tok, out, workers):
        with pytest.raises(CorpusError, match=r"bad\.jsonl, line 200: 'text' is null.*skip_bad=True"):
            pack(inputs, tok, out, workers=workers, shard_tokens=3000)
        assert not (out / "manifest.json").exists()
        manifest = pack(inputs, tok, out, workers=workers, shard_tokens=3000, skip_bad=True)
        assert [(one.path, one.line) for one in manifest.skipped_records] == [(str(inputs[1]), n) for n in (200, 250)]
        assert packed_documents(out) == ended(TEXTS + TEXTS[:199] + TEXTS[200:249] + TEXTS[250:])

    @BOTH_WAYS
    def test_past_the_length_of_the_list_they_are_still_counted(self, inputs, tok, out, workers, monkeypatch):
        monkeypatch.setattr("tokmill.corpus.tally.MAX_LISTED", 1)
        manifest = pack(inputs, tok, out, workers=workers, skip_bad=True)
        assert (manifest.skipped, len(manifest.skipped_records)) == (2, 1)

    def test_a_cut_off_archive_gives_its_whole_records(self, tmp_path, tok, out):
        path = write(tmp_path / "a.jsonl.gz", gzip.compress(json_lines(TEXTS))[:-500])
        [skipped] = pack(path, tok, out, skip_bad=True).skipped_records
        assert 200 < skipped.line < 300
        assert packed_documents(out) == ended(TEXTS[: skipped.line - 1])

    def test_a_long_text_is_skipped_whole_and_once(self, tmp_path, tok, out):
        long = b"word\n" * 1000
        path = write(tmp_path / "a.txt", b"a|" + long + b"\xff" + long + b"\xff" + long + b"|b")
        assert [one.line for one in pack(path, tok, out, separator="|", skip_bad=True).skipped_records] == [1001]
        assert packed_documents(out) == ended(["a", "b"])

    @pytest.mark.parametrize("content", [b"", b"\n", b'{"body": "a"}'])
    def test_no_documents_is_an_error_that_leaves_nothing(self, tmp_path, tok, out, content):
        with pytest.raises(CorpusError, match="no documents"):
            pack(write(tmp_path / "a.jsonl", content), tok, out, skip_bad=True)
        assert not out.exists()


class TestRefusals:
    @pytest.mark.parametrize("name", ["a.txt", "-"])
    def test_an_empty_text_is_no_corpus(self, tmp_path, tok, out, monkeypatch, name):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO()))
        with pytest.raises(CorpusError, match="no documents"):
            pack(name if name == "-" else write(tmp_path / name, b""), tok, out)
        assert not out.exists()

    @pytest.mark.parametrize("before", [0, *range(1380, 1400, 4)])
    def test_a_text_that_spells_the_end_marker_needs_a_separator(self, tmp_path, tok, out, before):
        first = ("a " * before)[:before] + "Once."
        path = write(tmp_path / "stories.txt", f"{first}<|endoftext|>Twice.".encode())
        with pytest.raises(CorpusError, match="--separator"):
            pack(path, tok, out)
        pack(path, tok, out, separator="<|endoftext|>")
        assert packed_documents(out) == ended([first, "Twice."])

    def test_a_json_array_is_not_packed_as_text(self, tmp_path, tok, out):
        with pytest.raises(CorpusError, match="Each line must be one JSON object"):
            pack(write(tmp_path / "a.json", b'[\n{"text": "a"}\n]'), tok, out)

    def test_a_tokenizer_with_no_end_marker_must_be_told_one(self, corpus, out):
        bert = tokmill.load(outside.hub("google-bert/bert-base-uncased"))
        with pytest.raises(ArgumentError, match=r'end_marker="\[SEP\]"'):
            pack(corpus, bert, out)
        with pytest.raises(ArgumentError, match="no start marker"):
            pack(corpus, bert, out, end_marker="[SEP]", bos=True)
        pack(corpus, bert, out, end_marker="[SEP]")
        assert stored_ids(out).count(102) == len(TEXTS)

    def test_a_character_outside_the_vocabulary_is_named(self, tmp_path, out):
        tok = tokmill.from_vocab({"a": 0, "<eos>": 1}, model="char", special_tokens=["<eos>"])
        with pytest.raises(CorpusError, match=r"a\.jsonl holds 'b'"):
            pack([write(tmp_path / "a.jsonl", ["a", "ab"]), write(tmp_path / "z.jsonl", ["a"])], tok, out)

    @pytest.mark.parametrize(
        "options",
        [{"format": "npy"}, {"shard_tokens": 0}, {"shard_tokens": 1e6}, {"validation": 1}, {"validation": float("nan")}]
        + [{"validation": "0.1"}, {"shuffle": True}, {"shuffle": -1}, {"workers": 0}, {"field": None}]
        + [{"progress": True}],
    )
    def test_a_wrong_argument_is_named_before_any_work(self, corpus, tok, out, options):
        with pytest.raises((ArgumentError, ArgumentTypeError), match=next(iter(options))):
            pack(corpus, tok, out, **options)
        assert not out.exists()
