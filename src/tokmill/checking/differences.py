"""`tokmill.diff`: how two tokenizers differ."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import zip_longest
from os.path import commonprefix
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, fields

from tokmill.checking.checks import Source
from tokmill.checking.encoding import ids_of
from tokmill.checking.findings import listed
from tokmill.checking.subject import Subject, examine
from tokmill.checking.vocabulary import bad_entries
from tokmill.errors import TokmillError, VocabularyError
from tokmill.formats.parsing import quoted
from tokmill.formats.tokenizer_json import read_tokenizer_json
from tokmill.formats.writing import tokenizer_json
from tokmill.spec import Spec, Unigram
from tokmill.tokenizer import Tokenizer

SAMPLES = (
    "Hello, world!",
    "It's 1234567, and we'll pay $3.50.",
    " leading and trailing  spaces ",
    "def f(x):\n\treturn x  # 1\r\n\n\n",
    "UPPER Title camelCase snake_case I'M",
    "Café naïve Ångström İ ﬁ ½ e\u0301",
    "Привет, 你好世界 こんにちは 안녕하세요 مرحبا नमस्ते สวัสดี",
    "🦉👩‍👩‍👧 \x00\x04\u00a0\u200b",
)
_TOKENS_TRIED = 2000
_CONTEXT = 25


@dataclass(frozen=True)
class Difference:
    """`kind` is added, removed, renumbered, specials, roles, pipeline, template or ids.

    The message names the first few tokens, and `tokens` has them all.
    """

    kind: str
    message: str
    tokens: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


def diff(a: Source, b: Source, *, split: str | None = None) -> list[Difference]:
    """What changes from `a` to `b`; nothing if they are the same. A plain `{token: id}` is compared by tokens alone."""
    first, second = _examined(a, split), _examined(b, split)
    differences = list(_tokens(first.vocab, second.vocab))
    if first.tokenizer is not None and second.tokenizer is not None:
        old, new = first.tokenizer, second.tokenizer
        differences += [*_specials(old.spec, new.spec), *_roles(old, new), *_pipeline(old.spec, new.spec)]
        differences += _frames(old.spec, new.spec)
        differences += _templates(old.spec.chat_templates, new.spec.chat_templates)
        if differences:
            differences += _first_sample(old, new, [token for found in differences for token in found.tokens])
    return differences


def _examined(source: Source, split: str | None) -> Subject:
    subject = examine(source)
    if subject.is_plain and (problem := bad_entries(subject)):
        raise VocabularyError(problem)
    if subject.tokenizer is None and not subject.is_plain:
        if split is None:
            raise subject.failures[0]
        subject = examine(source, split=split)
        if subject.tokenizer is None:
            raise subject.failures[0]
    return subject


def _tokens(old: Mapping[str, int], new: Mapping[str, int]) -> Iterator[Difference]:
    for kind, here, there in ("added", new, old), ("removed", old, new):
        if tokens := [token for token in here if token not in there]:
            spelled = listed([f"{quoted(token)} (id {here[token]})" for token in tokens], str)
            yield Difference(kind, spelled, tuple(tokens))
    if moved := [token for token, id in old.items() if new.get(token, id) != id]:
        spelled = listed(moved, lambda token: f"{quoted(token)} ({old[token]} -> {new[token]})")
        yield Difference("renumbered", spelled, tuple(moved))


def _specials(old: Spec, new: Spec) -> Iterator[Difference]:
    def described(spec: Spec) -> dict[str, str]:
        flags = ["lstrip", "rstrip", "single_word", *(["normalized"] if spec.normalizers else [])]
        return {
            token.text: " ".join(["special" if token.special else "added", *(f for f in flags if getattr(token, f))])
            for token in spec.added
        }

    before, after = described(old), described(new)
    if changed := [token for token in before | after if before.get(token) != after.get(token)]:
        spelled = listed(
            changed, lambda token: f"{quoted(token)} ({before.get(token, 'none')} -> {after.get(token, 'none')})"
        )
        yield Difference("specials", spelled, tuple(changed))


def _roles(old: Tokenizer, new: Tokenizer) -> Iterator[Difference]:
    for role in {**old.roles, **new.roles}:
        if (before := old.roles.get(role)) != (after := new.roles.get(role)):
            yield Difference("roles", f"{role}: {quoted(before)} -> {quoted(after)}")


def _pipeline(old: Spec, new: Spec) -> list[Difference]:
    """Formats state one pipeline in different ways, so those that differ are compared again as they would be saved."""
    stated = list(_stages(old, new))
    if not stated:
        return []
    try:
        saved = list(_stages(*(read_tokenizer_json(tokenizer_json(spec)) for spec in (old, new))))
    except TokmillError:
        return stated
    return min(stated, saved, key=len)


def _frames(old: Spec, new: Spec) -> Iterator[Difference]:
    for name, change in _changed_fields(old.frame, new.frame):
        yield Difference("pipeline", f"frame, {name}: {change}")


def _stages(old: Spec, new: Spec) -> Iterator[Difference]:
    for stage in "normalizers", "splitters", "decoders":
        before, after = getattr(old, stage), getattr(new, stage)
        if before != after:
            yield Difference("pipeline", f"{stage}: {_spelled(before)} -> {_spelled(after)}")
    if type(old.model) is not type(new.model):
        yield Difference("pipeline", f"model: {type(old.model).__name__} -> {type(new.model).__name__}")
        return
    for name, change in _changed_fields(old.model, new.model):
        yield Difference("pipeline", f"model, {name}: {change}")


def _changed_fields(old: Struct, new: Struct) -> Iterator[tuple[str, str]]:
    for (name, before), after in zip(asdict(old).items(), asdict(new).values(), strict=True):
        if name == "vocab" or before == after:
            continue
        if isinstance(before, list) and isinstance(after, list):
            index, pair = next((i, pair) for i, pair in enumerate(zip_longest(before, after)) if pair[0] != pair[1])
            change = f"{len(before):,} -> {len(after):,}, first at {index}: {quoted(pair[0])} -> {quoted(pair[1])}"
            yield "scores" if isinstance(old, Unigram) else name, change
        else:
            yield name, f"{_spelled(before)} -> {_spelled(after)}"


def _spelled(value: Any) -> str:
    """A component, by the fields that are not at their defaults."""
    if isinstance(value, Struct):
        given = [field.name for field in fields(value) if getattr(value, field.name) != field.default]
        return f"{type(value).__name__}({', '.join(f'{name}={_spelled(getattr(value, name))}' for name in given)})"
    if isinstance(value, tuple):
        return f"[{listed(value, _spelled)}]"
    if isinstance(value, list | bytes):
        return f"{len(value):,} {'bytes' if isinstance(value, bytes) else 'entries'}"
    return repr(value)[:300]


def _templates(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Difference]:
    for name in {**old, **new}:
        if name not in old or name not in new:
            yield Difference("template", f"{quoted(name)} is {'added' if name in new else 'removed'}")
        elif old[name] != new[name]:
            position = len(commonprefix([old[name], new[name]]))
            window = slice(max(0, position - _CONTEXT), position + _CONTEXT)
            change = f"{old[name][window]!r} -> {new[name][window]!r}"
            yield Difference("template", f"{quoted(name)} differs at character {position}: {change}")


def _first_sample(old: Tokenizer, new: Tokenizer, changed: list[str]) -> Iterator[Difference]:
    for text in _samples(old, new, changed):
        if (before := ids_of(old, text)) != (after := ids_of(new, text)):
            spelled = ["an unknown word" if ids is None else str(ids) for ids in (before, after)]
            yield Difference("ids", f"{text!r} gives {spelled[0]} -> {spelled[1]}")
            return


def _samples(old: Tokenizer, new: Tokenizer, changed: list[str]) -> Iterator[str]:
    """The usual samples; the text of the tokens that changed; and then of every token, which tries every merge."""
    yield from SAMPLES
    for token in changed[:_TOKENS_TRIED]:
        tok = new if token in new.vocab else old
        text = tok.decode([tok.vocab[token]])
        yield from (text, f"a {text} b", f"a{text}b")
    if old.spec.model != new.spec.model:
        for id in new.vocab.values():
            yield new.decode([id])
