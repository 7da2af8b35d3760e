"""Bytes to text and to checked JSON, with errors that name the file.

A reader's `LoadError` is the rest of a sentence that `reading` begins with "Cannot load ...: ".
"""

import codecs
from typing import Annotated, Any

import msgspec

from tokmill.errors import LimitError, LoadError

Count = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]
AGAIN = "Download or save it again."
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def quoted(value: object) -> str:
    """A part of a file, safe and short enough for a message."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def text_of(data: bytes, name: str) -> str:
    """The text of a UTF-8 file, without a byte-order mark and with LF for each line end."""
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        raise _not_utf8(data, name) from error


def require_narrow(data: bytes, name: str) -> None:
    """Refuses UTF-16, which Windows tools write when they redirect output."""
    if data.startswith(_WIDE_MARKS):
        raise _not_utf8(data, name)


def _not_utf8(data: bytes, name: str) -> LoadError:
    is_wide = data.startswith(_WIDE_MARKS)
    return LoadError(f"{name} is {'UTF-16' if is_wide else 'damaged or Latin-1'}, not UTF-8. Save it as UTF-8.")


def json_of(data: bytes | msgspec.Raw, kind: Any, name: str) -> Any:
    """A JSON document, or a part of one, as the given type."""
    if isinstance(data, bytes):
        require_narrow(data, name)
        data = data.removeprefix(codecs.BOM_UTF8)
    try:
        return msgspec.json.decode(data, type=kind)
    except msgspec.ValidationError as error:
        raise _malformed(name, error) from error
    except msgspec.DecodeError as error:
        fault = "cut off" if "truncated" in str(error) else f"not valid JSON ({error})"
        raise LoadError(f"{name} is {fault}. {AGAIN}") from error
    except UnicodeDecodeError as error:
        raise _not_utf8(b"", name) from error
    except RecursionError as error:
        raise _too_deep(name) from error


def settings_of(data: bytes, kind: Any, name: str) -> Any:
    """transformers writes its settings with Python's own `json`, so they may hold NaN or Infinity."""
    import json

    text = text_of(data, name)
    try:
        value = json.loads(text)
    except ValueError as error:
        raise LoadError(f"{name} is cut off or not valid JSON ({error}). {AGAIN}") from error
    except RecursionError as error:
        raise _too_deep(name) from error
    return convert(value, kind, name)


def _too_deep(name: str) -> LimitError:
    return LimitError(f"{name} nests its JSON hundreds of levels deep, as no tokenizer does. {AGAIN}")


def convert(value: object, kind: Any, name: str) -> Any:
    """Decoded JSON as the given type."""
    try:
        return msgspec.convert(value, kind, str_keys=True)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise _malformed(name, error) from error


def _malformed(name: str, error: Exception) -> LoadError:
    return LoadError(f"{name} is malformed ({str(error)[:200]}). {AGAIN}")
