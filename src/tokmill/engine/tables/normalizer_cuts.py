"""Proves that a normalizer gives the same text whether or not a cut parts it, and says what then stands around it.

Each of the three places of a `Context` has *outcomes*: the texts that its character may become. None among them stands
for any text but the empty one. Small sets of characters are followed one by one, and large ones may become anything.
"""

import functools
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from tokmill import spec
from tokmill.engine.tables.charsmap import Charsmap, read_charsmap
from tokmill.engine.tables.context import Context
from tokmill.engine.tables.forms import normal_form
from tokmill.engine.tables.mappings import Mapped, character_map, strips_accents
from tokmill.unicode.classes import ranges
from tokmill.unicode.normalization import normalization_data
from tokmill.unicode.sets import EVERYTHING, LAST_CODE_POINT, Ranges, contains, difference, of_text, overlap, union

Outcomes = set[str | None]

_FEW = 256
_NOT_ASCII: Ranges = ((0x80, LAST_CODE_POINT),)
_ANY_TEXT: Outcomes = {None}
_ANYTHING: Outcomes = {None, ""}


def across_cut(normalizer: spec.Normalizer, context: Context) -> Context | None:
    """The context after the normalizer, or None unless it is sure to carry this one."""
    match normalizer:
        case spec.Prepend("") | spec.Precompiled(b""):
            return context
        case spec.Prepend():
            return None if context.no_last else context
        case spec.Strip():
            return _across_strip(normalizer, context)
        case spec.UnicodeForm(form):
            return _across_form(form, context)
        case spec.Precompiled(blob):
            return _across_precompiled(read_charsmap(blob), context)
        case spec.SentencePieceNormalizer():
            return _across_sentencepiece(normalizer, context)
    return _across_map(normalizer, context) if isinstance(normalizer, Mapped) else None


def _outcomes(members: Ranges, becomes: Callable[[str], Iterable[str | None]], if_many: Outcomes) -> Outcomes:
    if sum(high - low + 1 for low, high in members) > _FEW:
        return if_many
    return {text for low, high in members for point in range(low, high + 1) for text in becomes(chr(point))}


def _characters_at(index: int, outcomes: Outcomes) -> Ranges:
    """Where a character vanishes, its neighbour takes its place, and that may be anything."""
    return of_text("".join(text[index] for text in outcomes if text)) if all(outcomes) else EVERYTHING


def _context_of(before: Context, lasts: Outcomes, firsts: Outcomes, seconds: Outcomes) -> Context:
    may_be_single = any(text is None or len(text) == 1 for text in firsts)
    following: Outcomes = {text and text[1:] for text in firsts if not text or len(text) > 1}
    following |= seconds if may_be_single else set()
    return Context(
        _characters_at(-1, lasts),
        _characters_at(0, firsts),
        _characters_at(0, following),
        no_last=before.no_last or "" in lasts,
        no_first=before.no_first or "" in firsts,
        no_second="" in following or (before.no_second and may_be_single),
    )


def _has_any(members: Ranges, characters: Iterable[str]) -> bool:
    return any(contains(members, ord(character)) for character in characters)


def _is_ascii(members: Ranges) -> bool:
    return all(high < 0x80 for _, high in members)


def _across_strip(strip: spec.Strip, context: Context) -> Context | None:
    """Stripping must stop before it reaches the cut, or find nothing on the far side."""
    whitespace = ranges("whitespace")
    last, first, second = (overlap(whitespace, place) for place in (context.last, context.first, context.second))
    if (strip.left and first and (last or context.no_last)) or (strip.right and last and (first or context.no_first)):
        return None
    return replace(
        context,
        no_last=context.no_last or (strip.left and last),
        no_first=context.no_first or (strip.right and first),
        no_second=context.no_second or (strip.right and second),
    )


@functools.cache
def _joining(form: str) -> Ranges:
    return of_text("".join(normal_form(form).joining))


