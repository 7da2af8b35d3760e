"""Folders that tokmill 0.1.0 saved open whole. Never write the files of `saved-by-0.1.0` again."""

from pathlib import Path

import pytest
import small_files as small

import tokmill

SAVED = Path(__file__).with_name("saved-by-0.1.0")


@pytest.mark.parametrize("name", ["word", "bpe", "wordpiece-chat"])
def test_the_ids_and_settings_are_those_that_transformers_reads(name):
    theirs = pytest.importorskip("transformers").AutoTokenizer.from_pretrained(SAVED / name)
    tokenizer = tokmill.load(SAVED / name)
    assert {key: rows.tolist() for key, rows in tokenizer.model_inputs(small.TEXTS).items()} == dict(
        theirs(small.TEXTS, padding=True)
    )
    assert (tokenizer.vocab, tokenizer.eos_id) == (theirs.get_vocab(), theirs.eos_token_id)
    assert tokenizer.spec.chat_templates.get("default") == theirs.chat_template


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
def test_a_saved_sentencepiece_model_keeps_its_own_ids(kind):
    theirs = pytest.importorskip("sentencepiece").SentencePieceProcessor(model_file=str(SAVED / f"{kind}.model"))
    tokenizer = tokmill.load(SAVED / f"sentencepiece-{kind}")
    for text in small.TEXTS:
        ids = theirs.encode(text)
        assert (tokenizer.encode(text), tokenizer.decode(ids)) == (ids, theirs.decode(ids))


@pytest.mark.parametrize("folder", sorted(filter(Path.is_dir, SAVED.iterdir())), ids=lambda folder: folder.name)
def test_saving_it_again_loses_nothing(tmp_path, folder):
    """A manifest of shards names its tokenizer by the hash of these bytes."""
    tokmill.load(folder).save(tmp_path)
    for name in ("tokenizer.json", "tokenizer_config.json"):
        assert (tmp_path / name).read_bytes() == (folder / name).read_bytes()
