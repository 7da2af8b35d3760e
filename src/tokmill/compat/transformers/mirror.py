"""Keeps a tokmill tokenizer equal to the `tokenizers.Tokenizer` inside a transformers tokenizer.

That one stays the source of truth, since transformers and its users change it in place.
"""

import functools
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import msgspec

from tokmill.compat.transformers.spelling import Spelling
from tokmill.engine.cache import cached_tables
from tokmill.engine.tables.build import build_tables
from tokmill.formats.frames import read_frame
from tokmill.formats.tokenizer_json import read_tokenizer_json
from tokmill.inputs import TEXT_NUMBERS, Form
from tokmill.spec import Frame
from tokmill.tokenizer import Tokenizer

ENCODING, DECODING = ("normalizer", "pre_tokenizer"), ("decoder",)
LARGE_STATE = 10_000  # bytes. A SentencePiece character map has 300,000, and takes as long to read as six short calls.

# Kept apart from the tokenizer's attributes, which are pickled, copied and hashed for datasets' cache.
_mirrors: WeakKeyDictionary[Any, "Mirror"] = WeakKeyDictionary()


class Engine(NamedTuple):
    """`size` and `states` are what the backend's vocabulary and stages were when it was made."""

    tokenizer: Tokenizer
    spelling: Spelling
    size: int
    states: dict[str, bytes]


class Framing(NamedTuple):
    """`forms` are for one text and for a pair."""

    frame: Frame
    forms: list[Form]


def _state(component: Any) -> bytes:
    return b"null" if component is None else component.__getstate__()


@functools.lru_cache(maxsize=64)
def _framing(post_processor: bytes, with_markers: bool) -> Framing:
    frame = read_frame(msgspec.json.decode(post_processor))[0]
    slots = (
        [slot for slot in row if with_markers or slot.content in TEXT_NUMBERS] for row in (frame.single, frame.pair)
    )
    return Framing(frame, list(map(Form, slots)))


class Mirror:
    def __init__(self, backend: Any) -> None:
        self.backend = backend
        self.is_slow_to_check = len(_state(backend.normalizer)) > LARGE_STATE
        self._engine: Engine | None = None

    def engine(self, stages: tuple[str, ...]) -> Engine:
        """It is made anew if the vocabulary or one of these stages has changed."""
        engine, backend = self._engine, self.backend
        if engine is None or engine.size != backend.get_vocab_size():
            return self._rebuilt()
        for stage in stages:
            if _state(getattr(backend, stage)) != engine.states[stage]:
                return self._rebuilt()
        return engine

    def _rebuilt(self) -> Engine:
        backend = self.backend
        source = backend.to_str().encode()
        tables = cached_tables(
            [b"tokenizer.json", source], lambda: build_tables(read_tokenizer_json(source), seeded=True)
        )
        tok, states = Tokenizer(tables, "parse"), {name: _state(getattr(backend, name)) for name in ENCODING + DECODING}
        engine = self._engine = Engine(tok, Spelling(backend, tok.unk_id), backend.get_vocab_size(), states)
        return engine

    def framing(self, with_markers: bool) -> Framing:
        """Read for each call: translation models swap their post-processor between source and target."""
        return _framing(_state(self.backend.post_processor), with_markers)


def mirror_of(tokenizer: Any) -> Mirror:
    mirror = _mirrors.get(tokenizer)
    if mirror is None or mirror.backend is not tokenizer.backend_tokenizer:
        mirror = _mirrors[tokenizer] = Mirror(tokenizer.backend_tokenizer)
    return mirror


def forget(tokenizer: Any) -> None:
    _mirrors.pop(tokenizer, None)
