"""Faults that show when the tokenizer runs: special tokens that do not encode, lost bytes, and padding with eos."""

from collections.abc import Iterator, Sequence

from tokmill.bytelevel import ALPHABET
from tokmill.checking.findings import Finding, error, listed, warning
from tokmill.errors import TokenError
from tokmill.formats.parsing import quoted
from tokmill.spec import BPE, Spec
from tokmill.tokenizer import Tokenizer

_NOT_IN_UTF8 = {0xC0, 0xC1, *range(0xF5, 0x100)}


def ids_of(tok: Tokenizer, text: str) -> list[int] | None:
    """None if the text has an unknown word, and the vocabulary no unknown token."""
    try:
        return tok.encode(text, special="parse")
    except TokenError:
        return None


def encoding_faults(tok: Tokenizer, file: str, expect: Sequence[str]) -> Iterator[Finding]:
    vocab = tok.vocab
    tokens = dict.fromkeys([*tok.specials, *(token for token in expect if token in vocab)])
    if wrong := [token for token in tokens if ids_of(tok, token) != [vocab[token]]]:
        spelled = listed(wrong, lambda token: f"{quoted(token)} (id {vocab[token]}) as {quoted(ids_of(tok, token))}")
        yield error(
            "split-special",
            f"{file} encodes {spelled}. List each among the added tokens, as special and not normalized.",
        )
    if tok.pad_id is not None and tok.pad_id == tok.eos_id:
        yield warning(
            "pad-is-eos",
            f"In {file}, {quoted(tok.roles['eos'])} (id {tok.eos_id}) is both pad and eos, so a collator that masks by "
            "id hides the end from the loss. Mask by length, or call "
            'with_specials(["<|pad|>"], roles={"pad": "<|pad|>"}).',
        )
    missing = _missing_bytes(tok.spec)
    if not _NOT_IN_UTF8.issuperset(missing):
        yield warning(
            "missing-bytes",
            f"{file} has no token for {len(missing)} of the 256 bytes ({listed(missing, '0x{:02X}'.format)}), so text "
            "that holds one is not encoded whole. Take them out of the text, or train with all 256.",
        )


def _missing_bytes(spec: Spec) -> list[int]:
    model = spec.model
    if isinstance(model, BPE) and spec.is_byte_level:
        return [byte for byte, character in enumerate(ALPHABET) if character not in model.vocab]
    if not getattr(model, "byte_fallback", False):
        return []
    vocab = model.vocab
    return [byte for byte in range(256) if f"<0x{byte:02X}>" not in vocab and not (byte < 0x80 and chr(byte) in vocab)]
