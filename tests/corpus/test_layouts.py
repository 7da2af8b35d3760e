"""Each format, read as its own trainer reads it."""

import numpy as np
import pytest
from corpora import END, documents, packed_documents, reference_ids, write

import tokmill

pytestmark = pytest.mark.usefixtures("small_blocks")
TEXTS = documents(60)


def vocabulary_of(size):
    """Its one word has the highest id."""
    vocab = {"<bos>": 0, "<eos>": 1, **{f"w{id}": id for id in range(2, size - 1)}, "last": size - 1}
    return tokmill.from_vocab(vocab, model="word", special_tokens=["<bos>", "<eos>"])


@pytest.fixture(params=["narrow", "wide"])
def case(request, tmp_path, tok):
    """A corpus, its tokenizer, and the ids of each document before the end marker."""
    if request.param == "narrow":
        return write(tmp_path / "a.jsonl", TEXTS), tok, reference_ids(TEXTS)
    return write(tmp_path / "a.jsonl", ["last w2", "w65536"]), vocabulary_of(70_000), [[69_999, 2], [65_536]]


@pytest.mark.filterwarnings("ignore")
def test_megatron_reads_each_document(tmp_path, case):
    reader = pytest.importorskip("megatron.core.datasets.indexed_dataset")
    corpus, tok, ids = case
    tokmill.pack(corpus, tok, tmp_path / "out", format="megatron", shard_tokens=2000)
    shards = [reader.IndexedDataset(str(path.with_suffix(""))) for path in sorted(tmp_path.glob("out/*.bin"))]
    assert [shard[n].tolist() for shard in shards for n in range(len(shard))] == [[*one, tok.eos_id] for one in ids]
    assert shards[0].index.dtype == reader.DType.optimal_dtype(len(tok))
    assert shards[0].document_indices.tolist() == list(range(len(shards[0]) + 1))


def test_datatrove_reads_the_ids_and_where_documents_start(tmp_path, case):
    pytest.importorskip("torch")
    reader = pytest.importorskip("datatrove.utils.dataset")
    corpus, tok, ids = case
    manifest = tokmill.pack(corpus, tok, tmp_path / "out", format="datatrove")
    options = {"filename_pattern": "*.ds", "token_size": 2 if len(tok) <= 65_536 else 4, "return_positions": True}
    whole = reader.DatatroveFolderDataset(str(tmp_path / "out"), manifest.tokens - 1, **options)[0]
    assert whole["input_ids"].tolist() == [id for one in ids for id in (*one, tok.eos_id)]
    assert whole["positions"].tolist() == [position for one in ids for position in range(len(one) + 1)]


def test_llmc_has_its_header_and_the_marker_before_each_document(tmp_path, case):
    corpus, tok, ids = case
    tokmill.pack(corpus, tok, tmp_path / "out", format="llmc")
    expected = [id for one in ids for id in (tok.eos_id, *one)]
    magic, dtype = ([20240520, 1], "<u2") if tok.eos_id == END else ([20240801, 7], "<u4")
    [path] = tmp_path.glob("out/*.bin")
    assert np.fromfile(path, "<i4", 256).tolist() == [*magic, len(expected), *[0] * 253]
    assert np.fromfile(path, dtype, offset=1024).tolist() == expected


@pytest.mark.parametrize(
    ("size", "dtypes"),
    [
        (65_499, {"megatron": "uint16"}),
        (65_500, {"megatron": "int32"}),
        (65_536, {"nanogpt": "uint16", "llmc": "uint16", "datatrove": "uint16"}),
        (65_537, {"llmc": "uint32", "datatrove": "uint32"}),
    ],
)
def test_the_width_fits_the_highest_id(tmp_path, size, dtypes):
    corpus, tok = write(tmp_path / "a.txt", b"last"), vocabulary_of(size)
    for format, dtype in dtypes.items():
        assert tokmill.pack(corpus, tok, tmp_path / format, format=format, bos=True).dtype == dtype
        assert packed_documents(tmp_path / format) == [[1, 0, size - 1] if format == "llmc" else [0, size - 1, 1]]


def test_an_id_too_wide_for_nanogpt_is_refused_before_any_work(tmp_path):
    with pytest.raises(tokmill.ArgumentError, match="uint16.*65,536.*llmc"):
        tokmill.pack(write(tmp_path / "a.txt", b"w2"), vocabulary_of(65_537), tmp_path / "out")
    assert not (tmp_path / "out").exists()
