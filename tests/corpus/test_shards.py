import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from corpora import END, contents, documents, packed_documents, reference_ids, stored_ids, write

from tokmill import ArgumentError, CorpusError, Shards, pack
from tokmill.corpus.layouts import FORMATS
from tokmill.corpus.verifying import is_packed, verify

TEXTS = documents(40)
VERSION_1 = Path(__file__).parent / "version-1"


@pytest.fixture
def folder(tmp_path, tok):
    pack(write(tmp_path / "a.jsonl", TEXTS), tok, tmp_path / "out", shard_tokens=300)
    return tmp_path / "out"


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_gives_its_documents(tmp_path, tok, format):
    pack(write(tmp_path / "a.jsonl", TEXTS), tok, tmp_path / "out", format=format, shard_tokens=300)
    expected = [[END, *ids] if format == "llmc" else [*ids, END] for ids in reference_ids(TEXTS)]
    shards = Shards(tmp_path / "out")
    assert [shards[index].tolist() for index in range(-len(shards), len(shards))] == expected * 2
    assert [ids.tolist() for ids in shards[3:9:2]] == expected[3:9:2]
    assert not shards[0].flags.writeable
    assert len(Shards(tmp_path / "out", "val")) == 0
    with pytest.raises(IndexError, match="there are 40"):
        shards[40]


@pytest.mark.parametrize(("length", "stride"), [(4, 1), (16, None), (700, 333), (10**6, 1)])
def test_windows_run_over_all_shards_and_are_shifted_by_one(folder, length, stride):
    ids = stored_ids(folder)
    starts = range(0, len(ids) - length, stride or length)
    expected = [(ids[start : start + length], ids[start + 1 : start + length + 1]) for start in starts]
    assert [(x.tolist(), y.tolist()) for x, y in Shards(folder).windows(length, stride)] == expected


@pytest.mark.filterwarnings("ignore")
def test_a_data_loader_with_workers_takes_the_windows_as_they_are(folder):
    torch = pytest.importorskip("torch")
    batches = list(torch.utils.data.DataLoader(Shards(folder).windows(8, 8), batch_size=5, num_workers=2))
    inputs, targets = (torch.cat(column).flatten() for column in zip(*batches, strict=True))
    assert inputs.dtype == targets.dtype == torch.int64
    assert [*inputs.tolist(), targets[-1]] == stored_ids(folder)[: len(inputs) + 1]


def test_a_pickle_holds_no_ids(folder):
    windows = Shards(folder).windows(8)
    first = windows[0]
    assert len(pickled := pickle.dumps(windows)) < 500
    assert np.array_equal(pickle.loads(pickled)[0], first)


def test_wrong_arguments_are_named(folder):
    with pytest.raises(ArgumentError, match="split"):
        Shards(folder, "test")
    with pytest.raises(ArgumentError, match="stride"):
        Shards(folder).windows(4, 0)
    with pytest.raises(CorpusError, match="no manifest.json"):
        Shards(folder.parent)


class TestVerifying:
    def test_a_sound_folder_has_no_faults(self, folder):
        assert (is_packed(folder), is_packed(folder.parent), is_packed("gpt2"), verify(folder)) == (
            True,
            False,
            False,
            [],
        )

    def test_each_fault_is_named(self, folder):
        flipped = bytearray((folder / "train_000000.bin").read_bytes())
        flipped[10] ^= 1
        write(folder / "train_000000.bin", bytes(flipped))
        write(folder / "train_000001.bin", b"ab")
        (folder / "train_000002.bin.index").unlink()
        write(folder / "train_old.bin", b"")
        causes = [
            "0.bin does not match",
            "1.bin has 2 bytes",
            "2.bin.index is missing",
            "old.bin is not in the manifest",
        ]
        assert all(cause in fault for cause, fault in zip(causes, verify(folder), strict=True))
        with pytest.raises(CorpusError, match="has 2 bytes"):
            Shards(folder)

    def test_an_unfinished_folder_is_a_fault(self, tmp_path):
        (tmp_path / ".unfinished").mkdir()
        assert is_packed(tmp_path)
        assert "not finished" in verify(tmp_path)[0]

    @pytest.mark.parametrize(
        ("change", "cause"),
        [
            (lambda manifest: manifest.update(version=2, shards=None), "Upgrade tokmill"),
            (lambda manifest: manifest.update(dtype="object"), "dtype"),
            (lambda manifest: manifest.pop("tokens"), "tokens"),
            (lambda manifest: manifest["shards"].pop(), "totals"),
            (lambda manifest: manifest["shards"][0].update(name="../a.jsonl"), "not named in order"),
            (lambda manifest: manifest["shards"][0].update(tokens=-1), "impossible"),
        ],
    )
    def test_a_manifest_that_makes_no_sense_is_refused(self, folder, change, cause):
        manifest = json.loads((folder / "manifest.json").read_bytes())
        change(manifest)
        (folder / "manifest.json").write_text(json.dumps(manifest))
        with pytest.raises(CorpusError, match=cause):
            Shards(folder)

    @pytest.mark.parametrize("content", [b"", b"\xff", b"[]", b"[" * 100_000], ids=len)
    def test_a_manifest_that_is_not_one_is_a_fault(self, folder, content):
        write(folder / "manifest.json", content)
        assert "cannot be read as a manifest" in verify(folder)[0]

    def test_a_manifest_that_an_editor_saved_is_read(self, folder):
        path = folder / "manifest.json"
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
        assert verify(folder) == []


class TestVersion1:
    """The folder in `version-1` is never made again: every release must open it, and give its bytes."""

    def test_it_opens(self):
        texts = (VERSION_1 / "mill.txt").read_text("utf-8").splitlines()
        found = packed_documents(VERSION_1 / "packed") + packed_documents(VERSION_1 / "packed", "val")
        assert sorted(found) == sorted([*ids, END] for ids in reference_ids(texts))
        assert verify(VERSION_1 / "packed") == []

    def test_the_same_seed_and_fraction_give_the_same_shards(self, tmp_path, tok):
        pack(VERSION_1 / "mill.txt", tok, tmp_path / "new", separator="\n", validation=0.25, shuffle=1, shard_tokens=80)
        old = shutil.copytree(VERSION_1 / "packed", tmp_path / "old")
        assert contents(tmp_path / "new") | {"manifest.json": b""} == contents(old) | {"manifest.json": b""}
