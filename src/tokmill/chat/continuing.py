"""Leaves the last message open, for the model to go on with it."""

from typing import Any

from tokmill.chat.conversation import REASONING_FIELDS, Conversation
from tokmill.chat.template import Rendering, Template
from tokmill.chat.tracing import mask_of, traced
from tokmill.errors import ChatError

_TAG = "TOKMILL_CONTINUES_HERE"  # followed by a space, which shows whether the template trims


def render_open(template: Template, conversation: Conversation, field: str) -> Rendering:
    """Renders up to the end of the last message's `field`."""
    last = conversation.messages[-1]
    value = last.get(field)
    if isinstance(value, list | tuple):
        holders = [(part, "text") for part in value if isinstance(part, dict) and "text" in part][-1:]
    else:
        names = REASONING_FIELDS if field in REASONING_FIELDS else (field,)
        holders = [(last, name) for name in names if last.get(name) == value]
    said: Any = holders[0][0].get(holders[0][1]) if holders else None
    if not isinstance(said, str):
        raise ChatError(f"continue_final_message is set, but the last message has no text in {field!r}. Give it some.")
    for holder, name in holders:
        holder[name] += _TAG + " "
    rendering = template.render(conversation, conversation.messages, False)
    text = rendering.text
    end = text.rfind(_TAG)
    if end < 0 or said.strip() not in text:
        raise ChatError(
            f"continue_final_message is set, but the chat template drops or changes the last message's {field!r}. "
            "Use add_generation_prompt, or another template."
        )
    if not text.startswith(" ", end + len(_TAG)):
        end = len(text[:end].rstrip())
    rendering.text = traced(text[:end], mask_of(text)[:end])
    return rendering
