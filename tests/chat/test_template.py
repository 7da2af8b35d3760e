"""The text is that of transformers, and so are the ids wherever no message spells a marker."""

import dataclasses
import enum
import functools
import pickle

import numpy as np
import pytest
from conversations import (
    CHATML,
    TEMPLATES,
    TOOLS,
    VARIABLES,
    assistant,
    published,
    system,
    tokenizer_for,
    tool_turns,
    user,
)
from msgspec.structs import replace
from references import VOCABULARIES, ours

import tokmill

PARTS = [{"type": "text", "text": "Look"}, {"type": "image"}]
CONVERSATIONS = [
    [user("Hi")],
    [system('Be <b>brief</b> & "kind".'), user("  Zürich?\n"), assistant("\nIn Switzerland. "), user("🦉")],
    [user("2 + 2?"), assistant("<think>Add.</think>4"), user("Again"), assistant("4")],
    [user("One"), user("Two"), assistant("")],
    [user(PARTS), {**assistant("Seen"), "reasoning": "Hm", "tool_calls": None}],
    tool_turns({"city": "Zürich"}),
    tool_turns('{"city": "Zürich"}', content=None),
    [system("Use tools."), *tool_turns('{"city": "Zürich"}', content="One moment.")],
]
SETTINGS = [
    {},
    {"add_generation_prompt": True, "tools": TOOLS},
    {"continue_final_message": True, "tools": []},
    {"tools": TOOLS, "documents": [{"title": "A", "text": "B"}], "builtin_tools": ["weather"]},
]


@functools.cache
def auto(folder):
    return pytest.importorskip("transformers").AutoTokenizer.from_pretrained(folder)


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """Its vocabulary does not matter for the text, but its bos and eos do."""
    folder = tmp_path_factory.mktemp("reference")
    tokenizer_for(CHATML).save(folder)
    return auto(folder)


def compare(tok, expected_of):
    """The number of cases that both render."""
    rendered = 0
    for messages in CONVERSATIONS:
        for settings in SETTINGS:
            try:
                expected = expected_of(messages, **settings, **VARIABLES)
            except Exception:
                with pytest.raises(tokmill.ChatError):
                    tok.chat(messages, **settings, **VARIABLES)
                continue
            chat = tok.chat(messages, **settings, **VARIABLES)
            assert chat.text == expected
            if "</think>" not in str(messages):
                assert chat.ids == tok.encode(expected, special="parse")
            rendered += 1
    return rendered


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_published_template_gives_the_text_of_transformers_and_fails_where_that_fails(name, reference):
    template = published(name)
    expected_of = functools.partial(reference.apply_chat_template, chat_template=template, tokenize=False)
    assert compare(tokenizer_for(template), expected_of) >= 8


@pytest.mark.parametrize("name", ["deepseek", "smollm2"])
def test_a_models_own_template_gives_the_text_and_ids_of_transformers(name):
    theirs = auto(VOCABULARIES[name].path)
    assert compare(ours(name), functools.partial(theirs.apply_chat_template, tokenize=False)) >= 8
    messages = CONVERSATIONS[1]
    assert ours(name).chat(messages).ids == theirs.apply_chat_template(messages)["input_ids"]


@pytest.mark.parametrize(
    "template",
    [
        "{{ messages | tojson }}{{ messages | tojson(indent=2, ensure_ascii=True, sort_keys=True) }}{{ messages }}",
        "{% for m in messages %}{% if loop.index == 1 %}{% continue %}{% endif %}{{ m.role }}{% break %}{% endfor %}",
        "  {% if true %}\n  a {{ strftime_now('%Y') }}\n  {% endif %}\n{# note #}\nb\n",
        "{% set x = 1 %}{% generation %}{% set x = 2 %}{{ x }}{% endgeneration %}{{ x }}",
        "{{ ('<a>' | safe) + messages[0].content + '<b>' }}{{ '<c>' ~ 1 ~ none ~ missing }}{{ '<s>' | e }}",
        "{{ 2 ** 10 }} {{ 7 % 4 }} {{ 1.5 * 2 + 1 }} {{ '<s>' * 2 }} {{ [1] * 2 + [3] }} {{ '%s|%03d' % ('<s>', 4) }}",
        "{{ '<s>{0}{x:>4}'.format('a', x=1) }} {{ '<s>'.join(['a', 'b']) }} {{ '<s>abc'[1:-1] }} {{ '<s>'[::-1] }}",
        "{{ messages | map(attribute='role') | map('upper') | join('<s>') }} {{ [[1], [2]] | sum(start=[]) }}",
        "{{ dict(a=1) }} {{ dict.fromkeys('ab') }} {{ messages[0].get('no', '<s>') }} {{ 2.567 | round(1) }}",
        "{% macro f(a) %}<s>{{ a }}{{ varargs }}{{ caller() }}{% endmacro %}{% call f(1, 2) %}</s>{% endcall %}",
        "{% for x in [[1, [2]], 3] recursive %}<s>{{ loop(x) if x is iterable else x }}{% endfor %}",
        "{% for a, b in {'<s>': 1}.items() if b %}{{ a }}{% else %}none{% endfor %}{{ pad_token is defined }}",
        "{% set c = cycler('a', 'b') %}{% for m in messages %}{{ c.next() }}{{ loop.cycle(1, 2) }}{% endfor %}",
        "{{ no | trim }}{{ no | upper }}{{ no | replace('a', '<s>') }}{{ no | join }}{{ no | list }}{{ no | string }}",
        "{{ messages | select | list | length }}{{ no | map('upper') | list }}{{ no | items | list }}{{ no | length }}",
        "{% filter upper %}<s>a{% endfilter %}{% set b | trim %} <s> {% endset %}{{ b }}{{ b.center(9) }}",
    ],
)
def test_the_template_language_is_that_of_transformers(template, reference):
    messages = [user("<é & 'x'>"), assistant("b")]
    expected = reference.apply_chat_template(messages, chat_template=template, tokenize=False)
    assert tokenizer_for(CHATML).chat(messages, template=template).text == expected


