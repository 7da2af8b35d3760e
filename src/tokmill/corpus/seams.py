"""Cuts a long document into parts whose ids join to those of the whole.

The engine finds seams, across which nothing but the ends of a text has any effect. A part has false ends, though. Its
start is made good by encoding it after a lead-in from the part before, and dropping as many ids as the lead-in has
alone. That is exact if the lead-in's ids, false end and all, stay as they are when more text follows; so we check.
"""

from tokmill.engine.batches import last_safe_cut
from tokmill.errors import TokenError
from tokmill.tokenizer import Tokenizer

MOST_TRIES = 16


def cut_for(tok: Tokenizer, data: bytes) -> int:
    """A late offset at which a text that starts with `data` may be cut, or 0."""
    end = last_safe_cut(tok, data)
    cut = _two_seams_back(tok, data, end)
    for _ in range(MOST_TRIES):
        if not (start := _two_seams_back(tok, data, cut)):
            break
        try:
            alone, followed = (tok.encode(data[start:at].decode(errors="replace"), special="text") for at in (cut, end))
        except TokenError:  # encoding the part will report it
            return cut
        if followed[: len(alone)] == alone:
            return cut
        cut = start
    return 0


def lead_in(tok: Tokenizer, part: bytes) -> str:
    """The end of a part that `cut_for` gave."""
    return part[_two_seams_back(tok, part, len(part)) :].decode(errors="replace")


def _two_seams_back(tok: Tokenizer, data: bytes, offset: int) -> int:
    """The seam between keeps the effects of one false end away from the other."""
    view = memoryview(data)
    return last_safe_cut(tok, view[: last_safe_cut(tok, view[:offset])])
