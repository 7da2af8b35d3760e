"""What a `tokenizer.json` cannot say about a SentencePiece model, kept in a field of it that tokenizers passes over.

The field holds a digest of the stages that stand in for it, so it counts only while nobody has edited those.
Users store this form: change it only under a new version number.
"""

import hashlib

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from tokmill.errors import LoadError, UnsupportedError
from tokmill.formats.components import Json
from tokmill.formats.parsing import AGAIN, json_of
from tokmill.formats.spm import with_settings
from tokmill.spec import BPE, SentencePieceDecoder, SentencePieceNormalizer, Spec, Unigram

VERSION = 1
_LABEL = "the tokmill field of its model"
_SETTINGS = ("charsmap", "add_dummy_prefix", "remove_extra_whitespaces", "escape_whitespaces", "whitespace_as_suffix")


class _Versioned(Struct):
    version: int


class Exact(_Versioned):
    digest: str
    charsmap: bytes
    add_dummy_prefix: bool
    remove_extra_whitespaces: bool
    escape_whitespaces: bool
    whitespace_as_suffix: bool
    unk_surface: str
    atoms: tuple[str, ...]
    inert: tuple[str, ...]
    scores: list[float]
    stand_ins: tuple[str, ...]  # added tokens that are there only because tokenizers has no atoms


def digest(stages: list[Json | None], merges: list[tuple[str, str]] | None) -> str:
    """Of a file's normalizer, pre-tokenizer, decoder and merges, however its JSON is laid out."""
    return hashlib.sha256(msgspec.json.encode([stages, merges], order="sorted")).hexdigest()


def describe(spec: Spec, stand_ins: tuple[str, ...], file_digest: str) -> Exact | None:
    match spec.model, spec.normalizers, spec.decoders:
        case BPE() | Unigram() as model, (SentencePieceNormalizer() as normalizer,), (
            SentencePieceDecoder() as decoder,
        ):
            return Exact(
                VERSION,
                file_digest,
                **{name: getattr(normalizer, name) for name in _SETTINGS},
                unk_surface=decoder.unk_surface,
                atoms=model.atoms,
                inert=model.inert,
                scores=(model.scores or []) if isinstance(model, BPE) else [score for _, score in model.pieces],
                stand_ins=stand_ins,
            )
    return None


def restore(spec: Spec, field: Raw, file_digest: str) -> Spec:
    """The SentencePiece model that `spec`, as tokenizers reads the file, stands in for."""
    if (version := json_of(field, _Versioned, _LABEL).version) != VERSION:
        raise UnsupportedError(f"a later tokmill saved it (format {version}). Upgrade tokmill.")
    exact: Exact = json_of(field, Exact, _LABEL)
    model = spec.model
    if exact.digest != file_digest or not isinstance(model, BPE | Unigram):
        return spec
    vocab = model.vocab
    if not all(text in vocab for text in exact.atoms + exact.inert):
        raise LoadError(f"{_LABEL} names a piece that the model lacks. Remove that field. {AGAIN}")
    if isinstance(model, BPE):
        scores = exact.scores + [0.0] * (len(vocab) - len(exact.scores))
        model = replace(model, merges=None, scores=scores, atoms=exact.atoms, inert=exact.inert)
    else:
        pieces = [(text, score) for (text, _), score in zip(model.pieces, exact.scores, strict=False)]
        pieces += model.pieces[len(pieces) :]
        model = replace(model, pieces=pieces, sentencepiece=True, atoms=exact.atoms, inert=exact.inert)
    stand_ins = set(exact.stand_ins)
    added = tuple(token for token in spec.added if token.special or token.text not in stand_ins)
    normalizer = SentencePieceNormalizer(**{name: getattr(exact, name) for name in _SETTINGS})
    return with_settings(replace(spec, model=model, added=added), normalizer, exact.unk_surface)