def test_objects_become_plain_data_as_in_transformers(reference):
    class Role(enum.StrEnum):
        USER = "user"

    @dataclasses.dataclass
    class Message:
        role: Role
        content: list
        name: str | None = None

    messages = [Message(Role.USER, [np.zeros(2), np.int64(3), (1.5, True)])]
    expected = reference.apply_chat_template(messages, chat_template="{{ messages }}", tokenize=False)
    assert tokenizer_for(CHATML).chat(messages, template="{{ messages }}").text == expected


def test_the_frames_bos_is_never_added_to_the_templates():
    tok = ours("llama2")
    ids = tok.chat([user("Hi")], template="{{ bos_token }}[INST] {{ messages[0].content }} [/INST]").ids
    assert ids[0] == tok.bos_id and ids.count(tok.bos_id) == 1


def test_a_template_is_chosen_by_name_or_by_the_presence_of_tools():
    templates = {"default": "{{ 'plain' }}", "tool_use": "{{ 'tools' }}", "rag": "{{ 'rag' }}"}
    tok = tokmill.Tokenizer.from_spec(replace(tokenizer_for(CHATML).spec, chat_templates=templates))
    assert tok.chat([user("a")]).text == "plain"
    assert tok.chat([user("a")], tools=TOOLS).text == "tools"
    assert tok.chat([user("a")], template="rag").text == "rag"
    with pytest.raises(tokmill.ChatError, match="'chat.jinja' is neither.*'rag'"):
        tok.chat([user("a")], template="chat.jinja")


def test_a_tokenizer_with_no_template_says_how_to_give_one():
    tok = tokmill.Tokenizer.from_spec(replace(tokenizer_for(CHATML).spec, chat_templates={}))
    with pytest.raises(tokmill.ChatError, match="no chat template. Pass as template="):
        tok.chat([user("a")])


def test_continuing_leaves_the_callers_messages_alone():
    messages = [user("a"), assistant("Once upon")]
    chat = tokenizer_for(CHATML).chat(messages, continue_final_message=True)
    assert chat.text.endswith("assistant\nOnce upon") and messages[1] == assistant("Once upon")


def test_a_chat_pickles_without_its_tokenizer():
    chat = tokenizer_for(CHATML).chat([user("a"), assistant("b")])
    data = pickle.dumps(chat)
    copy = pickle.loads(data)
    assert (copy.text, copy.ids, copy.labels) == (chat.text, chat.ids, chat.labels) and len(data) < 2000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"messages": "Hi"}, "messages must be a list"),
        ({"messages": user("Hi")}, "messages must be a list"),
        ({"messages": []}, "is empty"),
        ({"messages": [user("a"), None]}, r"messages\[1\] must be a dict"),
        ({"messages": [[user("a")]]}, r"messages\[0\] must be a dict"),
        ({"messages": [{"from": "human", "value": "a"}]}, r'messages\[0\] has no "role"'),
        ({"messages": [user(b"a")]}, "bytes"),
        ({"tools": TOOLS[0]}, "tools must be a list"),
        ({"tools": ["weather"]}, r"tools\[0\] must be a dict"),
        ({"add_generation_promt": True}, "Did you mean add_generation_prompt"),
        ({"chat_template": CHATML}, "Did you mean template"),
        ({"max_length": 10}, "Cut or pad"),
        ({"template": b"{{ 1 }}"}, "template must be a str"),
        ({"template": "a\n{% for %}"}, "at line 2"),
        ({"template": "{{ raise_exception('No\\nway\x1b') }}"}, r"refuses this conversation: No way\\x1b$"),
        ({"add_generation_prompt": True, "continue_final_message": True}, "only one"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message):
    with pytest.raises(tokmill.TokmillError, match=message):
        tokenizer_for(CHATML).chat(**{"messages": [user("a")]} | arguments)
