"""Normalizers and splitters become as few steps as they can."""

import pytest

from tokmill import spec as parts
from tokmill.engine.tables.plan import FindAdded, Match, Prefix, plan
from tokmill.spec import BPE, AddedToken, Spec, WordLevel


def kinds(spec):
    return [type(step) for step in plan(spec).steps]


@pytest.mark.parametrize(
    "splitter",
    [parts.BertSplit(), parts.Whitespace(), parts.WhitespaceSplit(), parts.Punctuation(), parts.Digits()],
    ids=lambda splitter: type(splitter).__name__,
)
def test_a_built_in_splitter_is_one_automaton(splitter):
    (step,) = plan(Spec(WordLevel({}), splitters=(splitter,))).steps
    assert step.automaton


@pytest.mark.parametrize(
    ("model", "takes_bytes"),
    [(BPE({}), True), (BPE({}, suffix="</w>"), False), (BPE({}, byte_fallback=True), False), (WordLevel({}), False)],
)
def test_only_a_plain_bpe_works_on_raw_bytes(model, takes_bytes):
    spec = Spec(model, splitters=(parts.ByteLevel(add_prefix_space=True, use_regex=True),))
    assert plan(spec).byte_level == takes_bytes
    assert kinds(spec) == [Prefix, Match] + [parts.ByteLevelNormalizer] * (not takes_bytes)


def test_bytes_are_spelled_out_for_a_later_splitter():
    spec = Spec(BPE({}), splitters=(parts.ByteLevel(), parts.Digits()))
    assert not plan(spec).byte_level
    assert kinds(spec) == [parts.ByteLevelNormalizer, Match]


def test_added_tokens_are_sought_after_normalizing_only_where_that_can_differ():
    plain, normalized = (AddedToken("a", 0),), (AddedToken("a", 0, normalized=True),)
    assert kinds(Spec(BPE({}), (parts.Lowercase(),), added=normalized)) == [parts.Lowercase, FindAdded]
    assert kinds(Spec(BPE({}), (parts.Lowercase(),), added=plain)) == [parts.Lowercase]
    assert kinds(Spec(BPE({}), added=normalized)) == []
