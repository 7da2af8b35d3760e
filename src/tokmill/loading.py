"""`tokmill.load`: finds a source's files, and takes their finished tables from the cache or builds them."""

from tokmill.engine.cache import cached_tables
from tokmill.formats.sources import Found, locate
from tokmill.tokenizer import Tokenizer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from os import PathLike
    from typing import Any

    from tokmill.engine.interface import Special


def load(
    source: "str | PathLike[str]",
    *,
    special: "Special" = "error",
    split: str | None = None,
    special_tokens: "Mapping[str, int] | None" = None,
    revision: str | None = None,
) -> Tokenizer:
    """Loads a known name, a Hugging Face Hub id (at `revision`), a folder or a file.

    `special` is the tokenizer's default for special tokens in text. A ranks file that is not a published one needs
    `split`, a pattern or its name, and takes `special_tokens`.
    """
    return load_found(locate(source, revision), special, split, special_tokens)


def load_found(
    found: Found,
    special: "Special" = "error",
    split: str | None = None,
    special_tokens: "Mapping[str, int] | None" = None,
) -> Tokenizer:
    def build() -> "dict[str, Any]":
        from tokmill.engine.tables.build import build_tables, collector_paused
        from tokmill.formats.reading import read

        with collector_paused():
            return build_tables(read(found, split, special_tokens), seeded=True)

    options = ascii(
        (split, dict(special_tokens) if special_tokens and hasattr(special_tokens, "keys") else special_tokens)
    )
    return Tokenizer(cached_tables([*found.key(), options.encode()], build), special)
