"""The tables of each normalizer but Replace, for native/normalizers/stages.py."""

from typing import Any

from tokmill import spec
from tokmill.engine.tables.charsmap import build_graphemes, read_charsmap
from tokmill.engine.tables.forms import build_form
from tokmill.engine.tables.lookup import PADDING, build_lookup, entry
from tokmill.engine.tables.mappings import Mapped, build_map
from tokmill.engine.tables.normalizer_cuts import across_cut, protected_symbols, space_sign
from tokmill.engine.tables.trie import build_trie
from tokmill.errors import UnsupportedError
from tokmill.unicode.classes import ranges

__all__ = ["across_cut", "build_normalizer"]


def build_normalizer(normalizer: spec.Normalizer) -> list[dict[str, Any]]:
    """The tables of the stages to run, in order. A normalizer that changes nothing has none."""
    match normalizer:
        case spec.Prepend("") | spec.Precompiled(b""):
            return []
        case spec.UnicodeForm(form):
            return [build_form(form)]
        case spec.Strip(left, right):
            lookup = build_lookup([(ranges("whitespace"), entry(1))], default=entry(limit=0))
            return [{"kind": "strip", "lookup": lookup, "left": left, "right": right}]
        case spec.Prepend(text):
            return [{"kind": "prepend", "prefix": text.encode() + PADDING, "size": len(text.encode())}]
        case spec.Precompiled(blob):
            return [{"kind": "precompiled", "charsmap": read_charsmap(blob).tables(), "graphemes": build_graphemes()}]
        case spec.SentencePieceNormalizer():
            return [_build_sentencepiece(normalizer)]
    if isinstance(normalizer, Mapped):
        return [build_map(normalizer)]
    raise UnsupportedError(f"{type(normalizer).__name__} is not a normalizer that has tables of its own.")


def _build_sentencepiece(normalizer: spec.SentencePieceNormalizer) -> dict[str, Any]:
    symbols = protected_symbols(normalizer)
    return {
        "kind": "sentencepiece",
        "charsmap": read_charsmap(normalizer.charsmap).tables(" " + "".join(symbol[0] for symbol in symbols)),
        "protected": build_trie({symbol.encode(): 0 for symbol in symbols}) if symbols else b"",
        "spaces_only": not (symbols or normalizer.charsmap),
        "squeezes": normalizer.remove_extra_whitespaces,
        "adds_prefix": normalizer.add_dummy_prefix and not normalizer.whitespace_as_suffix,
        "adds_suffix": normalizer.add_dummy_prefix and normalizer.whitespace_as_suffix,
        "space": space_sign(normalizer).encode() + PADDING,
    }
