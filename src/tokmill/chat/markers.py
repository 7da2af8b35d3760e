"""The tokens that give a conversation its structure, and that a message must not be able to spell."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property

from tokmill.spec import Spec

# The start of a marker that the template fills in: at the end of a literal, or before a field of a format.
_HEAD = re.compile(r"[<\[][^\s<>\[\]{}%\0]{1,60}(?=\0|\{\w*\}|%[sd])")


class Markers:
    """The special tokens, and any other added token that is markup and that one of the templates writes or reads."""

    def __init__(self, spec: Spec, literals: Collection[str]) -> None:
        written = "\0".join([*literals, *spec.chat_templates.values(), *spec.roles.values()])
        heads = tuple(set(_HEAD.findall("\0".join([*literals, ""]))))
        self.ids = {
            token.text: token.id
            for token in spec.added
            if token.special or (_is_markup(token.text) and (token.text in written or token.text.startswith(heads)))
        }
        self._edges = {edge for marker in self.ids for edge in (marker[0], marker[-1])}

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(map(re.escape, sorted(self.ids, key=len, reverse=True))) or "(?!)")

    def may_touch(self, literal: str) -> bool:
        """Whether a marker can begin or end in the literal."""
        return not self._edges.isdisjoint(literal)

    def begun_by(self, literals: Iterable[str]) -> bool:
        """Whether a literal breaks off inside a marker, as in `'<|' + role + '|>'`."""
        heads = tuple({marker[:end] for marker in self.ids for end in range(1, len(marker))})
        return any(part.endswith(heads) for literal in literals for part in re.split(r"\{\w*\}|%[sd]", literal))


def _is_markup(token: str) -> bool:
    """Added words and runs of white space are ordinary text, also where a template happens to hold them."""
    return bool(re.search(r"\w|^<.+>$", token) and re.search(r"[^\w\s]", token))
