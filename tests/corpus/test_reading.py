import gzip
import io
import os
import subprocess
import sys
import zipfile
from itertools import pairwise

import fsspec
import pytest
import zstandard
from corpora import documents, json_lines, write
from hypothesis import given
from hypothesis import strategies as st

from tokmill import ArgumentError, ArgumentTypeError, CorpusError, LimitError
from tokmill.corpus import blocks
from tokmill.corpus.blocks import Span
from tokmill.corpus.reading import Reading, find_inputs, pieces, read_blocks, read_documents

TEXTS = documents()
ARCHIVERS = {"": bytes, ".gz": gzip.compress, ".zst": zstandard.compress}


def read(source, **options):
    return list(read_documents(source, Reading(**options)))


def table_bytes(column, suffix, **options):
    pyarrow = pytest.importorskip("pyarrow")
    from pyarrow import ipc, parquet

    table, sink = pyarrow.table({"id": range(len(column)), "text": column}), io.BytesIO()
    if suffix == ".parquet":
        parquet.write_table(table, sink, row_group_size=70, **options)
    else:
        with (ipc.new_file if suffix == ".feather" else ipc.new_stream)(sink, table.schema) as writer:
            writer.write_table(table, max_chunksize=70)
    return sink.getvalue()


@pytest.mark.usefixtures("small_blocks")
class TestEveryKindOfFile:
    @pytest.mark.parametrize("archive", ARCHIVERS)
    @pytest.mark.parametrize("suffix", [".jsonl", ".json", ".ndjson", ".parquet", ".arrow", ".feather"])
    def test_gives_the_same_documents(self, tmp_path, suffix, archive):
        content = json_lines(TEXTS) if "json" in suffix else table_bytes(TEXTS, suffix)
        assert read(write(tmp_path / f"my corpus{suffix}{archive}".upper(), ARCHIVERS[archive](content))) == TEXTS

    @pytest.mark.parametrize("archive", [".gz", ".zst"])
    def test_joined_archives_are_read_to_the_end(self, tmp_path, archive):
        content = b"".join(ARCHIVERS[archive](json_lines(half)) for half in (TEXTS[:100], TEXTS[100:]))
        assert read(write(tmp_path / "a.jsonl", content)) == TEXTS

    @pytest.mark.parametrize("archive", [".gz", ".zst"])
    @pytest.mark.parametrize("name", ["a.jsonl", "a.txt"])
    @pytest.mark.parametrize("kept", [0, 5, 1000, -1])
    def test_a_cut_off_archive_is_refused(self, tmp_path, archive, name, kept):
        path = write(tmp_path / f"{name}{archive}", ARCHIVERS[archive](json_lines(TEXTS))[:kept])
        with pytest.raises(CorpusError, match=rf"{path.name}, line \d+: the archive is cut off"):
            read(path)

    @pytest.mark.parametrize("suffix", [".jsonl", ".parquet"])
    @pytest.mark.parametrize("step", [97, 1000, 4096])
    def test_spans_that_meet_share_and_miss_no_record(self, tmp_path, suffix, step):
        content = json_lines(TEXTS).rstrip() if suffix == ".jsonl" else table_bytes(TEXTS, suffix)
        [source] = find_inputs(write(tmp_path / f"a{suffix}", content))
        spans = [Span(source, *pair) for pair in pairwise([*range(0, source.size, step), source.size])]
        assert [text for span in spans for piece in pieces(span, Reading()) for text in piece.parse().texts()] == TEXTS

    @pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "gb18030", "utf-8-sig"])
    def test_another_encoding_is_read_when_named(self, tmp_path, encoding):
        path = write(tmp_path / "a.jsonl", json_lines(TEXTS).decode().encode(encoding))
        assert read(path, encoding=encoding) == TEXTS

    @pytest.mark.parametrize("archive", ARCHIVERS)
    def test_progress_adds_up_to_the_size(self, tmp_path, archive):
        path, steps = write(tmp_path / f"a.jsonl{archive}", ARCHIVERS[archive](json_lines(TEXTS))), []
        list(read_blocks(path, progress=steps.append))
        assert sum(steps) == path.stat().st_size


