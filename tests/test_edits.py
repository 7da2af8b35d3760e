"""New and renamed special tokens move no id, here or in transformers."""

import pytest
from conversations import CHATML, markers_in, tokenizer_for, user
from references import ours

import tokmill

TEXT = "Hello, wörld 123"


def in_transformers(tok, folder):
    tok.save(folder)
    return pytest.importorskip("transformers").AutoTokenizer.from_pretrained(folder)


def test_gpt2_gets_a_pad_token_in_one_call_and_keeps_its_other_roles(tmp_path):
    tok = ours("gpt2").with_specials(["<|pad|>"], roles={"pad": "<|pad|>"})
    assert (tok.bos_id, tok.eos_id, tok.pad_id, len(tok)) == (50256, 50256, 50257, 50258)
    assert len(ours("gpt2")) == 50257
    theirs = in_transformers(tok, tmp_path)
    assert (theirs.bos_token_id, theirs.eos_token_id, theirs.pad_token_id) == (50256, 50256, 50257)
    assert theirs.get_vocab() == dict(tok.vocab)


@pytest.mark.parametrize(
    "name", ["llama2", "bert", *(pytest.param(n, marks=pytest.mark.long) for n in ["cl100k", "t5"])]
)
def test_new_tokens_follow_the_highest_id(name, tmp_path):
    old = ours(name)
    tok = old.with_specials(["<|b|>", "<|a|>"])
    assert dict(tok.vocab) == dict(old.vocab) | {"<|b|>": len(old), "<|a|>": len(old) + 1}
    assert tok.encode(TEXT) == old.encode(TEXT) and tok.roles == old.roles
    theirs = in_transformers(tok, tmp_path)
    assert theirs.encode(f"{TEXT}<|a|>", add_special_tokens=False) == [*old.encode(TEXT), len(old) + 1]


def test_a_token_that_is_there_keeps_its_id_and_becomes_special():
    old = tokenizer_for(CHATML)
    tok = old.with_specials(["<|im_end|>", "</s>"], roles={"eos": "<|im_end|>"})
    assert tok.vocab == old.vocab and tok.eos_id == tok.specials["<|im_end|>"]


@pytest.mark.parametrize("model", ["word", "char"])
def test_an_unknown_token_that_is_added_later_is_used(model):
    tok = tokmill.from_vocab({"a": 0}, model=model).with_specials(["<?>"], roles={"unk": "<?>"})
    assert tok.encode("b") == [1]


def test_a_reserved_slot_of_llama_3_is_renamed_in_place(tmp_path):
    old, slot = ours("llama3"), "<|reserved_special_token_2|>"
    tok = old.rename_special(slot, "<|tool|>")
    assert tok.encode("<|tool|>", special="parse") == [old.specials[slot]]
    assert slot not in tok.vocab and len(tok) == len(old) and len(tok.encode(slot)) > 1
    assert in_transformers(tok, tmp_path).convert_tokens_to_ids("<|tool|>") == old.specials[slot]


@pytest.mark.parametrize(("name", "role"), [("llama2", "unk"), ("bert", "sep"), ("t5", "eos")])
def test_a_rename_follows_through_the_model_and_the_roles(name, role, tmp_path):
    old = ours(name)
    tok = old.rename_special(old.roles[role], "<|new|>")
    assert tok.roles == {**old.roles, role: "<|new|>"}
    assert (
        tok.model_inputs([TEXT + "🦉"])["input_ids"].tolist() == old.model_inputs([TEXT + "🦉"])["input_ids"].tolist()
    )
    assert in_transformers(tok, tmp_path).get_vocab() == dict(tok.vocab)


def test_a_rename_follows_through_the_chat_template():
    old = tokenizer_for(CHATML)
    tok = old.rename_special("<|im_end|>", "<|stop|>")
    assert tok.chat([user("a")]).ids == old.chat([user("a")]).ids
    assert markers_in(tok, tok.chat([user("a")]).ids) == ["<|im_start|>", "<|stop|>"]


def test_a_role_that_came_from_the_spelling_survives_a_rename():
    tok = tokmill.from_vocab({"a": 0, "<BOS>": 1}, model="char", special_tokens=["<BOS>"]).rename_special("<BOS>", "#")
    assert (tok.bos_id, tok.eos_id, tok.pad_id) == (1, 1, 1)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda tok: tok.with_specials("<|pad|>"), "must be a list"),
        (lambda tok: tok.with_specials(["<a>", None]), r"tokens\[1\] must be a str"),
        (lambda tok: tok.with_specials([""]), "no text can spell"),
        (lambda tok: tok.with_specials(["<a>", "<a>"]), "'<a>' is given twice"),
        (lambda tok: tok.with_specials(["<a>"], roles={"padding": "<a>"}), "'padding' is not a role"),
        (lambda tok: tok.with_specials(["<|pad|>"], roles={"pad": "<pad>"}), "'<pad>' is not in the vocabulary"),
        (lambda tok: tok.with_specials(roles={"eos": "<|imend|>"}), r"Did you mean '<\|im_end\|>'"),
        (lambda tok: tok.with_specials(roles={"pad": "!"}), "'!' is an ordinary token"),
        (lambda tok: tok.with_specials(["é"]), "bytes that ordinary text needs"),
        (lambda tok: tok.with_specials(["!"]), "bytes that ordinary text needs"),
        (lambda tok: tok.rename_special("<|imend|>", "<a>"), r"Did you mean '<\|im_end\|>'"),
        (lambda tok: tok.rename_special("<s>", "</s>"), "already token 257"),
        (lambda tok: tok.rename_special("<|im_end|>", "<it's>"), "cannot stand in the chat template"),
    ],
)
def test_a_mistake_is_named(edit, message):
    with pytest.raises(tokmill.TokmillError, match=message):
        edit(tokenizer_for(CHATML))
