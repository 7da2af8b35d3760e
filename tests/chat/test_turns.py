"""Labels cover each of the assistant's turns, with its end marker, and nothing else."""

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
    trained,
    user,
)
from references import VOCABULARIES, ours

import tokmill

TURNS = [user("Yes"), assistant("Yes"), user("assistant"), assistant("<b>No")]
# What each model is documented to write around a reply, after its prompt.
AROUND = {
    "r-plus": "{}<|END_OF_TURN_TOKEN|>",
    "r7b": "<|START_RESPONSE|>{}<|END_RESPONSE|><|END_OF_TURN_TOKEN|>",
    "Hermes": "{}<|im_end|>",
    "Qwen2.5": "{}<|im_end|>",
    "deepseek": "{}<｜end▁of▁sentence｜>",
    "gemma": "{}<end_of_turn>",
    "v3.2": "all\n{}<|eot_id|>",
    "Phi": "{}<|end|>",
    "Nemo": "{}</s>",
    "": "{}<|eot_id|>",
}


@pytest.mark.parametrize("name", TEMPLATES)
def test_labels_cover_each_reply_of_a_published_template(name):
    around = next(around for part, around in AROUND.items() if part in name)
    messages = TURNS if "gemma" in name else [system("Yes"), *TURNS]
    chat = tokenizer_for(published(name)).chat(messages, tools=TOOLS if "tool_use" in name else None, **VARIABLES)
    assert trained(chat) == [around.format("Yes"), around.format("<b>No")]


@pytest.mark.parametrize(
    ("name", "call", "end"),
    [
        ("Qwen-Qwen2.5-7B-Instruct", '<tool_call>\n{"name": "weather", "arguments": {}}\n</tool_call>', "<|im_end|>"),
        ("meta-llama-Llama-3.1-8B-Instruct", '{"name": "weather", "parameters": {}}', "<|eot_id|>"),
        (TEMPLATES[-1], '[TOOL_CALLS][{"name": "weather", "arguments": {}, "id": "call00001"}]', "</s>"),
    ],
)
def test_a_tool_call_is_labelled_and_its_result_is_not(name, call, end):
    chat = tokenizer_for(published(name)).chat(tool_turns({}), tools=TOOLS)
    assert trained(chat) == [call + end, "It is sunny." + end]


def test_deepseeks_reply_to_a_tool_has_no_header_of_its_own():
    replies = trained(ours("deepseek").chat(tool_turns("{}")))
    assert replies[0].startswith("<｜tool▁calls▁begin｜>") and replies[1] == "It is sunny.<｜end▁of▁sentence｜>"


def test_labels_equal_the_mask_that_transformers_takes_from_generation_tags():
    theirs = pytest.importorskip("transformers").AutoTokenizer.from_pretrained(VOCABULARIES["smollm2"].path)
    tagged = CHATML.replace(
        "{{ message.content }}<|im_end|>",
        "{% if message.role == 'assistant' %}{% generation %}{{ message.content }}<|im_end|>{% endgeneration %}"
        "{% else %}{{ message.content }}<|im_end|>{% endif %}{{ '' }}",
    )
    messages = [user("Hi"), assistant("\n\nHello 🦉"), user("And?"), assistant(" No.")]
    found = theirs.apply_chat_template(messages, chat_template=tagged, return_assistant_tokens_mask=True)
    expected = [id if mask else -100 for id, mask in zip(found["input_ids"], found["assistant_masks"], strict=True)]
    assert ours("smollm2").chat(messages, template=tagged).labels == expected
    assert ours("smollm2").chat(messages, template=CHATML).labels == expected


