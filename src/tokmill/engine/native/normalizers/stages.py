"""Makes the stage that a normalizer's tables ask for."""

import cython as c

from tokmill.engine.native.normalizers.ends import Prepender, Stripper
from tokmill.engine.native.normalizers.forms import NormalForm
from tokmill.engine.native.normalizers.mapping import CharacterMap
from tokmill.engine.native.normalizers.precompiled import GraphemeMap
from tokmill.engine.native.normalizers.sentencepiece import SentencePieceMap
from tokmill.engine.native.pieces import Stage


@c.cfunc
def make_normalizer(tables: dict) -> Stage:
    if tables["kind"] == "map":
        return CharacterMap(tables, [make_normalizer(step) for step in tables["preparation"]])
    kinds = {
        "form": NormalForm,
        "strip": Stripper,
        "prepend": Prepender,
        "precompiled": GraphemeMap,
        "sentencepiece": SentencePieceMap,
    }
    return kinds[tables["kind"]](tables)
