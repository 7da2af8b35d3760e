"""The normalizers, pre-tokenizers and decoders of a `tokenizer.json`: one table, read in both directions."""

from typing import Any, Literal, NamedTuple

from msgspec import to_builtins

from tokmill import spec
from tokmill.errors import LimitError, LoadError, UnsupportedError
from tokmill.formats.parsing import AGAIN, convert, quoted

Stage = Literal["normalizer", "pre_tokenizer", "post_processor", "decoder"]
Json = dict[str, Any]

MAX_COMPONENTS = 256  # in one stage, its sequences included; published files have about ten at most
SEQUENCES: dict[Stage, str] = {
    "normalizer": "normalizers",
    "pre_tokenizer": "pretokenizers",
    "post_processor": "processors",
    "decoder": "decoders",
}


class Kind(NamedTuple):
    """`fields` are the file's; those with `defaults` may be absent. `implied` are the Spec's, given by the type."""

    part: type[spec.Part]
    fields: tuple[str, ...] = ()
    defaults: Json = {}
    implied: Json = {}


_RENAMED = {
    "strip_left": "left",
    "strip_right": "right",
    "prepend": "text",
    "precompiled_charsmap": "charsmap",
    "individual_digits": "individual",
    "delimiter": "character",
    "word_delimiter_token": "word_delimiter",
}
_BEHAVIORS = {
    "Isolated": "isolated",
    "Removed": "removed",
    "MergedWithPrevious": "merged_with_previous",
    "MergedWithNext": "merged_with_next",
    "Contiguous": "contiguous",
}
_REPLACE = Kind(spec.Replace, ("pattern", "content"))
_METASPACE = Kind(
    spec.Metaspace, ("replacement", "prepend_scheme", "split"), {"prepend_scheme": "always", "split": True}
)
_KINDS: dict[Stage, dict[str, Kind]] = {
    "normalizer": {
        "BertNormalizer": Kind(
            spec.BertNormalizer,
            ("clean_text", "handle_chinese_chars", "strip_accents", "lowercase"),
            {"strip_accents": None},
        ),
        "Strip": Kind(spec.Strip, ("strip_left", "strip_right")),
        "StripAccents": Kind(spec.StripAccents),
        **{form: Kind(spec.UnicodeForm, implied={"form": form}) for form in ("NFC", "NFD", "NFKC", "NFKD")},
        "Lowercase": Kind(spec.Lowercase),
        "Nmt": Kind(spec.Nmt),
        "Precompiled": Kind(spec.Precompiled, ("precompiled_charsmap",)),
        "Replace": _REPLACE,
        "Prepend": Kind(spec.Prepend, ("prepend",)),
        "ByteLevel": Kind(spec.ByteLevelNormalizer),
    },
    "pre_tokenizer": {
        "BertPreTokenizer": Kind(spec.BertSplit),
        "ByteLevel": Kind(spec.ByteLevel, ("add_prefix_space", "use_regex"), {"use_regex": True}),
        "CharDelimiterSplit": Kind(spec.Delimiter, ("delimiter",)),
        "Metaspace": _METASPACE,
        "Whitespace": Kind(spec.Whitespace),
        "Split": Kind(spec.Split, ("pattern", "behavior", "invert")),
        "Punctuation": Kind(spec.Punctuation, ("behavior",), {"behavior": "Isolated"}),
        "WhitespaceSplit": Kind(spec.WhitespaceSplit),
        "Digits": Kind(spec.Digits, ("individual_digits",)),
        "UnicodeScripts": Kind(spec.UnicodeScripts),
        "FixedLength": Kind(spec.FixedLength, ("length",), {"length": 5}),
    },
    "decoder": {
        "BPEDecoder": Kind(spec.SuffixDecoder, ("suffix",)),
        "ByteLevel": Kind(spec.ByteLevel),
        "WordPiece": Kind(spec.WordPieceDecoder, ("prefix", "cleanup")),
        "Metaspace": _METASPACE,
        "CTC": Kind(spec.CTC, ("pad_token", "word_delimiter_token", "cleanup")),
        "Replace": _REPLACE,
        "Fuse": Kind(spec.Fuse),
        "Strip": Kind(spec.StripDecoder, ("content", "start", "stop")),
        "ByteFallback": Kind(spec.ByteFallback),
    },
}


