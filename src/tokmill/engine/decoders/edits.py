"""The decoders that change each token by itself, as a few kinds of edit.

An edit works on many tokens at once, joined with a MARK before each, so that a whole vocabulary takes a few calls.
"""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from tokmill.bytelevel import unspell
from tokmill.spec import CTC, Decoder, Metaspace, Pattern, Replace, StripDecoder, SuffixDecoder, WordPieceDecoder

MARK = "\udcff"  # No token holds a surrogate. With "surrogateescape" it is the byte 0xFF, which no UTF-8 holds.
BYTE_TOKEN = re.compile(r"<0x([0-9a-fA-F+][0-9a-fA-F])>")  # Rust's integer parser takes a plus sign
CLEANUP = {
    " .": ".",
    " ?": "?",
    " !": "!",
    " ,": ",",
    " ' ": "'",
    " n't": "n't",
    " 'm": "'m",
    " do not": " don't",
    " 's": "'s",
    " 've": "'ve",
    " 're": "'re",
}


class Swap(NamedTuple):
    """`str.replace`, in each token."""

    old: str
    new: str


class Space(NamedTuple):
    """Puts a space before each token, or takes `unless` off the front of one that starts with it."""

    unless: str | None


Edit = Swap | Space | Replace | StripDecoder


def edits_of(decoder: Decoder, first: bool, last: bool) -> list[Edit]:
    """What a decoder does to a token, which may depend on whether it is the first or the last."""
    cleanup = [Swap(*pair) for pair in CLEANUP.items()]
    match decoder:
        case Metaspace():
            return [Swap(decoder.replacement, "" if first and decoder.prepend_scheme != "never" else " ")]
        case WordPieceDecoder():
            return [*([] if first else [Space(decoder.prefix)]), *(cleanup if decoder.cleanup else [])]
        case SuffixDecoder():
            return [Swap(decoder.suffix, "" if last else " ")]
        case CTC():
            tidy = [*cleanup, Swap(decoder.word_delimiter, " ")] if decoder.cleanup else []
            return [Swap(decoder.pad_token, ""), *tidy]
        case Replace(pattern=Pattern(source=source, dialect="literal")) if source:
            return [Swap(source, decoder.content)]
        case Replace() | StripDecoder():
            return [decoder]
    return []


def join_marked(tokens: Iterable[str]) -> str:
    return MARK.join(["", *tokens])


def split_marked(marked: str) -> list[str]:
    return marked.split(MARK)[1:]


def apply_edits(edits: Iterable[Edit], marked: str) -> str:
    for edit in edits:
        if isinstance(edit, Space):
            marked = marked.replace(MARK, MARK + " ")
            if edit.unless is not None:
                marked = marked.replace(MARK + " " + edit.unless, MARK)
        elif isinstance(edit, Swap) and edit.old:
            if edit.old[0] in marked:  # many times quicker than a search for two characters that finds none
                marked = marked.replace(*edit)
        else:
            marked = join_marked(_edit_token(edit, token) for token in split_marked(marked))
    return marked


def _edit_token(edit: Swap | Replace | StripDecoder, token: str) -> str:
    if isinstance(edit, Swap):
        return token.replace(*edit)
    if isinstance(edit, StripDecoder):
        token = token[leading(token, edit.content, edit.start) :]
        return token[: len(token) - trailing(token, edit.content, edit.stop)]
    from tokmill.pattern import find_matches

    kept, done = [], 0
    for start, end in find_matches(edit.pattern, token) if token else ():
        kept.append(token[done:start])
        done = end
    return edit.content.join([*kept, token[done:]])


def leading(text: str, character: str, most: int) -> int:
    return min(most, len(text) - len(text.lstrip(character)))


def trailing(text: str, character: str, most: int) -> int:
    return min(most, len(text) - len(text.rstrip(character)))


def fallback_byte(token: str) -> int | None:
    """The byte that a token such as `<0x0A>` stands for."""
    found = BYTE_TOKEN.fullmatch(token)
    return int(found[1], 16) if found else None


def token_bytes(token: str, verbatim: Collection[str] = ()) -> bytes:
    """The bytes of a token of a byte-level vocabulary. Those in `verbatim` are added tokens, spelled as they are."""
    data = None if token in verbatim else unspell(token)
    return token.encode() if data is None else data


def run_text(run: bytes | bytearray) -> str:
    """tokenizers gives up on a whole run of byte tokens if any part of it is not UTF-8."""
    try:
        return run.decode()
    except UnicodeDecodeError:
        return "\ufffd" * len(run)
