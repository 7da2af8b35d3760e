"""The tables of the Unicode normal forms, which native/normalizers/forms.py describes."""

import functools
from array import array
from typing import Any

from msgspec import Struct

from tokmill.engine.tables.lookup import NO_LIMIT, build_lookup, entry
from tokmill.unicode.normalization import HANGUL_ENDINGS, HANGUL_SYLLABLES, normalization_data

_JOINS, _HANGUL, _LAST_PART = 0x8000, 1, 1 << 31


class Form(Struct, frozen=True):
    decompositions: dict[str, str]
    compositions: dict[str, str]  # none in a decomposed form
    combining: set[str]  # may compose with what stands before
    joining: set[str]  # may compose with what stands before, or pass it


@functools.cache
def normal_form(name: str) -> Form:
    data = normalization_data()
    decompositions = data.canonical | data.compatible if "K" in name else data.canonical
    compositions = data.compositions if name.endswith("C") else {}
    combining = {pair[1] for pair in compositions} | set(HANGUL_ENDINGS if compositions else "")
    joining = combining | data.combining_classes.keys()
    joining = joining | {whole for whole, parts in decompositions.items() if parts[0] in joining}
    return Form(decompositions, compositions, combining, joining)


def build_form(name: str) -> dict[str, Any]:
    data, form = normalization_data(), normal_form(name)
    characters = {mark: entry(_JOINS, rank, rank + 1) for mark, rank in data.combining_classes.items()}
    characters |= {second: entry(_JOINS, data.combining_classes.get(second, 0), 0) for second in form.combining}
    restored = set(form.compositions.values()).difference(data.compatible if "K" in name else ())
    parts = array("I", [0] * (_HANGUL + 1))
    for whole, text in form.decompositions.items():
        value = len(parts) | (_JOINS if whole in form.joining else 0)
        characters[whole] = entry(value, limit=NO_LIMIT if whole in restored else 0)
        parts.extend(map(ord, text))
        parts[-1] |= _LAST_PART
    syllables = entry(_HANGUL, limit=NO_LIMIT if form.compositions else 0)
    pairs = sorted(ord(pair[0]) << 42 | ord(pair[1]) << 21 | ord(whole) for pair, whole in form.compositions.items())
    return {
        "kind": "form",
        "lookup": build_lookup([(HANGUL_SYLLABLES, syllables)], characters),
        "parts": parts.tobytes(),
        "pairs": array("Q", pairs).tobytes(),
    }
