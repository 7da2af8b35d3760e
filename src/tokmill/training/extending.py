"""Extends a BPE vocabulary: encodes the new corpus's pieces with it, and goes on merging from there.

Inside its two ends, a token's text merges alike wherever it stands. So a token that was learned from the base's own
output is what that text encodes to.
"""

from array import array

from msgspec.structs import replace

from tokmill.edits import with_specials
from tokmill.engine.tables.plan import Match, plan
from tokmill.errors import TrainingError
from tokmill.spec import BPE, ByteLevel, Pattern, Spec, Split
from tokmill.tokenizer import Tokenizer
from tokmill.training import merging
from tokmill.training.counting import Counts
from tokmill.training.pipelines import NO_MODEL
from tokmill.training.recipe import Recipe

_WORDS = Split(Pattern("[ ▁]*[^ ▁]+|[ ▁]+"))
PIECES_AT_ONCE = 1 << 16
FLOAT32_STEP = 2**-22  # of a number's size: sentencepiece's scores are float32, and must stay distinct


def counting_pipeline(base: Spec) -> Spec:
    """A base with no splitter, such as Llama 2, learns no token across a space, just as it was first trained."""
    empty = Spec(NO_MODEL, base.normalizers, base.splitters)
    steps = plan(empty)
    if any(isinstance(step, Match) for step in steps.steps):
        return empty
    return replace(empty, splitters=(_WORDS, *base.splitters) if steps.byte_level else (*base.splitters, _WORDS))


def extend(base: Spec, counts: Counts, recipe: Recipe) -> Spec:
    """New ids follow the highest old one: characters that the base lacks, then merged tokens, then special tokens."""
    model, tokens = base.model, base.tokens()
    assert isinstance(model, BPE) and recipe.size
    first_new, known = len(tokens), set(tokens)
    size = recipe.size - sum(token not in known for token in recipe.specials)
    if size < first_new:
        needed = recipe.size + first_new - size
        raise TrainingError(
            f"The base and the new special tokens take {needed:,} ids. Pass vocab_size={needed} or more."
        )
    is_byte_level = plan(counting_pipeline(base)).byte_level
    if not (is_byte_level or model.prefix or model.suffix):
        times = merging.characters(counts, recipe)
        missing = sorted(times.keys() - known - set(recipe.specials), key=lambda letter: (-times[letter], letter))
        tokens += missing[: (size - first_new + 1) // 2]  # merges must have room too
    encoder = Spec(_with_tokens(model, tokens, first_new, []), splitters=(ByteLevel(),) * is_byte_level)
    stand_ins = {None, model.unk, *model.inert, *model.atoms, *(merging.BYTE_TOKENS if model.byte_fallback else ())}
    stand_ins.update(token.text for token in base.added)
    ids = {id: id for id, token in enumerate(tokens) if token not in stand_ins}
    encoded = _encoded(counts, Tokenizer.from_spec(encoder), recipe)
    barred = recipe.specials
    while True:
        merger = merging.new_merger(tokens.copy(), size, replace(recipe, specials=barred), model.prefix)
        merger.read(encoded, merging.IDS, ids, ids)
        merges = merging.run(merger, recipe)
        grown = _with_tokens(model, merger.tokens, first_new, merges)
        if not (lost := _unreachable(grown, merger.tokens[len(tokens) :])):
            break
        barred += lost
    extended = replace(base, model=grown)
    return with_specials(extended, recipe.specials, None) if recipe.specials else extended


def _unreachable(model: BPE, new: list[str]) -> tuple[str, ...]:
    """With no list of merges, a new token can merge on into an old one that nothing made before, as in Llama 3."""
    if model.merges is not None:
        return ()
    bounds = Tokenizer.from_spec(Spec(replace(model, ignore_merges=False))).encode_batch(new).bounds
    return tuple(token for token, length in zip(new, bounds[1:] - bounds[:-1], strict=True) if length != 1)


def _encoded(counts: Counts, encoder: Tokenizer, recipe: Recipe) -> Counts:
    """The same pieces, as 32-bit ids."""
    data, bounds = bytearray(), array("q", [0])
    for first in range(0, counts.size, PIECES_AT_ONCE):
        recipe.progress("Encoding", first, counts.size)
        batch = encoder.encode_batch(list(counts.texts(first, first + PIECES_AT_ONCE)), threads=recipe.threads)
        bounds.frombytes((batch.bounds[1:].astype("int64") * merging.IDS + len(data)).tobytes())
        data += batch.ids.astype("uint32").tobytes()
    return Counts(memoryview(data), memoryview(bounds), counts.times)


def _with_tokens(model: BPE, tokens: list[str | None], first_new: int, merges: list[tuple[str, str]]) -> BPE:
    """The new tokens merge after all old ones, in order."""
    new = {token: id for id, token in enumerate(tokens[first_new:], first_new) if token}
    model = replace(model, vocab=model.vocab | new)
    if model.merges is not None:
        return replace(model, merges=[*model.merges, *merges])
    if model.scores is None:
        return model
    lowest = min(model.scores)
    step = max(1.0, abs(lowest) * FLOAT32_STEP)
    lower = (lowest - step * rank for rank in range(1, len(tokens) - len(model.scores) + 1))
    return replace(model, scores=[*model.scores, *lower])
