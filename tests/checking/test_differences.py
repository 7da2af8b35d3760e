import pytest
from conversations import CHATML, tokenizer_for
from msgspec.structs import replace
from references import ours

import tokmill
from tokmill.spec import Lowercase


def by_kind(a, b):
    return {difference.kind: difference for difference in tokmill.diff(a, b)}


def changed(tok, **fields):
    return tokmill.Tokenizer.from_spec(replace(tok.spec, **fields))


@pytest.mark.parametrize("name", ["r50k", "llama2", "smollm2"])
def test_a_saved_tokenizer_is_the_same(name, tmp_path):
    ours(name).save(tmp_path)
    assert tokmill.diff(ours(name), tmp_path) == []


def test_tokens_that_are_added_removed_and_renumbered():
    found = by_kind({"a": 0, "b": 1, "c": 2}, {"a": 0, "c": 1, "d": 2})
    assert [str(difference) for difference in found.values()] == [
        "added: 'd' (id 2)",
        "removed: 'b' (id 1)",
        "renumbered: 'c' (2 -> 1)",
    ]


def test_a_new_special_shows_with_its_role_and_a_text_that_has_it():
    old = tokenizer_for(CHATML)
    found = by_kind(old, old.with_specials(["<p>"], roles={"pad": "<p>"}))
    assert list(found) == ["added", "specials", "roles", "ids"]
    assert found["roles"].message == "pad: None -> '<p>'"
    assert found["ids"].message == "'<p>' gives [60, 112, 62] -> [260]"


def test_a_changed_pipeline_shows_on_the_first_sample():
    old = tokenizer_for(CHATML)
    found = by_kind(old, changed(old, normalizers=(Lowercase(),)))
    assert found["pipeline"].message == "normalizers: [] -> [Lowercase()]"
    assert found["ids"].message.startswith("'Hello, world!' gives [72, ")


def test_a_changed_template_leaves_the_ids_alone():
    old = tokenizer_for(CHATML)
    (difference,) = tokmill.diff(old, changed(old, chat_templates={"default": CHATML.replace("role", "name")}))
    assert difference.kind == "template" and "message.name" in difference.message


def test_a_text_is_found_for_a_merge_that_no_usual_sample_needs():
    base = tokenizer_for(CHATML)
    model = replace(base.spec.model, vocab=base.spec.model.vocab | {"qz": 260})
    found = by_kind(changed(base, model=model), changed(base, model=replace(model, merges=[("q", "z")])))
    assert found["ids"].message == "'qz' gives [113, 122] -> [260]"
