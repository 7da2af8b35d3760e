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
from tokmill.spec import BPE, SentencePieceDecoder, SentencePieceNormalizer, Spec, UnicodeForm, Unigram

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
    nfc: bool = False


def digest(stages: list[Json | None], merges: list[tuple[str, str]] | None) -> str:
    """Of a file's normalizer, pre-tokenizer, decoder and merges, however its JSON is laid out."""
    return hashlib.sha256(msgspec.json.encode([stages, merges], order="sorted")).hexdigest()


def describe(spec: Spec, stages: list[Json | None], merges: list[tuple[str, str]] | None) -> Exact | None:
    """None unless `spec` is a SentencePiece model."""
    model, normalizer, decoder = spec.model, (None, *spec.normalizers)[-1], (None, *(spec.decoders or ()))[-1]
    if not isinstance(normalizer, SentencePieceNormalizer) or not isinstance(decoder, SentencePieceDecoder):
        return None
    assert isinstance(model, BPE | Unigram)
    return Exact(
        VERSION,
        digest(stages, merges),
        **{name: getattr(normalizer, name) for name in _SETTINGS},
        unk_surface=decoder.unk_surface,
        atoms=model.atoms,
        inert=model.inert,
        scores=(model.scores or []) if isinstance(model, BPE) else [],
        nfc=UnicodeForm("NFC") in spec.normalizers,
    )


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
        model = replace(model, merges=None, scores=scores, ignore_merges=False, atoms=exact.atoms, inert=exact.inert)
    else:  # the scores that saving changed are those of atoms and inert pieces, which sentencepiece does not use
        unscored = {*exact.atoms, *exact.inert}
        pieces = [(text, 0.0 if text in unscored else score) for text, score in model.pieces]
        model = replace(model, pieces=pieces, sentencepiece=True, atoms=exact.atoms, inert=exact.inert)
    normalizer = SentencePieceNormalizer(**{name: getattr(exact, name) for name in _SETTINGS})
    spec = with_settings(replace(spec, model=model), normalizer, exact.unk_surface)
    return replace(spec, normalizers=(UnicodeForm("NFC"),) * exact.nfc + spec.normalizers)
