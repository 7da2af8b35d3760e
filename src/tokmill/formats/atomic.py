"""Writes files so that no reader ever sees a part of one."""

import contextlib
import os
import secrets
from pathlib import Path


def write_files(files: dict[Path, bytes]) -> None:
    """Replaces no file until all are written in full. Makes their folders."""
    drafts = {path: path.with_name(f".tokmill-{secrets.token_hex(8)}.tmp") for path in files}
    try:
        for path, data in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with drafts[path].open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            with contextlib.suppress(OSError):
                draft.unlink()