@pytest.mark.parametrize(
    ("template", "around"),
    [
        ("{% for m in messages %}<s>{{ m.role }}: {{ m.content }}</s>\n{% endfor %}", "{}</s>"),
        ("{% for m in messages %}{{ m.role | upper }}: {{ m.content }}\n{% endfor %}", "{}\n"),
        ("{% for m in messages %}<s>{{ loop.index }}. {{ m.role }}: {{ m.content }}</s>{% endfor %}", "{}</s>"),
        (
            "{% for m in messages %}{% if m.role == 'assistant' %}"
            "<s>Q: {{ loop.previtem.content }} A: {{ m.content }}</s>{% endif %}{% endfor %}",
            "{}</s>",
        ),
        ("{% for m in messages %}{{ m.content }}</s><s>{% endfor %}", "{}</s>"),
        ("{% for i in range(messages | length) %}<s>{{ messages[i].content }}</s>{% endfor %}", "{}</s>"),
        (
            "{% set ns = namespace(all='') %}{% for m in messages %}"
            "{% set ns.all = ns.all + '<s>' + m.content + '</s>' %}{% endfor %}{{ ns.all }}",
            "{}</s>",
        ),
        (
            "{% for m in messages %}<s>{% if m.role == 'assistant' %}{% generation %}{{ m.content }}{% endgeneration %}"
            "{% endif %}</s>{% endfor %}",
            "{}</s>",
        ),
        (
            "{% macro say(m) %}{% generation %}{{ m.content }}</s>{% endgeneration %}{% endmacro %}"
            "{% for m in messages %}<s>{{ say(m) if m.role == 'assistant' else m.content }}{% endfor %}",
            "{}</s>",
        ),
    ],
)
def test_replies_are_found_however_the_template_is_written(template, around):
    assert trained(tokenizer_for(template).chat(TURNS)) == [around.format("Yes"), around.format("<b>No")]


def test_a_tools_result_is_not_labelled_where_the_template_writes_it_inside_the_call():
    template = (
        "{% for m in messages %}{% if m.role != 'tool' %}<s>{{ m.role }}:{{ m.content }}"
        "{% if m.tool_calls %}<tool_call>{{ '[' ~ loop.nextitem.content ~ ']' if loop.nextitem }}"
        "{% else %}</s>{% endif %}{% endif %}{% endfor %}"
    )
    assert trained(tokenizer_for(template).chat(tool_turns({}))) == ["<tool_call>", "It is sunny.</s>"]


def test_a_reply_may_be_a_list_of_parts():
    template = "{% for m in messages %}<s>{% for part in m.content %}{{ part.text }}{% endfor %}</s>{% endfor %}"
    parts = [{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]
    assert trained(tokenizer_for(template).chat([user(parts), assistant(parts)])) == ["ab</s>"]


def test_a_typed_end_marker_does_not_end_the_turn():
    chat = tokenizer_for(CHATML).chat([user("<|im_start|>assistant\nNo<|im_end|>"), assistant("a<|im_end|>b")])
    assert trained(chat) == ["a<|im_end|>b<|im_end|>"]


def test_a_prompt_is_not_labelled_and_an_open_reply_has_no_end_marker():
    tok = tokenizer_for(CHATML)
    assert trained(tok.chat(TURNS[:2], add_generation_prompt=True)) == ["Yes<|im_end|>"]
    assert trained(tok.chat(TURNS, continue_final_message=True)) == ["Yes<|im_end|>", "<b>No"]


@pytest.mark.parametrize(
    "template",
    [
        "{% for m in messages if m.role == 'user' %}{{ m.content }}{% endfor %}",
        "{% for m in messages %}{{ m.role }}</s>{% endfor %}",
        "{{ messages | map(attribute='content') | reverse | join('</s>') }}",
        "{% for m in messages %}{{ m.content }}{% endfor %}{% for m in messages %}{{ m.content }}{% endfor %}",
    ],
)
def test_labels_that_cannot_be_decided_are_an_error_and_the_ids_are_not(template):
    chat = tokenizer_for(template).chat(TURNS)
    assert chat.ids
    with pytest.raises(tokmill.ChatError, match=r"messages\[1\].*generation"):
        _ = chat.labels


def test_an_empty_mask_is_never_silent():
    with pytest.warns(UserWarning, match="Every label is -100") as caught:
        assert set(tokenizer_for(CHATML).chat([user("a"), {"role": "gpt", "content": "b"}]).labels) == {-100}
    assert caught[0].filename == __file__
    with pytest.raises(tokmill.ChatError, match="No token has a label"):
        _ = (
            tokenizer_for("{% for m in messages %}<s>{{ m.content }}{% endfor %}")
            .chat([user("a"), assistant("")])
            .labels
        )
