"""Turns files, folders, globs and URLs into a list of files, in an order that is the same on every machine."""

import functools
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple, NoReturn

from tokmill.errors import ArgumentTypeError, CorpusError, TokmillError

STDIN = "-"
KIND_OF_SUFFIX = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".parquet": "parquet",
    ".arrow": "arrow",
    ".feather": "arrow",
}
ARCHIVE_SUFFIXES = (".gz", ".gzip", ".zst", ".zstd")
# What the Hub, `datasets` and Spark put beside a data set's records.
SIDE_FILES = r"(?i)(readme|licen[cs]e)(\.md|\.txt)?|(dataset_infos?|dataset_dict|state)\.json|_success"


class Input(NamedTuple):
    """One file. A pipe has no `size`. `version` changes when the file is written."""

    path: str
    size: int | None = None
    version: str = ""

    @property
    def name(self) -> str:
        return "stdin" if self.path == STDIN else self.path if self.path.isprintable() else repr(self.path)

    @property
    def is_url(self) -> bool:
        return "://" in self.path

    @property
    def is_compressed(self) -> bool:
        return self._folded_path().endswith(ARCHIVE_SUFFIXES)

    @property
    def content_suffix(self) -> str:
        path = self._folded_path()
        return os.path.splitext(path.rpartition(".")[0] if path.endswith(ARCHIVE_SUFFIXES) else path)[1]

    def _folded_path(self) -> str:
        return (self.path.split("::")[0].split("?")[0] if self.is_url else self.path).lower()

    @property
    def kind(self) -> str:
        """What the name says that the file holds."""
        return KIND_OF_SUFFIX.get(self.content_suffix, "text")

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        try:
            if self.path == STDIN:
                yield sys.stdin.buffer
            elif self.is_url:
                import fsspec

                system, path = fsspec.url_to_fs(self.path)
                with system.open(path, "rb") as file:
                    yield file
            else:
                with open(self.path, "rb") as file:
                    yield file
        except Exception as error:
            _explain(self, error)


Source = str | os.PathLike[str] | Input
Sources = Source | Iterable[Source]


def find_inputs(sources: Sources) -> list[Input]:
    """The files in the order given, each once. Those of a folder or glob are sorted, without the hidden ones."""
    return [sources] if isinstance(sources, Input) else list(inputs_by_real_path(sources).values())


def inputs_by_real_path(sources: Sources) -> dict[str, Input]:
    real_folder = functools.cache(os.path.realpath)  # it asks about each part of a path

    def real_path(file: Input) -> str:
        if file.is_url or file.path == STDIN:
            return file.path
        folder, name = os.path.split(file.path)
        return os.path.realpath(file.path) if os.path.islink(file.path) else os.path.join(real_folder(folder), name)

    if isinstance(sources, str | bytes | os.PathLike | Input) or not isinstance(sources, Iterable):
        sources = [sources]
    found: dict[str, Input] = {}
    for position, source in enumerate(sources):
        if not isinstance(source, str | os.PathLike | Input):
            raise ArgumentTypeError(f"Input {position} must be a path or a URL, not {type(source).__name__}.")
        for file in [source] if isinstance(source, Input) else _expand(Input(os.fspath(source))):
            found.setdefault(real_path(file), file)
    return found


def _expand(source: Input) -> list[Input]:
    if source.path == STDIN:
        return [source]
    try:
        files = _remote(source.path) if source.is_url else _local(os.path.expanduser(source.path))
    except Exception as error:
        _explain(source, error)
    if not files:
        raise CorpusError(f"There is no file at {source.name}. Give a file, a folder with files, a glob or a URL.")
    return files


def local_file(path: str) -> Input:
    status = os.stat(path)
    return Input(path, status.st_size if stat.S_ISREG(status.st_mode) else None, str(status.st_mtime_ns))


def _local(path: str) -> list[Input]:
    if os.path.isdir(path):
        return _without_side_files(sorted(_walk(path, frozenset())))
    if os.path.lexists(path):
        return [local_file(path)]
    import glob

    return [file for match in sorted(glob.glob(path, recursive=True)) for file in _local(match)]


def _walk(folder: str, above: frozenset[str]) -> Iterator[Input]:
    """Follows links, as the Hub's cache needs, but not round a loop."""
    if (real := os.path.realpath(folder)) in above:
        return
    for entry in list(os.scandir(folder)):
        if entry.name.startswith("."):
            continue
        if entry.is_dir():
            yield from _walk(entry.path, above | {real})
        elif (file := local_file(entry.path)).size is not None:
            yield file


def _remote(url: str) -> list[Input]:
    import fsspec

    system, path = fsspec.url_to_fs(url)
    chain = url[url.index("::") :] if "::" in url else ""

    def described(path: str, info: dict[str, object]) -> Input:
        versions = (info.get(key) for key in ("ETag", "etag", "blob_id", "mtime", "LastModified", "Last-Modified"))
        size = info.get("size")
        version = str(next(filter(None, versions), ""))
        return Input(system.unstrip_protocol(path) + chain, size if isinstance(size, int) else None, version)

    if system.isfile(path):
        return [described(path, system.info(path))]
    is_glob = any(mark in path for mark in "*?[")
    matches = system.glob(path, detail=True) if is_glob else system.find(path, detail=True)
    root = len(re.split(r"[*?[]", path)[0].rstrip("/"))
    files = [name for name in sorted(matches) if matches[name]["type"] == "file" and "/." not in name[root:]]
    found = [described(name, matches[name]) for name in files]
    return found if is_glob else _without_side_files(found)


def _without_side_files(files: list[Input]) -> list[Input]:
    kept = [file for file in files if not re.fullmatch(SIDE_FILES, os.path.basename(file.path))]
    return kept if any(file.kind in ("jsonl", "parquet", "arrow") for file in kept) else files


def _explain(file: Input, error: Exception) -> NoReturn:
    # Each fsspec back end has errors of its own.
    if isinstance(error, TokmillError) or not (file.is_url or isinstance(error, OSError)):
        raise error
    cause = " ".join(str(getattr(error, "strerror", None) or error).split()).rstrip(".")
    name = Input(str(getattr(error, "filename", None) or file.path)).name
    raise CorpusError(f"Cannot read {name}: {cause}. Check the name, and your access to it.") from error
