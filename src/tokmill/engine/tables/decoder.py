"""Folds a chain of decoders into each id's bytes, and a few rules, for `native/decoding`.

The tables hold:
- `pieces`, and `first` where the first token of a text is spelled otherwise: each id's bytes and kind;
- `repair`: what becomes of bytes that are not UTF-8. "lossy" is Python's "replace"; with "runs" and "bytes", a run of
  byte tokens is read by itself, and gives U+FFFD for every byte of a bad run, or for each bad byte;
- `first_until_text`: tokens count as first until one gives some text;
- `strip`: an ASCII code, and how many of it go from the start of the text;
- `chain`: for decoders that do not fold, what `decoders.chain` runs. The pieces are then the tokens themselves.
"""

from array import array
from collections.abc import Iterable, Mapping
from itertools import accumulate, compress, count, takewhile
from math import prod
from operator import not_
from typing import Any, NamedTuple

from tokmill.bytelevel import spell, unspell
from tokmill.engine import compiled
from tokmill.engine.decoders.edits import (
    MARK,
    Edit,
    Space,
    Swap,
    apply_edits,
    edits_of,
    fallback_byte,
    join_marked,
    split_marked,
    token_bytes,
)
from tokmill.errors import LimitError, UnsupportedError
from tokmill.roles import unknown_token
from tokmill.spec import (
    BPE,
    ByteFallback,
    ByteLevel,
    ByteLevelNormalizer,
    Decoder,
    Fuse,
    Metaspace,
    Replace,
    SentencePieceDecoder,
    Spec,
    StripDecoder,
    WordPieceDecoder,
)

GAP, SPECIAL, BYTE = 1, 2, 4  # bits of a kind, as `native/decoding/vocabulary.py` reads them
PADDING = bytes(32)  # the decoder copies this much at a time
MAX_BYTES = 2**31
MAX_GROWTH = 1024  # replacements multiply, so a few dozen of them could fill any memory
PLAIN = {"first": None, "repair": "lossy", "first_until_text": False, "strip": [0, 0], "chain": None}


class Fold(NamedTuple):
    """A chain that edits each token, then reads bytes in one way or none, then strips the start."""

    first: list[Edit]
    later: list[Edit]
    reader: Decoder | None = None
    strip: tuple[int, int] = (0, 0)


def build_decoder(spec: Spec, tokens: list[str | None], normalized: Mapping[int, str] | None = None) -> dict[str, Any]:
    """`normalized` has the normalized text of added tokens that are matched so, which is also how they decode."""
    texts, kinds = _texts_and_kinds(spec, tokens, normalized or {})
    decoders = spec.decoders
    if decoders and any(isinstance(decoder, SentencePieceDecoder) for decoder in decoders):
        if len(decoders) > 1 or not isinstance(decoders[0], SentencePieceDecoder):
            raise UnsupportedError("SentencePiece's decoder cannot be chained with others. Use it alone.")
        return PLAIN | _sentencepiece(spec, decoders[0], texts, kinds)
    if prod(map(_growth, decoders or ())) > MAX_GROWTH:
        raise LimitError(f"The decoder's replacements can make a text over {MAX_GROWTH:,} times as long. Use fewer.")
    fold = Fold([], [Space(None)]) if decoders is None else _fold(decoders)
    if fold is None:
        from tokmill.engine.decoders.chain import write_chain

        chain = write_chain(decoders or (), [texts[id] for id in _verbatim_ids(spec)])
        return PLAIN | {"pieces": _pack_marked(join_marked(texts), kinds), "chain": chain}
    return PLAIN | {
        "pieces": _folded(spec, texts, kinds, fold.later, fold.reader),
        "first": None if fold.first == fold.later else _folded(spec, texts, kinds, fold.first, fold.reader),
        "repair": "runs" if isinstance(fold.reader, ByteFallback) else "lossy",
        "strip": list(fold.strip),
    }


def _texts_and_kinds(spec: Spec, tokens: list[Any], normalized: Mapping[int, str]) -> tuple[list[str], bytearray]:
    texts, kinds = list(tokens), bytearray(len(tokens))
    if not all(texts):
        for id in compress(count(), map(not_, tokens)):
            texts[id], kinds[id] = "", GAP if tokens[id] is None else 0
    for token in spec.added:
        texts[token.id] = normalized.get(token.id, token.text)
        kinds[token.id] = SPECIAL if token.special else 0
    return texts, kinds


def _growth(decoder: Decoder) -> float:
    """About the most times longer that a decoder makes a token."""
    growth = 1.0
    for edit in edits_of(decoder, first=False, last=False):
        if isinstance(edit, Swap):
            growth *= max(1, len(edit.new) / len(edit.old)) if edit.old else 1 + len(edit.new)
        elif isinstance(edit, Replace):
            growth *= 1 + len(edit.content)
    return growth


