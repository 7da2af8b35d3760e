"""Restates a `Spec` in the components that tokenizers has. `exact` keeps what that loses of a SentencePiece model."""

import re

from msgspec.structs import replace

from tokmill.errors import ArgumentError
from tokmill.formats.added import in_order, renumber
from tokmill.formats.merges import implied_merges
from tokmill.formats.parsing import quoted
from tokmill.spec import (
    BPE,
    ByteFallback,
    Decoder,
    Fuse,
    Model,
    Normalizer,
    Pattern,
    Precompiled,
    Prepend,
    Replace,
    SentencePieceDecoder,
    SentencePieceNormalizer,
    Spec,
    Split,
    StripDecoder,
    Unigram,
)

_OUT_OF_REACH = -1e4  # a score that loses to any other spelling of the same text


def portable(spec: Spec) -> Spec:
    model, splitters = spec.model, spec.splitters
    if isinstance(model, Unigram):
        model = _unigram(model, {token.text for token in spec.added})
    elif isinstance(model, BPE) and model.merges is None:
        if model.atoms:
            atoms = "|".join(map(_escaped, sorted(model.atoms, key=len, reverse=True)))
            splitters += (Split(Pattern(atoms)),)
        model = replace(model, merges=implied_merges(model), ignore_merges=model.ignore_merges or bool(model.atoms))
    return replace(
        spec,
        model=_keeping_ids(model, spec),
        normalizers=tuple(step for part in spec.normalizers for step in _normalizers(part)),
        splitters=splitters,
        decoders=spec.decoders and tuple(step for part in spec.decoders for step in _decoders(part, model)),
    )


def _escaped(text: str) -> str:
    return re.sub(r"[\\.^$|?*+()\[\]{}]", r"\\\g<0>", text)


def _unigram(model: Unigram, added: set[str]) -> Unigram:
    """sentencepiece gives a user-defined symbol a score of its own, and never matches an inert piece."""
    scores = dict.fromkeys(set(model.inert) - added, _OUT_OF_REACH)
    scores |= model.atom_scores()
    return replace(model, pieces=[(piece, scores.get(piece, score)) for piece, score in model.pieces])


def _keeping_ids(model: Model, spec: Spec) -> Model:
    """tokenizers numbers added tokens afresh, unless they are in the model's vocabulary too."""
    added = in_order(spec.added)
    if renumber(model, added) == added:
        return model
    if not isinstance(model, Unigram):
        taken = set(model.vocab.values())
        model = replace(model, vocab={token.text: token.id for token in added if token.id not in taken} | model.vocab)
    if moved := in_order(set(added) - set(renumber(model, added))):
        raise ArgumentError(
            f"A tokenizer.json cannot give {quoted(moved[0].text)} the id {moved[0].id}: it follows a gap in a Unigram "
            "vocabulary, or shares its id or spelling with another token. Fill the gap, or rename it."
        )
    return model


def _normalizers(part: Normalizer) -> list[Normalizer]:
    if not isinstance(part, SentencePieceNormalizer):
        return [part]
    space = "▁" if part.escape_whitespaces else " "
    steps: list[Normalizer] = [Precompiled(part.charsmap)] if part.charsmap else []
    if part.remove_extra_whitespaces:
        steps += [Replace(Pattern(" {2,}"), " "), Replace(Pattern(r"\A "), "")]
    if part.add_dummy_prefix and not part.whitespace_as_suffix:
        steps.append(Prepend(space))
    if part.escape_whitespaces:
        steps.append(Replace(Pattern(" ", "literal"), space))
    if part.remove_extra_whitespaces:
        steps.append(Replace(Pattern(rf"{space}+\z"), ""))
    if part.add_dummy_prefix and part.whitespace_as_suffix:
        steps.append(Replace(Pattern(r"(?!\A)\z"), space))
    return steps


def _decoders(part: Decoder, model: Model) -> list[Decoder]:
    if not isinstance(part, SentencePieceDecoder):
        return [part]
    steps: list[Decoder] = [Replace(Pattern("▁", "literal"), " ")]
    steps += [ByteFallback(), Fuse()] if getattr(model, "byte_fallback", False) else [Fuse()]
    if (part.add_dummy_prefix or part.remove_extra_whitespaces) and not part.whitespace_as_suffix:
        steps.append(StripDecoder(" ", 1, 0))
    return steps
