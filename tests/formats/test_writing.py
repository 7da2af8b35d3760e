"""What we save, we and Hugging Face load to the same ids."""

import json
import os
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import hard_texts
import outside
import pytest
import small_files as small
from msgspec.structs import replace
from references import VOCABULARIES, ours

import tokmill
from tokmill.errors import ArgumentError, LoadError, UnsupportedError
from tokmill.formats.ranks import ranks_spec
from tokmill.formats.reading import read
from tokmill.formats.sources import locate
from tokmill.formats.writing import save, save_ranks, tokenizer_json
from tokmill.spec import AddedToken, Spec, Unigram, WordLevel

hf = pytest.importorskip("tokenizers")

QUICK = ("p50k", "cl100k", "tekken", "llama2", "t5-spm", "smollm2", "bert", "roberta", "t5")
REAL = [name if name in QUICK else pytest.param(name, marks=pytest.mark.long) for name in VOCABULARIES]


def auto_tokenizer(folder):
    return pytest.importorskip("transformers").AutoTokenizer.from_pretrained(folder)


@pytest.mark.parametrize("name", REAL)
def test_a_real_vocabulary_survives_saving(tmp_path, name):
    before = ours(name)
    before.save(tmp_path)
    after, theirs = tokmill.load(tmp_path), auto_tokenizer(tmp_path)
    assert (after.vocab, after.roles, after.spec.added) == (before.vocab, before.roles, before.spec.added)
    assert (after.spec.frame, after.spec.chat_templates) == (before.spec.frame, before.spec.chat_templates)
    assert (theirs.eos_token_id, theirs.pad_token_id) == (before.eos_id, before.pad_id)
    texts = [*outside.sample("prose", 10), *outside.sample("code", 10), "1234567", *(f"a{' ' * n}b" for n in range(40))]
    texts += [f"a{special}b {special} c" for special in list(before.specials)[:3] + list(before.specials)[-2:]]
    hard = hard_texts.random_texts(300) + hard_texts.runs(9)
    for text in texts + hard:
        ids = before.encode(text, special="parse")
        assert (after.encode(text, special="parse"), after.decode(ids)) == (ids, before.decode(ids))
        assert after.encode(text, special="text") == before.encode(text, special="text")
        if text in texts or not name.endswith("-spm"):  # tokenizers applies a character map by graphemes
            assert theirs.encode(text, add_special_tokens=False) == ids, text
    framed = before.model_inputs(["a b"], ["c"])
    assert dict(theirs("a b", "c")) == {key: rows.tolist()[0] for key, rows in framed.items()}


@pytest.mark.parametrize("seed", range(20))
def test_any_ranks_become_merges_that_act_as_they_do(seed):
    chance = random.Random(seed)
    words = sorted({bytes(chance.choices(b"ab", k=chance.randrange(2, 7))) for _ in range(40)})
    tokens = [bytes([byte]) for byte in range(256)] + chance.sample(words, len(words))
    ranks = {token: rank for rank, token in enumerate(tokens)}
    encoding = pytest.importorskip("tiktoken").Encoding("x", pat_str=".+", mergeable_ranks=ranks, special_tokens={})
    saved = hf.Tokenizer.from_str(tokenizer_json(ranks_spec(ranks, ".+")).decode())
    for text in ("".join(chance.choices("ab", k=chance.randrange(30))) for _ in range(100)):
        assert saved.encode(text).ids == encoding.encode(text)


@pytest.fixture
def spec(tmp_path):
    files = {"tokenizer.json": small.tokenizer_json("bpe"), "chat_template.jinja": "{{ messages }}"}
    return read(locate(small.write(tmp_path / "source", files)))


@pytest.mark.parametrize(
    "templates", [{}, {"default": "a"}, {"default": "a\r\n", "rag": "b"}, {"default": "a", "rag": "b"}]
)
def test_files_that_were_in_the_folder_change_nothing(tmp_path, spec, templates):
    spec = replace(spec, chat_templates=templates)
    stale = {"special_tokens_map.json": {"eos_token": "<old>"}, "added_tokens.json": {"<old>": 322}, "vocab.txt": "a"}
    stale |= {"chat_template.jinja": "old", "additional_chat_templates/rag.jinja": "old"}
    small.write(tmp_path / "used", stale | {"config.json": {"model_type": "bert"}, "tokenizer.json": "old"})
    save(spec, tmp_path / "used")
    save(spec, tmp_path / "new" / "folder")
    assert sorted(os.listdir(tmp_path / "new" / "folder")) == ["tokenizer.json", "tokenizer_config.json"]
    assert read(locate(tmp_path / "used")) == read(locate(tmp_path / "new" / "folder"))
    assert read(locate(tmp_path / "used")).chat_templates == templates
    used, new = auto_tokenizer(tmp_path / "used"), auto_tokenizer(tmp_path / "new" / "folder")
    assert (used("the <old> mill"), used.chat_template) == (new("the <old> mill"), new.chat_template)


def test_a_failed_save_leaves_the_folder_as_it_was(tmp_path, spec, monkeypatch):
    small.write(tmp_path / "used", {"tokenizer.json": "old", "tokenizer_config.json": "old"})
    results = iter([None])

    def fsync(descriptor):
        if error := next(results, OSError(28, "No space left on device")):
            raise error

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(ArgumentError, match="No space left"):
        save(spec, tmp_path / "used")
    assert [path.read_text() for path in (tmp_path / "used").iterdir()] == ["old", "old"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.startswith(".")}


@pytest.fixture
def used(tmp_path):
    files = {"tokenizer.json": small.tokenizer_json("wordpiece"), "chat_template.jinja": "old"}
    return small.write(tmp_path / "used", files | {"tokenizer_config.json": {"eos_token": "[SEP]"}}).parent


