"""A Unigram score has, to the last bit, the value that tokenizers reads."""

import json
import random

import pytest
from msgspec import Raw

from tokmill.errors import LoadError
from tokmill.formats.scores import read_score, read_scores, write_score

hf = pytest.importorskip("tokenizers")


def as_tokenizers_reads(literals):
    pieces = ",".join(f'["{number}",{literal.decode()}]' for number, literal in enumerate(literals))
    tokenizer = hf.Tokenizer.from_str(f'{{"model": {{"type": "Unigram", "unk_id": 0, "vocab": [{pieces}]}}}}')
    return [score for _, score in json.loads(tokenizer.to_str())["model"]["vocab"]]


def literals():
    chance = random.Random(0)
    forms = ["%r", "%.17g", "%.25f", "%.17f", "%.18e", "%d"]
    numbers = (chance.uniform(-20, 1) * chance.choice([1, 1, 1e-7, 1e25, 1e-310]) for _ in range(5000))
    return [(chance.choice(forms) % number).encode() for number in numbers] + [b"0", b"-0.0", b"0e999", b"1E+2"]


def test_any_number_reads_as_in_tokenizers():
    expected = as_tokenizers_reads(literals())
    assert [*map(read_score, literals())] == expected
    assert read_scores([("a", Raw(literal)) for literal in literals()]) == [("a", score) for score in expected]


def test_a_score_that_was_read_is_written_so_that_it_reads_back():
    scores = [score for score in as_tokenizers_reads(literals()) if 1e-5 < abs(score) < 1e10]
    assert as_tokenizers_reads([*map(write_score, scores)]) == scores


@pytest.mark.parametrize("literal", [b'"1.5"', b"null", b"[1.5]", b"1e999", b"9" * 5000], ids=lambda text: text[:6])
def test_what_is_not_a_finite_number_is_refused(literal):
    with pytest.raises(LoadError, match="not a number"):
        read_scores([("a", Raw(literal))])
