"""Writes documents into drafts in the work folder, and turns a draft into a shard."""

import os
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from hashlib import file_digest, sha256
from threading import Thread
from typing import NamedTuple

from tokmill.corpus.blocks import BLOCK_BYTES, Bytes
from tokmill.corpus.layouts import MAX_SHARDS, Layout
from tokmill.corpus.manifest import Shard
from tokmill.engine import compiled
from tokmill.errors import CorpusError, LimitError

# The disk starts on this much while encoding goes on, so that little is left to wait for at a shard's end.
SYNC_BYTES = 1 << 21


class Draft(NamedTuple):
    """The files `stem.ids` and `stem.ends`, whose name no other attempt at the same work has. They may be longer."""

    stem: str
    documents: int = 0
    tokens: int = 0


class Finished(NamedTuple):
    """A whole shard, still under its draft's name."""

    stem: str
    shard: Shard


def draft_names(layout: Layout, stem: str) -> tuple[str, str]:
    """The files that become the shard's ids and index."""
    return f"{stem}.ids", f"{stem}.table" if layout.format == "megatron" else f"{stem}.ends"


def read_range(path: str, start: int, stop: int) -> Iterator[bytes]:
    with open(path, "rb") as file:
        file.seek(start)
        for offset in range(start, stop, BLOCK_BYTES):
            if len(data := file.read(size := min(BLOCK_BYTES, stop - offset))) < size:
                raise _cut_off(path)
            yield data


def _cut_off(path: str) -> CorpusError:
    return CorpusError(f"{path} is cut off. Pack into a new folder.")


def file_hash(path: str) -> str:
    with open(path, "rb") as file:
        return file_digest(file, "sha256").hexdigest()


def fitting(ends: Sequence[int], first: int, held: int, limit: int) -> int:
    """Where a shard that holds `held` tokens stops taking documents, from `first` on. An empty one takes any one."""
    stop = bisect_right(ends, (ends[first - 1] if first else 0) + limit - held, first)
    return stop if held else max(stop, first + 1)


class _Sync(Thread):
    def __init__(self, descriptor: int) -> None:
        super().__init__()
        self._descriptor = descriptor
        self.failure: OSError | None = None
        self.start()

    def run(self) -> None:
        try:
            os.fsync(self._descriptor)
        except OSError as error:
            self.failure = error


