"""Tells whether a tokenizer, inputs and settings are those that a folder was packed with."""

from __future__ import annotations

import os
import re
from dataclasses import fields
from hashlib import sha256
from typing import TYPE_CHECKING

from xxhash import xxh3_128

from tokmill.corpus.blocks import Reading
from tokmill.corpus.inputs import Input, local_file
from tokmill.corpus.manifest import InputRecord, Recipe
from tokmill.engine.cache import cached_tables
from tokmill.engine.image import make_image
from tokmill.errors import ArgumentError, CorpusError

if TYPE_CHECKING:
    from tokmill.tokenizer import Tokenizer

# Up to here local inputs are known by their content, at about a second for each pass. A larger corpus would be read
# twice, so its files are known by size and time of change.
MAX_HASHED_BYTES = 1 << 32
OPTION_OF_FIELD = {"end_id": "the id of --end-marker", "bos_id": "the id of --bos"}


def tokenizer_hash(tok: Tokenizer) -> str:
    """The SHA-256 of the `tokenizer.json` that `save` writes."""

    def build() -> dict[str, object]:
        from tokmill.formats.writing import tokenizer_json

        try:
            content = tokenizer_json(tok.spec)
        except ArgumentError:  # it cannot be saved, so its hash holds only within a release
            content = tok._tables["spec"]
        return make_image({"sha256": sha256(content).hexdigest()})

    return cached_tables([b"hash of tokenizer.json", tok._tables["spec"]], build)["sha256"]


def describe_inputs(inputs: list[Input], reading: Reading) -> list[InputRecord]:
    is_small = sum(source.size or 0 for source in inputs) <= MAX_HASHED_BYTES
    buffer = memoryview(bytearray(1 << 18))

    def fingerprint(source: Input) -> str:
        if source.size is None:
            return "none"
        if not is_small or (source.is_url and source.version):
            return f"version:{source.version}"
        digest = xxh3_128()
        with source.open() as file:
            while size := file.readinto(buffer):  # type: ignore[attr-defined]
                digest.update(buffer[:size])
        return f"xxh128:{digest.hexdigest()}"

    return [InputRecord(public_path(s), reading.kind_of(s), s.size, fingerprint(s)) for s in inputs]


def public_path(source: Input) -> str:
    """Manifests are shared, so a URL loses its password and its signature."""
    return re.sub(r"(?<=://)[^/@]*:[^/@]*@|\?.*", "", source.path) if source.is_url else source.path


def check_same(folder: str, before: Recipe, now: Recipe) -> None:
    if change := _change(before, now):
        raise CorpusError(f"{folder} was packed with {change}. Pack into another folder, or delete this one.")


def _change(before: Recipe, now: Recipe) -> str | None:
    if before.tokenizer_sha256 != now.tokenizer_sha256:
        return "a different tokenizer"
    for name in (field.name for field in fields(Recipe) if field.name != "inputs"):
        if (old := getattr(before, name)) != (new := getattr(now, name)):
            option = OPTION_OF_FIELD.get(name) or f"--{name.replace('_', '-')}"
            return f"different settings: {option} was {old!r}, and is now {new!r}"
    if len(before.inputs) != len(now.inputs):
        return f"different input: {len(before.inputs):,} files, where there are now {len(now.inputs):,}"
    for old, new in zip(before.inputs, now.inputs, strict=True):
        if old.size is None:
            return "input from a pipe, which cannot be compared with this run's"
        if (old.kind, old.size, old.fingerprint) != (new.kind, new.size, new.fingerprint):
            return f"different input: {new.path!r} has changed, or is another file"
    return None


def check_unchanged(inputs: list[Input]) -> None:
    """A local file that was written to while it was read may have lost or doubled records."""
    for source in inputs:
        is_watched = source.size is not None and not source.is_url and os.path.exists(source.path)
        if is_watched and local_file(source.path) != source:
            raise CorpusError(f"{source.name} changed while it was packed. Pack it again into a new folder.")
