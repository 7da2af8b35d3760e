"""A pattern that cannot be honoured is refused when it is compiled, on one line that names the cause."""

import pytest

from tokmill.errors import LimitError, LoadError, UnsupportedError
from tokmill.pattern import compile_pattern, to_onig
from tokmill.spec import Pattern


def refusal(kind, source, dialect="onig"):
    with pytest.raises(kind) as caught:
        compile_pattern(Pattern(source, dialect))
    message = str(caught.value)
    assert caught.type is kind
    assert message.isprintable()
    assert len(message) < 400
    return message


@pytest.mark.parametrize("dialect", ["onig", "tiktoken", "python"])
@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("(a\n", "never closed"),
        ("a)", "closes nothing"),
        ("[a", "unfinished"),
        ("a\\", "unfinished"),
        (r"\p{L", "closing brace"),
        ("*a", "repeat of nothing"),
        ("[z-a]", "range"),
        (r"[\d-x]", "range"),
    ],
)
def test_a_malformed_pattern_is_a_load_error(source, cause, dialect):
    assert cause in refusal(LoadError, source, dialect)


@pytest.mark.parametrize(
    ("source", "feature"),
    [
        (r"a\Kb", r"\K"),
        (r"\X", r"\X"),
        (r"(a)\g<1>", r"\g"),
        ("(a)?(?(1)b|c)", "(?("),
        (r"\p{Nonsense}", "Nonsense"),
        ("(?W)a", "'W'"),
        ("(?i)ß", "'ss'"),
        ("(?i)miss", "'ss'"),
        (r"(?i)[\w]", "case folding"),
        (r"\1(a)", "has not closed"),
        ("(?:a|(?!b)){2}", "counted repeat"),
    ],
)
def test_a_feature_that_we_lack_is_named(source, feature):
    assert feature in refusal(UnsupportedError, source)


@pytest.mark.parametrize(
    "source",
    [
        "(" * 50_000,
        "[" * 50_000,
        "(?i)" * 20_000,
        "a" * 100_001,
        "a{100001}",
        "a{" + "9" * 5000 + "}",
        "(?:(?:a{1000}){1000}){1000}",
        r"\p{L}" * 1000,
        r"\b" * 100,
        "(?:a|b" * 30 + ")+" * 30,
        "(?i)" + "[\u4e00-\u5700]" * 10_000,
    ],
    ids=lambda source: ascii(source[:12]),
)
def test_a_pattern_past_a_limit_is_refused(source):
    assert "over" in refusal(LimitError, source)


def test_a_lookbehind_that_oniguruma_would_refuse_is_not_saved():
    with pytest.raises(UnsupportedError, match="inside a lookbehind"):
        to_onig(Pattern(r"(?<=a\Z)b", "python"))
