"""What tokenizers knows about each character when it normalizes. tools/derive_normalization.py writes the data."""

import functools

import msgspec

from tokmill.unicode import read_data
from tokmill.unicode.sets import Ranges

# Hangul syllables decompose by arithmetic. These vowels and trailing consonants compose with what stands before.
HANGUL_SYLLABLES: Ranges = ((0xAC00, 0xD7A3),)
HANGUL_ENDINGS = "".join(map(chr, [*range(0x1161, 0x1176), *range(0x11A8, 0x11C3)]))


class NormalizationData(msgspec.Struct, frozen=True):
    canonical: dict[str, str]  # full decompositions, Hangul syllables aside
    compatible: dict[str, str]  # those that NFKD adds or changes
    compositions: dict[str, str]  # two characters, and the one that they make
    combining_classes: dict[str, int]  # in Unicode's order, but numbered 1, 2, 3...
    lowercase: dict[str, str]
    marks: Ranges
    nmt_dropped: Ranges
    nmt_spaces: Ranges
    bert_dropped: Ranges
    bert_spaces: Ranges
    bert_chinese: Ranges
    bert_accents: Ranges
    graphemes: dict[str, Ranges]


@functools.cache
def normalization_data() -> NormalizationData:
    return msgspec.json.decode(read_data("normalization.json"), type=NormalizationData)
