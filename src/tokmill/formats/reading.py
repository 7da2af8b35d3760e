"""Tells a file's format by its content, and hands it to that format's reader."""

import re
from collections.abc import Mapping

from msgspec import Raw, Struct

from tokmill.errors import ArgumentError, LimitError, LoadError, UnsupportedError
from tokmill.formats.components import unsupported
from tokmill.formats.config import Companions, apply_companions
from tokmill.formats.families import BYTE_LEVEL, PLAIN_PIECES
from tokmill.formats.frames import check_frame
from tokmill.formats.known import KNOWN
from tokmill.formats.mistakes import refuse_other_file, refuse_other_json, refuse_other_text
from tokmill.formats.parsing import json_of, quoted
from tokmill.formats.ranks import is_ranks, published_spec, read_ranks
from tokmill.formats.sources import MERGES, Found
from tokmill.formats.spm import is_spm, read_spm
from tokmill.formats.tekken import read_tekken
from tokmill.formats.tokenizer_json import read_tokenizer_json
from tokmill.formats.vocab_merges import read_vocab_merges
from tokmill.formats.vocab_txt import read_vocab_txt
from tokmill.spec import Spec

_JSON_OBJECT = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*("|\}|\Z)')


class _Outline(Struct):
    model: Raw = Raw()
    config: Raw = Raw()
    vocab: Raw = Raw()


def read(found: Found, split: str | None = None, special_tokens: Mapping[str, int] | None = None) -> Spec:
    files = found.files
    try:
        if found.known_name:
            return _read_known(found.known_name, files, split, special_tokens)
        return _read_files(files, split, special_tokens)
    except (LoadError, LimitError) as error:
        raise type(error)(f"Cannot load {found.source!r}: {error}") from error.__cause__


def _read_known(name: str, files: dict[str, bytes], split: str | None, specials: Mapping[str, int] | None) -> Spec:
    encoding = KNOWN[name]
    data = files[encoding.files[0]]
    if is_ranks(data):
        return read_ranks(data, split, specials, encoding)
    vocab = json_of(data, dict[str, int], name)  # GPT-2's ids are in the order of its merges
    for marker in encoding.special_tokens():
        del vocab[marker]
    return published_spec(vocab, encoding, split, specials)


def _read_files(files: dict[str, bytes], split: str | None, specials: Mapping[str, int] | None) -> Spec:
    (name, data), *others = files.items()
    refuse_other_file(name, data)
    companions, is_tokenizer_json = Companions(dict(others)), False
    if is_ranks(data):
        spec = read_ranks(data, split, specials)
    elif split is not None or specials is not None:
        raise ArgumentError(
            f"split= and special_tokens= are for ranks files, and {name!r} is none. "
            "Leave them out; with_specials() adds special tokens."
        )
    elif data.startswith(b"GGUF"):
        from tokmill.formats.gguf_vocab import read_gguf

        return read_gguf(data)
    elif is_spm(data):
        spec = read_spm(data)
        if companions.family not in ("", *PLAIN_PIECES):
            raise UnsupportedError(
                f"it has no tokenizer.json, and its class, {quoted(companions.family)}, may change the ids of its "
                f"SentencePiece model. Save it once with transformers, or load {name!r} itself for its own ids."
            )
    elif _JSON_OBJECT.match(data):
        spec, is_tokenizer_json = _read_json(name, data, dict(others), companions)
    else:
        refuse_other_text(data)
        spec = read_vocab_txt(data, companions)
    spec = apply_companions(spec, companions, is_tokenizer_json)
    check_frame(spec)
    return spec


def _read_json(name: str, data: bytes, others: dict[str, bytes], companions: Companions) -> tuple[Spec, bool]:
    outline: _Outline = json_of(data, _Outline, "it")
    if _starts(outline.model, b"{"):
        return read_tokenizer_json(data), True
    if _starts(outline.config, b"{") and _starts(outline.vocab, b"["):
        return read_tekken(data), False
    if companions.family not in ("", *BYTE_LEVEL) and name.lower().endswith((*MERGES,)):
        raise unsupported("vocab.json of the tokenizer class", companions.family)
    merges = next((other for other in others if other.lower().endswith((*MERGES.values(),))), None)
    if merges is None:
        refuse_other_json(data)
    refuse_other_file(merges, others[merges])
    return read_vocab_merges(json_of(data, dict[str, int], "its vocabulary"), others[merges], companions), False


def _starts(value: Raw, start: bytes) -> bool:
    return memoryview(value)[:1] == start
