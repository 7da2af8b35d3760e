"""Runs any chain of decoders, on all tokens at once or on a few at a time.

A stage takes the next items and gives those that are settled; `final` says that no more will come. The items are
tokens until a decoder fuses them. From there on they are fragments of one long token.
"""

import codecs
from collections.abc import Callable, Collection
from functools import partial

import msgspec

from tokmill.engine.decoders.edits import (
    Edit,
    Swap,
    apply_edits,
    edits_of,
    fallback_byte,
    join_marked,
    leading,
    run_text,
    split_marked,
    token_bytes,
    trailing,
)
from tokmill.spec import CTC, ByteFallback, ByteLevel, Decoder, Fuse, StripDecoder, SuffixDecoder

Stage = Callable[[list[str], bool], list[str]]


def edited(edits: list[Edit], tokens: list[str], final: bool = True) -> list[str]:
    return split_marked(apply_edits(edits, join_marked(tokens)))


class EachToken:
    def __init__(self, decoder: Decoder) -> None:
        self.decoder, self.first = decoder, True
        self.middle = edits_of(decoder, first=False, last=False)
        self.held: list[str] = []  # a token that may turn out to be the last

    def __call__(self, tokens: list[str], final: bool) -> list[str]:
        if isinstance(self.decoder, SuffixDecoder):
            tokens = self.held + tokens
            self.held = tokens[-1:]
            last = edited(edits_of(self.decoder, first=False, last=True), self.held) if final else []
            return edited(self.middle, tokens[:-1]) + last
        if self.first and tokens:
            self.first = False
            return edited(edits_of(self.decoder, first=True, last=False), tokens[:1]) + edited(self.middle, tokens[1:])
        return edited(self.middle, tokens)


class Collapse:
    """CTC: a token that repeats counts once, and one that becomes empty is dropped."""

    def __init__(self, decoder: CTC) -> None:
        self.edits = edits_of(decoder, first=False, last=False)
        self.previous: str | None = None

    def __call__(self, tokens: list[str], final: bool) -> list[str]:
        before = [self.previous, *tokens]
        self.previous = before[-1]
        fresh = [token for token, previous in zip(tokens, before, strict=False) if token != previous]
        return list(filter(None, edited(self.edits, fresh)))


class ByteRuns:
    def __init__(self) -> None:
        self.run = bytearray()

    def __call__(self, tokens: list[str], final: bool) -> list[str]:
        settled = []
        for token in tokens:
            if (byte := fallback_byte(token)) is None:
                settled += [*self.end_run(), token]
            else:
                self.run.append(byte)
        return settled + self.end_run() if final else settled

    def end_run(self) -> list[str]:
        run, self.run = self.run, bytearray()
        text = run_text(run)
        return list(text) if text == "\ufffd" * len(run) else [text]


class Unspell:
    def __init__(self, verbatim: Collection[str]) -> None:
        self.verbatim, self.utf8 = verbatim, codecs.getincrementaldecoder("utf-8")("replace")

    def __call__(self, tokens: list[str], final: bool) -> list[str]:
        return [self.utf8.decode(b"".join(token_bytes(token, self.verbatim) for token in tokens), final)]


class SwapAcross:
    """Replaces in fused text, holding back an end that may be the start of a match."""

    def __init__(self, swap: Swap) -> None:
        self.swap, self.held = swap, ""

    def __call__(self, fragments: list[str], final: bool) -> list[str]:
        old, new = self.swap
        *before, rest = "".join([self.held, *fragments]).split(old)
        starts = () if final else range(max(len(rest) - len(old) + 1, 0), len(rest))
        cut = next((start for start in starts if old.startswith(rest[start:])), len(rest))
        self.held = rest[cut:]
        return [new.join([*before, rest[:cut]])]


class StripAcross:
    """Strips the two ends of fused text, holding back what would go if the text ended here."""

    def __init__(self, strip: StripDecoder) -> None:
        self.strip, self.at_start, self.held = strip, strip.start, 0

    def __call__(self, fragments: list[str], final: bool) -> list[str]:
        character, text = self.strip.content, "".join(fragments)
        cut = leading(text, character, self.at_start)
        self.at_start = self.at_start - cut if cut == len(text) else 0
        text = character * self.held + text[cut:]
        self.held = trailing(text, character, self.strip.stop)
        return [text[: len(text) - self.held]]


class AtTheEnd:
    """Holds all fused text for a stage that must see it whole, such as a regular expression."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.held: list[str] = []

    def __call__(self, fragments: list[str], final: bool) -> list[str]:
        self.held += fragments
        return self.stage(["".join(self.held)], True) if final else []


def token_stage(decoder: Decoder, verbatim: Collection[str]) -> Stage:
    match decoder:
        case ByteLevel():
            return Unspell(verbatim)
        case ByteFallback():
            return ByteRuns()
        case CTC():
            return Collapse(decoder)
    return EachToken(decoder)


def fused_stage(edit: Edit) -> Stage:
    if isinstance(edit, Swap) and edit.old:
        return SwapAcross(edit)
    return StripAcross(edit) if isinstance(edit, StripDecoder) else AtTheEnd(partial(edited, [edit]))


class Chain:
    """The state of one decoding."""

    def __init__(self, decoders: tuple[Decoder, ...], verbatim: Collection[str]) -> None:
        self.stages: list[Stage] = []
        fused = False
        for decoder in decoders:
            if not fused:
                self.stages.append(token_stage(decoder, verbatim))
            elif isinstance(decoder, ByteLevel | ByteFallback):
                self.stages.append(AtTheEnd(token_stage(decoder, verbatim)))
            else:
                self.stages += map(fused_stage, edits_of(decoder, first=True, last=True))
            fused = fused or isinstance(decoder, ByteLevel | Fuse)

    def feed(self, tokens: list[str], final: bool) -> str:
        for stage in self.stages:
            tokens = stage(tokens, final)
        return "".join(tokens)


def write_chain(decoders: tuple[Decoder, ...], verbatim: Collection[str]) -> str:
    return msgspec.json.encode((decoders, sorted(verbatim))).decode()


def read_chain(written: str) -> Callable[[], Chain]:
    """A maker of fresh chains."""
    return partial(Chain, *msgspec.json.decode(written, type=tuple[tuple[Decoder, ...], frozenset[str]]))
