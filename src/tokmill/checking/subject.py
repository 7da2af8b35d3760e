"""A source as its files state it, beside the tokenizer that loads from it, if one does."""

import codecs
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from tokmill.errors import ArgumentTypeError, LimitError, LoadError, TokmillError
from tokmill.formats.parsing import text_of
from tokmill.formats.sources import MERGES, Found, locate
from tokmill.loading import load
from tokmill.tokenizer import Tokenizer

TOKENIZER_SETTINGS = ("tokenizer_config.json", "special_tokens_map.json")
MODEL_SETTINGS = ("config.json", "generation_config.json")

Entry = tuple[Any, Any]  # a token and its id, unless a plain vocabulary holds something else


@dataclass
class Subject:
    """`entries` are those of the vocabulary's own `file`, with any repeats; `added` those of its `added_tokens`."""

    file: str
    entries: list[Entry] = field(default_factory=list)
    added: list[Entry] = field(default_factory=list)
    is_plain: bool = False
    document: dict[str, Any] = field(default_factory=dict)  # the tokenizer.json
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    found: Found | None = None
    tokenizer: Tokenizer | None = None
    failures: list[TokmillError] = field(default_factory=list)

    @cached_property
    def vocab(self) -> Mapping[str, int]:
        if self.tokenizer is not None:
            return self.tokenizer.vocab
        return {token: int(id) for token, id in [*self.entries, *self.added] if is_entry(token, id)}

    @cached_property
    def tokens(self) -> dict[int, str]:
        return {id: token for token, id in self.vocab.items()}


def is_entry(token: object, id: Any) -> bool:
    return isinstance(token, str) and hasattr(id, "__index__") and not isinstance(id, bool) and id >= 0


def part(value: Any, key: str, kind: type) -> Any:
    """A field of a JSON object, or an empty `kind` if the file has anything else there."""
    found = value.get(key) if isinstance(value, dict) else None
    return found if isinstance(found, kind) else kind()


def examine(source: Any, revision: str | None = None, **options: Any) -> Subject:
    """Raises only if there is no such source. `options` are those of `load`."""
    if isinstance(source, Tokenizer):
        return Subject("the tokenizer", tokenizer=source)
    if isinstance(source, Mapping):
        return Subject("the vocabulary", list(source.items()), is_plain=True)
    if not isinstance(source, str | os.PathLike):
        raise ArgumentTypeError(
            f"source must be a name, a path, a tokenizer or a dict of {{token: id}}, not {type(source).__name__}."
        )
    found = locate(source, revision)
    subject = Subject(found.known_name or next(iter(found.files)), found=found)
    if found.known_name:
        subject.tokenizer = load(source, **options)
        return subject
    _read_vocabulary(subject, found)
    if not subject.is_plain:
        try:
            subject.tokenizer = load(source, revision=revision, **options)
        except (LoadError, LimitError) as failure:
            subject.failures.append(failure)
    if len(found.files.keys() & {*TOKENIZER_SETTINGS, *MODEL_SETTINGS}) or not os.path.isfile(source):
        _read_settings(subject, found)
    return subject


class _Object(dict[str, Any]):
    """A JSON object, which may name a key twice."""

    def __init__(self, pairs: list[Entry]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def _parsed(data: bytes, name: str) -> _Object:
    """Python's own parser shows repeated keys, and reads the NaN that a model's settings may hold."""
    text = text_of(data, name)
    try:
        value = json.loads(text, object_pairs_hook=_Object)
    except (ValueError, RecursionError) as failure:
        raise LoadError(f"{name} is not valid JSON ({failure}). Download or save it again.") from failure
    if not isinstance(value, _Object):
        raise LoadError(f"{name} is not a JSON object. Download or save it again.")
    return value


def _read_vocabulary(subject: Subject, found: Found) -> None:
    data = found.files[subject.file]
    try:
        if not data.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{"):
            if subject.file.lower().endswith("vocab.txt"):
                lines = text_of(data, subject.file).rstrip("\n").split("\n")
                subject.entries = [(line.rstrip(), id) for id, line in enumerate(lines)]
            return
        document = _parsed(data, subject.file)
    except LoadError:
        return  # loading says what the file is
    if isinstance(document.get("model"), dict):
        subject.document = document
        model = document["model"]
        pieces = [(piece[0], id) for id, piece in enumerate(part(model, "vocab", list)) if _is_piece(piece)]
        subject.entries = pieces or getattr(model.get("vocab"), "pairs", [])
        added = [token for token in part(document, "added_tokens", list) if isinstance(token, dict)]
        subject.added = [(token.get("content"), token.get("id")) for token in added]
    elif 2 * sum(map(_is_meant_as_id, document.values())) > len(document) and "model_type" not in document:
        subject.entries = document.pairs
        subject.is_plain = not any(name.lower().endswith(tuple(MERGES.values())) for name in found.files)


def _is_meant_as_id(value: Any) -> bool:
    return type(value) in (int, float) or (isinstance(value, str) and value.isdecimal())


def _is_piece(piece: Any) -> bool:
    return isinstance(piece, list) and len(piece) == 2


def _read_settings(subject: Subject, found: Found) -> None:
    for name in (*TOKENIZER_SETTINGS, "added_tokens.json", *MODEL_SETTINGS):
        if (data := found.files.get(name) or found.beside(name)) is not None:
            try:
                subject.settings[name] = _parsed(data, name)
            except LoadError as failure:
                if not any(name in str(earlier) for earlier in subject.failures):
                    subject.failures.append(failure)
