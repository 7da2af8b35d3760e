"""The faults of a vocabulary that is built by hand, as in the lesson on special tokens."""

import json
import re

import pytest
from outside import data

import tokmill

END, UNKNOWN = EXPECTED = ["<|endoftext|>", "<|unk|>"]


def vocab_with(*specials):
    text = data("seed/the-verdict.txt").read_text(encoding="utf-8")
    words = sorted({word.strip() for word in re.split(r"""([,.:;?_!"()']|--|\s)""", text)} - {""})
    return {token: id for id, token in enumerate([*words, *specials])}


def only_error(source, code, expect=EXPECTED):
    (finding,) = [finding for finding in tokmill.check(source, expect) if finding.severity == "error"]
    assert finding.code == code
    return finding.message


def test_the_lessons_vocabulary_is_sound():
    assert tokmill.check(vocab_with(*EXPECTED), expect=EXPECTED) == []


def test_a_missing_special_is_named_with_its_near_miss():
    message = only_error(vocab_with("<|endof_text|>", UNKNOWN), "missing-special")
    assert f"no '{END}', but has '<|endof_text|>' (id 1130)" in message
    assert "but has" not in only_error(vocab_with(END), "missing-special")


@pytest.mark.parametrize("typo", ["<endoftext>", "<|EndOfText|>", "<|endoftext|> ", "<|endoftxt|>", "<|endoftext|"])
def test_near_misses(typo):
    assert repr(typo) in only_error(vocab_with(typo, UNKNOWN), "missing-special")


def test_an_unusual_spelling_is_a_warning_where_nothing_is_expected():
    (finding,) = tokmill.check(vocab_with("<|endof_text|>", UNKNOWN))
    assert (finding.severity, finding.code) == ("warning", "unusual-spelling") and END in finding.message


@pytest.mark.parametrize("expect", [EXPECTED, []])
def test_a_special_that_was_appended_twice_shows_in_the_gap(expect):
    vocab = vocab_with(END, UNKNOWN, UNKNOWN)
    assert (len(vocab), max(vocab.values())) == (1132, 1132)
    message = only_error(vocab, "doubled-special", expect)
    assert message.startswith(f"'{UNKNOWN}' was appended twice") and "1131" in message


def test_ids_that_are_kept_free_are_only_a_warning():
    (finding,) = tokmill.check({"a": 0, END: 2**40})
    assert (finding.severity, finding.code) == ("warning", "gap")


def test_two_tokens_with_one_id():
    assert f"1130 belongs to '{END}' and '{UNKNOWN}'" in only_error(vocab_with(END) | {UNKNOWN: 1130}, "shared-id")


def test_a_stray_marker():
    assert "'<|eos|>' (id 1132)" in only_error(vocab_with(*EXPECTED, "<|eos|>"), "stray-marker")


@pytest.mark.parametrize("entry", [{"b": -1}, {"b": "1"}, {"b": 1.0}, {1: "b"}, {"b": None}])
def test_an_entry_that_is_no_token_and_id(entry):
    only_error({"a": 0} | entry, "bad-entry", [])


@pytest.mark.parametrize("ids", [("0", "1"), (0.0, 1.0), (None, 1)], ids=str)
def test_a_file_with_ids_of_another_type_has_that_one_error_and_is_not_compared(ids, tmp_path):
    (path := tmp_path / "words.json").write_text(json.dumps(dict(zip(["a", END], ids, strict=True)) | {"b": 2, "c": 3}))
    assert "'a'" in only_error(path, "bad-entry", [])
    with pytest.raises(tokmill.VocabularyError, match="'a'"):
        tokmill.diff({"a": 0}, path)


def test_a_json_file_is_checked_though_it_does_not_load(tmp_path):
    path = tmp_path / "my words.JSON"
    path.write_text(json.dumps(vocab_with(END, UNKNOWN, UNKNOWN), indent=1), encoding="utf-8-sig", newline="\r\n")
    assert "my words.JSON" in only_error(path, "doubled-special")


def test_a_key_that_a_file_repeats(tmp_path):
    (tmp_path / "vocab.json").write_text('{"a": 0, "<|unk|>": 1, "<|unk|>": 2}')
    assert "1, 2" in only_error(tmp_path / "vocab.json", "doubled-special", [])


def test_a_line_that_a_vocab_txt_repeats(tmp_path):
    (tmp_path / "vocab.txt").write_text("[UNK]\n[SEP]\na\n[SEP]\n")
    assert "'[SEP]'" in only_error(tmp_path, "doubled-special", [])


def test_a_marker_that_is_not_special_and_so_is_cut_up():
    tok = tokmill.from_vocab({"a": 0, "<|end_text|>": 1, UNKNOWN: 2}, model="word", special_tokens=[UNKNOWN])
    assert "'<|end_text|>' (id 1) as [2, 2, 2]" in only_error(tok, "split-special", ["<|end_text|>"])


def test_wrong_arguments_are_named():
    with pytest.raises(tokmill.ArgumentTypeError, match="expect must be a list"):
        tokmill.check({"a": 0}, expect=END)
    with pytest.raises(tokmill.ArgumentTypeError, match="source must be"):
        tokmill.check(["a"])
    with pytest.raises(tokmill.LoadError, match="no file or folder"):
        tokmill.check("./absent.json")
