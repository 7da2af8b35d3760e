"""What goes around a model's input: the post-processors of a `tokenizer.json`, as a `Frame` and back."""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from tokmill.errors import LimitError, LoadError, UnsupportedError, VocabularyError
from tokmill.formats.components import Json, flatten, sequence, unsupported
from tokmill.formats.parsing import AGAIN, Count, convert, quoted
from tokmill.spec import Frame, Slot, Spec

MAX_SLOTS = 1024
_TYPES = (None, "BertProcessing", "RobertaProcessing", "ByteLevel", "TemplateProcessing")


class _Markers(Struct):
    sep: tuple[str, Count]
    cls: tuple[str, Count]


class _Trimming(Struct):
    trim_offsets: bool
    add_prefix_space: bool


class _Piece(Struct):
    id: str
    type_id: Count


class _Token(Struct):
    ids: list[Count]


_Pieces = list[dict[Literal["Sequence", "SpecialToken"], _Piece]]


class _Template(Struct):
    single: _Pieces
    pair: _Pieces
    special_tokens: dict[str, _Token]


def marked_frame(bos: int | None, eos: int | None) -> Frame:
    """Each text between the markers that are given, as transformers' add_bos_token and add_eos_token ask."""
    contents: tuple[tuple[Any, ...], ...] = ((bos, "A", eos), (bos, "B", eos))
    first, second = ([Slot(item, kind) for item in text if item is not None] for kind, text in enumerate(contents))
    return Frame((*first,), (*first, *second))


def bert_frame(cls: int, sep: int) -> Frame:
    single = (Slot(cls), Slot("A"), Slot(sep))
    return Frame(single, (*single, Slot("B", 1), Slot(sep, 1)))


def roberta_frame(cls: int, sep: int) -> Frame:
    single = (Slot(cls), Slot("A"), Slot(sep))
    return Frame(single, (*single, Slot(sep), Slot("B"), Slot(sep)))


def read_frame(post_processor: Json | None) -> tuple[Frame, dict[str, str]]:
    """The frame, and the roles that it states. Like tokenizers, this tells a post-processor by its fields."""
    frames, roles, trimming = [], {}, _Trimming(False, False)
    for fields in flatten("post_processor", post_processor):
        if fields.get("type") not in _TYPES:
            raise unsupported("post_processor", fields["type"])
        label, trims = "the post_processor", {"trim_offsets", "add_prefix_space"} <= fields.keys()
        if trims and (asked := convert(fields, _Trimming, label)).trim_offsets:
            trimming = asked
        if "sep" in fields:
            markers = convert(fields, _Markers, label)
            frames.append((roberta_frame if trims else bert_frame)(markers.cls[1], markers.sep[1]))
            roles = {"cls": markers.cls[0], "sep": markers.sep[0]}
        elif not trims:
            template = convert(fields, _Template, label)
            frames.append(Frame(_slots(template, template.single, "A"), _slots(template, template.pair, "AB")))
    if len(frames) > 1:
        raise UnsupportedError("its post_processor is a Sequence of several templates. Join them into one.")
    frame = frames[0] if frames else Frame()
    return replace(frame, trim_offsets=trimming.trim_offsets, trim_keeps_prefix_space=trimming.add_prefix_space), roles


def _slots(template: _Template, pieces: _Pieces, texts: str) -> tuple[Slot, ...]:
    slots: list[Slot] = []
    for form, piece in (item for entry in pieces for item in entry.items()):
        if form == "Sequence" and piece.id in tuple(texts):
            slots.append(Slot("A" if piece.id == "A" else "B", piece.type_id))
        elif form == "SpecialToken" and piece.id in template.special_tokens:
            slots += [Slot(number, piece.type_id) for number in template.special_tokens[piece.id].ids]
        else:
            raise LoadError(f"the post_processor's template has {quoted(piece.id)}, which it does not define. {AGAIN}")
        if len(slots) > MAX_SLOTS:
            raise LimitError(f"the post_processor's template has over {MAX_SLOTS} tokens, the limit. Use fewer.")
    return tuple(slots)


def check_frame(spec: Spec) -> None:
    ids = _marker_ids(spec.frame) - {token.id for token in spec.added}
    if ids and (missing := ids - set(spec.model.vocab.values())):
        raise VocabularyError(f"its post_processor adds the id {min(missing)}, which no token has. Correct that id.")


def _marker_ids(frame: Frame) -> set[int]:
    return {slot.content for slot in frame.single + frame.pair if isinstance(slot.content, int)}


def write_frame(frame: Frame, tokens: list[str | None]) -> Json | None:
    components: list[Json] = []
    if frame.trim_offsets:
        keeps = frame.trim_keeps_prefix_space
        components.append({"type": "ByteLevel", "add_prefix_space": keeps, "trim_offsets": True, "use_regex": False})
    if (frame.single, frame.pair) != (Frame().single, Frame().pair):
        ids = sorted(_marker_ids(frame))
        components.append(
            {
                "type": "TemplateProcessing",
                "single": [_write_slot(slot, tokens) for slot in frame.single],
                "pair": [_write_slot(slot, tokens) for slot in frame.pair],
                "special_tokens": {tokens[id]: {"id": tokens[id], "ids": [id], "tokens": [tokens[id]]} for id in ids},
            }
        )
    return sequence("post_processor", components) if components else None


def _write_slot(slot: Slot, tokens: list[str | None]) -> Json:
    if isinstance(slot.content, int):
        return {"SpecialToken": {"id": tokens[slot.content], "type_id": slot.type_id}}
    return {"Sequence": {"id": slot.content, "type_id": slot.type_id}}
