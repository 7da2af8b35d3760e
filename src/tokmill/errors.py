"""Every error that tokmill raises on purpose. Each message names the cause and the remedy, on one line."""


class TokmillError(Exception):
    """The base of them all."""


class ArgumentError(TokmillError, ValueError):
    """An argument has a value that cannot work."""


class ArgumentTypeError(TokmillError, TypeError):
    """An argument, or an item in it, has the wrong type."""


class LoadError(TokmillError, ValueError):
    """A tokenizer cannot be found or read."""


class UnsupportedError(LoadError):
    """A tokenizer uses a component that tokmill does not implement."""


class VocabularyError(LoadError):
    """A vocabulary or its special tokens contradict themselves."""


class LimitError(TokmillError, ValueError):
    """Input is past one of the limits in docs/limits.md."""


class TokenError(TokmillError, ValueError):
    """A text holds `token`, at character `position`, which cannot be encoded. In a batch, it is text `index`."""

    def __init__(self, message: str, token: str = "", position: int = 0, index: int | None = None) -> None:
        super().__init__(message)
        self.token, self.position, self.index = token, position, index


class SpecialTokenError(TokenError):
    """A text spells a special token, and the call did not say what that means."""


class UnknownTokenError(TokenError):
    """A word or character is not in a vocabulary that has no unknown token."""


class UnknownIdError(TokmillError, ValueError):
    """An id is not in the vocabulary."""


class ChatError(TokmillError, ValueError):
    """A conversation cannot be rendered or labelled."""


class CorpusError(TokmillError, ValueError):
    """A corpus, or a folder of shards, cannot be read or written."""


class TrainingError(TokmillError, ValueError):
    """A vocabulary cannot be trained as asked."""
