"""Nothing is lost, doubled or harmed, however a run ends."""

import errno
import itertools
import multiprocessing
import os
import resource
import signal

import pytest
from corpora import contents, documents, stamps, write

from tokmill import CorpusError, pack
from tokmill.corpus.verifying import verify

pytestmark = [pytest.mark.usefixtures("small_blocks"), pytest.mark.filterwarnings("ignore:.*fork")]
TEXTS = documents(100)
OPTIONS = {"shard_tokens": 2000, "validation": 0.2, "skip_bad": True, "workers": 2}


@pytest.fixture
def inputs(tmp_path):
    bad, long = write(tmp_path / "a.jsonl", b"{\n"), write(tmp_path / "b.txt", "".join(TEXTS[:20]).encode())
    return [bad, long, write(tmp_path / "c.jsonl", TEXTS)]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture(autouse=True)
def _no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


def in_child(work):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join()
    return child.exitcode


def killed_at(step, work):
    """Runs in a child that gets SIGKILL at that step on the file system. Says whether it came that far."""
    steps = itertools.count()

    def mortal(call):
        return lambda *arguments: os.kill(os.getpid(), signal.SIGKILL) if next(steps) == step else call(*arguments)

    def run():
        for name in "fsync", "rename", "remove", "rmdir", "listdir":
            setattr(os, name, mortal(getattr(os, name)))
        work()

    code = in_child(run)
    assert code in (0, -signal.SIGKILL)
    return code != 0


def interrupt(inputs, tok, out, **options):
    def stop(progress):
        if progress.tokens > 4000:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pack(inputs, tok, out, progress=stop, **OPTIONS | options)
    assert stamps(out)


@pytest.mark.parametrize("options", [{"format": "llmc"}, {"format": "megatron"}, {"shuffle": 3}], ids=str)
def test_after_a_kill_at_any_step_the_same_call_ends_with_the_same_bytes(tmp_path, inputs, tok, options):
    pack(inputs, tok, tmp_path / "whole", **OPTIONS, **options)
    whole = contents(tmp_path / "whole")
    for step in itertools.count():
        out = tmp_path / str(step)
        if not killed_at(step, lambda: pack(inputs, tok, out, **OPTIONS, **options)):  # noqa: B023
            break
        before = stamps(out)
        assert all((out / name).read_bytes() == whole[name] for name in before)
        pack(inputs, tok, out, **OPTIONS, **options)
        assert contents(out) == whole
        assert before.items() <= stamps(out).items()
    assert step > 20


@pytest.mark.parametrize("room", [0, 300, 1500, 3000])
@pytest.mark.parametrize("shuffle", [None, 1])
def test_a_write_that_fails_is_explained_and_resumed(tmp_path, inputs, tok, out, room, shuffle):
    def run():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        with pytest.raises(CorpusError, match="Make room, and the same command resumes"):
            pack(inputs, tok, out, **options)

    options = OPTIONS | {"shard_tokens": 300, "shuffle": shuffle}
    pack(inputs, tok, tmp_path / "whole", **options)
    assert in_child(run) == 0
    pack(inputs, tok, out, **options)
    assert contents(out) == contents(tmp_path / "whole")


