"""`manifest.json`, which says what a packed folder was made from and what it holds. It is written last.

Every later release must read version 1. A field may be added with a default; any other change needs a new version.
"""

import json
import os
from dataclasses import dataclass

from tokmill.corpus.layouts import FORMATS, SPLITS, Layout, choose_layout
from tokmill.errors import ArgumentError, CorpusError

MANIFEST = "manifest.json"
WORK_FOLDER = ".unfinished"
VERSION = 1
MAX_MANIFEST_BYTES = 1 << 30


@dataclass
class InputRecord:
    """A pipe has no `size`."""

    path: str
    kind: str
    size: int | None
    fingerprint: str


@dataclass
class Shard:
    """`name` and `index` are its two files."""

    name: str
    index: str
    split: str
    documents: int
    tokens: int
    sha256: str
    index_sha256: str


@dataclass
class Skipped:
    """A bad record. In a table, `line` is a row."""

    path: str
    line: int
    problem: str


@dataclass(repr=False)
class Recipe:
    """All that the shards' bytes depend on."""

    version: int
    format: str
    dtype: str
    tokenizer_sha256: str
    vocab_size: int
    end_id: int
    bos_id: int | None
    shard_tokens: int
    validation: float
    shuffle: int | None
    field: str
    separator: str | None
    encoding: str
    inputs: list[InputRecord]

    @property
    def layout(self) -> Layout:
        return Layout(self.format, self.dtype)


@dataclass(repr=False)
class Manifest(Recipe):
    """`tokens` includes the markers. `skipped` counts the bad records, and `skipped_records` lists them."""

    documents: int
    tokens: int
    shards: list[Shard]
    skipped: int
    skipped_records: list[Skipped]

    def __repr__(self) -> str:
        return f"<Manifest: {self.documents:,} documents, {self.tokens:,} tokens, {len(self.shards):,} shards>"


def as_json(record: object, indent: int | None = None) -> bytes:
    return json.dumps(record, default=vars, indent=indent).encode() + b"\n"


def read_manifest(folder: str) -> Manifest:
    import msgspec

    path = os.path.join(folder, MANIFEST)
    if not os.path.isfile(path):
        if os.path.isdir(os.path.join(folder, WORK_FOLDER)):
            raise CorpusError(f"Packing {folder} is not finished. Run the same tokmill pack command again.")
        raise CorpusError(f"{folder} has no {MANIFEST}. Give a folder that tokmill pack wrote.")
    try:
        if os.path.getsize(path) > MAX_MANIFEST_BYTES:
            raise ValueError(f"it is over {MAX_MANIFEST_BYTES >> 30} GiB")
        with open(path, "rb") as file:
            content = json.load(file)
        if isinstance(content, dict) and isinstance(version := content.get("version"), int) and version > VERSION:
            raise CorpusError(f"{path} has version {version}, from a later release. Upgrade tokmill.")
        manifest = msgspec.convert(content, Manifest)
        _check_sense(manifest)
    except CorpusError:
        raise
    except (ValueError, RecursionError, OSError) as error:
        cause = ascii(str(error))[1:-1]
        raise CorpusError(f"{path} cannot be read as a manifest: {cause}. Restore it, or pack again.") from None
    return manifest


def _check_sense(manifest: Manifest) -> None:
    """Since names must be those that `pack` gives, a manifest cannot point outside its folder."""
    layout, shards = manifest.layout, manifest.shards
    if manifest.version != VERSION or manifest.format not in FORMATS:
        raise ValueError("its version or format is unknown")
    try:
        if layout != choose_layout(manifest.format, manifest.vocab_size):
            raise ValueError("its dtype does not suit its vocabulary")
    except ArgumentError:
        raise ValueError("its format cannot hold its vocabulary") from None
    if not all(0 <= id < manifest.vocab_size for id in (manifest.end_id, manifest.bos_id or 0)):
        raise ValueError("a marker is outside its vocabulary")
    expected = [
        (split, *layout.names(split, n)) for split in SPLITS for n in range(sum(s.split == split for s in shards))
    ]
    if [(shard.split, shard.name, shard.index) for shard in shards] != expected:
        raise ValueError("its shards are not named in order")
    if not all(0 < shard.documents <= shard.tokens <= layout.most_tokens for shard in shards):
        raise ValueError("a shard's counts are impossible")
    if (manifest.documents, manifest.tokens) != (sum(s.documents for s in shards), sum(s.tokens for s in shards)):
        raise ValueError("its totals are not the sums over its shards")


def size_faults(folder: str, layout: Layout, shard: Shard) -> list[str]:
    faults = []
    for name, expected in zip((shard.name, shard.index), layout.sizes(shard.documents, shard.tokens), strict=True):
        path = os.path.join(folder, name)
        if not os.path.isfile(path):
            faults.append(f"{path} is missing. Restore it, or pack into a new folder.")
        elif (size := os.path.getsize(path)) != expected:
            faults.append(f"{path} has {size:,} bytes, not {expected:,}. Restore it, or pack into a new folder.")
    return faults


def check_sizes(folder: str, layout: Layout, shards: list[Shard]) -> None:
    for shard in shards:
        if faults := size_faults(folder, layout, shard):
            raise CorpusError(faults[0])