class TestText:
    def test_a_file_is_one_document_with_its_line_ends_and_without_its_mark(self, tmp_path):
        assert read(write(tmp_path / "a.txt", "\ufeffone\r\n\r\ntwo\n".encode())) == ["one\r\n\r\ntwo\n"]

    def test_blank_stretches_between_separators_are_not_documents(self, tmp_path):
        assert read(write(tmp_path / "a.txt", b"|one\n|| two |\n"), separator="|") == ["one\n", " two "]

    def test_a_line_feed_in_the_separator_matches_windows_line_ends(self, tmp_path):
        assert read(write(tmp_path / "a.txt", b"a\r\nb\r\n\r\nc"), separator="\n\n") == ["a\r\nb", "c"]

    @given(st.text("ab\né", max_size=80), st.sampled_from([None, "a", "aa", "aba", "\n\n"]), st.integers(4, 12))
    def test_where_reads_end_and_parts_are_cut_makes_no_difference(self, tmp_path, monkeypatch, text, separator, size):
        monkeypatch.setattr(blocks, "BLOCK_BYTES", size)
        path, found = write(tmp_path / "a.txt", text.encode()), []
        for block in read_blocks(path, Reading(separator=separator), cut=lambda data: data.rfind(b"b") + 1):
            texts = list(block.texts())
            found += [found.pop() + texts[0]] if block.continued else texts
        assert found == ([part for part in text.split(separator) if part.strip()] if separator else [text])

    def test_a_long_document_comes_in_bounded_parts_when_it_can_be_cut(self, tmp_path):
        path = write(tmp_path / "a.txt", b"word " * 2_000_000)
        sizes = [len(block.data) for block in read_blocks(path, cut=lambda data: data.rfind(b" "))]
        assert sum(sizes) == 10_000_000
        assert max(sizes) <= 2 * blocks.BLOCK_BYTES

    def test_lines_that_end_in_cr_alone_are_not_taken_for_one_line(self, tmp_path):
        with pytest.raises(CorpusError, match=r"CR alone.*--separator '\\r'"):
            read(write(tmp_path / "a.txt", b"a\rb\r"), separator="\n")
        assert read(tmp_path / "a.txt", separator="\r") == ["a", "b"]

    def test_one_ctrl_d_ends_what_is_typed_at_a_terminal(self):
        keyboard, terminal = os.openpty()
        os.write(keyboard, b"typed\n\x04more\n\x04\x04")
        assert read(os.ttyname(terminal)) == ["typed\n"]
        os.close(keyboard), os.close(terminal)

    def test_a_file_of_settings_is_text(self, tmp_path):
        assert read(write(tmp_path / "a.json", b'{\n "text": 1\n}')) == ['{\n "text": 1\n}']

    @pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "latin-1"])
    @pytest.mark.parametrize("name", ["a.txt", "a.jsonl"])
    def test_another_encoding_is_named_with_the_option(self, tmp_path, encoding, name):
        with pytest.raises(CorpusError, match=f"--encoding {encoding}"):
            read(write(tmp_path / name, '{"text": "café au lait"}'.encode(encoding)))

    @pytest.mark.parametrize(
        ("real", "named"), [("utf-8", "latin-1"), ("utf-16-le", "cp1252"), ("utf-16-le", "utf-16-be")]
    )
    def test_a_mark_that_contradicts_the_named_encoding_is_refused(self, tmp_path, real, named):
        path = write(tmp_path / "a.txt", "\ufeffcafé".encode(real))
        with pytest.raises(CorpusError, match=f"Pass --encoding {real.removesuffix('-le')}"):
            read(path, encoding=named)
        assert read(path, encoding=real) == ["café"]

    def test_a_column_of_a_csv_file_is_not_silently_the_whole_file(self, tmp_path):
        with pytest.raises(CorpusError, match="Save it as JSON Lines"):
            read(write(tmp_path / "a.CSV", b"id,body\n1,a\n"), field="body")

    @pytest.mark.usefixtures("small_blocks")
    @pytest.mark.parametrize("separator", [None, "\n", "\n\n"])
    def test_invalid_text_is_found_by_its_line(self, tmp_path, separator):
        with pytest.raises(CorpusError, match=r"a\.txt, line 1001: it is not valid UTF-8"):
            read(write(tmp_path / "a.txt", b"fine\n\n" * 500 + b"caf\xe9\n"), separator=separator)

    def test_a_zip_file_is_not_taken_for_text(self, tmp_path):
        with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
            archive.writestr("a.txt", "inside")
        with pytest.raises(CorpusError, match="type zip"):
            read(tmp_path / "a.zip")
        assert read(f"zip://*.txt::{tmp_path / 'a.zip'}") == ["inside"]


