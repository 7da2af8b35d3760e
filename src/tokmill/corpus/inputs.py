"""Turns files, folders, globs and URLs into a list of files, in an order that is the same on every machine."""

import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple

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
    def suffix(self) -> str:
        path = self.path.split("::")[0].split("?")[0] if self.is_url else self.path
        return os.path.splitext(path)[1].lower()

    @property
    def is_compressed(self) -> bool:
        return self.suffix in (".gz", ".gzip", ".zst", ".zstd")

    @property
    def content_suffix(self) -> str:
        return Input(self.path[: self.path.lower().rindex(self.suffix)]).suffix if self.is_compressed else self.suffix

    @property
    def kind(self) -> str:
        """What the name says that the file holds."""
        return KIND_OF_SUFFIX.get(self.content_suffix, "text")

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        with _explained(self):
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


Source = str | os.PathLike[str] | Input
Sources = Source | Iterable[Source]


def find_inputs(sources: Sources) -> list[Input]:
    """The files in the order given, each once. Those of a folder or glob are sorted, without the hidden ones."""
    if isinstance(sources, str | bytes | os.PathLike | Input) or not isinstance(sources, Iterable):
        sources = [sources]
    found: dict[str, Input] = {}
    for position, source in enumerate(sources):
        if not isinstance(source, str | os.PathLike | Input):
            raise ArgumentTypeError(f"Input {position} must be a path or a URL, not {type(source).__name__}.")
        for file in [source] if isinstance(source, Input) else _expand(Input(os.fspath(source))):
            found.setdefault(file.path if file.is_url else os.path.realpath(file.path), file)
    return list(found.values())


def _expand(source: Input) -> list[Input]:
    if source.path == STDIN:
        return [source]
    with _explained(source):
        files = _remote(source.path) if source.is_url else _local(os.path.expanduser(source.path))
    if not files:
        raise CorpusError(f"There is no file at {source.name}. Give a file, a folder with files, a glob or a URL.")
    return files


def _local(path: str) -> list[Input]:
    if os.path.isdir(path):
        return _without_side_files(sorted(_walk(path, frozenset())))
    if os.path.lexists(path):
        status = os.stat(path)
        return [Input(path, status.st_size if stat.S_ISREG(status.st_mode) else None, str(status.st_mtime_ns))]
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
        else:
            yield from (file for file in _local(entry.path) if file.size is not None)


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


@contextmanager
def _explained(file: Input) -> Iterator[None]:
    try:
        yield
    except TokmillError:
        raise
    except Exception as error:
        if not (file.is_url or isinstance(error, OSError)):  # each fsspec back end has errors of its own
            raise
        cause = " ".join(str(getattr(error, "strerror", None) or error).split()).rstrip(".")
        name = Input(str(getattr(error, "filename", None) or file.path)).name
        raise CorpusError(f"Cannot read {name}: {cause}. Check the name, and your access to it.") from error