def flatten(stage: Stage, component: Json | None) -> list[Json]:
    """A stage's components in order, with each Sequence opened."""
    flat, waiting, seen = [], [] if component is None else [component], 0
    while waiting:
        fields = convert(waiting.pop(), Json, f"the {stage}")
        if fields.get("type", "Sequence") == "Sequence" and SEQUENCES[stage] in fields:
            waiting += reversed(convert(fields[SEQUENCES[stage]], list[Any], f"the {stage} Sequence"))
        else:
            flat.append(fields)
        if (seen := seen + 1) > MAX_COMPONENTS:
            raise LimitError(f"the {stage} has over {MAX_COMPONENTS} components, which is the limit. Use fewer.")
    return flat


def unsupported(stage: str, name: object) -> UnsupportedError:
    return UnsupportedError(
        f"it uses the {stage} {quoted(name)}, which tokmill does not implement. Use the library that wrote it."
    )


def read_stage(stage: Stage, component: Json | None) -> tuple[Any, ...]:
    return tuple(_read(stage, fields) for fields in flatten(stage, component))


def _type_name(stage: Stage, fields: Json) -> str:
    """Files from before the `type` field are told by their other fields."""
    kinds, name = _KINDS[stage], fields.get("type")
    if name is None:
        needs = {name: {*kind.fields} - {*kind.defaults} for name, kind in kinds.items()}
        name = next((name for name, needed in needs.items() if needed and needed <= fields.keys()), fields)
    if name == "Bert":
        name = "BertNormalizer"
    if not isinstance(name, str) or name not in kinds:
        raise unsupported(stage, name)
    return name


def _read(stage: Stage, fields: Json) -> spec.Part:
    name = _type_name(stage, fields)
    kind, label = _KINDS[stage][name], f"the {stage} {name}"
    if kind is _METASPACE and fields.get("add_prefix_space") is False:
        fields = {"prepend_scheme": "never"} | fields
    fields = kind.defaults | {key: value for key, value in fields.items() if value is not None}
    if missing := [key for key in kind.fields if key not in fields]:
        raise LoadError(f"{label} lacks its field {missing[0]!r}. {AGAIN}")
    values = {_RENAMED.get(key, key): _read_field(key, fields[key], label) for key in kind.fields}
    part = convert(values | kind.implied, kind.part, label)
    if not _is_in_range(part):
        raise LoadError(f"{label} has a value that cannot work: {quoted(values)}. {AGAIN}")
    return part


def _read_field(key: str, value: Any, label: str) -> Any:
    if key == "behavior":
        return _BEHAVIORS[convert(value, Literal[*_BEHAVIORS], label)]
    if key == "pattern":
        patterns = convert(value, dict[Literal["String", "Regex"], str], label)
        if len(patterns) != 1:
            raise LoadError(f"{label} needs one pattern, a String or a Regex. {AGAIN}")
        [(form, source)] = patterns.items()
        return {"source": source, "dialect": "literal" if form == "String" else "onig"}
    return value


def _is_in_range(part: spec.Part) -> bool:
    match part:
        case spec.Metaspace(replacement=character) | spec.Delimiter(character=character):
            return len(character) == 1
        case spec.StripDecoder():
            return len(part.content) == 1 and 0 <= part.start < 2**31 and 0 <= part.stop < 2**31
        case spec.FixedLength():
            return 0 < part.length < 2**31
    return True


def write_stage(stage: Stage, parts: tuple[spec.Part, ...]) -> Json | None:
    return sequence(stage, [_write(stage, part) for part in parts]) if parts else None


def sequence(stage: Stage, components: list[Json]) -> Json:
    return components[0] if len(components) == 1 else {"type": "Sequence", SEQUENCES[stage]: components}


def _write(stage: Stage, part: spec.Part) -> Json:
    name, kind = next(
        (name, kind)
        for name, kind in _KINDS[stage].items()
        if type(part) is kind.part and all(getattr(part, key) == value for key, value in kind.implied.items())
    )
    fields = {key: _write_field(key, getattr(part, _RENAMED.get(key, key))) for key in kind.fields}
    if isinstance(part, spec.ByteLevel):  # tokenizers requires these fields where it does not use them
        fields = {"add_prefix_space": False, "trim_offsets": False, "use_regex": False} | fields
    return {"type": name} | fields


def _write_field(key: str, value: Any) -> Any:
    if key == "behavior":
        return next(name for name, behavior in _BEHAVIORS.items() if behavior == value)
    if key == "pattern":
        from tokmill.pattern import to_onig

        return {"String": value.source} if value.dialect == "literal" else {"Regex": to_onig(value)}
    return to_builtins(value)