def test_a_full_disk_that_shows_only_on_syncing_is_not_missed(inputs, tok, out, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(CorpusError, match="No space left"):
        pack(inputs, tok, out, **OPTIONS)
    assert not out.exists()


@pytest.mark.parametrize("workers", [1, 8])
def test_a_run_resumes_with_any_number_of_workers(tmp_path, inputs, tok, out, workers, monkeypatch):
    monkeypatch.setattr("tokmill.corpus.units.MIN_UNIT_BYTES", 1500)
    pack(inputs, tok, tmp_path / "whole", **OPTIONS)
    interrupt(inputs, tok, out)
    before = stamps(out)
    pack(inputs, tok, out, **OPTIONS | {"workers": workers})
    assert contents(out) == contents(tmp_path / "whole")
    assert before.items() <= stamps(out).items()


def test_a_table_resumes_only_under_the_pyarrow_that_cut_it_into_pieces(tmp_path, tok, out, monkeypatch):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(pyarrow.table({"text": TEXTS}), path := tmp_path / "a.parquet", row_group_size=30)
    pack(path, tok, tmp_path / "whole", **OPTIONS | {"shard_tokens": 500})
    interrupt(path, tok, out, shard_tokens=500)
    with monkeypatch.context() as patch, pytest.raises(CorpusError, match="with pyarrow"):
        patch.setattr(pyarrow, "__version__", "another")
        pack(path, tok, out, **OPTIONS | {"shard_tokens": 500})
    pack(path, tok, out, **OPTIONS | {"shard_tokens": 500})
    assert contents(out) == contents(tmp_path / "whole")


def test_a_finished_folder_is_left_alone_even_inside_its_input(tmp_path, tok):
    folder = write(tmp_path / "data" / "a.jsonl", TEXTS).parent
    first = pack(folder, tok, folder / "out")
    before = stamps(folder / "out"), (folder / "out").stat().st_mtime_ns
    os.utime(folder / "a.jsonl", (0, 0))
    assert pack(folder, tok, folder / "out") == first
    assert (stamps(folder / "out"), (folder / "out").stat().st_mtime_ns) == before


@pytest.mark.parametrize("is_finished", [True, False])
def test_a_changed_tokenizer_setting_or_input_is_refused(inputs, tok, out, is_finished):
    pack(inputs, tok, out, **OPTIONS) if is_finished else interrupt(inputs, tok, out)
    before = contents(out)
    with pytest.raises(CorpusError, match="a different tokenizer"):
        pack(inputs, tok.with_specials(["<new>"]), out, **OPTIONS)
    with pytest.raises(CorpusError, match="--shuffle was None, and is now 0"):
        pack(inputs, tok, out, shuffle=0, **OPTIONS)
    with pytest.raises(CorpusError, match="3 files, where there are now 2"):
        pack(inputs[1:], tok, out, **OPTIONS)
    status = inputs[2].stat()
    inputs[2].write_bytes(inputs[2].read_bytes().replace(b"mill", b"mall", 1))
    os.utime(inputs[2], ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(CorpusError, match=r"c\.jsonl' has changed"):
        pack(inputs, tok, out, **OPTIONS)
    assert contents(out) == before


def test_a_file_of_a_large_corpus_is_known_by_its_time_of_change(inputs, tok, out, monkeypatch):
    monkeypatch.setattr("tokmill.corpus.identity.MAX_HASHED_BYTES", 100)
    assert pack(inputs, tok, out, **OPTIONS) == pack(inputs, tok, out, **OPTIONS)
    os.utime(inputs[0], (0, 0))
    with pytest.raises(CorpusError, match="has changed"):
        pack(inputs, tok, out, **OPTIONS)


def test_an_input_that_changes_during_the_run_is_refused(inputs, tok, out):
    with pytest.raises(CorpusError, match="changed while it was packed"):
        pack(inputs, tok, out, progress=lambda _: inputs[0].write_bytes(b"{{\n"), **OPTIONS)
    assert not (out / "manifest.json").exists()


def test_a_second_run_on_a_folder_is_refused_and_does_no_harm(inputs, tok, out):
    def second_run(_):
        with pytest.raises(CorpusError, match="Another run"):
            pack(inputs, tok, out, **OPTIONS)

    pack(inputs, tok, out, progress=second_run, **OPTIONS)
    assert verify(out) == []


@pytest.mark.parametrize("name", ["notes.txt", "train_000000.bin", "manifest.json"])
def test_a_folder_with_other_files_is_left_as_it_is(inputs, tok, out, name):
    write(out / name, b"mine")
    with pytest.raises(CorpusError, match=name):
        pack(inputs, tok, out, **OPTIONS)
    assert contents(out) == {name: b"mine"}


def test_a_file_that_takes_a_later_name_is_not_replaced(inputs, tok, out):
    interrupt(inputs, tok, out)
    mine = write(out / "val_000000.bin", b"mine")
    with pytest.raises(CorpusError, match="in the way"):
        pack(inputs, tok, out, **OPTIONS)
    assert mine.read_bytes() == b"mine"


@pytest.mark.parametrize("is_finished", [True, False])
def test_a_finished_shard_that_was_deleted_is_noticed(inputs, tok, out, is_finished):
    pack(inputs, tok, out, **OPTIONS) if is_finished else interrupt(inputs, tok, out)
    (out / "train_000000.bin").unlink()
    with pytest.raises(CorpusError, match="train_000000.bin is missing"):
        pack(inputs, tok, out, **OPTIONS)
