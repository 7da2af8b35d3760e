"""Proves cut rules safe: that the chunks, each encoded alone, give the ids of the whole, for every text.

One cut is enough to reason about. Cuts are made from left to right, and each leaves the bytes that justify the
next one in place. The proof follows that cut through the steps, knowing only which characters may stand around it.
Every step must do to the two sides what it does to the whole, until a splitter parts them anyway. If none does, the
model must be unable to join them. Whatever cannot be shown is unsafe.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from tokmill import spec as parts
from tokmill.engine.tables.context import Context
from tokmill.engine.tables.normalizers import across_cut
from tokmill.engine.tables.plan import FindAdded, Match, Plan, Prefix, Step
from tokmill.engine.tables.proof_matches import is_in_no_match, sides, starts_no_match
from tokmill.engine.tables.proof_model import splits_freely
from tokmill.pattern import compile_pattern
from tokmill.unicode.classes import ranges
from tokmill.unicode.sets import EVERYTHING, LAST_CODE_POINT, Ranges, difference, of_points, of_text, union

# Cuts between the bytes x and y of w x y z, wherever each is in its set. Outside the text, w and z are 0.
Rule = tuple[frozenset[int], frozenset[int], frozenset[int], frozenset[int]]

MAX_STEPS = 32  # the search is quadratic in them; a longer pipeline runs uncut

_SPLITTERS = (Match, parts.FixedLength, parts.UnicodeScripts)
_VISIBLE = frozenset(range(32, 127))
_PARTED = Context((), (), ())  # no piece spans the cut, so later steps see the same pieces either way
LEADS = (  # the characters that start with each byte
    {byte: (byte, byte) for byte in range(0x80)}
    | {0xC0 + high: (high << 6, high << 6 | 0x3F) for high in range(2, 32)}
    | {0xE0 + high: (max(high << 12, 0x800), high << 12 | 0xFFF) for high in range(16)}
    | {0xF0 + high: (max(high << 18, 0x10000), min(high << 18 | 0x3FFFF, LAST_CODE_POINT)) for high in range(5)}
)


def prove(spec: parts.Spec, plan: Plan, rules: Sequence[Rule]) -> tuple[int, list[bool]]:
    """How many steps must run on the whole text before it is cut, and which rules are safe from there on.

    It takes the fewest steps after which the text can be cut at spaces or, failing that, anywhere.
    """
    contexts = [_context(*rule) for rule in rules]
    merges = splits_freely(spec.model, {token.id for token in spec.added})

    def is_safe(steps: list[Step], before: Context) -> bool:
        context = _follow(steps, before)
        if context is None or not (context.last and context.first):
            return context is not None
        if merges and plan.byte_level:
            context = across_cut(parts.ByteLevelNormalizer(), context)
        return bool(merges and context and merges.never_span(context))

    fallback = None
    for outer in range(len(plan.steps) + 1 if len(plan.steps) <= MAX_STEPS else 0):
        if _may_run_on_chunks(plan.steps, outer):
            safe = [is_safe(plan.steps[outer:], context) for context in contexts]
            if any(holds and ord(" ") in here for holds, (_, _, here, _) in zip(safe, rules, strict=True)):
                return outer, safe
            if any(safe) and not fallback:
                fallback = outer, safe
    return fallback or (0, [False] * len(rules))


def _may_run_on_chunks(steps: list[Step], outer: int) -> bool:
    """An added token may span a cut. And a chunk knows that it starts the text only if it is raw and not yet split."""
    knows_start = outer == 0
    for step in steps:
        if isinstance(step, Prefix) and step.first_only and not knows_start:
            return False
        knows_start = knows_start and not isinstance(step, _SPLITTERS)
    return FindAdded() not in steps[outer:]


def _context(earlier: frozenset[int], before: frozenset[int], here: frozenset[int], after: frozenset[int]) -> Context:
    last = of_points(byte for byte in before if byte < 0x80)
    if any(0x80 <= byte < 0xC0 for byte in before):
        # Every 64th character ends in the same byte. Of those that a rule excludes, only spaces matter to a proof.
        spaces = [*(point for low, high in ranges("whitespace") for point in range(low, high + 1)), ord("▁")]
        excluded = of_points(point for point in spaces if chr(point).encode()[-1] not in before)
        last = union(last, difference(((0x80, LAST_CODE_POINT),), excluded))
    known = of_points(earlier) if earlier <= _VISIBLE else None
    if (here, after) == ({0xE2}, {0x80}):
        return Context(last, ((0x2000, 0x203F),), EVERYTHING, no_second=True, earlier=known)
    if any(byte >= 0x80 for byte in here):
        return Context(last, _starting_with(here), EVERYTHING, no_second=True, earlier=known)
    return Context(last, _starting_with(here), _starting_with(after), no_second=0 in after, earlier=known)


def _starting_with(leads: frozenset[int]) -> Ranges:
    return union(LEADS[byte] for byte in leads if byte in LEADS)


def _follow(steps: list[Step], start: Context) -> Context | None:
    """The context after the steps, or None if one of them may notice the cut."""
    context: Context | None = start
    looks_real = False  # a splitter marks the cut as an edge, even where it lies inside a piece
    for step in steps:
        if context is None or context is _PARTED:
            break
        earlier = context.earlier if _keeps_earlier(step, context) else None
        match step:
            case Match():
                context, looks_real = _across_match(step, context, looks_real), True
            case Prefix(text):
                # A prefix goes to the right side too once that looks like a piece of its own, unless it begins with it.
                is_carried = (
                    len(text) == 1 and not context.no_last and (not looks_real or context.first == of_text(text))
                )
                context = context if is_carried else None
            case parts.Replace():
                context = _across_replace(step, context, looks_real)
            case FindAdded() | parts.FixedLength() | parts.UnicodeScripts():
                context = None
            case _:
                ignores_edges = isinstance(step, parts.ByteLevelNormalizer)
                context = across_cut(step, context) if ignores_edges or not looks_real else None
        if context is not None and context is not _PARTED:
            context = replace(context, earlier=earlier)
    return context


def _keeps_earlier(step: Step, context: Context) -> bool:
    """Whether the two characters before the cut stay as they are, and in one piece."""
    if context.earlier is None:
        return False
    both = union(context.earlier, context.last)
    if isinstance(step, Match):
        return step.automaton is not None and is_in_no_match(step.automaton, both)
    return isinstance(step, parts.UnicodeForm) and union(both, context.first)[-1][1] < 0x80


def _across_match(step: Match, context: Context, looks_real: bool) -> Context | None:
    if not step.automaton or not (found := sides(step.automaton, context, looks_real)):
        return None
    left, right = found
    joined = [
        (last, first)
        for left_matched, last in ((True, left.matched), (False, left.unmatched))
        for right_matched, first in ((True, right.matched), (False, right.unmatched))
        if last and first and _joins(step, left_matched, right_matched)
    ]
    if not joined:
        return _PARTED
    lasts, firsts = zip(*joined, strict=True)
    keeps_second = not right.matched and starts_no_match(step.automaton, context.second)  # one gap holds both
    return Context(union(*lasts), union(*firsts), context.second, no_second=context.no_second or not keeps_second)


def _joins(step: Match, left_matched: bool, right_matched: bool) -> bool:
    """Whether, without the cut, the matches or gaps on its two sides come out as one piece."""
    left_delimits, right_delimits = left_matched != step.invert, right_matched != step.invert
    if not left_matched and not right_matched:
        return not (step.behavior == "removed" and left_delimits)
    return {
        "merged_with_previous": right_delimits and not left_delimits,
        "merged_with_next": left_delimits and not right_delimits,
        "contiguous": left_delimits == right_delimits,
    }.get(step.behavior, False)


def _across_replace(step: parts.Replace, context: Context, looks_real: bool) -> Context | None:
    automaton = compile_pattern(step.pattern)
    found = automaton and sides(automaton, context, looks_real)
    if not found:
        return None
    left, right = found
    after = replace(context, second=EVERYTHING, no_second=True)
    if left.matched:
        last = union(left.unmatched, of_text(step.content[-1:]))
        after = replace(after, last=last) if step.content else replace(after, last=EVERYTHING, no_last=True)
    if right.matched:
        first = union(right.unmatched, of_text(step.content[:1]))
        after = replace(after, first=first) if step.content else replace(after, first=EVERYTHING, no_first=True)
    return after
