"""A template reaches nothing outside its data, and is stopped if it runs or grows without end."""

import tracemalloc

import pytest
from conversations import CHATML, assistant, tokenizer_for, trained, user

import tokmill
from tokmill.chat import budget

DOUBLING = "{%% set ns = namespace(x=%s) %%}{%% for _ in range(99999) %%}{%% set ns.x = %s %%}{%% endfor %%}{{ ns.x }}"
LONG = "('a' * 100000)"


def render(template, messages=None):
    return tokenizer_for(CHATML).chat(messages or [user("a")], template=template).text


@pytest.mark.parametrize(
    "template",
    [
        "{{ ''.__class__.__mro__ }}",
        "{{ '<s>'._mask.hex() }}",
        "{{ raise_exception.__globals__.keys() }}",
        "{{ '{0.__class__.__name__}'.format(messages) }}",
        "{{ ('{0.__class__.__name__}' | attr('format'))(messages) }}",
        "{% for m in messages %}{{ loop._iterable.copy() }}{% endfor %}",
        "{{ messages.append(1) }}",
        "{{ messages[0].update(role=1) }}",
        "{{ dict.clear(messages[0]) }}",
        "{{ namespace(__html__=1) }}",
        "{% include 'other.jinja' %}",
    ],
)
def test_python_files_and_mutation_are_out_of_reach(template):
    with pytest.raises(tokmill.ChatError):
        render(template)


@pytest.mark.parametrize(
    "template",
    [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{% for a in range(99999) %}{% for b in range(99999) if false %}{% endfor %}{% endfor %}",
        "{% macro f(n) %}{% if n %}{{ f(n - 1) }}{{ f(n - 1) }}{% endif %}{% endmacro %}{{ f(60) }}",
        "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}",
        "{% for a in [1] recursive %}{{ loop([1]) }}{% endfor %}",
        DOUBLING % ("[]", "ns.x | select") + "{% for a in range(99999) %}{{ range(99999) | max }}{% endfor %}",
        "{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}",
        "{{ 1 }}" * 30000,
    ],
    ids=lambda template: template[:60],
)
def test_a_template_that_does_not_end_is_stopped(template, monkeypatch):
    monkeypatch.setattr(budget, "SECONDS", 0.02)
    with pytest.raises(tokmill.LimitError):
        render(template)


@pytest.mark.parametrize(
    "template",
    [
        *(DOUBLING % ("'ab'", step) for step in ["ns.x + ns.x", "ns.x ~ ns.x", "[ns.x, ns.x] | join", "ns.x * 2"]),
        *(DOUBLING % (LONG, step) for step in ["[ns.x, ns.x]", "{1: ns.x, 2: ns.x}", "dict(a=ns.x, b=ns.x)"]),
        DOUBLING % ("'\"'", "ns.x | tojson"),
        DOUBLING % ("3", "ns.x * ns.x"),
        "{% macro f() %}{{ f(varargs, varargs) }}{% endmacro %}{{ f(" + LONG + ") }}",
        "{% set a = " + LONG + " %}{% for _ in range(9999) %}{{ a }}{% endfor %}",
        *(
            f"{{{{ {expression} }}}}"
            for expression in [
                "'a' * 10**10",
                "[1] * 10**10",
                "9 ** (9 ** 9)",
                "5 | round(-1000000000)",
                "'a' | center(10**10)",
                "'a'.zfill(10**10)",
                "'\t'.expandtabs(10**9)",
                "(1).to_bytes(10**10, 'big')",
                "'a\nb' | indent(10**10)",
                "[[1]] | tojson(indent=10**10)",
                "'%9999999999s' % 'a'",
                "'%*s' | format(10**10, 'a')",
                "'{:9999999999}'.format('a')",
                "'{:{}}'.format('a', 10**10)",
                f"('{{0}}' * 99999).format({LONG})",
                "strftime_now('%999999999Y')",
                f"{LONG} | replace('a', {LONG})",
                f"{LONG}.replace('', {LONG})",
                f"{LONG}.join({LONG})",
                f"range(99999) | join({LONG})",
                f"{LONG}.translate({{97: {LONG}}})",
                f"range(9999) | map(attribute='x', default={LONG}) | join",
                "[1] | batch(10**10, 1) | list",
                "[1] | slice(10**10) | list",
                f"{LONG} | groupby('a', {LONG})",
                "('a' * 4 * 10**6) | selectattr('a') | list",
                "('<>' * 10**6) | striptags",
                "('a' * 10**6).strip('b' * 10**6 + 'a')",
            ]
        ),
    ],
)
def test_a_huge_value_is_refused_before_it_is_built(template):
    render("{{ 'warm' }}")
    tracemalloc.start()
    try:
        with pytest.raises(tokmill.LimitError):
            render(template)
        assert tracemalloc.get_traced_memory()[1] < 64 << 20
    finally:
        tracemalloc.stop()


def test_the_limits_grow_with_the_conversation():
    assert len(render("{{ messages[0].content | trim | tojson(indent=4) }}", [user("a" * 5_000_000)])) == 5_000_002
    chat = tokenizer_for(CHATML).chat([user("a"), assistant("b")] * 1000)
    assert trained(chat) == ["b<|im_end|>"] * 1000


def test_a_message_that_holds_itself_is_refused():
    message = user([])
    message["content"].append(message)
    with pytest.raises(tokmill.LimitError, match="holds itself"):
        render(CHATML, [message])
