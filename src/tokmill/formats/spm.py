"""SentencePiece's `.model` files."""

import functools
import math
from itertools import count
from operator import itemgetter
from typing import Any

from msgspec.structs import replace

from tokmill.errors import LoadError, UnsupportedError, VocabularyError
from tokmill.formats.components import unsupported
from tokmill.formats.frames import marked_frame
from tokmill.formats.parsing import AGAIN, quoted
from tokmill.spec import BPE, AddedToken, SentencePieceDecoder, SentencePieceNormalizer, Spec, Unigram

NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)  # the kinds of piece, which GGUF shares
_UNIGRAM, _BPE, _WORD, _CHARACTER = range(1, 5)

# The fields of sentencepiece_model.proto that encoding depends on: (name, number, type, default).
_MESSAGES = {
    "Piece": [("piece", 1, "BYTES", ""), ("score", 2, "FLOAT", "0"), ("type", 3, "INT32", str(NORMAL))],
    "Trainer": [
        ("model_type", 3, "INT32", str(_UNIGRAM)),
        ("treat_whitespace_as_suffix", 24, "BOOL", "false"),
        ("byte_fallback", 35, "BOOL", "false"),
        ("unk_surface", 44, "BYTES", r" \342\201\207 "),
        ("bos_piece", 46, "BYTES", ""),
        ("eos_piece", 47, "BYTES", ""),
        ("pad_piece", 48, "BYTES", ""),
    ],
    "Normalizer": [
        ("precompiled_charsmap", 2, "BYTES", ""),
        ("add_dummy_prefix", 3, "BOOL", "true"),
        ("remove_extra_whitespaces", 4, "BOOL", "true"),
        ("escape_whitespaces", 5, "BOOL", "true"),
    ],
}
_MODEL = [("pieces", 1, "Piece"), ("trainer", 2, "Trainer"), ("normalizer", 3, "Normalizer")]
_MODEL += [("denormalizer", 5, "Normalizer")]
_USUAL_MARKERS = {"bos": "<s>", "eos": "</s>", "pad": "<pad>"}


@functools.cache
def _model_class() -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    file, types = descriptor_pb2.FileDescriptorProto(name="spm.proto"), descriptor_pb2.FieldDescriptorProto
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for name, number, kind, default in fields:
            message.field.add(name=name, number=number, type=f"TYPE_{kind}", default_value=default)
    model = file.message_type.add(name="Model")
    for name, number, kind in _MODEL:
        label = types.LABEL_REPEATED if name == "pieces" else types.LABEL_OPTIONAL
        model.field.add(name=name, number=number, type=types.TYPE_MESSAGE, type_name=f".{kind}", label=label)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Model"))


def is_spm(data: bytes) -> bool:
    """A model starts with its first piece, in which the tag of a score or of a kind is a byte that no text has."""
    return data.startswith(b"\n") and (b"\x15" in data[:300] or b"\x18" in data[:300])


def read_spm(data: bytes) -> Spec:
    from google.protobuf.message import DecodeError

    try:
        model = _model_class().FromString(data)
        trainer, normalizer = model.trainer, model.normalizer
        pieces = [(piece.piece.decode(), piece.score, piece.type) for piece in model.pieces]
        markers = {role: getattr(trainer, f"{role}_piece").decode() or text for role, text in _USUAL_MARKERS.items()}
        unk_surface = trainer.unk_surface.decode()
        if not model.HasField("trainer") or not model.HasField("normalizer"):
            raise DecodeError("its settings are missing")
    except (DecodeError, UnicodeDecodeError) as error:
        raise LoadError(f"it is a SentencePiece model that is cut off or damaged. {AGAIN}") from error
    if model.denormalizer.precompiled_charsmap:
        raise unsupported("SentencePiece feature", "denormalizer")
    if trainer.model_type not in (_UNIGRAM, _BPE, _CHARACTER):
        raise unsupported("SentencePiece model type", "word" if trainer.model_type == _WORD else trainer.model_type)
    if trainer.model_type == _CHARACTER:  # BPE with nothing to merge, whose scores go unused and may be infinite
        if any(kind == NORMAL and len(text) > 1 for text, _, kind in pieces):
            raise unsupported("SentencePiece model type", "char, with longer pieces")
        pieces = [(text, 0.0, kind) for text, _, kind in pieces]
    controls = {text for text, _, kind in pieces if kind == CONTROL}
    return pieces_spec(
        pieces,
        is_unigram=trainer.model_type == _UNIGRAM,
        byte_fallback=trainer.byte_fallback,
        normalizer=SentencePieceNormalizer(
            normalizer.precompiled_charsmap,
            normalizer.add_dummy_prefix,
            normalizer.remove_extra_whitespaces,
            normalizer.escape_whitespaces,
            trainer.treat_whitespace_as_suffix,
        ),
        roles={role: text for role, text in markers.items() if text in controls},
        unk_surface=unk_surface,
    )


