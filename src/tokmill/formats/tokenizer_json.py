"""Hugging Face's `tokenizer.json`, as tokenizers 0.23 reads it."""

from typing import Literal

from msgspec import Raw, Struct
from msgspec.structs import replace

from tokmill.errors import LoadError, UnsupportedError, VocabularyError
from tokmill.formats.added import TokenJson, renumber
from tokmill.formats.components import Json, read_stage, unsupported
from tokmill.formats.frames import read_frame
from tokmill.formats.merges import merge_pairs
from tokmill.formats.parsing import AGAIN, json_of
from tokmill.formats.scores import read_scores
from tokmill.spec import BPE, Model, Spec, Unigram, WordLevel, WordPiece

_ABSENT = Raw(b"null")


class _Model(Struct):
    vocab: dict[str, int] | list[tuple[str, Raw]] | None = None
    type: str | None = None
    merges: list[tuple[str, str] | str] | None = None
    dropout: float | None = None
    unk_token: str | None = None
    unk_id: int | None = None
    continuing_subword_prefix: str | None = None
    end_of_word_suffix: str | None = None
    max_input_chars_per_word: int | None = None
    fuse_unk: bool | None = None
    byte_fallback: bool | None = None
    ignore_merges: bool | None = None
    tokmill: Raw = _ABSENT


class _Edge(Struct):
    """Saved truncation or padding. Only its side counts here: the rest would silently cut or lengthen the output."""

    direction: Literal["Left", "Right"] = "Right"
    pad_token: str | None = None


class _File(Struct):
    model: _Model
    version: str = "1.0"
    truncation: _Edge | None = None
    padding: _Edge | None = None
    added_tokens: list[TokenJson] = []
    normalizer: Json | None = None
    pre_tokenizer: Json | None = None
    post_processor: Json | None = None
    decoder: Json | None = None


def read_tokenizer_json(data: bytes) -> Spec:
    file: _File = json_of(data, _File, "the tokenizer.json")
    if file.version != "1.0":
        raise unsupported("tokenizer.json version", file.version)
    model = _model(file.model)
    frame, roles = read_frame(file.post_processor)
    if file.padding and file.padding.pad_token:
        roles["pad"] = file.padding.pad_token
    added = renumber(model, [token.token() for token in file.added_tokens])
    texts = {token.text for token in added}
    spec = Spec(
        model,
        read_stage("normalizer", file.normalizer),
        read_stage("pre_tokenizer", file.pre_tokenizer),
        added,
        None if file.decoder is None else read_stage("decoder", file.decoder),
        replace(
            frame,
            has_type_ids=isinstance(model, WordPiece)
            and any(slot.type_id for slot in frame.pair if slot.content != "B"),
            padding_side=_side(file.padding),
            truncation_side=_side(file.truncation),
        ),
        {role: text for role, text in roles.items() if text in texts},
    )
    if file.model.tokmill == _ABSENT:
        return spec
    from tokmill.formats.exact import digest, restore

    stages = [file.normalizer, file.pre_tokenizer, file.decoder]
    return restore(spec, file.model.tokmill, digest(stages, getattr(model, "merges", None)))


def _side(edge: _Edge | None) -> Literal["left", "right"]:
    return "left" if edge and edge.direction == "Left" else "right"


def _type_name(model: _Model) -> str:
    """Older files have no `type`, and are told by their fields."""
    if model.type is not None:
        return model.type
    if isinstance(model.vocab, list):
        return "Unigram"
    if model.merges is not None:
        return "BPE"
    return "WordLevel" if model.max_input_chars_per_word is None else "WordPiece"


def _model(model: _Model) -> Model:
    name, vocab, unk, prefix = _type_name(model), model.vocab, model.unk_token, model.continuing_subword_prefix
    match name:
        case "Unigram" if isinstance(vocab, list):
            if model.unk_id is not None and not 0 <= model.unk_id < len(vocab):
                raise VocabularyError(f"its unk_id, {model.unk_id}, is not in the vocabulary. {AGAIN}")
            return Unigram(read_scores(vocab), model.unk_id, bool(model.byte_fallback))
        case "BPE" if isinstance(vocab, dict) and model.merges is not None:
            if model.dropout:
                raise UnsupportedError("its BPE model has dropout, which makes ids random. Set dropout to null.")
            return BPE(
                vocab,
                merge_pairs(model.merges),
                unk=unk,
                fuse_unk=bool(model.fuse_unk),
                byte_fallback=bool(model.byte_fallback),
                ignore_merges=bool(model.ignore_merges),
                prefix=prefix or "",
                suffix=model.end_of_word_suffix or "",
            )
        case "WordPiece" if isinstance(vocab, dict) and unk is not None and prefix is not None:
            if (longest := model.max_input_chars_per_word) is not None and longest >= 0:
                return WordPiece(vocab, unk, prefix, min(longest, 2**31 - 1))
        case "WordLevel" if isinstance(vocab, dict) and unk is not None:
            return WordLevel(vocab, unk if unk in vocab else None)
        case _ if name not in ("Unigram", "BPE", "WordPiece", "WordLevel"):
            raise unsupported("model", name)
    if model.type is None:
        raise UnsupportedError(
            "its model has no type, nor the fields of one. For whole words or characters use tokmill.from_vocab."
        )
    raise LoadError(f"its {name} model lacks a field, or has one of the wrong form. {AGAIN}")
