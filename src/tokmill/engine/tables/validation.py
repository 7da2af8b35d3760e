"""Refuses a Spec whose ids the engine could not trust."""

from tokmill.errors import LimitError, VocabularyError
from tokmill.spec import MAX_IDS, Spec, Unigram

MOST_STAGES = 256


def _check_range(vocab: dict[str, int]) -> None:
    for pick in (min, max):
        if not 0 <= (id := pick(vocab.values(), default=0)) < MAX_IDS:
            token = next(token for token, other in vocab.items() if other == id)
            error = VocabularyError if id < 0 else LimitError
            raise error(f"{token!r} has the id {id}, but ids run from 0 to {MAX_IDS - 1:,}. Give it one of those.")


def _check_distinct(vocab: dict[str, int]) -> None:
    if len(set(vocab.values())) < len(vocab):
        owners: dict[int, str] = {}
        for token, id in vocab.items():
            if owners.setdefault(id, token) != token:
                raise VocabularyError(f"{owners[id]!r} and {token!r} share the id {id}. Give each an id of its own.")


def check_spec(spec: Spec, vocab: dict[str, int]) -> None:
    for ids in (vocab, {token.text: token.id for token in spec.added}):
        _check_range(ids)
        _check_distinct(ids)
    model = spec.model
    if isinstance(model, Unigram) and model.unk_id is not None and not 0 <= model.unk_id < len(model.pieces):
        raise VocabularyError(f"The unknown token's id, {model.unk_id}, is not in the vocabulary. Correct unk_id.")
    for atom in getattr(model, "atoms", ()):
        if not atom or atom not in vocab:
            raise VocabularyError(f"The user-defined symbol {atom!r} is not in the vocabulary. Remove it.")
    if len(spec.normalizers) + len(spec.splitters) > MOST_STAGES:
        raise LimitError(f"This tokenizer has over {MOST_STAGES} normalizers and pre-tokenizers. Remove some.")
