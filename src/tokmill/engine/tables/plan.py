"""Lowers a tokenizer's normalizers and splitters into the few kinds of step that the engine runs."""

from msgspec import Struct

from tokmill import spec as parts
from tokmill.pattern import NAMED, Automaton, compile_pattern
from tokmill.pattern.writing import onig_class
from tokmill.spec import Behavior, Pattern, Spec
from tokmill.unicode.classes import ranges
from tokmill.unicode.sets import complement, union

# The ByteLevel splitter spells GPT-2's pattern differently, but the two match alike.
_BYTE_LEVEL_PATTERN = NAMED["gpt2"]


class FindAdded(Struct, frozen=True):
    """Finds the added tokens that are matched in normalized text."""


class Match(Struct, frozen=True):
    """Splits as `spec.Split` does. With no automaton, the pattern needs `find_matches`."""

    pattern: Pattern
    automaton: Automaton | None
    behavior: Behavior
    invert: bool


class Prefix(Struct, frozen=True):
    """Puts `text` before each piece that has HEAD and does not begin with it, or only before the text's first piece."""

    text: str
    first_only: bool


Step = parts.Normalizer | FindAdded | Match | Prefix | parts.FixedLength | parts.UnicodeScripts


class Plan(Struct, frozen=True):
    """With `byte_level`, a last step that spells bytes as characters is left out, and the model works on raw bytes."""

    steps: list[Step]
    byte_level: bool


def plan(spec: Spec) -> Plan:
    steps: list[Step] = list(spec.normalizers)
    if steps and any(token.normalized for token in spec.added):
        steps.append(FindAdded())
    for splitter in spec.splitters:
        steps += _lower(splitter)
    model = spec.model
    takes_bytes = isinstance(model, parts.BPE) and not (
        model.prefix or model.suffix or model.byte_fallback or model.atoms
    )
    if takes_bytes and steps and isinstance(steps[-1], parts.ByteLevelNormalizer):
        return Plan(steps[:-1], byte_level=True)
    return Plan(steps, byte_level=False)


def _match(pattern: Pattern, behavior: Behavior, invert: bool = False) -> Match:
    return Match(pattern, compile_pattern(pattern), behavior, invert)


def _keep(source: str) -> Match:
    """Keeps the matches alone. The dialect of tiktoken is that of the regex crate, which tokenizers' own steps use."""
    return _match(Pattern(source, "tiktoken"), "removed", invert=True)


def _lower(splitter: parts.Splitter) -> list[Step]:
    match splitter:
        case parts.Split(pattern, behavior, invert):
            return [_match(pattern, behavior, invert)]
        case parts.ByteLevel(add_prefix_space, use_regex):
            prefix: list[Step] = [Prefix(" ", first_only=False)] if add_prefix_space else []
            split = [_match(_BYTE_LEVEL_PATTERN, "isolated")] if use_regex else []
            return [*prefix, *split, parts.ByteLevelNormalizer()]
        case parts.Metaspace(replacement, scheme, splits):
            prefix = [] if scheme == "never" else [Prefix(replacement, first_only=scheme == "first")]
            split = [_match(Pattern(replacement, "literal"), "merged_with_next")] if splits else []
            return [parts.Replace(Pattern(" ", "literal"), replacement), *prefix, *split]
        case parts.BertSplit():
            punctuation = ranges("bert_punctuation")
            letters = complement(union(punctuation, ranges("whitespace")))
            return [_keep(onig_class(letters) + r"+|\S")]
        case parts.Whitespace():
            return [_keep(r"\w+|[^\w\s]+")]
        case parts.WhitespaceSplit():
            return [_keep(r"\S+")]
        case parts.Punctuation(behavior):
            return [_match(Pattern(onig_class(ranges("bert_punctuation"))), behavior)]
        case parts.Digits(individual):
            return [_match(Pattern(onig_class(ranges("numeric")) + ("" if individual else "+")), "isolated")]
        case parts.Delimiter(character):
            return [_match(Pattern(character, "literal"), "removed")]
    return [splitter]