def pieces_spec(
    pieces: list[tuple[str, float, int]],
    is_unigram: bool,
    byte_fallback: bool,
    normalizer: SentencePieceNormalizer,
    roles: dict[str, str],
    unk_surface: str = " ⁇ ",
) -> Spec:
    """From each id's (text, score, kind). The file states no frame: it is bos if there is one, and else eos."""
    texts, scores = (list(map(itemgetter(field), pieces)) for field in (0, 1))
    vocab = dict(zip(texts, count()))
    _check(texts, scores, vocab, byte_fallback)
    others = [(text, kind) for text, _, kind in pieces if kind != NORMAL]
    if byte_fallback and "\0" in vocab:  # sentencepiece sets this piece aside
        others = [*(other for other in others if other[0] != "\0"), ("\0", UNUSED)]
    atoms = tuple(text for text, kind in others if kind == USER_DEFINED)
    inert = tuple(text for text, kind in others if kind != USER_DEFINED)
    unk = next((text for text, kind in others if kind == UNKNOWN), None)
    if unk is None and not byte_fallback:
        raise VocabularyError(f"it has no unknown piece, which a SentencePiece model needs. {AGAIN}")
    model: BPE | Unigram
    if is_unigram:
        model = Unigram([*zip(texts, scores, strict=True)], vocab.get(unk or ""), byte_fallback, True, atoms, inert)
    else:
        _refuse_unused_merges([text for text, kind in others if kind == UNUSED], vocab)
        model = BPE(vocab, None, scores, unk, fuse_unk=True, byte_fallback=byte_fallback, atoms=atoms, inert=inert)
    bos, eos = vocab.get(roles.get("bos", "")), vocab.get(roles.get("eos", ""))
    return with_settings(
        Spec(
            model,
            added=tuple(AddedToken(text, vocab[text]) for text, kind in others if kind in (UNKNOWN, CONTROL)),
            frame=marked_frame(bos, eos if bos is None else None),
            roles=roles,
        ),
        normalizer,
        unk_surface,
    )


def with_settings(spec: Spec, normalizer: SentencePieceNormalizer, unk_surface: str) -> Spec:
    """Gives a SentencePiece model its normalizer, and the decoder that undoes it."""
    decoder = SentencePieceDecoder(
        normalizer.add_dummy_prefix, normalizer.remove_extra_whitespaces, normalizer.whitespace_as_suffix, unk_surface
    )
    normalizer = replace(normalizer, protected=getattr(spec.model, "atoms", ()))
    return replace(spec, normalizers=(normalizer,), splitters=(), decoders=(decoder,))


def _check(texts: list[str], scores: list[float], vocab: dict[str, int], byte_fallback: bool) -> None:
    if len(vocab) < len(texts):
        twice = next(text for number, text in enumerate(texts) if vocab[text] != number)
        raise VocabularyError(f"it lists the piece {quoted(twice)} twice. {AGAIN}")
    if "" in vocab:
        raise VocabularyError(f"its piece {vocab['']} is empty. {AGAIN}")
    if not math.isfinite(sum(scores)):
        raise VocabularyError(f"one of its pieces has a score that is not a number. {AGAIN}")
    if byte_fallback and not all(f"<0x{byte:02X}>" in vocab for byte in range(256)):
        raise VocabularyError(f"it has byte fallback, but not all 256 byte pieces. {AGAIN}")


def _refuse_unused_merges(unused: list[str], vocab: dict[str, int]) -> None:
    """sentencepiece merges through an unused piece and cuts it up again afterwards."""
    lengths = {1, *map(len, vocab)} if unused else set()
    for text in unused:
        halves = ((text[:cut], text[cut:]) for cut in range(1, len(text)) if {cut, len(text) - cut} <= lengths)
        if any(all(len(half) == 1 or half in vocab for half in pair) for pair in halves):
            raise UnsupportedError(
                f"its BPE merges pass through the unused piece {quoted(text)}, which tokmill does not implement. "
                "Use the model as it was before its vocabulary was restricted."
            )
