"""BPE and WordPiece vocabularies. Both merge the most frequent pair of neighbours, again and again."""

from collections import Counter
from typing import Any

from tokmill.bytelevel import ALPHABET
from tokmill.engine import compiled
from tokmill.errors import LimitError
from tokmill.spec import BPE, WordPiece
from tokmill.training.counting import Counts
from tokmill.training.recipe import Recipe

BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]
PREFIX = "##"
MAX_WORD_LENGTH = 100  # as in BERT, a longer word is unknown to WordPiece
CHARACTERS, BYTES, IDS = 0, 1, 4  # the width of a letter
DROP_RARE = ", or drop rare characters with a higher min_count="
# Merges can build each token on the last, so that their lengths grow with the square of their number.
MAX_VOCABULARY_CHARACTERS = 1 << 27


def learn_byte_level(counts: Counts, recipe: Recipe) -> BPE:
    tokens = sorted(ALPHABET)
    ids = {byte: tokens.index(letter) for byte, letter in enumerate(ALPHABET)}
    merger = new_merger(tokens, recipe.room(len(tokens), "bytes"), recipe)
    merger.read(counts, BYTES, ids, ids)
    counts.release()
    merges = run(merger, recipe)
    return BPE(recipe.numbered(tokens), merges)


def learn_with_byte_fallback(counts: Counts, recipe: Recipe) -> BPE:
    tokens = [*BYTE_TOKENS, *sorted(characters(counts, recipe))]
    merges = merge_characters(counts, tokens, recipe.room(len(tokens), "bytes and characters", DROP_RARE), recipe)
    return BPE(recipe.numbered(tokens), merges, byte_fallback=True)


def learn_wordpiece(counts: Counts, recipe: Recipe) -> WordPiece:
    """Every character may start a word. It has a second token if it was also seen inside one."""
    first, later = compiled("merger").count_characters(counts)
    letters = _frequent(first, later, recipe)
    inner = [chr(point) for point in later if chr(point) in letters]
    tokens = [*sorted(letters), *(PREFIX + letter for letter in inner)]
    room = recipe.room(len(tokens), "characters", DROP_RARE)
    merger = new_merger(tokens, room, recipe.no_longer_than(MAX_WORD_LENGTH), PREFIX)
    inner_ids = {ord(letter): id for id, letter in enumerate(inner, len(letters))}
    merger.read(counts, CHARACTERS, _character_ids(tokens), inner_ids)
    counts.release()
    run(merger, recipe)
    return WordPiece(recipe.numbered(tokens), recipe.unknown, PREFIX, MAX_WORD_LENGTH)


def characters(counts: Counts, recipe: Recipe) -> dict[str, int]:
    """How often each is seen, if that is often enough."""
    first, later = compiled("merger").count_characters(counts)
    return _frequent(first, later, recipe)


def _frequent(first: dict[int, int], later: dict[int, int], recipe: Recipe) -> dict[str, int]:
    times = Counter(first) + Counter(later)
    if recipe.model != "bpe":  # which has bytes, or a base, to fall back on
        recipe.check_min_count(times.values())
    return {chr(point): count for point, count in times.items() if count >= recipe.min_count}


def merge_characters(counts: Counts, tokens: list[str], size: int, recipe: Recipe) -> list[tuple[str, str]]:
    """Adds to `tokens`, and returns the merges."""
    merger, ids = new_merger(tokens, size, recipe), _character_ids(tokens)
    merger.read(counts, CHARACTERS, ids, ids)
    return run(merger, recipe)


def new_merger(tokens: list[Any], size: int, recipe: Recipe, prefix: str = "") -> Any:
    return compiled("merger").Merger(tokens, size, recipe.specials, prefix, recipe.min_count, recipe.max_length)


def run(merger: Any, recipe: Recipe) -> list[tuple[str, str]]:
    total = merger.size - len(merger.tokens)
    recipe.progress("Merging", 0, total)
    while merger.advance():
        if merger.characters > MAX_VOCABULARY_CHARACTERS:
            limit = f"{MAX_VOCABULARY_CHARACTERS:,} characters"
            raise LimitError(f"The tokens together have over {limit}. Pass max_token_length=1000 or less.")
        recipe.progress("Merging", len(merger.merges), total)
    return merger.merges


def _character_ids(tokens: list[str]) -> dict[int, int]:
    return {ord(token): id for id, token in enumerate(tokens) if len(token) == 1}
