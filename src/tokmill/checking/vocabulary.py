"""Faults in the table of tokens and ids: repeats, gaps, and markers that are missing, misspelled or stray."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import pairwise

from tokmill.checking.findings import Finding, error, listed, warning
from tokmill.checking.subject import Subject, is_entry, part
from tokmill.formats.parsing import quoted
from tokmill.roles import SPELLINGS

_MARKER = re.compile(r"<(?!0x..>)[^\s<>]*[^\W\d_][^\s<>]*>|\[/?[A-Z_]{3,}\]")
_LOOSE_MARKER = re.compile(r"\s*[<\[|].{2,60}|.{2,60}[>\]|]\s*", re.DOTALL)
_MOST_REPEATS = 8  # more unused ids than this are slots kept free, as in cl100k
_MOST_STRAYS = 3  # more than this are the model's own set, of which only a part was listed


def is_marker(token: str) -> bool:
    return len(token) < 100 and _MARKER.fullmatch(token) is not None


def near_miss(token: str, candidates: Iterable[str]) -> str | None:
    """The candidate that differs only in case and punctuation, or else by a few letters."""
    by_letters: dict[str, list[str]] = defaultdict(list)
    for candidate in candidates:
        if candidate != token:
            by_letters[_letters(candidate)].append(candidate)
    close = get_close_matches(_letters(token), by_letters, 1, 0.75)
    return min(by_letters[close[0]], key=len) if close else None


def _letters(token: str) -> str:
    return re.sub(r"[\W_]", "", token.casefold()) or token


def bad_entries(subject: Subject) -> str | None:
    wrong = [entry for entry in (*subject.entries, *subject.added) if not is_entry(*entry)]
    return (
        f"In {subject.file}, {listed(wrong)} is no token and id. Map each str to an int from 0 up." if wrong else None
    )


def table_faults(subject: Subject) -> Iterator[Finding]:
    file = subject.file
    if problem := bad_entries(subject):
        yield error("bad-entry", problem)
    entries = [(token, int(id)) for token, id in subject.entries if is_entry(token, id)]
    added = [(token, int(id)) for token, id in subject.added if is_entry(token, id)]
    repeats = [*_repeats(file, entries, {token for token, _ in added}), *_repeats(file, added, None)]
    yield from repeats
    yield from _appended_again(file, entries, added)
    owners: dict[int, dict[str, None]] = defaultdict(dict)
    for token, id in [*entries, *added]:
        owners[id][token] = None
    shared = [(id, list(tokens)) for id, tokens in owners.items() if len(tokens) > 1]
    if shared:
        cases = listed(shared, lambda case: f"id {case[0]} belongs to {' and '.join(map(quoted, case[1][:3]))}")
        yield error("shared-id", f"In {file}, {cases}. Give each token an id of its own.")
    if is_hand_built(subject) and not (repeats or problem):  # each of those leaves a gap too
        yield from _gaps(file, entries, added)


def is_hand_built(subject: Subject) -> bool:
    """Words or characters, numbered by a loop. Published subword vocabularies leave gaps on purpose."""
    model = part(subject.document, "model", dict)
    return subject.is_plain or model.get("type") == "WordLevel" or model.get("merges") == []


def _repeats(file: str, entries: list[tuple[str, int]], added: set[str] | None) -> Iterator[Finding]:
    """With `added`, only its tokens and markers count: published vocabularies do repeat ordinary ones."""
    ids: dict[str, list[int]] = defaultdict(list)
    for token, id in entries:
        ids[token].append(id)
    for token, found in ids.items():
        if len(found) > 1 and (added is None or token in added or is_marker(token)):
            message = f"{file} lists {quoted(token)} more than once, with the ids {listed(found)}. Keep the first."
            yield error("doubled-special", message)


def _appended_again(file: str, entries: list[tuple[str, int]], added: list[tuple[str, int]]) -> Iterator[Finding]:
    vocab = dict(entries)
    following = range(len(vocab), len(vocab) + len(added))
    for token, id in added:
        if vocab.get(token, id) != id and id in following:
            message = f"{file} has {quoted(token)} as id {vocab[token]}, and adds it again as {id}. Keep the first id."
            yield error("doubled-special", message)


def _gaps(file: str, entries: list[tuple[str, int]], added: list[tuple[str, int]]) -> Iterator[Finding]:
    """`{token: id for id, token in enumerate(tokens)}` keeps the last id of a repeated token, and frees the first."""
    highest = max((id for _, id in entries), default=0)
    ids = sorted({id for _, id in [*entries, *added] if id <= highest})
    gaps = [range(low + 1, high) for low, high in pairwise([-1, *ids]) if high > low + 1]
    if not gaps:
        return
    unused = ids[-1] + 1 - len(ids)
    spelled = listed(gaps, lambda gap: f"{gap.start} to {gap.stop - 1}" if gap.stop > gap.start + 1 else str(gap.start))
    problem = f"{file} has {len(dict(entries))} tokens, but its last id is {ids[-1]} and none has the id {spelled}"
    suspects = [token for token, id in dict(entries).items() if id > gaps[0].start and is_marker(token)]
    if suspects and unused <= _MOST_REPEATS:
        yield error(
            "doubled-special",
            f"{' or '.join(map(quoted, suspects[-_MOST_REPEATS:]))} was appended twice: {problem}. "
            "Append each special token once, and number the tokens again.",
        )
    else:
        yield warning("gap", f"In all, {unused} ids are unused: {problem}. Give the embedding {ids[-1] + 1} rows.")


def marker_faults(subject: Subject, expect: Sequence[str]) -> Iterator[Finding]:
    file, vocab = subject.file, subject.vocab
    near_misses = set()
    if missing := [token for token in expect if token not in vocab]:
        candidates = [token for token in vocab if _LOOSE_MARKER.fullmatch(token) and token not in expect]
        candidates += subject.tokenizer.specials.keys() - expect if subject.tokenizer else ()
    for token in missing:
        if (near := near_miss(token, candidates)) is None:
            yield error(
                "missing-special", f"{file} has no {quoted(token)}. Add it, as with_specials([{token!r}]) does."
            )
        else:
            near_misses.add(near)
            message = f"{file} has no {quoted(token)}, but has {quoted(near)} (id {vocab[near]}). Correct the spelling."
            yield error("missing-special", message)
    if expect:
        yield from _strays(subject, [token for token in _idle_markers(subject) if token not in {*expect, *near_misses}])
    elif is_hand_built(subject):
        yield from _misspellings(subject)


def _idle_markers(subject: Subject) -> list[str]:
    """The markers that have no role, and no place in the frame or a chat template."""
    tok = subject.tokenizer
    shaped = list(filter(is_marker, subject.vocab)) if tok is None or is_hand_built(subject) else []
    if tok is None:
        return shaped
    spec = tok.spec
    framed = {subject.tokens.get(slot.content) for slot in spec.frame.pair if isinstance(slot.content, int)}
    busy, templates = {*tok.roles.values(), *framed}, "\0".join(spec.chat_templates.values())
    return [token for token in dict.fromkeys([*tok.specials, *shaped]) if token not in busy and token not in templates]


def _strays(subject: Subject, strays: list[str]) -> Iterator[Finding]:
    if strays:
        report = error if len(strays) <= _MOST_STRAYS or is_hand_built(subject) else warning
        spelled = listed(strays, lambda token: f"{quoted(token)} (id {subject.vocab[token]})")
        yield report("stray-marker", f"{subject.file} has {spelled}, beyond those expected. Remove or expect each.")


def _misspellings(subject: Subject) -> Iterator[Finding]:
    usual = [text for texts in SPELLINGS.values() for text in texts if "text" in text]
    for token in filter(is_marker, subject.vocab):
        if token not in usual and (near := near_miss(token, usual)):
            message = f"{subject.file} has {quoted(token)}, which looks like {near!r}. Correct it, or expect it."
            yield warning("unusual-spelling", message)
