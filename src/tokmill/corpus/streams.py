"""The bytes of a file, decompressed and in UTF-8, without a byte-order mark."""

import codecs
import io
import sys
from typing import Any, BinaryIO

from tokmill.corpus.blocks import codec_name
from tokmill.corpus.inputs import Input
from tokmill.corpus.signatures import check_start
from tokmill.errors import CorpusError, LimitError

GZIP = b"\x1f\x8b"
ZSTD = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")  # pzstd starts with a skippable frame
ZSTD_WINDOW_LOG = 31  # `zstd --long=31`, as the Pushshift dumps use
MAX_EXPANSION = 1000
FREE_EXPANSION_BYTES = 1 << 27
HEAD_BYTES = 4096

# What cannot be decoded becomes a lone surrogate, so that the record that holds it is found to be bad.
codecs.register_error("tokmill.mark", lambda error: ("\udcff", error.end))  # type: ignore[attr-defined]


# Once glibc has seen a block this large freed, it keeps freed memory for reuse. Otherwise it hands each buffer back to
# the system, and the page faults of the next cost a tenth of packing. The block is never touched.
bytes(1 << 24)


class _Counted(io.RawIOBase):
    """Counts what is read from a file, whose first bytes can be seen beforehand even if it is a pipe."""

    def __init__(self, file: Any, limit: int) -> None:
        self.limit, self.count = limit, 0
        is_buffered = isinstance(file, io.BufferedReader)
        # `readinto` loops in C, where it can miss Ctrl-C on an idle pipe.
        self.read_into = file.readinto1 if is_buffered else file.readinto
        self.head = self.unread = file.read(min(limit, HEAD_BYTES))
        if is_buffered and len(self.head) < HEAD_BYTES:
            self.limit = len(self.head)  # it has ended, which a terminal says only once

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := min(len(self.unread), len(buffer)):
            buffer[:size], self.unread = self.unread[:size], self.unread[size:]
        elif self.count < self.limit:
            size = self.read_into(memoryview(buffer)[: self.limit - self.count])
        self.count += size
        return size


def is_archive(head: bytes) -> bool:
    return head.startswith((GZIP, *ZSTD))


def check_expansion(source: Input, stored: int, expanded: int) -> None:
    if expanded > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * stored):
        raise LimitError(
            f"{source.name} expands to over {MAX_EXPANSION:,} times its size, as a compressed bomb does. "
            "If you trust it, store it without compression first."
        )


class Stream:
    """Reads until `ended`. If an archive ends too soon, all before that is given, and `damage` says what is wrong.

    `within` is a range of a file that is not compressed.
    """

    def __init__(self, source: Input, file: BinaryIO, encoding: str | None, within: range | None = None) -> None:
        self.source, self.ended, self.damage = source, False, ""
        if within is not None:
            file.seek(within.start)
        self._is_at_start = within is None or within.start == 0
        self._stored = _Counted(file, sys.maxsize if within is None else len(within))
        self._reported = self._expanded = 0
        self._errors: tuple[type[Exception], ...] = ()
        is_packed = within is None and is_archive(self._stored.head)
        self._read_into = self._decompressed().readinto1 if is_packed else self._stored.readinto
        self._encoding, self._decoder = codec_name(encoding), None
        if self._encoding != "utf-8":
            self._decoder = codecs.getincrementaldecoder(self._encoding)("tokmill.mark")
        if source.is_compressed and not self._stored.head:
            self._fail("it is empty")

    def _decompressed(self) -> Any:
        if self._stored.head.startswith(GZIP):
            import gzip
            import zlib

            self._errors = (EOFError, gzip.BadGzipFile, zlib.error)
            return gzip.GzipFile(fileobj=self._stored)
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
        self._errors = (EOFError, zstd.ZstdError)
        return zstd.ZstdFile(self._stored, options={zstd.DecompressionParameter.window_log_max: ZSTD_WINDOW_LOG})

    def progress(self) -> int:
        """How many stored bytes were read since the last call."""
        before, self._reported = self._reported, self._stored.count
        return self._reported - before

    def read_bytes(self, before: bytes | bytearray, size: int) -> bytearray:
        """`before`, and then `size` more bytes, or fewer at the end."""
        buffer = bytearray(len(before) + size)
        filled = len(before)
        with memoryview(buffer) as view:
            view[:filled] = before
            try:
                while filled < len(view) and not self.ended:
                    with view[filled:] as rest:
                        count = self._read_into(rest)
                    filled, self.ended = filled + count, not count
            except self._errors as error:
                self._fail(str(error))
        self._expanded += filled - len(before)
        check_expansion(self.source, self._stored.count, self._expanded)
        return buffer if filled == len(buffer) else buffer[:filled]

    def read_text(self, before: bytes | bytearray, size: int) -> bytearray:
        """As `read_bytes`, in UTF-8 that is still to be validated."""
        data = self.read_bytes(b"" if self._decoder else before, size)
        if self._is_at_start:
            check_start(self.source, bytes(data[:HEAD_BYTES]), self._encoding)
        if self._decoder:
            try:
                text = self._decoder.decode(data, self.ended)
            except UnicodeError as error:  # such as UTF-16 with no byte-order mark, which no error handler is told of
                raise CorpusError(f"Cannot decode {self.source.name}: {error}. Pass another --encoding.") from None
            data = bytearray(before) + text.encode("utf-8", "surrogatepass")
        if self._is_at_start and data.startswith(codecs.BOM_UTF8):
            del data[: len(codecs.BOM_UTF8)]
        self._is_at_start = False
        return data

    def _fail(self, cause: str) -> None:
        self.ended = True
        self.damage = f"the archive is cut off or damaged ({cause}). Get the file again"
