"""The tables of the stages that come before the model."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from tokmill import spec as parts
from tokmill.engine.tables.normalizers import build_normalizer
from tokmill.engine.tables.packing import point_map, words
from tokmill.engine.tables.plan import FindAdded, Match, Prefix, Step
from tokmill.engine.tables.proof import LEADS
from tokmill.engine.tables.proof_matches import largest_subset, starts_no_match
from tokmill.errors import LoadError
from tokmill.pattern import Automaton, compile_pattern, find_matches
from tokmill.pattern.automaton import START
from tokmill.spec import Pattern
from tokmill.unicode.classes import script_runs

HEAD, TAIL, FIRST = 1, 2, 4
# For each behaviour: whether a stretch of the first kind and one of the second, where 1 is a delimiter, are one piece.
_JOINED = {"merged_with_previous": [(0, 1)], "merged_with_next": [(1, 0)], "contiguous": [(0, 0), (1, 1)]}


def _step(row: int, opens: bool = False, accepts: int = 0, is_match: bool = False) -> tuple[int, int]:
    """The two words of a `Step` of `native/matcher.py`."""
    return row, opens | accepts << 8 | is_match << 16


def _steps(automaton: Automaton) -> dict[str, Any]:
    """Where a search dies just as its match ends, the next one starts with the same character."""
    width = len(automaton.steps[0])
    first_row, gap_row = len(automaton.steps) * width, (len(automaton.steps) + 1) * width
    opening = [_step((step >> 1) * width or gap_row, True, 0, step > 1) for step in automaton.steps[START]]
    steps = [
        opening[column] if step == 1 else _step((step >> 1) * width, False, step & 1)
        for row in automaton.steps
        for column, step in enumerate(row)
    ]
    steps += opening + [_step(gap_row) if step[0] == gap_row else step for step in opening]
    return {"steps": words(chain.from_iterable(steps)), "first_row": first_row, "gap_row": gap_row}


def _leads(automaton: Automaton) -> dict[str, Any]:
    """A pattern that matches no small letter, such as one for digits, can pass over most text byte by byte."""
    is_lead = bytes(byte in LEADS and not starts_no_match(automaton, (LEADS[byte],)) for byte in range(256))
    return {} if is_lead[ord("e")] else {"is_lead": is_lead}


def _word_starts(automaton: Automaton, plane: bytes) -> bytes:
    """For each two ASCII characters: whether they and any small letters that follow are always one match."""
    steps, letters = automaton.steps, set(plane[97:123])
    ending = {state for state, row in enumerate(steps) if row[0] & row[1] & 1}
    whole = largest_subset(ending, lambda state, kept: all(steps[state][kind] >> 1 in kept for kind in letters))
    rows = {
        row: bytes(steps[row][kind] >> 1 in whole for kind in plane[:128]) for row in {step >> 1 for step in steps[1]}
    }
    return b"".join(rows[steps[1][kind] >> 1] for kind in plane[:128])


def _matcher(pattern: Pattern, automaton: Automaton | None) -> dict[str, Any]:
    tables: dict[str, Any] = {"source": pattern.source, "dialect": pattern.dialect}
    if automaton is not None:
        tables |= _steps(automaton) | _leads(automaton) | {"classes": point_map(automaton.classes)}
        if "is_lead" not in tables:
            tables["word_starts"] = _word_starts(automaton, tables["classes"]["plane"])
    return tables


def find_bytes(matcher: dict[str, Any], data: bytes) -> Iterator[tuple[int, int]]:
    """The matches of a pattern that has no automaton, as offsets into UTF-8."""
    text, index, offset = data.decode(), 0, 0
    for start, end in find_matches(Pattern(matcher["source"], matcher["dialect"]), text):
        first = offset + len(text[index:start].encode())
        index, offset = end, first + len(text[start:end].encode())
        yield first, offset


def build_stages(step: Step) -> list[dict[str, Any]]:
    match step:
        case FindAdded():
            return []
        case Match(pattern, automaton, behavior, invert):
            kept = 1 << invert if behavior == "removed" else 3
            joined = sum(1 << 2 * (first ^ invert) + (second ^ invert) for first, second in _JOINED.get(behavior, ()))
            return [{"kind": "match", "matcher": _matcher(pattern, automaton), "kept": kept, "joined": joined}]
        case Prefix(text, first_only):
            return [{"kind": "prefix", "text": text.encode(), "first_only": first_only}]
        case parts.Replace(pattern, content):
            matcher = _matcher(pattern, compile_pattern(pattern))
            return [{"kind": "replace", "matcher": matcher, "text": content.encode()}]
        case parts.FixedLength(length):
            if not 0 < length < 2**32:
                raise LoadError(f"The FixedLength pre-tokenizer has the length {length}. Give it one from 1 up.")
            return [{"kind": "length", "length": length}]
        case parts.UnicodeScripts():
            return [{"kind": "scripts", "scripts": point_map(script_runs())}]
    return build_normalizer(step)


def needs_origins(steps: Sequence[Step]) -> bool:
    return any(isinstance(step, Prefix) and step.first_only for step in steps)


def _sees_end(automaton: Automaton | None) -> bool:
    return automaton is not None and any(row[0] != row[1] for row in automaton.steps)


def edges_that_matter(steps: Sequence[Step]) -> int:
    """The first splitter gives each piece both edges, so only the steps up to it can tell a cut from an end."""
    edges = FIRST | HEAD if needs_origins(steps) else 0
    for step in steps:
        match step:
            case Match():
                return edges | TAIL * _sees_end(step.automaton)
            case parts.FixedLength() | parts.UnicodeScripts():
                return edges
            case parts.Replace():
                edges |= TAIL * _sees_end(compile_pattern(step.pattern))
            case Prefix() | parts.Prepend():
                edges |= HEAD
            case parts.Strip():
                edges |= HEAD | TAIL
            case parts.SentencePieceNormalizer():
                edges |= HEAD | TAIL * (step.remove_extra_whitespaces or step.whitespace_as_suffix)
    return edges
