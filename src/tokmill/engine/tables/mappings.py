"""The normalizers that replace each character on its own, each as one map and its tables."""

import functools
from array import array
from typing import Any

from msgspec import Struct

from tokmill import spec
from tokmill.bytelevel import ALPHABET, spell
from tokmill.engine.tables.forms import build_form
from tokmill.engine.tables.lookup import PADDING, build_lookup, entry
from tokmill.unicode.normalization import HANGUL_SYLLABLES, normalization_data
from tokmill.unicode.sets import Ranges, complement, contains, of_text, union

Mapped = spec.BertNormalizer | spec.Lowercase | spec.StripAccents | spec.Nmt | spec.ByteLevelNormalizer

# The values of native/normalizers/mapping.py. Higher ones are places in the block of replacements.
_SPACED, _HANGUL, _BYTES = 1, 2, 3


class CharacterMap(Struct, frozen=True):
    """What each character becomes. `texts` holds over the ranges."""

    texts: dict[str, str] = {}
    dropped: Ranges = ()
    spaced: Ranges = ()  # gets a space on both sides
    syllables: Ranges = ()  # Hangul, to be decomposed
    spelled: Ranges = ()  # as bytes
    unordered: str = ""  # these leave combining marks, which must then be sorted; all are in `texts`

    def apply(self, character: str) -> str | None:
        """None stands for the parts of a syllable."""
        point = ord(character)
        if character in self.texts:
            return self.texts[character]
        if contains(self.dropped, point):
            return ""
        if contains(self.spaced, point):
            return f" {character} "
        if contains(self.spelled, point):
            return spell(character.encode("utf-8", "replace"))
        return None if contains(self.syllables, point) else character


def _members(ranges: Ranges) -> list[str]:
    return [chr(point) for low, high in ranges for point in range(low, high + 1)]


def strips_accents(bert: spec.BertNormalizer) -> bool:
    return bert.lowercase if bert.strip_accents is None else bert.strip_accents


def _bert_map(bert: spec.BertNormalizer) -> CharacterMap:
    data = normalization_data()
    texts = dict(data.lowercase) if bert.lowercase else {}
    dropped = data.bert_dropped if bert.clean_text else ()
    spaced = data.bert_chinese if bert.handle_chinese_chars else ()
    syllables = HANGUL_SYLLABLES if strips_accents(bert) else ()
    unordered = ""
    if strips_accents(bert):
        then = str.maketrans(texts | dict.fromkeys(_members(data.bert_accents), ""))
        decomposed = {mark: mark for mark in data.combining_classes} | data.canonical
        stripped = {whole: parts.translate(then) for whole, parts in decomposed.items()}
        unordered = "".join(whole for whole, rest in stripped.items() if rest[-1:] in data.combining_classes)
        texts |= {whole: f" {rest} " if contains(spaced, ord(whole)) else rest for whole, rest in stripped.items()}
        dropped = union(dropped, data.bert_accents)
    if bert.clean_text:
        texts |= dict.fromkeys(_members(data.bert_spaces), " ")
    return CharacterMap(texts, dropped, spaced, syllables, unordered=unordered)


@functools.cache
def character_map(normalizer: Mapped) -> CharacterMap:
    match normalizer:
        case spec.BertNormalizer():
            return _bert_map(normalizer)
        case spec.Lowercase():
            return CharacterMap(normalization_data().lowercase)
        case spec.StripAccents():
            return CharacterMap(dropped=normalization_data().marks)
        case spec.Nmt():
            data = normalization_data()
            return CharacterMap(dict.fromkeys(_members(data.nmt_spaces), " "), data.nmt_dropped)
    return CharacterMap(spelled=complement(of_text("".join(filter(str.isascii, ALPHABET)))))


def _preparation(normalizer: Mapped) -> list[dict[str, Any]]:
    """The steps of BERT that decide the order of marks. The whole map then gives the right text."""
    if not (isinstance(normalizer, spec.BertNormalizer) and strips_accents(normalizer)):
        return []
    return [build_map(spec.BertNormalizer(normalizer.clean_text, False, False, False)), build_form("NFD")]


def build_map(normalizer: Mapped) -> dict[str, Any]:
    rules = character_map(normalizer)
    block = bytearray(_BYTES + 1)

    def store(text: str) -> int:
        place, encoded = len(block), text.encode()
        block.append(len(encoded))
        block.extend(encoded)
        return entry(place, limit=0)

    actions = [(rules.spaced, _SPACED), (rules.syllables, _HANGUL), (rules.spelled, _BYTES)]
    layers = [(ranges, entry(action, limit=0)) for ranges, action in actions] + [(rules.dropped, store(""))]
    characters = {old: store(new) for old, new in rules.texts.items() if old != new}
    unordered = len(block)
    characters |= {old: store(rules.texts[old]) for old in rules.unordered}
    return {
        "kind": "map",
        "lookup": build_lookup(layers, characters),
        "texts": bytes(block) + PADDING,
        "byte_points": array("I", map(ord, ALPHABET)).tobytes(),
        "unordered": unordered,
        "preparation": _preparation(normalizer),
    }
