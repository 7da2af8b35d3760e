"""Writes files so that no reader ever sees a part of one, and no crash leaves old and new ones mixed."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from tokmill.formats.mistakes import UNFINISHED


def write_files(files: Mapping[Path, bytes]) -> None:
    """Replaces each file in one step. Makes their folders."""
    for path, data in files.items():
        with _draft(path, data) as draft:
            draft.replace(path)


def write_together(files: Mapping[Path, bytes | None]) -> None:
    """For files that are read together, starting from the first. None removes one. An error leaves them as they were.

    No system renames two files in one step, so while the others change, the first holds a note that no reader takes.
    """
    before = {path: _content(path) for path in files}
    try:
        _change(files)
    except BaseException:
        with contextlib.suppress(OSError):
            _change(before)
        raise


def _change(files: Mapping[Path, bytes | None]) -> None:
    first, *others = files
    with contextlib.ExitStack() as stack:
        drafts = {path: stack.enter_context(_draft(path, data)) for path, data in files.items() if data is not None}
        note = stack.enter_context(_draft(first, UNFINISHED))
        # Compared last, so that processes which all save the same files do not hide them from each other.
        changed = [path for path in others if _content(path) != files[path]]
        if changed:
            note.replace(first)
        for path in (*changed, first):
            if path in drafts:
                drafts[path].replace(path)
            else:
                path.unlink(missing_ok=True)


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


@contextlib.contextmanager
def _draft(path: Path, data: bytes) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.parent / f".tokmill-{os.urandom(8).hex()}.tmp"
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        yield draft
    finally:
        draft.unlink(missing_ok=True)