def _fold(decoders: tuple[Decoder, ...]) -> Fold | None:
    by_token = list(takewhile(lambda d: isinstance(d, Metaspace | WordPieceDecoder | Replace | StripDecoder), decoders))
    rest = list(decoders[len(by_token) :])
    reader = rest.pop(0) if rest and isinstance(rest[0], ByteLevel | ByteFallback) else None
    fused = isinstance(reader, ByteLevel) or rest[:1] == [Fuse()]
    match [decoder for decoder in rest if decoder != Fuse()]:
        case []:
            strip = (0, 0)
        case [StripDecoder(content, start, 0)] if fused and len(content) == 1 and content.isascii():
            strip = (ord(content), min(start, MAX_BYTES))
        case _:
            return None
    first, later = ([edit for d in by_token for edit in edits_of(d, first, last=False)] for first in (True, False))
    return Fold(first, later, reader, strip)


def _folded(
    spec: Spec, texts: list[str], kinds: bytearray, edits: list[Edit], reader: Decoder | None
) -> dict[str, Any]:
    if isinstance(reader, ByteLevel):
        texts = split_marked(apply_edits(edits, join_marked(texts))) if edits else list(texts)
        return _byte_level(texts, kinds, _verbatim_ids(spec))
    marked = apply_edits(edits, join_marked(texts))
    if reader is None:
        return _pack_marked(marked, kinds)
    pieces = _utf8(marked)
    kinds = _read_bytes(pieces, kinds, [id for id, piece in enumerate(pieces) if piece[:3] == b"<0x"])
    return _pack_list(pieces, kinds)


def _byte_level(texts: list[str], kinds: bytearray, verbatim: list[int]) -> dict[str, Any]:
    for id in verbatim:
        texts[id] = spell(texts[id].encode())
    if (data := unspell("".join(texts))) is None:
        return _pack_list(list(map(token_bytes, texts)), kinds)
    return _pack(data, map(len, texts), kinds)


def _verbatim_ids(spec: Spec) -> list[int]:
    """The added tokens that a byte-level decoder leaves as they are: all but those that the model makes too.

    An added `é` shares its id with the byte 0xE9, and must go on meaning that byte.
    """
    vocab = spec.model.vocab
    doubtful = {token.text for token in spec.added if token.text in vocab and not token.special}
    doubtful = {text for text in doubtful if unspell(text) not in (None, text.encode())}
    if doubtful and isinstance(spec.model, BPE) and spec.model.merges is not None:
        doubtful = {text for text in doubtful if len(text) == 1} | doubtful.intersection(
            map("".join, spec.model.merges)
        )
    is_spelled = ByteLevelNormalizer() in spec.normalizers  # a normalized token is then in bytes already
    return [token.id for token in spec.added if token.text not in doubtful and not (is_spelled and token.normalized)]


def _sentencepiece(spec: Spec, decoder: SentencePieceDecoder, texts: list[str], kinds: bytearray) -> dict[str, Any]:
    inert, unknown = getattr(spec.model, "inert", ()), unknown_token(spec)
    reserved = {token.id for token in spec.added if token.special}
    reserved.update(compress(count(), map({*inert, unknown}.__contains__, texts)))
    for id in reserved:
        kinds[id] = 0 if texts[id] == unknown or fallback_byte(texts[id]) is not None else SPECIAL

    def table(marked: str) -> dict[str, Any]:
        pieces = _utf8(apply_edits([Swap("▁", " ")], marked))
        for id in reserved:
            pieces[id] = (decoder.unk_surface if texts[id] == unknown else texts[id]).encode()
        return _pack_list(pieces, _read_bytes(pieces, kinds, reserved))

    marked = join_marked(texts)
    drops_space = decoder.add_dummy_prefix or decoder.remove_extra_whitespaces
    return {
        "pieces": table(marked),
        "first": table(marked.replace(MARK + "▁", MARK)) if drops_space else None,
        "repair": "bytes",
        "first_until_text": decoder.remove_extra_whitespaces,
    }


def _utf8(marked: str) -> list[bytes]:
    return marked.encode("utf-8", "surrogateescape").split(b"\xff")[1:]


def _read_bytes(pieces: list[bytes], kinds: bytearray, candidates: Iterable[int]) -> bytearray:
    """Turns pieces such as `<0x0A>` into their bytes, and gives the kinds with those marked."""
    kinds = kinds.copy()
    for id in candidates:
        if (byte := fallback_byte(pieces[id].decode())) is not None:
            pieces[id] = bytes([byte])
            kinds[id] |= BYTE
    return kinds


def _pack_list(pieces: list[bytes], kinds: bytearray) -> dict[str, Any]:
    return _pack(b"".join(pieces), map(len, pieces), kinds)


def _pack_marked(marked: str, kinds: bytearray) -> dict[str, Any]:
    data, starts = compiled("decoder").unmark(marked.encode("utf-8", "surrogateescape"))
    return {"data": _padded(data), "starts": starts, "kinds": bytes(kinds)}


def _pack(data: bytes, sizes: Iterable[int], kinds: bytearray) -> dict[str, Any]:
    data = _padded(data)
    return {"data": data, "starts": array("I", list(accumulate(sizes, initial=0))).tobytes(), "kinds": bytes(kinds)}


def _padded(data: bytes) -> bytes:
    if len(data) > MAX_BYTES:
        raise LimitError("The tokens decode to over 2 GB of text, all told. Use a smaller vocabulary.")
    return data + PADDING
