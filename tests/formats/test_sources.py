"""What a name, a Hub id, a folder or a file stands for."""

import os
import subprocess
import sys

import pytest
import small_files as small
from outside import hub

from tokmill.errors import ArgumentError, ArgumentTypeError, LimitError, LoadError
from tokmill.formats.sources import MAX_FILE_BYTES, locate

SETTINGS = {"tokenizer_config.json": {}, "chat_template.jinja": "x", "additional_chat_templates/rag.jinja": "y"}


def test_a_folder_gives_its_best_vocabulary_and_the_companions(tmp_path):
    others = {"vocab.txt": "a", "tokenizer.model": "b", "model.safetensors": "c", "generation_config.json": "{}"}
    small.write(tmp_path, {"tokenizer.json": {}} | SETTINGS | others)
    found = locate(tmp_path)
    assert list(found.files) == ["tokenizer.json", *SETTINGS]
    assert (found.beside("generation_config.json"), found.beside("absent")) == (b"{}", None)


@pytest.mark.parametrize(
    ("given", "files"),
    [
        ("tokenizer.json", ["tokenizer.json", *SETTINGS]),
        ("vocab.txt", ["vocab.txt", *SETTINGS]),
        ("merges.txt", ["vocab.json", "merges.txt", *SETTINGS]),
        ("encoder.json", ["encoder.json", "vocab.bpe"]),
        ("vocab.bpe", ["encoder.json", "vocab.bpe"]),
        ("My Vocab.JSON", ["My Vocab.JSON", "My Merges.TXT"]),
        ("other.json", ["other.json"]),
        ("spiece.model", ["spiece.model"]),
    ],
)
def test_a_file_brings_what_belongs_to_it(tmp_path, given, files):
    names = ["tokenizer.json", "vocab.txt", "vocab.json", "merges.txt", "encoder.json", "vocab.bpe", "other.json"]
    small.write(tmp_path, dict.fromkeys([*names, "spiece.model", "My Vocab.JSON", "My Merges.TXT"], "x") | SETTINGS)
    assert list(locate(tmp_path / given).files) == files


def test_the_key_follows_the_content_and_not_the_place(tmp_path):
    first, second = (small.write(tmp_path / name, {"tokenizer.json": {}} | SETTINGS) for name in "ab")
    assert locate(first).key() == locate(second.parent).key()
    small.write(second.parent, {"chat_template.jinja": "z"})
    assert locate(first).key() != locate(second).key()


def test_a_saved_tokenizer_comes_before_the_known_name_of_its_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small.write("gpt2", {"notes.md": "x"})
    assert locate("gpt2").known_name == "gpt2"
    small.write("gpt2", {"tokenizer.json": {}})
    assert list(locate("gpt2").files) == ["tokenizer.json"]


def test_a_local_source_or_a_known_name_imports_nothing_slow(tmp_path):
    small.write(tmp_path, {"tokenizer.json": {}} | SETTINGS)
    code = (
        "import os, sys, tokmill.errors; before = set(sys.modules); from tokmill.formats.sources import locate; "
        f"locate({str(tmp_path)!r}).key(); locate('o200k_base').key(); print(*set(sys.modules) - before)"
    )
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {name.partition(".")[0] for name in imported} == {"tokmill"}


def test_a_hub_id_gives_the_files_of_its_snapshot(capfd):
    folder = hub("google-bert/bert-base-uncased")
    capfd.readouterr()
    assert locate("google-bert/bert-base-uncased", "main").files == locate(folder).files
    assert capfd.readouterr() == ("", "")


@pytest.fixture
def offline(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.chdir(tmp_path)


def test_a_cached_hub_id_loads_offline(request):
    folder = hub("google-bert/bert-base-uncased")
    request.getfixturevalue("offline")
    assert locate("google-bert/bert-base-uncased").files == locate(folder).files


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("cl100k", "Did you mean 'cl100k_base'"),
        ("gpt-4", "encoding_name_for_model"),
        ("GPT-2", "Did you mean 'gpt2'"),
        ("mine/tokeniser.json", "no file or folder .* Did you mean 'mine/tokenizer.json'"),
        ("./absent", "no file or folder"),
        ("", "no file or folder"),
        ("a\0b", "no file or folder"),
        ("nobody/nothing", "not a file, a folder or a known name"),
        ("empty", "holds no tokenizer.json"),
        ("two", "several vocabularies: 'a.model', 'b.tiktoken'"),
    ],
)
def test_a_wrong_source_gets_one_line_of_help(offline, source, message):
    small.write(".", dict.fromkeys(["mine/tokenizer.json", "empty/notes.md", "two/a.model", "two/b.tiktoken"], "x"))
    with pytest.raises(LoadError, match=message) as caught:
        locate(source)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("name", ["tokenizer.json", "tokenizer_config.json", "chat_template.jinja"])
def test_a_broken_link_is_not_passed_over(tmp_path, name):
    small.write(tmp_path, {"vocab.txt": small.vocab_txt()})
    (tmp_path / name).symlink_to("../blobs/left-behind")
    with pytest.raises(LoadError, match=f"{name}' is a link to a file that is missing"):
        locate(tmp_path)


def test_wrong_arguments_are_named(tmp_path):
    with pytest.raises(ArgumentTypeError, match="source must be"):
        locate(None)
    with pytest.raises(ArgumentError, match="revision= is for Hub ids"):
        locate(tmp_path, "main")


def test_a_pipe_and_a_file_of_weights_are_refused_unread(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(LoadError, match="a pipe or a device"):
        locate(tmp_path / "pipe")
    os.truncate(small.write(tmp_path, {"weights.bin": "x"}), MAX_FILE_BYTES + 1)
    with pytest.raises(LimitError, match="weights"):
        locate(tmp_path / "weights.bin")
