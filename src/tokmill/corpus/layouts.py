"""The shard formats. A shard is two little-endian files: the ids, and an index of its documents.

nanoGPT and llm.c have no index of their own, so theirs is datatrove's: the count of ids up to each document's end.
"""

import struct
from typing import NamedTuple

from tokmill.errors import ArgumentError

FORMATS = ("nanogpt", "llmc", "megatron", "datatrove")
SPLITS = ("train", "val")
MAX_SHARDS = 10**6  # names of six digits sort in order
MAX_INT32 = 2**31 - 1
MEGATRON_HEADER = struct.Struct("<9sQBQQ")
MEGATRON_NARROW_BELOW = 65_500
LLMC_HEADER_BYTES = 1024
LLMC_MAGIC_AND_VERSION = {"uint16": (20240520, 1), "uint32": (20240801, 7)}


class Layout(NamedTuple):
    format: str
    dtype: str

    @property
    def width(self) -> int:
        return 2 if self.dtype == "uint16" else 4

    @property
    def header_size(self) -> int:
        return LLMC_HEADER_BYTES if self.format == "llmc" else 0

    @property
    def most_tokens(self) -> int:
        """llm.c counts a shard's tokens in an int32, and Megatron a document's."""
        return MAX_INT32 if self.format in ("llmc", "megatron") else 2**62

    def header(self, tokens: int) -> bytes:
        if self.format != "llmc":
            return b""
        return struct.pack("<3i", *LLMC_MAGIC_AND_VERSION[self.dtype], tokens).ljust(LLMC_HEADER_BYTES, b"\0")

    def index_header(self, documents: int) -> bytes:
        if self.format != "megatron":
            return b""
        return MEGATRON_HEADER.pack(b"MMIDIDX\0\0", 1, 8 if self.dtype == "uint16" else 4, documents, documents + 1)

    def names(self, split: str, number: int) -> tuple[str, str]:
        """Of the ids and of the index."""
        name = f"{split}_{number:06}{'.ds' if self.format == 'datatrove' else '.bin'}"
        return name, name.replace(".bin", ".idx") if self.format == "megatron" else f"{name}.index"

    def sizes(self, documents: int, tokens: int) -> tuple[int, int]:
        """Of the ids and of the index, in bytes."""
        index = MEGATRON_HEADER.size + 20 * documents + 8 if self.format == "megatron" else 8 * documents
        return self.header_size + self.width * tokens, index


def choose_layout(format: str, vocab_size: int) -> Layout:
    if format not in FORMATS:
        raise ArgumentError(f"format is {format!r}. Use one of: {', '.join(FORMATS)}.")
    if format == "megatron":
        return Layout(format, "uint16" if vocab_size < MEGATRON_NARROW_BELOW else "int32")
    if vocab_size <= 1 << 16:
        return Layout(format, "uint16")
    if format == "nanogpt":
        raise ArgumentError(
            f"nanogpt shards hold ids as uint16, up to 65,535, and this vocabulary's reach {vocab_size - 1:,}. "
            'Pass format="llmc", or megatron or datatrove, which have 32-bit ids.'
        )
    return Layout(format, "uint32")
