"""A batch has the same ids on any number of threads."""

import random

import pytest
from small_tokenizers import KINDS, PART, expected, pair, prose, ranked

import tokmill

THREADS = [1, 2, 3, 8]
END = {"<|endoftext|>": 400}


@pytest.fixture(scope="module")
def uneven():
    """Empty, short, long and uncuttable texts, and their ids."""
    chance, (ours, theirs) = random.Random(0), ranked(specials=END)
    long = prose(9 * PART)
    texts = [long[: chance.choice([0, 0, 1, 30, 3000])] for _ in range(1500)]
    texts += [long, long[: 2 * PART], long[: 2 * PART + 1], long[:PART] + "." * (2 * PART), "水" * (3 * PART)]
    chance.shuffle(texts)
    return ours, texts, [*map(theirs.encode, texts)]


@pytest.mark.parametrize("threads", THREADS)
def test_each_text_has_its_own_ids_and_markers(uneven, threads):
    ours, texts, ids = uneven
    assert ours.encode_batch(texts, threads=threads).tolist() == ids
    assert ours.encode_batch(texts, bos=True, eos=True, threads=threads).tolist() == [[400, *row, 400] for row in ids]


@pytest.mark.parametrize("threads", [1, 3])
def test_an_arrow_array_has_the_same_ids(uneven, threads):
    ours, texts, ids = uneven
    assert ours.encode_batch(pytest.importorskip("pyarrow").array(texts), threads=threads).tolist() == ids


@pytest.mark.parametrize("kind", KINDS)
def test_one_long_document_has_the_same_ids_on_any_number_of_threads(kind):
    block = prose(5000, more=["\n", "水 mill"]) + " the"
    first = expected(kind, block)
    later = expected(kind, f"{block} {block}")[len(first) :]
    for threads in THREADS:
        batch = pair(kind)[0].encode_batch([" ".join([block] * 200)], threads=threads)
        assert batch.tolist() == [first + later * 199]


@pytest.mark.parametrize("threads", THREADS)
def test_the_result_may_be_far_longer_than_the_texts(threads):
    """Room is made for one id a character, so the array has to move while threads copy into it."""
    ours, theirs = ranked()
    text = "🦉" * 500 + " a"
    assert ours.encode_batch([text] * 2000, threads=threads).tolist() == [theirs.encode(text)] * 2000


@pytest.mark.parametrize("threads", THREADS)
def test_the_first_refused_text_is_the_one_named(threads):
    ours, theirs = ranked(specials=END)
    clean = prose(PART // 4)
    texts = [clean] * 70 + ["é " + clean + "<|endoftext|>"] + ["<|endoftext|>" + clean] * 70
    with pytest.raises(tokmill.SpecialTokenError, match=f"at character {len(clean) + 2} of text 70 ") as caught:
        ours.encode_batch(texts, threads=threads)
    assert caught.value.index == 70
    assert ours.encode_batch(texts[:70], threads=threads).tolist() == [theirs.encode(clean)] * 70
