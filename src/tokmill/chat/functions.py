"""Describes a Python function as a tool, from its type hints and its Google-style docstring, as transformers does."""

import enum
import inspect
import json
import re
import types
import typing
from collections.abc import Callable
from typing import Any

from tokmill.errors import ChatError

Schema = dict[str, Any]

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", types.NoneType: "null"}
_TYPES = _SCALARS | {list: "array", tuple: "array", dict: "object"}
_HEADING = re.compile(r"(Args|Returns|Raises):")
_ARGUMENT = re.compile(r"([ \t]*)(\w+)[ \t]*(?:\([^()]*\))?:(.*)")
_CHOICES = re.compile(r"\(choices:(.*)\)$", re.IGNORECASE)


class _Undescribed(Exception):
    """What the function lacks."""


def tool_schema(function: Callable[..., Any]) -> Schema:
    try:
        return {"type": "function", "function": _described(function)}
    except (_Undescribed, NameError, ValueError) as error:
        raise ChatError(
            f"Cannot describe the tool {function.__name__}(): {error}. Correct that, or pass its JSON schema."
        ) from None


def _described(function: Callable[..., Any]) -> Schema:
    if not (docstring := inspect.getdoc(function)):
        raise _Undescribed("it has no docstring")
    summary, *rest = _HEADING.split(docstring)
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    descriptions, hints = _arguments(sections.get("Args", "")), typing.get_type_hints(function)
    properties, required = {}, []
    for name, parameter in inspect.signature(function).parameters.items():
        if name in ("self", "cls") and name not in hints:
            continue
        if name not in hints or name not in descriptions:
            raise _Undescribed(f"{name} has no {'line under Args:' if name in hints else 'type hint'}")
        properties[name] = _schema(hints[name]) | _explained(descriptions[name])
        if parameter.default is parameter.empty:
            required.append(name)
    parameters = {"type": "object", "properties": properties} | ({"required": required} if required else {})
    described = {"name": function.__name__, "description": summary.strip(), "parameters": parameters}
    try:
        returned = _schema(hints.get("return"))
    except _Undescribed:  # the model never writes the result
        return described
    if "Returns" in sections:
        returned["description"] = sections["Returns"].strip()
    return described | {"return": returned}


def _arguments(section: str) -> dict[str, str]:
    """A line that is indented further than its argument's goes on with that description."""
    descriptions: dict[str, str] = {}
    name, indent = "", 0
    for line in filter(str.strip, section.splitlines()):
        match = _ARGUMENT.fullmatch(line)
        if match and (not name or len(match[1]) <= indent):
            name, indent = match[2], len(match[1])
            descriptions[name] = match[3].strip()
        elif name:
            descriptions[name] = f"{descriptions[name]} {line.strip()}".lstrip()
    return descriptions


def _explained(description: str) -> Schema:
    if not (match := _CHOICES.search(description)):
        return {"description": description}
    choices = [choice.strip() if isinstance(choice, str) else choice for choice in json.loads(match[1])]
    return {"enum": choices, "description": description[: match.start()].strip()}


def _schema(hint: Any) -> Schema:
    origin, members = typing.get_origin(hint), typing.get_args(hint)
    if hint is Any:
        return {}
    if origin in (typing.Union, types.UnionType):
        return _union([_schema(member) for member in members if member is not types.NoneType]) | (
            {"nullable": True} if types.NoneType in members else {}
        )
    if origin is typing.Literal:
        return _choice(list(members))
    if isinstance(hint, enum.EnumType):
        return _choice([member.value for member in hint.__members__.values()])  # type: ignore[var-annotated]
    if origin is list and members:
        return {"type": "array", "items": _schema(members[0])}
    if origin is tuple and members:
        return {"type": "array", "prefixItems": list(map(_schema, members))}
    if origin is dict and members:
        return {"type": "object", "additionalProperties": _schema(members[-1])}
    if (origin or hint) not in _TYPES:
        raise _Undescribed(f"JSON has no type for {hint!r}")
    return {"type": _TYPES[origin or hint]}


def _union(schemas: list[Schema]) -> Schema:
    if len(schemas) == 1:
        return schemas[0]
    if all(list(schema) == ["type"] for schema in schemas):
        return _typed(sorted({schema["type"] for schema in schemas}))
    return {"anyOf": schemas}


def _choice(values: list[Any]) -> Schema:
    if not values or any(type(value) not in _SCALARS for value in values):
        raise _Undescribed(f"JSON has no type for the choices {values!r}")
    return _typed(list(dict.fromkeys(_SCALARS[type(value)] for value in values))) | {"enum": values}


def _typed(names: list[str]) -> Schema:
    return {"type": names if len(names) > 1 else names[0]}
