"""Writes files so that no reader ever sees a part of one, and no crash leaves old and new ones mixed."""

import contextlib
import fcntl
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
    """For files that are read together. None removes one. An error leaves them as they were.

    No system renames two files in one step, so while the others change, the first holds a note that no reader takes.
    """
    with _alone_in(next(iter(files)).parent):
        before = {path: _content(path) for path in files}
        try:
            _change(files)
        except BaseException:
            with contextlib.suppress(OSError):
                _change(before)
            raise


@contextlib.contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Writers take turns, so that one of many that save the same files finds nothing to change, and hides nothing."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # some network file systems have no locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _change(files: Mapping[Path, bytes | None]) -> None:
    steps = [(path, data) for path, data in files.items() if _content(path) != data]
    if len(steps) > 1:
        first = next(iter(files))
        steps = [(first, UNFINISHED), *(step for step in steps if step[0] != first), (first, files[first])]
    with contextlib.ExitStack() as stack:
        drafts = [None if data is None else stack.enter_context(_draft(path, data)) for path, data in steps]
        for (path, _), draft in zip(steps, drafts, strict=True):
            if draft:
                draft.replace(path)
            else:
                path.unlink()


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
