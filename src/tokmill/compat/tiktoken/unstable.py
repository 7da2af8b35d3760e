"""Which ids at the end of a text could change if the text went on, and into what, by tiktoken's rules."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tokmill.compat.tiktoken.core import Encoding
    from tokmill.engine.interface import Policy

NOT_WHITE_SPACE = "\x1c\x1d\x1e\x1f"  # `str.isspace` takes these, and Unicode does not


def starts_character(byte: int) -> bool:
    return byte & 0xC0 != 0x80


def stable_count(encoding: Encoding, text: str, ids: list[int], policy: Policy) -> int:
    """All but the last piece; and if that is white space, all but the white space before it too."""
    if not ids or encoding.is_special_token(ids[-1]):
        return len(ids)
    words = [word for *_, word in encoding._tok.spans(text, special=policy, words=True)]
    count = len(ids) - words.count(words[-1])

    def is_blank(index: int) -> bool:
        return not encoding.decode_single_token_bytes(ids[index]).strip(b" \n\t")

    while count and is_blank(count) and is_blank(count - 1):
        count -= 1
    return count


def completions(encoding: Encoding, tail: bytes) -> list[list[int]]:
    """Each run of ids that could come to cover the bytes of the tail."""
    if not tail:
        return []
    found: set[tuple[int, ...]] = {(encoding.encode_single_token(token),) for token in _starting_with(encoding, tail)}
    for cut in range(1, len(tail)):
        for token in _starting_with(encoding, tail[cut:]):
            ids = _encoded(encoding, tail[:cut] + token)
            ends = list(accumulate(map(len, encoding.decode_tokens_bytes(ids))))
            found.add(tuple(ids[: bisect_left(ends, len(tail)) + 1]))
    last = tail.decode("utf-8", "replace")[-1]
    if last.isspace() and last not in NOT_WHITE_SPACE and (before := tail.removesuffix(last.encode())):
        # A word that follows would take the last space away from the others.
        found.add((*encoding._encode_single_piece(before), *encoding._encode_single_piece(last)))
    return [list(ids) for ids in sorted(found)]


def _starting_with(encoding: Encoding, start: bytes) -> Iterator[bytes]:
    tokens = encoding._sorted_tokens
    index = bisect_left(tokens, start)
    while index < len(tokens) and tokens[index].startswith(start):
        yield tokens[index]
        index += 1


def _encoded(encoding: Encoding, data: bytes) -> list[int]:
    try:
        return encoding.encode_ordinary(data.decode())
    except UnicodeDecodeError:
        return encoding._encode_single_piece(data)
