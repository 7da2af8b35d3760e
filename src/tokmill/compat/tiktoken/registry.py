"""The published encodings, by name."""

from tokmill.compat.tiktoken.core import Encoding, published
from tokmill.errors import ArgumentError
from tokmill.formats.known import KNOWN


def list_encoding_names() -> list[str]:
    return list(KNOWN)


def get_encoding(encoding_name: str) -> Encoding:
    if not isinstance(encoding_name, str) or encoding_name not in KNOWN:
        raise ArgumentError(f"Unknown encoding {encoding_name!r}. Use one of: {', '.join(KNOWN)}.")
    return published(encoding_name)
