"""A finding, and the wording that its messages share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from tokmill.formats.parsing import quoted

_LISTED = 5


@dataclass(frozen=True)
class Finding:
    """`message` names the token, the file and the fix. docs/checking.md lists the codes."""

    severity: Literal["error", "warning"]
    code: str
    message: str

    def __str__(self) -> str:
        return f"{self.severity} [{self.code}]: {self.message}"


def error(code: str, message: str) -> Finding:
    return Finding("error", code, _sentence(message))


def warning(code: str, message: str) -> Finding:
    return Finding("warning", code, _sentence(message))


def _sentence(message: str) -> str:
    """A source that has no file is called "the vocabulary" or "the tokenizer"."""
    return "T" + message[1:] if message.startswith("the ") else message


def listed(items: Sequence[Any], spell: Callable[[Any], str] = quoted) -> str:
    """The first few, and how many more there are."""
    more = f" and {len(items) - _LISTED:,} more" if len(items) > _LISTED else ""
    return ", ".join(map(spell, items[:_LISTED])) + more
