"""Whatever happens to the table cache, a load gives the right tokenizer."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from small_files import LINES, tokenizer_json, write

import tokmill
from tokmill.engine import cache
from tokmill.engine.image import make_image

TEXT = " ".join(LINES)


class Source:
    """A tokenizer.json, and the file that caches it."""

    def __init__(self, folder, kind):
        self.path = write(folder / kind, {"tokenizer.json": tokenizer_json(kind)})
        before = set(folder.glob("cache/tables/*"))
        self.check()
        (self.cached,) = set(folder.glob("cache/tables/*")) - before

    def check(self):
        theirs = pytest.importorskip("tokenizers").Tokenizer.from_file(str(self.path))
        ours, ids = tokmill.load(self.path), theirs.encode(TEXT, add_special_tokens=False).ids
        assert ours.encode(TEXT) == ids
        assert ours.decode(ids, skip_special=True) == theirs.decode(ids)


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKMILL_CACHE", str(tmp_path / "cache"))
    return Source(tmp_path, "bpe")


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at:][1:]


def test_a_second_load_builds_nothing(source, monkeypatch):
    monkeypatch.delattr("tokmill.engine.tables.build.build_tables")
    source.check()


def test_a_damaged_or_cut_off_file_is_replaced(source):
    whole = source.cached.read_bytes()
    places = [0, 8, 64, len(whole) // 2, len(whole) - 40, len(whole) - 1]
    for damaged in (*(flipped(whole, at) for at in places), *(whole[:at] for at in places), whole + b"\0"):
        source.cached.write_bytes(damaged)
        source.check()
        assert source.cached.read_bytes() != damaged


@pytest.mark.parametrize("kept", [0, 8])
def test_the_tables_of_another_tokenizer_are_not_taken(source, tmp_path, kept):
    other = Source(tmp_path, "wordpiece")
    source.cached.write_bytes(source.cached.read_bytes()[:kept] + other.cached.read_bytes()[kept:])
    source.check()


def test_a_changed_source_is_read_again_though_its_size_and_time_are_the_same(source):
    before = source.path.stat()
    source.path.write_bytes(source.path.read_bytes().replace(b'"</s>"', b'"</x>"'))
    os.utime(source.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "</x>" in tokmill.load(source.path).specials


def test_two_sources_whose_checksums_collide_keep_their_own_tables(source, monkeypatch):
    monkeypatch.setattr(cache, "checksum", lambda data: 0)
    for last in b"abba":
        tables = cache.cached_tables([bytes(200_000) + bytes([last])], lambda last=last: make_image({"last": last}))
        assert tables["last"] == last


def test_a_change_to_any_code_that_builds_tables_gives_the_cache_another_key(tmp_path):
    path = write(tmp_path, {"tokenizer.json": tokenizer_json("wordpiece")})
    code = f"import sys, tokmill; tokmill.load({str(path)!r}); print(*sys.modules)"
    environment = os.environ | {"TOKMILL_CACHE": str(tmp_path)}
    imported = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).split()
    files = [Path(*name.split(".")[1:]) for name in imported if name.startswith("tokmill.") and ".built" not in name]
    assert {str(file.parent) for file in files} <= {*cache.BUILDERS}


def test_a_cache_that_cannot_be_made_is_done_without(source, monkeypatch):
    monkeypatch.setenv("TOKMILL_CACHE", str(source.path / "below a file"))
    source.check()


def test_a_write_that_fails_leaves_nothing_behind(source):
    source.cached.unlink()
    source.cached.mkdir()
    source.check()
    assert list(source.cached.parent.iterdir()) == [source.cached]


def test_a_damaged_file_in_a_read_only_cache_is_passed_over(source):
    source.cached.write_bytes(flipped(source.cached.read_bytes(), 1000))
    source.cached.chmod(0o400)
    source.cached.parent.chmod(0o500)
    try:
        source.check()
    finally:
        source.cached.parent.chmod(0o700)


def test_loads_may_write_and_read_the_same_file_at_once(source):
    def load(number):
        if number % 2:
            source.cached.unlink(missing_ok=True)
        source.check()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(load, range(24)))
    assert set(source.cached.parent.iterdir()) <= {source.cached}


def test_a_tokenizer_outlives_its_cached_file(source):
    tok = tokmill.load(source.path)
    source.cached.write_bytes(b"")
    assert tok.decode(tok.encode(TEXT)) == TEXT


def test_the_cache_keeps_a_bounded_number_of_files(source, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MOST_FILES", 2)
    for kind in ("wordpiece", "unigram", "wordlevel"):
        tokmill.load(write(tmp_path / kind, {"tokenizer.json": tokenizer_json(kind)}))
    assert len(list(source.cached.parent.iterdir())) == 2