class DraftWriter:
    """Appends to a new draft, or to an old one from its recorded length. Only one that `is_shard` is hashed."""

    def __init__(self, work: str, layout: Layout, draft: Draft | None = None, is_shard: bool = True) -> None:
        self.layout, self._work = layout, work
        self.stem, self.documents, self.tokens = draft or Draft(os.urandom(8).hex())
        self._path = os.path.join(work, self.stem)
        self._ids, self._ends = (open(f"{self._path}.{kind}", "r+b" if draft else "xb") for kind in ("ids", "ends"))  # noqa: SIM115
        for file, size in (
            (self._ids, layout.header_size + self.tokens * layout.width),
            (self._ends, 8 * self.documents),
        ):
            if draft and file.seek(0, os.SEEK_END) < size:
                raise _cut_off(file.name)
            file.truncate(file.seek(size))
        # Otherwise the file is read again at its end, since llm.c's header is known only then.
        self._hash = sha256() if is_shard and not draft and not layout.header_size else None
        self._is_shard, self._unsynced = is_shard, 0
        self._syncing: _Sync | None = None

    def write_ids(self, ids: Bytes) -> None:
        self._ids.write(ids)
        self.tokens += len(ids) // self.layout.width
        if self._hash:
            self._hash.update(ids)
        self._unsynced += len(ids)
        if self._is_shard and self._unsynced >= SYNC_BYTES and not (self._syncing and self._syncing.is_alive()):
            self._await_disk()
            self._syncing, self._unsynced = _Sync(self._ids.fileno()), 0

    def write_ends(self, ends: Bytes, start: int) -> None:
        """Lists documents whose ids are about to be written. The first begins at `start`, as `ends` counts."""
        self.documents += self._ends.write(compiled("runs").shifted(ends, self.tokens - start)) // 8

    def end_document(self) -> None:
        self.write_ends(array("q", [0]).tobytes(), 0)

    def copy(self, draft: Draft, first: int, stop: int) -> None:
        """Appends documents of another draft."""
        path, layout = os.path.join(self._work, draft.stem), self.layout
        start = end = (
            int.from_bytes(next(read_range(f"{path}.ends", 8 * first - 8, 8 * first)), "little") if first else 0
        )
        for ends in read_range(f"{path}.ends", 8 * first, 8 * stop):
            self.write_ends(ends, start)
            end = int.from_bytes(ends[-8:], "little")
        for ids in read_range(f"{path}.ids", *(layout.header_size + layout.width * at for at in (start, end))):
            self.write_ids(ids)

    def flush(self) -> Draft:
        self._ids.flush()
        self._ends.flush()
        return Draft(self.stem, self.documents, self.tokens)

    def sync(self) -> Draft:
        """What is returned outlasts a power cut."""
        draft = self.flush()
        self._await_disk()
        os.fsync(self._ids.fileno())
        os.fsync(self._ends.fileno())
        return draft

    def finish(self, split: str, number: int) -> Finished:
        if number >= MAX_SHARDS:
            raise LimitError(
                f"That would be over {MAX_SHARDS:,} shards. Pack into a new folder with more --shard-tokens."
            )
        if self.tokens > self.layout.most_tokens:
            raise LimitError(
                f"A document of {self.tokens:,} tokens is too long for {self.layout.format}. "
                "Divide it with --separator, or use the datatrove format."
            )
        self._ids.seek(0)
        self._ids.write(self.layout.header(self.tokens))
        self.sync()
        self.close()
        ids, index = draft_names(self.layout, self._path)
        if self.layout.format == "megatron":
            self._write_megatron_index(index)
        hashes = self._hash.hexdigest() if self._hash else file_hash(ids), file_hash(index)
        return Finished(
            self.stem, Shard(*self.layout.names(split, number), split, self.documents, self.tokens, *hashes)
        )

    def close(self) -> None:
        with closing(self._ids), closing(self._ends):
            self._await_disk()

    def discard(self) -> None:
        self.close()
        os.remove(self._ids.name)
        os.remove(self._ends.name)

    def _await_disk(self) -> None:
        """The system reports a failed write only once, so no result may go unseen."""
        if self._syncing:
            self._syncing.join()
            if self._syncing.failure:
                raise self._syncing.failure

    def _write_megatron_index(self, path: str) -> None:
        with open(path, "wb") as file:
            file.write(self.layout.index_header(self.documents))
            for column in range(2):
                start = 0
                for ends in read_range(self._ends.name, 0, 8 * self.documents):
                    file.write(compiled("runs").megatron_columns(ends, start, self.layout.width)[column])
                    start = int.from_bytes(ends[-8:], "little")
            numbers = range(self.documents + 1)
            file.writelines(array("q", numbers[at : at + BLOCK_BYTES // 8]) for at in numbers[:: BLOCK_BYTES // 8])
            file.flush()
            os.fsync(file.fileno())


class Series:
    """The documents of one split, in drafts of at most `limit` tokens. Each full draft goes to `on_full`."""

    def __init__(
        self, new_writer: Callable[[], DraftWriter], limit: int, on_full: Callable[[DraftWriter], None]
    ) -> None:
        self._new_writer, self._limit, self._on_full = new_writer, limit, on_full
        self.writer: DraftWriter | None = None

    def add(self, ids: memoryview, ends: memoryview) -> None:
        first = 0
        while first < len(ends):
            writer = self.writer = self.writer or self._new_writer()
            if (stop := fitting(ends, first, writer.tokens, self._limit)) > first:
                start, width = ends[first - 1] if first else 0, writer.layout.width
                writer.write_ends(ends[first:stop], start)
                writer.write_ids(ids[start * width : ends[stop - 1] * width])
            if (first := stop) < len(ends):
                self.end()

    def add_long(self, document: DraftWriter) -> None:
        """Takes over a draft of one document, whose length was not known while it was written."""
        if self.writer and fitting([document.tokens], 0, self.writer.tokens, self._limit):
            self.writer.copy(document.flush(), 0, 1)
            document.discard()
        else:
            self.end()
            self.writer = document

    def end(self) -> None:
        if self.writer:
            self._on_full(self.writer)
            self.writer = None
