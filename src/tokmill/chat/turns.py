"""Finds what the assistant says in a rendered conversation.

A template's generation blocks say so, if it has any. Otherwise a turn is what the template writes for the message,
less the header that a prompt would end with, and less whatever follows the end marker. A trial reply shows both.
"""

from os.path import commonprefix
from typing import NamedTuple, NoReturn

from tokmill.chat.conversation import Conversation, Message
from tokmill.chat.markers import Markers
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


class Replies:
    """The assistant's part of one rendering of `messages`."""

    def __init__(
        self, template: Template, conversation: Conversation, messages: list[Message], rendering: Rendering
    ) -> None:
        self._template, self._conversation, self._messages = template, conversation, messages
        self._markers, self._eos = template.markers, template.roles.get("eos")
        self._rendering, self._text, self._turns = rendering, rendering.text, rendering.turns()

    def ranges(self) -> list[Range]:
        generated = [] if self._template.hides_generation else self._rendering.generated()
        if any(start < end for start, end in generated):
            return [(start, self._with_end_marker(start, end)) for start, end in generated]
        shapes: dict[str | None, Shape] = {}
        ranges = []
        for index, message in enumerate(self._messages):
            if message["role"].lower() in ASSISTANT_ROLES:
                before = self._messages[index - 1]["role"] if index else None
                start, end = self._turn(index)
                if before not in shapes or not _fits(self._markers, shapes[before].header, self._text[start:end]):
                    self._limit_prefixes(index if before in shapes else 0, index)
                    shapes[before] = self.shape(index)
                ranges += self._without_results(index, *self._said(start, end, shapes[before]))
        return ranges

    def shape(self, index: int) -> Shape:
        """Tries a reply in place of a message, in the form that its content has."""
        history, message = self._messages[:index], self._messages[index]
        has_parts = isinstance(message.get("content"), list | tuple)
        reply = {"role": message["role"], "content": [{"type": "text", "text": _TRIAL}] if has_parts else _TRIAL}
        messages = [*history, reply]
        trial = Replies(self._template, self._conversation, messages, self._render(messages, False, index))
        prompt = self._render(history, True, index).text if history else ""
        start, end = trial._turn(index)
        position = trial._text.find(_TRIAL, start, end)
        if position < 0:
            _undecidable(index, "it does not write that message's content")
        lead = trial._text[start:position]
        sizes = range(min(len(lead), _LONGEST_HEADER), 0, -1)
        prompted = next((lead[:size] for size in sizes if prompt.endswith(lead[:size])), "")
        closing = trial._adjoining_markers(position + len(_TRIAL), end)
        end_marker = self._eos if self._eos in closing else closing[-1] if closing else None
        return Shape(prompted if prompted.strip() else lead, closing, end_marker)

    def _render(self, messages: list[Message], add_generation_prompt: bool, index: int) -> Rendering:
        try:
            return self._template.render(self._conversation, messages, add_generation_prompt)
        except ChatError:
            _undecidable(index, "it cannot render the conversation up to there")

    def _prefix(self, count: int, index: int) -> str:
        self._limit_prefixes(count, index)
        return self._render(self._messages[:count], False, index).text if count else ""

    @staticmethod
    def _limit_prefixes(count: int, index: int) -> None:
        if count > MAX_PREFIX_MESSAGES:
            _undecidable(index, f"it must be run again for each reply, and {MAX_PREFIX_MESSAGES} messages is the limit")

    def _turn(self, index: int) -> Range:
        """All that the template writes for a message: in its loop, or else from one prefix's end to the next's."""
        written = self._turns.get(id(self._messages[index]), [])
        if len(written) > 1:
            _undecidable(index, "it writes that message in several places")
        if written:
            start, end = written[0]
        else:
            before, after = self._prefix(index, index), self._prefix(index + 1, index)
            start, end = len(before), len(after)
            if not (after.startswith(before) and after[start:].strip() and after.startswith(self._text[:end])):
                _undecidable(index, "it does not write one message after another")
        return start, min(end, len(self._text))

    def _said(self, start: int, end: int, shape: Shape) -> Range:
        start += _shared(self._markers, shape.header, self._text[start:end])
        markers = own_markers(self._text, self._markers, start, end)
        if ends := [match.end() for match in markers if match[0] == shape.end_marker]:
            return start, ends[-1]
        if markers and not self._text[markers[-1].end() : end].strip():
            return start, markers[-1].end()
        is_followed_by_eos = self._adjoining_markers(end, end + _NEARBY)[:1] == [self._eos]
        return start, self._with_end_marker(start, end) if is_followed_by_eos else end

    def _without_results(self, index: int, start: int, end: int) -> list[Range]:
        """Some templates write the tools' results inside the turn that calls them."""
        messages, stop = self._messages, index + 1
        while stop < len(messages) and messages[stop]["role"] == "tool" and id(messages[stop]) not in self._turns:
            stop += 1
        if stop == index + 1 or id(messages[index]) not in self._turns:
            return [(start, end)]
        first, last = (len(commonprefix([self._prefix(count, index), self._text])) for count in (index + 1, stop))
        if first <= start:
            _undecidable(index, "it does not write one message after another")
        return [(start, min(first, end)), *([(last, end)] if last < end else [])]

    def _with_end_marker(self, start: int, end: int) -> int:
        """The end of a range, moved past the marker that follows it unless it ends with one."""
        inside = own_markers(self._text, self._markers, start, end)
        if inside and not self._text[inside[-1].end() : end].strip():
            return end
        following = self._adjoining_markers(end, end + _NEARBY)
        return self._text.index(following[0], end) + len(following[0]) if following else end

    def _adjoining_markers(self, start: int, end: int) -> list[str]:
        """The template's markers that follow `start`, after any white space, with nothing between them."""
        found: list[str] = []
        for match in own_markers(self._text, self._markers, start, end):
            gap = self._text[start : match.start()]
            if gap.strip() or (gap and found):
                break
            found.append(match[0])
            start = match.end()
        return found


def _shared(markers: Markers, header: str, turn: str) -> int:
    """How much of the header the turn begins with, in whole markers."""
    if turn.startswith(header):
        return len(header)
    shared = len(commonprefix([header, turn]))
    return next(
        (match.start() for match in markers.pattern.finditer(header) if match.start() < shared < match.end()), shared
    )


def _fits(markers: Markers, header: str, turn: str) -> bool:
    """A header may end with markers that only the last reply has, such as `<think>`."""
    return not markers.pattern.sub("", header[_shared(markers, header, turn) :]).strip()


def _undecidable(index: int, reason: str) -> NoReturn:
    raise ChatError(
        f"Cannot tell where the chat template puts the reply in messages[{index}]: {reason}. For labels, pass a "
        "template that has {% generation %} and {% endgeneration %} around each reply."
    ) from None
