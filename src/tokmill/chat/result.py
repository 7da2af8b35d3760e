"""`Tokenizer.chat` and what it returns."""

from __future__ import annotations

import warnings
from bisect import bisect_left
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from tokmill.chat.continuing import render_open
from tokmill.chat.conversation import Conversation
from tokmill.chat.template import Range, Rendering, Template
from tokmill.chat.tracing import FOREIGN_RUN, mask_of
from tokmill.chat.turns import Replies
from tokmill.errors import ArgumentError, ArgumentTypeError, ChatError

if TYPE_CHECKING:
    from tokmill.engine.interface import Policy
    from tokmill.tokenizer import Tokenizer

IGNORED = -100  # the label that PyTorch's cross entropy skips
_KEPT_TEMPLATES = 32
_START = itemgetter(1)


class Chat:
    """A conversation's `text` and `ids`. Its `spans` and `labels` are worked out when they are first asked for."""

    def __init__(
        self, tokenizer: Tokenizer, template: Template, policy: Policy, conversation: Conversation, rendering: Rendering
    ) -> None:
        self._tokenizer, self._template, self._conversation = tokenizer, template, conversation
        self._rendering = rendering
        self._policy = policy.within([run.span() for run in FOREIGN_RUN.finditer(mask_of(rendering.text))])
        self.text: str = str.__str__(rendering.text)
        self.ids: list[int] = tokenizer.encode(self.text, special=self._policy)

    @cached_property
    def spans(self) -> list[tuple[int, int, int]]:
        """`(id, start, end)` in `text`, for each of `ids`."""
        return self._tokenizer.spans(self.text, special=self._policy)

    @cached_property
    def labels(self) -> list[int]:
        """`ids`, with -100 outside what the assistant says. Its end marker is part of what it says."""
        ranges, markers = self._replies
        if isinstance(ranges, ChatError):
            raise ChatError(str(ranges))
        spans, labels = self.spans, [IGNORED] * len(self.spans)
        for start, end in ranges:
            first, last = bisect_left(spans, start, key=_START), bisect_left(spans, end, key=_START)
            # A token may reach into a reply from its header. So may a marker, by the white space that it swallows.
            while first and spans[first - 1][2] > start and spans[first - 1][0] not in markers:
                first -= 1
            labels[first:last] = (id for id, _, _ in spans[first:last])
        if labels.count(IGNORED) == len(labels):
            self._report_no_labels(bool(ranges))
        return labels

    @cached_property
    def _replies(self) -> tuple[list[Range] | ChatError, frozenset[int]]:
        """Where the assistant speaks, or why that is unknown; and which of the ids are markers."""
        markers = frozenset(self._template.markers.ids.values()).intersection(self.ids)
        try:
            replies = Replies(self._template, self._conversation, self._conversation.messages, self._rendering)
            return replies.ranges(), markers
        except ChatError as error:
            return error, markers

    @staticmethod
    def _report_no_labels(has_replies: bool) -> None:
        if has_replies:
            raise ChatError("No token has a label: the assistant's messages are empty. Give them content.")
        warnings.warn('Every label is -100, since no message has the role "assistant".', stacklevel=4)

    def __repr__(self) -> str:
        return f"<Chat of {len(self.text):,} characters, {len(self.ids):,} ids>"

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the results, not the tokenizer."""
        return {name: getattr(self, name) for name in ("text", "ids", "spans", "_replies")}


def chat(
    tokenizer: Tokenizer,
    messages: Any,
    tools: Any,
    add_generation_prompt: bool,
    continue_final_message: bool | str,
    template: str | None,
    variables: Mapping[str, Any],
) -> Chat:
    if add_generation_prompt and continue_final_message:
        raise ArgumentError(
            "add_generation_prompt starts a new reply, and continue_final_message goes on with the last. Pass only one."
        )
    conversation = Conversation(messages, tools, variables)
    source = _source(tokenizer.spec.chat_templates, template, tools is not None)
    for name in variables:
        if (remedy := _remedy(name)) and name not in source:
            raise ArgumentError(f"{name} is neither an argument of chat() nor a variable of the template. {remedy}")
    compiled, policy = prepared(tokenizer, source)
    if continue_final_message:
        field = continue_final_message if isinstance(continue_final_message, str) else "content"
        rendering = render_open(compiled, conversation, field)
    else:
        rendering = compiled.render(conversation, conversation.messages, add_generation_prompt)
    return Chat(tokenizer, compiled, policy, conversation, rendering)


def prepared(tokenizer: Tokenizer, source: str) -> tuple[Template, Policy]:
    """A compiled template, and the policy that keeps its markers as text. The tokenizer holds on to the latest."""
    kept = vars(tokenizer).setdefault("_chat_templates", {})
    found = kept.get(source)
    if found is None:
        # transformers gives a template only the roles that the files state.
        template = Template(source, tokenizer.spec, tokenizer.spec.roles or tokenizer.roles)
        if len(kept) >= _KEPT_TEMPLATES:
            kept.clear()
        found = kept[source] = template, tokenizer.policy(dict.fromkeys(template.markers.ids, "text"))
    return found


@lru_cache
def _remedy(name: str) -> str | None:
    """Any unknown argument is a variable of the template, so a misspelled one would be ignored without a word."""
    if name in ("max_length", "truncation", "padding"):
        return "Cut or pad .ids and .labels yourself."
    close = get_close_matches(name, ("add_generation_prompt", "continue_final_message", "template", "tools"), 1, 0.75)
    return f"Did you mean {close[0]}?" if close else None


def _source(templates: Mapping[str, str], template: str | None, has_tools: bool) -> str:
    if template is None:
        name = "tool_use" if has_tools and "tool_use" in templates else "default"
        if name in templates:
            return templates[name]
        problem = f"This tokenizer has no {'default ' if templates else ''}chat template."
    elif not isinstance(template, str):
        raise ArgumentTypeError(f"template must be a str, not {type(template).__name__}. Read a file's text first.")
    elif template in templates:
        return templates[template]
    elif "{" in template:
        return template
    else:
        problem = f"{template[:80]!r} is neither a Jinja template nor the name of one."
    names = f", or one of these names: {', '.join(map(repr, templates))}" if templates else ""
    raise ChatError(f"{problem} Pass as template= the text of a Jinja template{names}.")
