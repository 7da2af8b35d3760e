"""Makes a tokenizer of a vocabulary that the user already has."""

from collections.abc import Iterable, Mapping
from typing import Any, cast

from tokmill.arguments import whole_number
from tokmill.edits import checked_tokens
from tokmill.errors import ArgumentError, ArgumentTypeError, LimitError, VocabularyError
from tokmill.roles import SPELLINGS
from tokmill.spec import MAX_IDS, Spec
from tokmill.tokenizer import Tokenizer
from tokmill.training.pipelines import completed, pipeline
from tokmill.training.recipe import Recipe, check_choice, check_split
from tokmill.training.words import whole_piece_model


def from_vocab(
    vocab: Mapping[Any, int],
    model: str = "word",
    *,
    special_tokens: Iterable[str] | Mapping[str, int] | None = None,
    split: str | None = None,
) -> Tokenizer:
    """A tokenizer with exactly these ids.

    For "word" and "char", `vocab` is `{token: id}` with the ids 0 to n - 1, and `special_tokens` lists those of its
    tokens that are special: by default, any with a well-known spelling such as `<|endoftext|>` or `<unk>`.
    For "bpe", `vocab` is `{bytes: rank}`, `split` is required, and `special_tokens` is `{text: id}`.
    """
    check_choice("model", model, ("word", "char", "bpe"))
    if model == "bpe":
        from tokmill.formats.ranks import ranks_spec

        if split is None:
            raise ArgumentError('Ranks hold no pattern. Pass split= a pattern, or a name such as "gpt2".')
        return Tokenizer.from_spec(ranks_spec(vocab, split, cast("Mapping[str, int] | None", special_tokens)))
    return Tokenizer.from_spec(whole_piece_spec(vocab, model, special_tokens, split))


def whole_piece_spec(vocab: Mapping[Any, int], model: str, specials: Iterable[str] | None, split: str | None) -> Spec:
    check_split(split)
    if model == "char" and split is not None:
        raise ArgumentError("The char model has no use for split= at all. Leave it out.")
    ids = _checked_ids(vocab)
    if specials is None:
        known = {spelling for spellings in SPELLINGS.values() for spelling in spellings}
        specials = [token for token in ids if token.lower() in known]
    recipe = Recipe(model, tuple(checked_tokens(specials, "special_tokens")), split=split)
    for token in recipe.specials:
        if token not in ids:
            raise VocabularyError(f"The special token {token!r} is not in the vocabulary. Add it, as id {len(ids)}.")
    for token in ids if model == "char" else ():
        if len(token) > 1 and token not in recipe.specials:
            raise VocabularyError(f"{token!r} is not one character. If it is a marker, list it in special_tokens=.")
    return completed(pipeline(recipe), whole_piece_model(ids, recipe), recipe)


def _checked_ids(vocab: Mapping[Any, Any]) -> dict[str, int]:
    """In id order."""
    if not isinstance(vocab, Mapping):
        raise ArgumentTypeError(f'vocab must be a dict such as {{"a": 0, "b": 1}}, not {type(vocab).__name__}.')
    if not vocab:
        raise VocabularyError('The vocabulary is empty. Give at least one token, as in {"a": 0}.')
    if len(vocab) > MAX_IDS:
        raise LimitError(f"The vocabulary has {len(vocab):,} tokens. Keep at most {MAX_IDS:,}.")
    tokens: dict[int, str] = {}
    for token in checked_tokens(list(vocab), "list(vocab)"):
        if (other := tokens.setdefault(whole_number(f"The id of {token!r}", vocab[token]), token)) != token:
            raise VocabularyError(f"{other!r} and {token!r} share the id {vocab[token]}. Give each its own.")
    for expected, id in enumerate(sorted(tokens)):
        if id != expected:
            cause = "is negative" if id < 0 else f"leaves a gap, since no token has the id {expected}"
            raise VocabularyError(f"The id {id} of {tokens[id]!r} {cause}. Number the tokens 0 to {len(tokens) - 1}.")
    return {tokens[id]: id for id in range(len(tokens))}
