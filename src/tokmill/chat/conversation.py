"""Checks the arguments of `chat`, and copies them as plain data: a template must never hold a caller's object."""

import dataclasses
from collections.abc import Mapping
from types import FunctionType, MethodType
from typing import Any

from tokmill.chat.budget import ITEM_WEIGHT
from tokmill.chat.functions import tool_schema
from tokmill.errors import ArgumentTypeError, ChatError, LimitError

MAX_DEPTH = 100
REASONING_FIELDS = ("reasoning_content", "thinking", "reasoning")
_EXAMPLE = '{"role": "user", "content": "Hi"}'
_SCALARS = frozenset({int, float, bool, type(None)})

Message = dict[str, Any]


class Conversation:
    """`variables` holds `tools` and `documents` too, and `size` is about the number of characters in it all."""

    __slots__ = ("messages", "size", "variables")

    def __init__(self, messages: Any, tools: Any, variables: Mapping[str, Any]) -> None:
        self.size = 0
        if not isinstance(messages, list | tuple):
            messages = _listed(messages)
        if not messages:
            raise ChatError(f"The conversation is empty. Pass at least one message, such as {_EXAMPLE}.")
        self.messages = [self._message(message, index) for index, message in enumerate(messages)]
        self.variables = {"tools": self._dicts(tools, "tools"), "documents": None}
        for name, value in variables.items():
            self.variables[name] = self._dicts(value, name) if name == "documents" else self._plain(value, 0)

    def _message(self, given: Any, index: int) -> Message:
        """As in transformers, a field that is None is left out, and reasoning goes by all the names in use."""
        message = self._plain(given, 0)
        if type(message) is not dict:
            raise ArgumentTypeError(f"messages[{index}] must be a dict such as {_EXAMPLE}, not {type(given).__name__}.")
        if isinstance(given, dict) and isinstance(given.get("content"), bytes):
            raise ArgumentTypeError(f'The "content" of messages[{index}] must be a str, not bytes. Decode it first.')
        if None in message.values():
            message = {key: value for key, value in message.items() if value is not None}
        if type(message.get("role")) is not str:
            raise ChatError(f'messages[{index}] has no "role" that is a str. Write it like {_EXAMPLE}.')
        for field in REASONING_FIELDS:
            if field in message:
                return {"thinking": message[field], **message, "reasoning_content": message[field]}
        return message

    def _dicts(self, given: Any, name: str) -> Any:
        if given is None:
            return None
        if not isinstance(given, list | tuple):
            raise ArgumentTypeError(f"{name} must be a list of dicts, not {type(given).__name__}.")
        items = self._plain([_described(item) if name == "tools" else item for item in given], 0)
        for index, item in enumerate(items):
            if type(item) is not dict:
                raise ArgumentTypeError(f"{name}[{index}] must be a dict, not {type(given[index]).__name__}.")
        return items

    def _plain(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind is str:
            self.size += len(value) + ITEM_WEIGHT
            return value
        self.size += ITEM_WEIGHT
        if kind in _SCALARS:
            return value
        if depth > MAX_DEPTH:
            raise LimitError(f"The conversation is nested over {MAX_DEPTH} deep, or holds itself. Flatten it.")
        plain, depth = self._plain, depth + 1
        if kind is dict or isinstance(value, Mapping):
            copy, size = {}, 0
            for key, item in value.items():
                if type(key) is type(item) is str:  # nearly all are, and two calls take longer than the rest
                    size += len(key) + len(item) + 2 * ITEM_WEIGHT
                    copy[key] = item
                else:
                    copy[plain(key, depth)] = plain(item, depth)
            self.size += size
            return copy
        if isinstance(value, list | tuple):
            items = [plain(item, depth) for item in value]
            return items if isinstance(value, list) else tuple(items)
        return plain(_simplified(value), depth)


def _described(tool: Any) -> Any:
    return tool_schema(tool) if isinstance(tool, FunctionType | MethodType) else tool


def _listed(messages: Any) -> list[Any]:
    if isinstance(messages, str | bytes | Mapping) or not hasattr(messages, "__iter__"):
        raise ArgumentTypeError(f"messages must be a list such as [{_EXAMPLE}], not {type(messages).__name__}.")
    return list(messages)


def _simplified(value: Any) -> Any:
    """An image or any other object becomes the name of its type, since templates only ask whether it is there."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int):
        return int.__int__(value)
    if isinstance(value, float):
        return float.__float__(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if callable(getattr(value, "model_dump", None)):  # pydantic, as in OpenAI's client
        return value.model_dump()
    if type(value).__module__ == "numpy" and not hasattr(value, "__len__"):
        return value.item()
    return f"<{type(value).__name__}>"
