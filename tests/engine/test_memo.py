"""What a thread remembers of earlier texts never changes an id."""

import random

import pytest
from small_tokenizers import KINDS, expected, pair, ranked

import tokmill

RING = 1 << 24  # no fewer than the bytes of records that a thread keeps


def test_ids_stay_right_when_old_records_are_overwritten():
    """A vocabulary of bytes alone, so that a text is its own ids, and a record takes five bytes for each."""
    np = pytest.importorskip("numpy")
    ours = tokmill.from_vocab({bytes([byte]): byte for byte in range(256)}, model="bpe", split="gpt2")
    chance = np.random.default_rng(0)
    data = chance.integers(97, 123, RING // 3, np.uint8)
    data[chance.integers(0, len(data), len(data) // 40)] = 32
    step = len(data) // 8
    for end in range(step, len(data) + 1, step):  # new words, then words of every age
        ages = np.concatenate([data[start : start + 3000] for start in range(0, end, 60_000)])
        for part in (data[end - step : end], ages):
            assert np.array_equal(ours.encode_batch([part.tobytes().decode()], threads=1).ids, part)


@pytest.mark.parametrize("fill", ["a", "\0", "é", "l"], ids=ascii)
def test_chunks_that_differ_in_one_byte_or_in_length_are_told_apart(fill):
    ours, theirs = ranked([b"llll", b"l" * 8, b"l" * 16])
    lengths = [*range(20), 63, 64, 65, *range(126, 131)]
    words = [fill * length for length in lengths]
    words += [
        fill * at + "z" + fill * (length - at - 1) for length in lengths for at in range(0, length, 1 + length // 20)
    ]
    for seed in range(3):  # unknown and in twos, then known
        text = " ".join(random.Random(seed).sample([f"{word} {word}" for word in words], len(words)))
        assert ours.encode(text) == theirs.encode(text)


@pytest.mark.parametrize("kind", KINDS)
def test_a_word_is_not_recalled_from_another_place_in_a_text(kind):
    ours = pair(kind)[0]
    forms = ["{0}", " {0}", "{0} ", "a {0}", "{0} {0} {0}", "a\n{0}", "a.{0}", "<word>{0}", "{0}<|end of text|>{0}  "]
    texts = [form.format(word) for word in ("mill", ".", "水车", "q" * 20, "\n") for form in forms]
    for text in texts + texts[::-1]:
        assert ours.encode(text) == expected(kind, text), ascii(text)


@pytest.mark.parametrize("length", [4094, 4095, 4096, 4097, 4160, 8193])
def test_a_chunk_may_fill_a_block_or_overrun_it(length):
    ours, theirs = ranked()
    for text in ("l" * length, "l" * length + " a", "a " + "l" * length + "  a", ("a." * length)[:length]):
        assert ours.encode(text) == theirs.encode(text)