def after_each_rename(monkeypatch, action):
    rename = Path.replace
    monkeypatch.setattr(Path, "replace", lambda *paths: (rename(*paths), action()))


def test_a_crash_at_any_step_of_a_save_leaves_no_mixed_folder_that_loads(tmp_path, used, spec, monkeypatch):
    states = []
    after_each_rename(monkeypatch, lambda: states.append(shutil.copytree(used, tmp_path / str(len(states)))))
    save(spec, used)
    *unfinished, finished = states
    assert len(unfinished) == 3 and read(locate(finished)).model == spec.model
    for folder in unfinished:
        with pytest.raises(LoadError, match="interrupted save"):
            tokmill.load(folder)
        with pytest.raises(json.JSONDecodeError):
            auto_tokenizer(folder)
        assert hf.Tokenizer.from_file(str(folder / "tokenizer.json")).get_vocab_size() > 100


@pytest.mark.parametrize("step", range(4))
def test_a_save_that_is_interrupted_puts_the_old_files_back(used, spec, monkeypatch, step):
    before, steps = contents(used), iter(range(100))

    def interrupt():
        if next(steps) == step:
            raise KeyboardInterrupt

    after_each_rename(monkeypatch, interrupt)
    with pytest.raises(KeyboardInterrupt):
        save(spec, used)
    assert contents(used) == before and len(os.listdir(used)) == len(before)


def test_of_several_that_save_the_same_tokenizer_at_once_only_one_touches_the_folder(used, spec, monkeypatch):
    renames = []
    after_each_rename(monkeypatch, lambda: renames.append(time.sleep(0.01)))
    with ThreadPoolExecutor(4) as pool:
        models = list(pool.map(lambda _: (save(spec, used), read(locate(used)).model)[1], range(4)))
    assert (models, len(renames)) == ([spec.model] * 4, 4)


def test_a_file_where_a_folder_belongs_is_refused_and_the_reverse(tmp_path, spec):
    with pytest.raises(ArgumentError, match="names a file. Give '.*out'"):
        save(spec, tmp_path / "out" / "tokenizer.json")
    with pytest.raises(ArgumentError, match="is a folder"):
        save_ranks(spec, ".")


def test_the_order_of_a_vocabularys_dict_does_not_show(spec):
    backwards = replace(spec.model, vocab=dict(reversed(spec.model.vocab.items())))
    assert tokenizer_json(replace(spec, model=backwards)) == tokenizer_json(spec)


def test_an_unknown_token_that_is_not_special_stays_so(tmp_path):
    save(Spec(WordLevel({"a": 0, "?": 1}, "?"), roles={"pad": "a"}), tmp_path)
    saved = tokmill.load(tmp_path)
    assert (saved.unk_id, saved.pad_id, dict(saved.specials)) == (1, 0, {})


def test_saving_states_no_more_roles_than_a_template_saw(tmp_path, spec):
    save(replace(spec, roles={"eos": "</s>"}), tmp_path)
    assert read(locate(tmp_path)).roles == {"eos": "</s>"}


def test_a_very_long_token_is_saved():
    ranks = {b"a" * 2**power: power for power in range(17)}
    merges = json.loads(tokenizer_json(ranks_spec(ranks, ".+")))["model"]["merges"]
    assert merges == [["a" * 2**power] * 2 for power in range(16)]


def test_an_id_that_the_format_cannot_keep_is_refused(tmp_path):
    with pytest.raises(ArgumentError, match="'<far>' the id 9"):
        save(Spec(Unigram([("a", -1.0)]), added=(AddedToken("<far>", 9),)), tmp_path)


def test_an_added_token_that_shares_its_id_is_not_saved_with_another(tmp_path):
    with pytest.raises(ArgumentError, match="'<s>' the id 0"):
        save(Spec(WordLevel({"a": 0, "b": 2}), added=(AddedToken("<s>", 0),)), tmp_path)


def test_edits_to_a_saved_sentencepiece_model_count(tmp_path):
    document = json.loads(tokenizer_json(read(locate(small.write(tmp_path, {"a.model": small.spm()})))))
    document["normalizer"]["normalizers"].append({"type": "Lowercase"})
    theirs = hf.Tokenizer.from_str(json.dumps(document))
    edited = tokmill.load(small.write(tmp_path, {"tokenizer.json": document}))
    assert edited.encode("The MILL") == theirs.encode("The MILL", add_special_tokens=False).ids
    document["model"]["tokmill"]["version"] = 2
    with pytest.raises(UnsupportedError, match="Upgrade tokmill"):
        tokmill.load(small.write(tmp_path, {"tokenizer.json": document}))


@pytest.mark.parametrize("name", ["r50k", "gpt2"])
def test_ranks_are_written_as_openai_publishes_them(tmp_path, name):
    save_ranks(read(locate(VOCABULARIES[name].path)), tmp_path / "out.tiktoken")
    assert (tmp_path / "out.tiktoken").read_bytes() == VOCABULARIES["r50k"].path.read_bytes()


def test_ranks_that_would_give_other_ids_are_refused(tmp_path, spec):
    backwards = replace(spec.model, merges=spec.model.merges[::-1])
    with pytest.raises(ArgumentError, match="would give other ids"):
        save_ranks(replace(spec, model=backwards), tmp_path / "out.tiktoken")
    with pytest.raises(ArgumentError, match="Only a byte-level BPE"):
        save_ranks(Spec(WordLevel({"a": 0})), tmp_path / "out.tiktoken")
    assert not (tmp_path / "out.tiktoken").exists()
