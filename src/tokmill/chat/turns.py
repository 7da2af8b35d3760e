"""Finds what the assistant says in a rendered conversation.

A template's generation blocks say so, if it has any. Otherwise a turn is what the template writes for the message,
less the header that a prompt would end with, and less whatever follows the end marker. A trial reply shows both.
"""

from os.path import commonprefix
from typing import NamedTuple, NoReturn

from tokmill.chat.conversation import Conversation, Message
from tokmill.chat.template import Range, Rendering, Template
from tokmill.chat.tracing import own_markers
from tokmill.errors import ChatError

ASSISTANT_ROLES = ("assistant", "model", "chatbot")
MAX_PREFIX_MESSAGES = 500  # rendering each prefix of the conversation takes quadratic time
_TRIAL = "7402958163"  # digits, which no change of case or escaping alters
_LONGEST_HEADER = 1000
_NEARBY = 100  # characters in which to look for an end marker


class Shape(NamedTuple):
    """What the template puts before a reply, the markers that close it, and the one of them that ends the turn."""

    header: str
    closing: list[str]
    end_marker: str | None


def assistant_ranges(template: Template, conversation: Conversation, rendering: Rendering) -> list[Range]:
    text, messages = rendering.text, conversation.messages
    generated = [] if template.hides_generation else rendering.generated()
    if any(start < end for start, end in generated):
        return [(start, _with_end_marker(template, text, start, end)) for start, end in generated]
    turns = rendering.turns()
    shapes: dict[str | None, Shape] = {}
    ranges = []
    for index, message in enumerate(messages):
        if message["role"].lower() in ASSISTANT_ROLES:
            before = messages[index - 1]["role"] if index else None
            start, end = _turn(template, conversation, messages, index, text, turns)
            if before not in shapes or not _fits(template, shapes[before].header, text[start:end]):
                if before in shapes and index > MAX_PREFIX_MESSAGES:
                    _undecidable(
                        index, f"each reply has its own header, and {MAX_PREFIX_MESSAGES} messages is the limit"
                    )
                shapes[before] = reply_shape(template, conversation, messages[:index], message["role"])
            ranges.append(_said(template, text, start, min(end, len(text)), shapes[before]))
    return sorted(ranges)


def reply_shape(template: Template, conversation: Conversation, history: list[Message], role: str) -> Shape:
    messages = [*history, {"role": role, "content": _TRIAL}]
    try:
        trial = template.render(conversation, messages, False)
        prompt = template.render(conversation, history, True).text if history else ""
    except ChatError:
        _undecidable(len(history), "it cannot render the conversation up to there")
    text = trial.text
    start, end = _turn(template, conversation, messages, len(history), text, trial.turns())
    position = text.find(_TRIAL, start, end)
    if position < 0:
        _undecidable(len(history), "it does not write that message's content")
    lead = text[start:position]
    sizes = range(min(len(lead), _LONGEST_HEADER), 0, -1)
    prompted = next((lead[:size] for size in sizes if prompt.endswith(lead[:size])), "")
    closing = _adjoining_markers(template, text, position + len(_TRIAL), end)
    eos = template.roles.get("eos")
    end_marker = eos if eos in closing else closing[-1] if closing else None
    return Shape(prompted if prompted.strip() else lead, closing, end_marker)


def _turn(
    template: Template,
    conversation: Conversation,
    messages: list[Message],
    index: int,
    text: str,
    turns: dict[int, list[Range]],
) -> Range:
    """All that the template writes for one message: in its loop, or else as the growth from one prefix to the next."""
    written = turns.get(id(messages[index]), [])
    if len(written) == 1:
        return written[0]
    if written:
        _undecidable(index, "it writes that message in several places")
    if len(messages) > MAX_PREFIX_MESSAGES:
        _undecidable(index, f"it has no plain loop over the messages, and there are over {MAX_PREFIX_MESSAGES}")
    try:
        before = template.render(conversation, messages[:index], False).text if index else ""
        after = template.render(conversation, messages[: index + 1], False).text
    except ChatError:
        _undecidable(index, "it cannot render the conversation up to there")
    if not after.startswith(before) or not after[len(before) :].strip() or not after.startswith(text[: len(after)]):
        _undecidable(index, "it does not write one message after another")
    return len(before), len(after)


def _shared(template: Template, header: str, turn: str) -> int:
    """How much of the header the turn begins with, in whole markers."""
    if turn.startswith(header):
        return len(header)
    shared = len(commonprefix([header, turn]))
    markers = template.markers.pattern.finditer(header)
    return next((match.start() for match in markers if match.start() < shared < match.end()), shared)


def _fits(template: Template, header: str, turn: str) -> bool:
    """A header may end with markers that only the last reply has, such as `<think>`."""
    return not template.markers.pattern.sub("", header[_shared(template, header, turn) :]).strip()


def _said(template: Template, text: str, start: int, end: int, shape: Shape) -> Range:
    start += _shared(template, shape.header, text[start:end])
    markers = own_markers(text, template.markers, start, end)
    last = [match for match in markers if match[0] == shape.end_marker or not text[match.end() : end].strip()]
    if last:
        return start, ([match for match in last if match[0] == shape.end_marker] or last)[-1].end()
    eos = template.roles.get("eos")
    is_followed_by_eos = _adjoining_markers(template, text, end, end + _NEARBY)[:1] == [eos]
    return start, _with_end_marker(template, text, start, end) if is_followed_by_eos else end


def _with_end_marker(template: Template, text: str, start: int, end: int) -> int:
    """The end of a range, moved past the marker that follows it unless it ends with one."""
    inside = own_markers(text, template.markers, start, end)
    if inside and not text[inside[-1].end() : end].strip():
        return end
    following = _adjoining_markers(template, text, end, end + _NEARBY)
    return text.index(following[0], end) + len(following[0]) if following else end


def _adjoining_markers(template: Template, text: str, start: int, end: int) -> list[str]:
    """The template's markers that follow `start`, after any white space, with nothing between them."""
    found: list[str] = []
    for match in own_markers(text, template.markers, start, end):
        gap = text[start : match.start()]
        if gap.strip() or (gap and found):
            break
        found.append(match[0])
        start = match.end()
    return found


def _undecidable(index: int, reason: str) -> NoReturn:
    raise ChatError(
        f"Cannot tell where the chat template puts the reply in messages[{index}]: {reason}. For labels, pass a "
        "template that has {% generation %} and {% endgeneration %} around each reply."
    ) from None
