"""Conversations for the chat tests, and small tokenizers that know each published template's markers."""

import functools
import re

from outside import data

from tokmill import Tokenizer
from tokmill.bytelevel import ALPHABET
from tokmill.spec import BPE, AddedToken, ByteLevel, Spec

CHATML = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
TEMPLATES = """
    CohereForAI-c4ai-command-r-plus-tool_use CohereForAI-c4ai-command-r7b-12-2024-tool_use
    NousResearch-Hermes-2-Pro-Llama-3-8B-tool_use NousResearch-Hermes-3-Llama-3.1-8B-tool_use Qwen-Qwen2.5-7B-Instruct
    deepseek-ai-DeepSeek-R1-Distill-Llama-8B deepseek-ai-DeepSeek-R1-Distill-Qwen-32B
    fireworks-ai-llama-3-firefunction-v2 google-gemma-2-2b-it llama-cpp-deepseek-r1 meetkai-functionary-medium-v3.1
    meetkai-functionary-medium-v3.2 meta-llama-Llama-3.1-8B-Instruct meta-llama-Llama-3.2-3B-Instruct
    meta-llama-Llama-3.3-70B-Instruct microsoft-Phi-3.5-mini-instruct mistralai-Mistral-Nemo-Instruct-2407
""".split()  # noqa: SIM905
MARKER = r"<\|\w+\|>|<｜[^｜]+｜>|<\w+_of_turn>|\[/?[A-Z_]{4,}\]|</?tool_call>|</?think>"
VARIABLES = {"functions": "[]", "datetime": "Monday", "date_string": "1 May 2025"}
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "weather",
            "description": "The weather <now> in a city, in °C.",
            "parameters": {
                "type": "object",
                "properties": {"city": {"type": "string", "description": "Its name."}},
                "required": ["city"],
            },
        },
    }
]


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def system(content):
    return {"role": "system", "content": content}


def tool_turns(arguments, result="Sunny", content=""):
    call = {"id": "call00001", "type": "function", "function": {"name": "weather", "arguments": arguments}}
    return [
        user("Weather in Zürich?"),
        {"role": "assistant", "content": content, "tool_calls": [call]},
        {"role": "tool", "name": "weather", "tool_call_id": "call00001", "content": result},
        assistant("It is sunny."),
    ]


def published(name):
    return data(f"vocab/chat_templates/{name}.jinja").read_text(encoding="utf-8")


def spec_for(template, extra=()):
    """One token for each byte, and then the markers. Only <s> and </s> are flagged as special."""
    markers = dict.fromkeys(["<s>", "</s>", *re.findall(MARKER, template), *extra])
    return Spec(
        BPE({character: byte for byte, character in enumerate(ALPHABET)}, []),
        splitters=(ByteLevel(),),
        decoders=(ByteLevel(),),
        added=tuple(AddedToken(text, id, special=id < 258) for id, text in enumerate(markers, 256)),
        roles={"bos": "<s>", "eos": "</s>"},
        chat_templates={"default": template},
    )


@functools.cache
def tokenizer_for(template, extra=()):
    return Tokenizer.from_spec(spec_for(template, extra))


def markers_in(tok, ids):
    return [tok.token(id) for id in ids if id >= 256]


def trained(chat):
    """The text of each run of labelled tokens."""
    runs = []
    for position, (label, (id, start, end)) in enumerate(zip(chat.labels, chat.spans, strict=True)):
        assert label in (-100, id)
        if label != -100:
            if position and chat.labels[position - 1] != -100:
                start = runs.pop()[0]
            runs.append((start, end))
    return [chat.text[start:end] for start, end in runs]
