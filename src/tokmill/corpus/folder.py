"""The output folder while it is being packed: its lock, and the journal from which a run resumes.

All unfinished files lie in the work folder. A shard is first made whole there, then entered in the journal, and only
then renamed. So whenever a run stops, the journal's whole lines describe files that exist.
"""

import fcntl
import json
import os
from contextlib import suppress
from typing import NamedTuple

from tokmill.corpus.identity import check_same
from tokmill.corpus.layouts import SPLITS
from tokmill.corpus.manifest import (
    MANIFEST,
    WORK_FOLDER,
    Manifest,
    Recipe,
    Shard,
    as_json,
    check_sizes,
    read_manifest,
)
from tokmill.corpus.reading import pieces_version
from tokmill.corpus.tally import Counts
from tokmill.corpus.writing import Draft, Finished, draft_names
from tokmill.errors import CorpusError

JOURNAL = "journal"


class Entry(NamedTuple):
    """A line of the journal. It has a draft, or None, for each split.

    With a `position` (how many spans, and pieces of the next, are done) the drafts are the shards that are open
    there. With `is_part` they hold the next unit's documents.
    """

    finished: tuple[Finished, ...] = ()
    drafts: tuple[Draft | None, ...] = ()
    counts: Counts | None = None
    position: tuple[int, int] | None = None
    is_part: bool = False


def finished_manifest(path: str, recipe: Recipe) -> Manifest | None:
    if not os.path.exists(os.path.join(path, MANIFEST)):
        return None
    manifest = read_manifest(path)
    check_same(path, manifest, recipe)
    check_sizes(path, manifest.layout, manifest.shards)
    return manifest


class Folder:
    """Holds the lock from its making until `close`. The system frees it if the process dies."""

    def __init__(self, path: str, recipe: Recipe) -> None:
        self.path, self.recipe = path, recipe
        self.work = os.path.join(path, WORK_FOLDER)
        self._release = pieces_version((one.path, one.kind) for one in recipe.inputs)  # positions count pieces
        self.entries: list[Entry] = []
        self.shards: dict[str, list[Shard]] = {split: [] for split in SPLITS}
        self._is_new, self._is_started = not os.path.lexists(path), False
        if not self._is_new and not os.path.isdir(self.work):
            self._refuse_other_files()
        os.makedirs(self.work, exist_ok=True)
        self._journal = open(os.path.join(self.work, JOURNAL), "a+b")  # noqa: SIM115
        try:
            fcntl.flock(self._journal, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_ours = os.path.samestat(os.fstat(self._journal.fileno()), os.stat(self._journal.name))
        except (BlockingIOError, FileNotFoundError):  # a run that just ended has removed the journal
            is_ours = False
        if not is_ours:
            self._journal.close()
            raise CorpusError(f"Another run is packing into {path}. Wait for it, or pack into another folder.")

    def start(self) -> None:
        """Takes up what an earlier run left, or begins the journal."""
        self._journal.seek(0)
        *lines, torn = self._journal.read().split(b"\n")
        if lines:
            self._read(lines)
        else:
            self._refuse_other_files()
        self._journal.truncate(self._journal.tell() - len(torn))
        if not lines:
            self._journal.write(as_json((self._release, self.recipe)))
            self._journal.flush()
        self._is_started = True
        for entry in self.entries:
            self._publish(entry)
        check_sizes(self.path, self.recipe.layout, self._all_shards())
        drafts = [entry.drafts for entry in self.entries if entry.position][-1:]
        drafts += [entry.drafts for entry in self.entries if entry.is_part]
        self._remove_all_but({JOURNAL, *(draft.stem for group in drafts for draft in group if draft)})

    def record(self, entry: Entry) -> None:
        _sync_folder(self.work)
        self.entries.append(entry)
        self._journal.write(as_json(entry))
        self._journal.flush()
        os.fsync(self._journal.fileno())
        self._publish(entry)

    def finish(self, counts: Counts) -> Manifest:
        shards = self._all_shards()
        manifest = Manifest(
            **vars(self.recipe),
            documents=sum(shard.documents for shard in shards),
            tokens=sum(shard.tokens for shard in shards),
            shards=shards,
            skipped=counts.skipped,
            skipped_records=counts.listed,
        )
        with open(os.path.join(self.work, MANIFEST), "wb") as file:
            file.write(as_json(manifest, indent=2))
            file.flush()
            os.fsync(file.fileno())
        self._rename(MANIFEST, MANIFEST)
        _sync_folder(self.path)
        return manifest

    def close(self, is_done: bool) -> None:
        """A run that has nothing worth resuming leaves nothing behind."""
        is_empty = not any(entry.finished or any(entry.drafts) for entry in self.entries)
        is_kept = not is_done and not (is_empty and (self._is_started or not self._journal.tell()))
        with suppress(OSError), self._journal:
            if not is_kept:
                self._remove_all_but({JOURNAL})
                os.remove(self._journal.name)
        if not is_kept:
            with suppress(OSError):
                os.rmdir(self.work)
                if self._is_new and not is_done:
                    os.rmdir(self.path)

    def _read(self, lines: list[bytes]) -> None:
        import msgspec

        try:
            release, recipe = json.loads(lines[0])
            if release != self._release:
                raise CorpusError(f"tokmill {release!r} began {self.path}. Finish it with that release, or delete it.")
            check_same(self.path, msgspec.convert(recipe, Recipe), self.recipe)
            entries = [msgspec.convert(json.loads(line), Entry) for line in lines[1:]]
            if not all(file.stem.isalnum() for entry in entries for file in (*entry.finished, *entry.drafts) if file):
                raise ValueError
        except CorpusError:
            raise
        except (ValueError, TypeError, RecursionError):
            raise CorpusError(f"The journal in {self.work} is damaged. Pack into a new folder.") from None
        self.entries = entries

    def _publish(self, entry: Entry) -> None:
        for stem, shard in entry.finished:
            ids, index = draft_names(self.recipe.layout, stem)
            name, index_name = self.recipe.layout.names(shard.split, len(self.shards[shard.split]))
            for draft, final in (index, index_name), (ids, name):
                if os.path.exists(os.path.join(self.work, draft)):
                    self._rename(draft, final)
            with suppress(FileNotFoundError):
                os.remove(os.path.join(self.work, f"{stem}.ends"))
            self.shards[shard.split].append(shard)

    def _rename(self, draft: str, name: str) -> None:
        if os.path.lexists(target := os.path.join(self.path, name)):
            raise CorpusError(f"{target} is in the way, and this run did not write it. Move it, and run again.")
        os.rename(os.path.join(self.work, draft), target)

    def _all_shards(self) -> list[Shard]:
        return [shard for split in SPLITS for shard in self.shards[split]]

    def _remove_all_but(self, stems: set[str]) -> None:
        for name in os.listdir(self.work):
            stem, _, kind = name.partition(".")
            if stem not in stems and (kind in ("ids", "ends", "table") or name == MANIFEST):
                os.remove(os.path.join(self.work, name))

    def _refuse_other_files(self) -> None:
        if not os.path.isdir(self.path):
            raise CorpusError(f"{self.path} is not a folder. Name a new or empty folder for the shards.")
        if names := sorted(name for name in os.listdir(self.path) if name[0] != "." and name != "lost+found"):
            raise CorpusError(f"{self.path} holds other files, such as {names[0]!r}. Name a new or empty folder.")


def _sync_folder(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    with suppress(OSError):  # some network file systems cannot
        os.fsync(descriptor)
    os.close(descriptor)
