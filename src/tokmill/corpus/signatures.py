"""Refuses a file whose first bytes show that it is not text in the encoding that was named."""

import codecs

from tokmill.corpus.inputs import Input
from tokmill.errors import CorpusError

# Where each has its signature, and what that may be.
OTHER_CONTENT = {
    "zip": (0, (b"PK\x03\x04",)),
    "xz": (0, (b"\xfd7zXZ",)),
    "bzip2": (0, tuple(b"BZh%d1AY&SY" % level for level in range(1, 10))),
    "tar": (256, (b"\0ustar",)),
    "parquet": (0, (b"PAR1\x15",)),
    "arrow": (0, (b"ARROW1\0\0", b"\xff\xff\xff\xff")),
}
# Each byte-order mark, before any that it starts with, and the encodings that read it.
MARKS = {
    codecs.BOM_UTF8: ("utf-8",),
    codecs.BOM_UTF32_LE: ("utf-32", "utf-32-le"),
    codecs.BOM_UTF32_BE: ("utf-32", "utf-32-be"),
    codecs.BOM_UTF16_LE: ("utf-16", "utf-16-le"),
    codecs.BOM_UTF16_BE: ("utf-16", "utf-16-be"),
}


def check_start(source: Input, head: bytes, encoding: str) -> None:
    for kind, (offset, signatures) in OTHER_CONTENT.items():
        if head.startswith(signatures, offset):
            remedy = f"Pass --input-format {kind}" if kind in ("parquet", "arrow") else "Unpack it, or use gzip or zstd"
            raise CorpusError(f"{source.name} is a file of type {kind}, not text. {remedy}.")
    fitting = next((names for mark, names in MARKS.items() if head.startswith(mark)), ())
    if not fitting and encoding == "utf-8" and b"\0" in head:
        fitting = _unmarked_utf16(head)
    if fitting and encoding not in fitting:
        real = fitting[0]
        raise CorpusError(f"{source.name} is {real.upper()} text, not {encoding.upper()}. Pass --encoding {real}.")


def _unmarked_utf16(head: bytes) -> tuple[str, ...]:
    """Without a byte-order mark, English in UTF-16 is valid UTF-8 in which every other byte is NUL."""
    even, odd = head[::2].count(0), head[1::2].count(0)
    if len(head) >= 8 and max(even, odd) > len(head) * 0.4 and min(even, odd) < len(head) * 0.05:
        return ("utf-16-le" if odd > even else "utf-16-be",)
    return ()
