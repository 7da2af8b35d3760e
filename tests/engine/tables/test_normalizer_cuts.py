"""A cut that is proved safe is safe, the context after it is true, and the cuts that speed rests on are proved."""

import json
import random
from base64 import b64decode

import pytest
from normalizing import (
    BERTS,
    ENDS,
    EVERY_KIND,
    FORMS,
    HEAD,
    MAPS,
    TAIL,
    charsmap,
    describe,
    normalize,
    precompiled,
    random_text,
    sentencepiece_settings,
)
from outside import hub

from tokmill import spec
from tokmill.engine.tables.context import Context
from tokmill.engine.tables.normalizers import across_cut
from tokmill.unicode.classes import ranges
from tokmill.unicode.sets import EVERYTHING, complement, contains, difference, of_text, overlap

PRINTABLE, SPACE, SIGN = ((0x21, 0x7E),), of_text(" "), of_text("▁")
LLAMA_2 = spec.SentencePieceNormalizer(remove_extra_whitespaces=False)
SYMBOLS = ("  ", "e.", "Ａ，", "\t")


def holds(context, left, right):
    places = [(left[-1:], context.last, context.no_last), (right[:1], context.first, context.no_first)]
    places += [(right[1:2], context.second, context.no_second)] if right else []
    return all(contains(members, ord(found)) if found else may_lack for found, members, may_lack in places)


def context_around(chance, left, right):
    """A context that holds, and is as tight as can be in most of its places."""

    def place(found):
        return EVERYTHING if chance.random() < 0.1 else of_text(found + chance.choice(["", "", *EVERY_KIND[:3]]))

    return Context(place(left[-1:]), place(right[:1]), place(right[1:2]), not left, not right, len(right) == 1)


GROUPS = {
    "forms": FORMS,
    "bert": BERTS,
    "maps": MAPS,
    "ends": ENDS,
    "precompiled": precompiled(),
    "spaces": sentencepiece_settings("") + sentencepiece_settings("", SYMBOLS),
    "nmt_nfkc": sentencepiece_settings("nmt_nfkc") + sentencepiece_settings("nmt_nfkc", SYMBOLS),
    "odd": sentencepiece_settings("odd") + sentencepiece_settings("odd", SYMBOLS),
}


@pytest.mark.parametrize("rounds", [2000, pytest.param(100_000, marks=pytest.mark.long)])
@pytest.mark.parametrize("group", GROUPS)
def test_a_proved_cut_changes_nothing_and_its_new_context_holds(group, rounds):
    chance, proved = random.Random(4), 0
    for _ in range(rounds):
        normalizer = chance.choice(GROUPS[group])
        near_left, near_right = ("".join(chance.choices("aeZ<=.  \t\r\n\x01", k=chance.randint(0, 2))) for _ in "lr")
        left, right = random_text(chance, 2) + near_left, near_right + random_text(chance, 2)
        after = across_cut(normalizer, context_around(chance, left, right))
        if after is not None:
            proved += 1
            head, tail = chance.choice([0, HEAD]), chance.choice([0, TAIL])
            sides = normalize(normalizer, left, head), normalize(normalizer, right, tail)
            case = (describe(normalizer), ascii(left), ascii(right), head, tail)
            assert "".join(sides) == normalize(normalizer, left + right, head | tail), case
            assert holds(after, *sides), case
    assert proved > rounds / 5


def assert_keeps_cuts_before_spaces(normalizer, space=SPACE):
    after = across_cut(normalizer, Context(EVERYTHING, SPACE, EVERYTHING, no_second=True))
    assert (after.first, after.no_first) == (space, False)
    after = across_cut(normalizer, Context(PRINTABLE, SPACE, EVERYTHING, no_second=True))
    assert (difference(after.last, PRINTABLE), after.no_last) == ((), False)


@pytest.mark.parametrize("normalizer", [*FORMS, *BERTS, spec.Lowercase(), spec.Prepend("▁")], ids=describe)
def test_a_cut_before_a_space_is_proved_whatever_precedes_it(normalizer):
    assert_keeps_cuts_before_spaces(normalizer)


def test_a_cut_before_a_space_is_proved_for_llama_2():
    assert_keeps_cuts_before_spaces(LLAMA_2, SIGN)


@pytest.mark.parametrize("name", ["google-t5/t5-small", "FacebookAI/xlm-roberta-base"])
def test_a_cut_before_a_space_is_proved_for_published_character_maps(name):
    normalizer = json.loads((hub(name) / "tokenizer.json").read_bytes())["normalizer"]
    assert_keeps_cuts_before_spaces(spec.Precompiled(b64decode(normalizer["precompiled_charsmap"])))


def test_a_cut_between_a_word_and_a_space_is_proved_where_spaces_are_squeezed():
    normalizer = spec.SentencePieceNormalizer(charsmap("nmt_nfkc"))
    assert across_cut(normalizer, Context(PRINTABLE, SPACE, EVERYTHING, no_second=True)).first == SIGN


@pytest.mark.parametrize("normalizer", [*FORMS, *MAPS, *ENDS, *precompiled()[:2], LLAMA_2], ids=describe)
def test_a_cut_within_ascii_is_proved_and_keeps_its_context(normalizer):
    letters, digits = of_text("abcxyz"), of_text("0123456789")
    context = Context(digits, letters, digits)
    assert across_cut(normalizer, context) == context


@pytest.mark.parametrize("normalizer", FORMS[:2], ids=describe)
def test_canonical_forms_make_no_whitespace_of_other_characters(normalizer):
    whitespace = ranges("whitespace")
    after = across_cut(normalizer, Context(EVERYTHING, SPACE, complement(whitespace)))
    assert not (after.no_second or overlap(after.second, whitespace))
    after = across_cut(normalizer, Context(of_text("\n"), complement(whitespace), EVERYTHING))
    assert not (after.no_first or overlap(after.first, whitespace))
