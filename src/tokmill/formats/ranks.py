"""tiktoken's ranks files: on each line a token in base64, and its rank, which is also its id."""

import codecs
import re
from binascii import a2b_base64
from collections.abc import Callable, Mapping
from typing import TypeVar

from msgspec.structs import replace

from tokmill.bytelevel import ALPHABET
from tokmill.engine import compiled
from tokmill.errors import ArgumentError, ArgumentTypeError, LoadError, UnsupportedError, VocabularyError
from tokmill.formats.frames import marked_frame
from tokmill.formats.known import Encoding, recognise
from tokmill.formats.parsing import AGAIN, quoted
from tokmill.pattern.disputed import is_disputed
from tokmill.pattern.named import NAMED
from tokmill.roles import resolve_roles
from tokmill.spec import BPE, AddedToken, ByteLevel, Pattern, Spec, Split

Key = TypeVar("Key")

_LINE = rb"[A-Za-z0-9+/=]++[ \t]++[0-9]{1,18}+[ \t]*+(?:[\r\n]\s*+|\Z)"
_LINES = re.compile(rb"\s*+(?:%b)*+" % _LINE)
_START = re.compile(rb"\s*+%b" % _LINE)
# An unknown token that is not in the vocabulary makes a byte with no rank an error, where it would be dropped.
NO_SUCH_BYTE = "<no rank for this byte>"


def is_ranks(data: bytes) -> bool:
    return _START.match(data.removeprefix(codecs.BOM_UTF8)) is not None


def parse_ranks(data: bytes) -> dict[bytes, int]:
    return _numbered(_fields(data), list)


def _fields(data: bytes) -> list[bytes]:
    data = data.removeprefix(codecs.BOM_UTF8)
    lines = _LINES.match(data)
    if lines and (end := lines.end()) < len(data):
        number, line = data.count(b"\n", 0, end) + 1, data[end : end + 80].splitlines()[0]
        fault = "is not a base64 token and a rank" if b"\n" in data[end:] else "is cut off"
        raise LoadError(f"line {number} of the ranks file, {quoted(line)}, {fault}. {AGAIN}")
    return data.split()


def _spelled(tokens: list[bytes]) -> list[str]:
    return compiled("reader").spell_all(tokens, ALPHABET)


def _numbered(fields: list[bytes], keys_of: Callable[[list[bytes]], list[Key]]) -> dict[Key, int]:
    try:
        tokens = list(map(a2b_base64, fields[::2]))
    except ValueError as error:
        raise LoadError(f"the ranks file has a token that is not base64 ({error}). {AGAIN}") from error
    ranks = dict(zip(keys := keys_of(tokens), map(int, fields[1::2]), strict=True))
    if len(ranks) < len(tokens):
        twice = next(token for token, key in zip(tokens, keys, strict=True) if ranks.pop(key, None) is None)
        raise VocabularyError(f"the ranks file lists the token {quoted(twice)} twice. Remove one of its lines.")
    return ranks


def read_ranks(
    data: bytes, split: str | None, special_tokens: Mapping[str, int] | None, encoding: Encoding | None = None
) -> Spec:
    """A published file is recognised whatever its line ends. `split` and `special_tokens` replace its own."""
    encoding = encoding or recognise(data)
    fields = data.split() if encoding else _fields(data)
    if encoding is None:
        as_published = b"%b %b\n" * (len(fields) // 2) % tuple(fields)
        encoding = recognise(as_published)
    if encoding is not None:
        return published_spec(_numbered(fields, _spelled), encoding, split, special_tokens)
    if split is None:
        raise LoadError(
            "it is a ranks file, which holds no split pattern, and no published one (unless it is cut off or edited). "
            f"Pass split= a pattern or one of {', '.join(NAMED)}, and any special_tokens={{text: id}}."
        )
    return _spec(_numbered(fields, _spelled), split, special_tokens)


def published_spec(
    vocab: dict[str, int], encoding: Encoding, split: str | None, special_tokens: Mapping[str, int] | None
) -> Spec:
    if special_tokens is None:
        first_spellings = {number: text for text, number in reversed(encoding.special_tokens().items())}
        special_tokens = {text: number for number, text in first_spellings.items()}
    spec = _spec(vocab, encoding.split if split is None else split, special_tokens)
    if encoding.pad in special_tokens:
        spec = replace(spec, roles={"pad": encoding.pad})
    if encoding.adds_bos and (bos := resolve_roles(spec).get("bos")):
        spec = replace(spec, frame=marked_frame(special_tokens[bos], None))
    return spec


def ranks_spec(
    ranks: Mapping[bytes, int], split: str | Pattern, special_tokens: Mapping[str, int] | None = None
) -> Spec:
    """Byte-level BPE as tiktoken runs it. `split` is a pattern or its name."""
    checked = _checked(ranks, bytes, "ranks")
    return _spec(dict(zip(_spelled([*checked]), checked.values(), strict=True)), split, special_tokens)


def _spec(vocab: dict[str, int], split: str | Pattern, special_tokens: Mapping[str, int] | None) -> Spec:
    specials = _checked({} if special_tokens is None else special_tokens, str, "special_tokens")
    for text, number in specials.items():
        if not text:
            raise VocabularyError("A special token is the empty string. Remove it from special_tokens.")
        if vocab.get(text, number) != number:
            raise VocabularyError(
                f"The special token {quoted(text)} is spelled like the ordinary token {vocab[text]}. Rename it."
            )
    by_id = {number: text for text, number in specials.items() if text not in vocab}
    if shared := by_id.keys() & vocab.values():
        raise VocabularyError(
            f"The special token {quoted(by_id[min(shared)])} has the id {min(shared)}, which an ordinary token has. "
            f"Give it a free one, such as {max(*vocab.values(), *by_id) + 1}."
        )
    if is_disputed(pattern := _pattern(split)):
        raise UnsupportedError(
            f"The pattern {quoted(pattern.source)} has a form like 'x+y?x+', which tiktoken does not match as written. "
            "Write it as 'x+(?:yx+)?' or the like."
        )
    has_every_byte = all(character in vocab for character in ALPHABET)
    return Spec(
        BPE(vocab, unk=None if has_every_byte else NO_SUCH_BYTE, ignore_merges=True),
        splitters=(Split(pattern, "removed", invert=True), ByteLevel()),
        added=tuple(AddedToken(text, specials[text]) for text in sorted(specials, key=specials.__getitem__)),
        decoders=(ByteLevel(),),
    )


def _pattern(split: str | Pattern) -> Pattern:
    if isinstance(split, Pattern):
        return split
    if not isinstance(split, str):
        raise ArgumentTypeError(f"split must be a pattern or its name as a str, not {type(split).__name__}.")
    if split not in NAMED and re.fullmatch(r"[\w-]*", split):  # as a pattern, a bare word would drop all other text
        raise ArgumentError(f"split={quoted(split)} names no pattern for ranks. Use one of {', '.join(NAMED)}.")
    return NAMED.get(split) or Pattern(split, "tiktoken")


def _checked(mapping: Mapping[Key, int], key: type[Key], name: str) -> dict[Key, int]:
    if not isinstance(mapping, Mapping):
        raise ArgumentTypeError(f"{name} must be a dict of {{{key.__name__}: id}}, not {type(mapping).__name__}.")
    for token, number in mapping.items():
        if not isinstance(token, key) or not hasattr(number, "__index__"):
            raise ArgumentTypeError(f"{name} maps {key.__name__} to int, but has {quoted(token)}: {quoted(number)}.")
    return dict(zip(mapping, map(int, mapping.values()), strict=True))
