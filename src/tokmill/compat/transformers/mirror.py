"""Keeps a tokmill tokenizer equal to the `tokenizers.Tokenizer` inside a transformers tokenizer.

That one stays the source of truth, since transformers and its users change it in place.
"""

import functools
from typing import Any
from weakref import WeakKeyDictionary

import msgspec

from tokmill.engine.cache import cached_tables
from tokmill.engine.tables.build import build_tables
from tokmill.formats.frames import read_frame
from tokmill.formats.reading import read_tokenizer_json
from tokmill.spec import Frame
from tokmill.tokenizer import Tokenizer

LARGE_STATE = 10_000  # bytes. A SentencePiece character map has 300,000, and takes as long to read as six short calls.

# Kept apart from the tokenizer's attributes, which are pickled, copied and hashed for datasets' cache.
_mirrors: WeakKeyDictionary[Any, "Mirror"] = WeakKeyDictionary()


def _state(component: Any) -> bytes:
    return b"null" if component is None else component.__getstate__()


@functools.lru_cache(maxsize=64)
def _frame(post_processor: bytes) -> Frame:
    return read_frame(msgspec.json.decode(post_processor))[0]


class Mirror:
    def __init__(self, backend: Any) -> None:
        self.backend = backend
        self.is_slow_to_check = len(_state(backend.normalizer)) > LARGE_STATE
        self._built: tuple[dict[str, Any], Tokenizer] | None = None

    def engine(self, stages: tuple[str, ...] = ("normalizer", "pre_tokenizer", "decoder")) -> Tokenizer:
        """The tokenizer, made anew if the vocabulary or one of these stages has changed."""
        built = self._built
        if built is None or not self._states(stages).items() <= built[0].items():
            source = self.backend.to_str().encode()
            tables = cached_tables([b"tokenizer.json", source], lambda: build_tables(read_tokenizer_json(source)))
            built = self._built = self._states(("normalizer", "pre_tokenizer", "decoder")), Tokenizer(tables, "parse")
        return built[1]

    def _states(self, stages: tuple[str, ...]) -> dict[str, Any]:
        states = {stage: _state(getattr(self.backend, stage)) for stage in stages}
        return {"size": self.backend.get_vocab_size(), **states}

    def frame(self) -> Frame:
        """Read for each call: translation models swap their post-processor between source and target."""
        return _frame(_state(self.backend.post_processor))


def mirror_of(tokenizer: Any) -> Mirror:
    mirror = _mirrors.get(tokenizer)
    if mirror is None or mirror.backend is not tokenizer.backend_tokenizer:
        mirror = _mirrors[tokenizer] = Mirror(tokenizer.backend_tokenizer)
    return mirror


def forget(tokenizer: Any) -> None:
    _mirrors.pop(tokenizer, None)