@functools.cache
def _ascii_bases(form: str) -> dict[str, str]:
    """For each ASCII character that takes marks, all that it may become."""
    composites: dict[str, str] = {}
    for whole in normal_form(form).compositions.values():
        if (base := normalization_data().canonical[whole][0]).isascii():
            composites[base] = composites.get(base, "") + whole
    return composites


@functools.cache
def _plain_parts(form: str, index: int) -> dict[str, str]:
    """The first or last part of each decomposition, where that is ASCII or whitespace."""
    parts = normal_form(form).decompositions.items()
    return {whole: text[index] for whole, text in parts if text[index].isascii() or text[index].isspace()}


def _in_form(form: str, members: Ranges, index: int, may_compose: bool) -> Ranges:
    """The first or last character of what the members become. Only ASCII and whitespace are followed closely."""
    if _is_ascii(members):
        composites = (wholes for base, wholes in _ascii_bases(form).items() if contains(members, ord(base)))
        return union(members, of_text("".join(composites))) if may_compose else members
    plain = (part for whole, part in _plain_parts(form, index).items() if contains(members, ord(whole)))
    return union(members, of_text("".join(plain)), difference(_NOT_ASCII, ranges("whitespace")))


def _across_form(form: str, context: Context) -> Context | None:
    """Nothing may compose across the cut, or pass it. No ASCII character does so leftwards, or changes by itself."""

    def is_closed(members: Ranges) -> bool:
        return _is_ascii(members) and not _has_any(members, _ascii_bases(form))

    if overlap(context.first, _joining(form)) and not is_closed(context.last):
        return None
    may_join = overlap(context.second, _joining(form))
    stands_alone = is_closed(context.first) or (_is_ascii(context.first) and not may_join)
    return replace(
        context,
        last=_in_form(form, context.last, -1, False),
        first=_in_form(form, context.first, 0, may_join),
        second=_in_form(form, context.second, 0, True) if stands_alone else EVERYTHING,
        no_second=context.no_second or not stands_alone,
    )


def _across_map(normalizer: Mapped, context: Context) -> Context | None:
    """Only the sorting of marks, in BERT's accent stripping, looks past one character."""
    rules = character_map(normalizer)
    if isinstance(normalizer, spec.BertNormalizer) and strips_accents(normalizer):
        cleaned = normalization_data().bert_dropped if normalizer.clean_text else ()
        left_is_closed = _is_ascii(context.last) and not overlap(context.last, cleaned)
        if not left_is_closed and (overlap(context.first, _joining("NFD")) or overlap(context.first, cleaned)):
            return None

    def becomes(character: str) -> Outcomes:
        return {None if character in rules.unordered else rules.apply(character)}

    places = (context.last, context.first, context.second)
    many = (_ANYTHING if overlap(place, rules.dropped) else _ANY_TEXT for place in places)
    return _context_of(context, *map(_outcomes, places, [becomes] * len(places), many))


def _across_precompiled(charsmap: Charsmap, context: Context) -> Context | None:
    """No grapheme may span the cut, unless neither it nor its right part starts with a key."""
    graphemes = normalization_data().graphemes
    last, first = context.last, context.first
    if not (_is_ascii(first) or (_is_ascii(last) and not overlap(first, graphemes["attaches"]))):
        return None
    joins_lines = "\r" in charsmap.starts
    if joins_lines and _has_any(last, "\r") and _has_any(first, "\n"):
        return None
    prepend_is_key = any(
        chr(at) in charsmap.starts for low, high in graphemes["prepend"] for at in range(low, high + 1)
    )
    if overlap(last, graphemes["prepend"]):
        visible = difference(first, graphemes["control"])
        if prepend_is_key or _has_any(visible, filter(str.isascii, charsmap.starts)):
            return None

    def ending(character: str) -> Outcomes:
        if character == "\n" and joins_lines:
            return _ANYTHING if "\r" in charsmap.starts_longer else {charsmap.alone("\r"), charsmap.alone("\n")}
        return {charsmap.alone(character)} if character.isascii() and not prepend_is_key else _ANYTHING

    def starting(character: str) -> Outcomes:
        is_plain = character.isascii() and character not in charsmap.starts_longer
        return {charsmap.alone(character)} if is_plain else _ANYTHING

    stands_alone = _is_ascii(first) and not overlap(context.second, graphemes["attaches"])
    stands_alone = stands_alone and not (joins_lines and _has_any(first, "\r") and _has_any(context.second, "\n"))
    return _context_of(
        context,
        _outcomes(last, ending, _ANYTHING),
        _outcomes(first, (lambda character: {charsmap.alone(character)}) if stands_alone else starting, _ANYTHING),
        _outcomes(context.second, starting, _ANYTHING) if stands_alone else _ANYTHING,
    )