class TestRecords:
    def test_json_lines_as_windows_saves_them(self, tmp_path):
        content = b'\xef\xbb\xbf{"text": "a\\r\\n"}\r\n\r\n  \r\n\xef\xbb\xbf{"text": ""}\r\n{"text": "b"}'
        assert read(write(tmp_path / "a.jsonl", content)) == ["a\r\n", "", "b"]

    @pytest.mark.usefixtures("small_blocks")
    @pytest.mark.parametrize(
        ("line", "cause"),
        [
            (b'{"text": "a"', "not JSON"),
            (b'{"text": "a"} {"text": "b"}', "not JSON"),
            (b'{"text": "a"}\r{"text": "b"}', "CR alone"),
            (b'{"body": "a"}', r"no field 'text', only \['body'\].*--field"),
            (b'{"text": null}', "is null"),
            (b'{"text": 5}', "is a number"),
            (b'["a"]', "is an array"),
            (b'[\n{"text": "a"}\n]', "spans lines"),
            (b'{"text": "a", "id": "\xff"}', "not valid UTF-8"),
            pytest.param(b'{"text": "a", "deep": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", "too deeply", id="deep"),
        ],
    )
    def test_a_bad_line_is_named(self, tmp_path, line, cause):
        with pytest.raises(CorpusError, match=rf"a\.jsonl, line 302: .*{cause}"):
            read(write(tmp_path / "a.jsonl", json_lines(TEXTS) + b"\n" + line + b"\n" + json_lines(TEXTS)))

    @pytest.mark.parametrize("kind", ["string", "large_string", "string_view", "binary", "dictionary"])
    def test_each_type_of_text_column_is_read(self, tmp_path, kind):
        pyarrow = pytest.importorskip("pyarrow")
        column = pyarrow.array(TEXTS)
        column = column.dictionary_encode() if kind == "dictionary" else column.cast(getattr(pyarrow, kind)())
        assert read(write(tmp_path / "a.arrow", table_bytes(column, ".arrow"))) == TEXTS

    @pytest.mark.parametrize("is_shared", [False, True])
    @pytest.mark.parametrize("kind", ["parquet", "arrow"])
    @pytest.mark.parametrize(("cell", "cause"), [(None, "null"), (b"\xff", "not valid UTF-8")])
    def test_a_bad_row_is_named(self, tmp_path, cell, cause, kind, is_shared):
        pyarrow = pytest.importorskip("pyarrow")
        column = pyarrow.array([b"a"] * 100 + [cell]).view(pyarrow.string())
        path = write(tmp_path / "a", table_bytes(column.dictionary_encode() if is_shared else column, f".{kind}"))
        with pytest.raises(CorpusError, match=rf"a, row 101: .*{cause}"):
            read(path, input_format=kind)

    @pytest.mark.parametrize(("field", "cause"), [("body", r"one of \['id', 'text'\]"), ("id", "int64', not text")])
    def test_a_wrong_column_is_named(self, tmp_path, field, cause):
        with pytest.raises(CorpusError, match=cause):
            read(write(tmp_path / "a.parquet", table_bytes(TEXTS, ".parquet")), field=field)

    def test_damage_to_any_byte_of_a_parquet_footer_gives_text_or_an_error(self, tmp_path):
        content, refused = table_bytes(["a", "b"], ".parquet", store_schema=False), 0
        for at in range(len(content) - 8 - int.from_bytes(content[-8:-4], "little"), len(content)):
            try:
                read(write(tmp_path / "a.parquet", content[:at] + b"\0" + content[at + 1 :]))
            except (CorpusError, LimitError):
                refused += 1
        assert refused > 50

    @pytest.mark.parametrize("suffix", [".parquet", ".arrow", ".feather"])
    def test_a_cut_off_table_is_refused(self, tmp_path, suffix):
        with pytest.raises(CorpusError, match="cut off"):
            read(write(tmp_path / f"a{suffix}", table_bytes(TEXTS, suffix)[:-200]))


class TestLimits:
    @pytest.mark.parametrize(("name", "byte"), [("a.jsonl.zst", b"\n"), ("a.txt.zst", b"a")])
    def test_a_compressed_bomb_is_refused(self, tmp_path, monkeypatch, name, byte):
        monkeypatch.setattr("tokmill.corpus.streams.FREE_EXPANSION_BYTES", 1 << 20)
        with pytest.raises(LimitError, match="compressed bomb"):
            read(write(tmp_path / name, zstandard.compress(byte * 2**22) * 100))

    @pytest.mark.parametrize("name", ["dictionary.parquet", "dictionary.arrow", "views.arrow"])
    def test_rows_that_share_one_long_text_are_a_bomb_too(self, tmp_path, name):
        pyarrow = pytest.importorskip("pyarrow")
        from pyarrow import feather, parquet

        rows, text = 100_000, "word " * 100_000
        column = pyarrow.DictionaryArray.from_arrays([0] * rows, [text])
        if name == "views.arrow":
            _, view, data = pyarrow.array([text], pyarrow.string_view()).buffers()
            views = pyarrow.py_buffer(view.to_pybytes()[:16] * rows)
            column = pyarrow.Array.from_buffers(pyarrow.string_view(), rows, [None, views, data])
        if name.endswith(".parquet"):
            parquet.write_table(pyarrow.table({"text": column}), tmp_path / name, store_schema=False)
        else:
            feather.write_feather(pyarrow.table({"text": column}), tmp_path / name)
        with pytest.raises(LimitError, match="compressed bomb"):
            for block in read_blocks(tmp_path / name):
                assert len(block.data) <= blocks.BLOCK_BYTES

    def test_a_batch_that_claims_more_than_all_memory_is_refused(self, tmp_path):
        ipc, content = pytest.importorskip("pyarrow.ipc"), table_bytes(TEXTS[:50], ".arrow")
        size = list(ipc.MessageReader.open_stream(content))[1].body.size
        path = write(
            tmp_path / "a.arrow", content.replace(size.to_bytes(8, "little"), (2**60).to_bytes(8, "little"), 1)
        )
        with pytest.raises(LimitError, match="does not fit in memory, or is damaged"):
            read(path, skip_bad=True)

    def test_the_lines_after_a_bad_one_are_not_examined(self, tmp_path):
        [source] = find_inputs(write(tmp_path / "a.jsonl", b"x\n" * 1000))
        assert [len(piece.parse().bad) for piece in pieces(Span(source), Reading())] == [1]

    @pytest.mark.usefixtures("small_blocks")
    @pytest.mark.parametrize("name", ["a.jsonl", "a.txt"])
    def test_too_long_a_document_is_refused(self, tmp_path, monkeypatch, name):
        monkeypatch.setattr(blocks, "MAX_DOCUMENT_BYTES", 5000)
        with pytest.raises(LimitError, match="holds a document of over"):
            read(write(tmp_path / name, ["a" * 5001]))


class TestFindingInputs:
    def test_a_folder_is_sorted_without_hidden_files_and_a_file_comes_once(self, tmp_path):
        for name in "b.txt", "a/z.txt", ".git/config", "a/.DS_Store", "c[1].txt":
            write(tmp_path / name, name.encode())
        os.symlink(tmp_path, tmp_path / "a" / "loop")
        assert read([tmp_path / "c[1].txt", tmp_path, f"{tmp_path}/**/z.*"]) == ["c[1].txt", "a/z.txt", "b.txt"]

    def test_the_side_files_of_a_data_set_are_left_out(self, tmp_path):
        for name in "README.md", "dataset_info.json", "notes.txt":
            write(tmp_path / name, name.encode())
        assert len(read(tmp_path)) == 3
        write(tmp_path / "data" / "a.jsonl", ["record"])
        assert read(tmp_path) == ["record", "notes.txt"]

    @pytest.mark.parametrize("url", ["memory://corpus", "memory://corpus/*.gz"])
    def test_urls_are_folders_and_globs_too(self, url):
        for name in "b", "a", ".hidden":
            fsspec.filesystem("memory").pipe(f"/corpus/{name}.jsonl.gz", gzip.compress(json_lines([name])))
        assert read(url) == ["a", "b"]

    @pytest.mark.parametrize("name", ["absent.txt", "absent/*.txt", "memory://absent", "no-such-scheme://a"])
    def test_an_input_that_is_not_there_is_named(self, name):
        with pytest.raises(CorpusError, match=name[:6]):
            read(name)

    def test_wrong_arguments_are_named(self):
        with pytest.raises(ArgumentTypeError, match="Input 1 must be a path"):
            read([__file__, None])
        for options in {"separator": ""}, {"encoding": "base64"}, {"input_format": "csv"}:
            with pytest.raises(ArgumentError):
                read(__file__, **options)

    def test_reading_standard_input_imports_nothing_heavy(self):
        code = "import sys; from tokmill.corpus.reading import *; print(*read_documents('-'), end=' ');"
        code += "print({'numpy', 'fsspec', 'msgspec'} & set(sys.modules))"
        assert subprocess.check_output([sys.executable, "-c", code], input=b"piped") == b"piped set()\n"
