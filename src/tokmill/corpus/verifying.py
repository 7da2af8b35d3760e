"""Verifies a packed folder against its manifest, for `tokmill check FOLDER`."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tokmill.corpus.manifest import MANIFEST, WORK_FOLDER, Manifest, Shard, read_manifest, size_faults
from tokmill.corpus.writing import file_hash
from tokmill.engine.threads import thread_count
from tokmill.errors import CorpusError

SHARD_NAME = r"(train|val)_.*\.(bin|ds|idx|index)"


def is_packed(path: str | os.PathLike[str]) -> bool:
    """Whether `pack` wrote to the folder, though it may be unfinished or damaged."""
    try:
        names = os.listdir(path)
        if WORK_FOLDER in names or any(re.fullmatch(r"(train|val)_\d{6}\.(bin|ds|idx)", name) for name in names):
            return True
        with open(os.path.join(path, MANIFEST), "rb") as file:
            return b'"tokenizer_sha256"' in file.read(4096)
    except (OSError, ValueError):
        return False


def verify(folder: str | os.PathLike[str]) -> list[str]:
    """One line for each fault, with its remedy. It reads every shard."""
    folder = os.fspath(folder)
    try:
        manifest = read_manifest(folder)
    except CorpusError as error:
        return [str(error)]
    with ThreadPoolExecutor(thread_count(None)) as pool:
        faults = [fault for found in pool.map(partial(_faults, folder, manifest), manifest.shards) for fault in found]
    listed = {name for shard in manifest.shards for name in (shard.name, shard.index)}
    strays = [name for name in sorted(os.listdir(folder)) if re.fullmatch(SHARD_NAME, name) and name not in listed]
    paths = [os.path.join(folder, name) for name in strays]
    return faults + [
        f"{path} is not in the manifest, but a trainer would take it for a shard. Move it." for path in paths
    ]


def _faults(folder: str, manifest: Manifest, shard: Shard) -> list[str]:
    if faults := size_faults(folder, manifest.layout, shard):
        return faults
    for name, expected in (shard.name, shard.sha256), (shard.index, shard.index_sha256):
        path = os.path.join(folder, name)
        try:
            if file_hash(path) != expected:
                faults.append(f"{path} does not match its checksum. Restore it, or pack into a new folder.")
        except OSError as error:
            faults.append(f"Cannot read {path}: {error.strerror}. Check your access to it.")
    return faults