def space_sign(normalizer: spec.SentencePieceNormalizer) -> str:
    return "\N{LOWER ONE EIGHTH BLOCK}" if normalizer.escape_whitespaces else " "


def protected_symbols(normalizer: spec.SentencePieceNormalizer) -> list[str]:
    """With no map and no spaces to remove, there is nothing to protect them from."""
    return (
        list(filter(None, normalizer.protected)) if normalizer.charsmap or normalizer.remove_extra_whitespaces else []
    )


def _across_sentencepiece(normalizer: spec.SentencePieceNormalizer, context: Context) -> Context | None:
    squeezes, adds = normalizer.remove_extra_whitespaces, normalizer.add_dummy_prefix
    adds_suffix, sign = adds and normalizer.whitespace_as_suffix, space_sign(normalizer)
    if (context.no_last and (squeezes or (adds and not adds_suffix))) or (
        context.no_first and (squeezes or adds_suffix)
    ):
        return None
    mapped = _across_units(read_charsmap(normalizer.charsmap), protected_symbols(normalizer), context)
    if mapped is None:
        return None
    last, first, second = (
        union(difference(place, of_text(" ")), of_text(sign)) if _has_any(place, " ") else place
        for place in (mapped.last, mapped.first, mapped.second)
    )
    after = replace(mapped, last=last, first=first, second=second)
    if squeezes:
        # A run of spaces must end at the cut. One that reaches an end of the text goes, and the side with it.
        blank_left, blank_right = _has_any(last, sign), _has_any(first, sign)
        if blank_left and blank_right:
            return None
        after = replace(after, no_last=after.no_last or blank_left, no_first=after.no_first or blank_right)
        if blank_right or _has_any(second, sign):
            after = replace(after, second=EVERYTHING, no_second=True)
    return replace(after, second=union(after.second, of_text(sign))) if adds_suffix else after


def _across_units(charsmap: Charsmap, symbols: list[str], context: Context) -> Context | None:
    """No key of the map, and no protected symbol, may span the cut."""
    pairs = {symbol[at : at + 2] for symbol in symbols for at in range(len(symbol) - 1)}
    if any(_has_any(context.last, pair[0]) and _has_any(context.first, pair[1]) for pair in pairs):
        return None
    if not charsmap.starts:
        return context
    if _has_any(context.first, charsmap.later):
        return None
    protected = set("".join(symbols))

    def alone(character: str) -> Outcomes:
        return {charsmap.alone(character), character} if character in protected else {charsmap.alone(character)}

    def ending(character: str) -> Outcomes:
        return _ANYTHING if character in charsmap.later else alone(character)

    def starting(character: str) -> Outcomes:
        return _ANYTHING if character in charsmap.starts_longer else alone(character)

    may_go_on = _has_any(context.second, charsmap.seconds)
    return _context_of(
        context,
        _outcomes(context.last, ending, _ANYTHING),
        _outcomes(context.first, starting if may_go_on else alone, _ANYTHING),
        _ANYTHING if may_go_on else _outcomes(context.second, starting, _ANYTHING),
    )
