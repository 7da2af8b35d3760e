import corpora
import pytest


@pytest.fixture
def tok():
    return corpora.gpt2()


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a corpus of a few kilobytes many blocks, units and batches."""
    monkeypatch.setattr("tokmill.corpus.blocks.BLOCK_BYTES", 700)
    monkeypatch.setattr("tokmill.corpus.writing.BLOCK_BYTES", 128)
    monkeypatch.setattr("tokmill.corpus.writing.SYNC_BYTES", 2000)
    monkeypatch.setattr("tokmill.corpus.pipeline.MIN_HANDED_BYTES", 1)
    monkeypatch.setattr("tokmill.corpus.units.MIN_UNIT_BYTES", 5000)
    monkeypatch.setattr("tokmill.corpus.packing.LEAST_BYTES_FOR_STAGES", 0)
    monkeypatch.setattr("tokmill.corpus.orders.BATCH_DOCUMENTS", 50)
    monkeypatch.setattr("tokmill.corpus.orders.BATCH_BYTES", 400)
