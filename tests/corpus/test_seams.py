import outside
import pytest
from corpora import documents, write
from references import VOCABULARIES, ours

import tokmill
from tokmill.corpus.encoding import encode_block
from tokmill.corpus.reading import find_inputs, read_blocks
from tokmill.corpus.seams import cut_for
from tokmill.engine.batches import last_safe_cut

pytestmark = pytest.mark.usefixtures("small_blocks")
QUICK = ("cl100k", "llama2", "t5")  # to each of which an end of the text makes a difference


def ids_in_parts(tok, path):
    [source], ids = find_inputs(path), []
    blocks = list(read_blocks(source, cut=lambda data: cut_for(tok, data)))
    for found, (start, stop) in (encode_block(tok, source, block, 1) for block in blocks):
        ids += memoryview(found).cast("B").cast("I")[start:stop]
    assert len(blocks) > 10 or not last_safe_cut(tok, path.read_bytes())
    return ids


@pytest.mark.parametrize(
    "name", [name if name in QUICK else pytest.param(name, marks=pytest.mark.long) for name in VOCABULARIES]
)
def test_the_ids_of_the_parts_join_to_those_of_the_whole(tmp_path, name):
    text = "  \n".join([*documents(), *outside.sample("multi"), *outside.sample("code")])
    assert ids_in_parts(ours(name), write(tmp_path / "a.txt", text.encode())) == ours(name).encode(text, special="text")


def test_no_word_is_halved_for_a_vocabulary_that_has_no_unknown_token(tmp_path):
    tok = tokmill.from_vocab({"wheat": 0, "barley": 1}, model="word", special_tokens=[])
    assert ids_in_parts(tok, write(tmp_path / "a.txt", b"wheat barley " * 2000)) == [0, 1] * 2000
