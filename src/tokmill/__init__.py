"""Text to the token ids of language models, and back."""

from tokmill.errors import (
    ArgumentError,
    ArgumentTypeError,
    ChatError,
    CorpusError,
    LimitError,
    LoadError,
    SpecialTokenError,
    TokenError,
    TokmillError,
    TrainingError,
    UnknownIdError,
    UnknownTokenError,
    UnsupportedError,
    VocabularyError,
)

__version__ = "0.2.0"

TYPE_CHECKING = False  # importing `typing` takes longer than loading a tokenizer
if TYPE_CHECKING:
    from tokmill.batch import Batch
    from tokmill.checking import Finding, check, diff
    from tokmill.corpus.packing import pack
    from tokmill.corpus.shards import Shards
    from tokmill.loading import load
    from tokmill.tokenizer import Tokenizer
    from tokmill.training import from_vocab, train

_HOMES = {
    "Batch": "batch",
    "Finding": "checking",
    "Shards": "corpus.shards",
    "Tokenizer": "tokenizer",
    "check": "checking",
    "diff": "checking",
    "from_vocab": "training",
    "load": "loading",
    "pack": "corpus.packing",
    "train": "training",
}
__all__ = [
    "ArgumentError",
    "ArgumentTypeError",
    "Batch",
    "ChatError",
    "CorpusError",
    "Finding",
    "LimitError",
    "LoadError",
    "Shards",
    "SpecialTokenError",
    "TokenError",
    "Tokenizer",
    "TokmillError",
    "TrainingError",
    "UnknownIdError",
    "UnknownTokenError",
    "UnsupportedError",
    "VocabularyError",
    "check",
    "diff",
    "from_vocab",
    "load",
    "pack",
    "train",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'tokmill' has no attribute {name!r}")
    value = globals()[name] = getattr(__import__(f"tokmill.{_HOMES[name]}", fromlist=[name]), name)
    return value


def __dir__() -> list[str]:
    return __all__
