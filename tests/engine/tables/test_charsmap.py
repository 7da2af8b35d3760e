"""A character map from a stranger's file works, or is refused."""

import random
import struct

import pytest
from normalizing import EVERY_KIND, ODD_RULES, charsmap

from tokmill import engine, spec
from tokmill.engine.tables.normalizers import build_normalizer
from tokmill.errors import LoadError

HAS_LEAF, IS_LEAF = 1 << 8, 1 << 31


def handmade(steps, texts=b"x\0", place=0):
    """`steps` has (block, byte, next block, whether a key ends). The root is block 1. Each key points at `place`."""
    units = [256 << 10] + [IS_LEAF | place] * (6 * 256 - 1)
    for block, byte, following, is_key in steps:
        at = 256 * block + byte
        units[at] = (at ^ 256 * following) << 10 | HAS_LEAF * is_key | byte
    return struct.pack(f"<{len(units) + 1}I", 4 * len(units), *units) + texts


def run(normalizer, text):
    return engine.compiled("encoder").rewrite(build_normalizer(normalizer), text, 3, True)


def test_a_handmade_map_works():
    assert run(spec.Precompiled(handmade([(1, ord("a"), 2, True)])), "bab")[0] == "bxb"


WIDE = [(1, lead, 2, False) for lead in range(0xF1, 0xF4)]
WIDE += [(block, byte, block + 1, block == 4) for block in (2, 3, 4) for byte in range(0x80, 0xC0)]


@pytest.mark.parametrize(
    ("blob", "cause"),
    [
        (b"\1", "cut short"),
        (handmade([])[:2000], "cut short"),
        (handmade([(1, ord("a"), 99, False)]), "points outside"),
        (handmade([(1, ord("a"), 2, True)], place=9), "no replacement"),
        (handmade([(1, ord("a"), 2, True)], "é".encode(), place=1), "no replacement"),
        (handmade([(1, ord("a"), 2, True)], b"\xff\0"), "not UTF-8"),
        (handmade([(1, 0xC0, 2, False), (2, 0x80, 3, True)]), "not UTF-8"),
        (handmade([(1, 0xC3, 2, True)]), "inside a character"),
        (handmade([(1, ord("a"), 1, True)]), "over 32 characters"),
        (handmade(WIDE), "over 500,000 rules"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("kind", [spec.Precompiled, spec.SentencePieceNormalizer])
def test_a_damaged_map_is_refused_with_its_cause(kind, blob, cause):
    with pytest.raises(LoadError, match=cause):
        build_normalizer(kind(blob))


@pytest.mark.parametrize("rounds", [300, pytest.param(30_000, marks=pytest.mark.long)])
def test_a_mutated_map_works_or_is_refused(rounds):
    chance, text, worked = random.Random(5), EVERY_KIND + "".join(ODD_RULES), 0
    for _ in range(rounds):
        blob = bytearray(charsmap("odd"))
        for _ in range(chance.randint(1, 12)):
            blob[chance.randrange(len(blob))] ^= 1 << chance.randrange(8)
        try:
            result, origins = run(chance.choice([spec.Precompiled, spec.SentencePieceNormalizer])(bytes(blob)), text)
        except LoadError:
            continue
        assert len(origins) == len(result.encode())
        worked += 1
    assert 0 < worked < rounds
