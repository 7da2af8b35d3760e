"""Added tokens as Hugging Face's files spell them, and the ids that tokenizers gives them."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from tokmill.formats.components import Json
from tokmill.spec import AddedToken, Model, Unigram


class TokenJson(Struct, frozen=True):
    content: str
    id: int = -1
    special: bool = False
    lstrip: bool = False
    rstrip: bool = False
    single_word: bool = False
    normalized: bool | None = None

    def token(self) -> AddedToken:
        normalized = not self.special if self.normalized is None else self.normalized
        return AddedToken(self.content, self.id, self.special, self.lstrip, self.rstrip, self.single_word, normalized)


def write_token(token: AddedToken) -> Json:
    flags = ("single_word", "lstrip", "rstrip", "normalized", "special")
    return {"content": token.text} | {flag: getattr(token, flag) for flag in flags}


def renumber(model: Model, tokens: Iterable[AddedToken]) -> tuple[AddedToken, ...]:
    """tokenizers ignores the stated ids: a token has its id in the model, or else the next after the model's size."""
    vocab = model.vocab
    following = len(model.pieces if isinstance(model, Unigram) else vocab)
    added: dict[str, AddedToken] = {}
    for token in tokens:
        if earlier := added.get(token.text):
            added[token.text] = replace(token, id=earlier.id, special=token.special or earlier.special)
        elif token.text and token.text in vocab:
            added[token.text] = replace(token, id=vocab[token.text])
        elif token.text:
            added[token.text] = replace(token, id=following)
            following += 1
    return in_order(added.values())


def in_order(tokens: Iterable[AddedToken]) -> tuple[AddedToken, ...]:
    return tuple(sorted(tokens, key=lambda token: token.id))
