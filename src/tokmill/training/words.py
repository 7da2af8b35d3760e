"""Word and character vocabularies: the sorted set of what the text holds."""

from tokmill.errors import LimitError
from tokmill.spec import BPE, MAX_IDS, Model, WordLevel
from tokmill.training.counting import Counts
from tokmill.training.recipe import Recipe


def learn_whole_pieces(counts: Counts, recipe: Recipe) -> Model:
    """Under a size, the most frequent are kept, and of equally frequent ones those that sort first."""
    recipe.check_min_count(counts.times)
    pieces = zip(counts.texts(), counts.times, strict=True)
    # Lowering the case may spell a special token, which is never a word.
    times = {piece: count for piece, count in pieces if count >= recipe.min_count and piece not in recipe.specials}
    tokens = sorted(times)
    if recipe.size:
        tokens = sorted(sorted(tokens, key=times.__getitem__, reverse=True)[: recipe.room(1, "ordinary token")])
    elif len(tokens) + len(recipe.specials) > MAX_IDS:
        raise LimitError(f"The text has {len(tokens):,} words, which is too many. Pass vocab_size={MAX_IDS} or less.")
    return whole_piece_model(recipe.numbered(tokens), recipe)


def whole_piece_model(vocab: dict[str, int], recipe: Recipe) -> Model:
    """BPE with no merges takes a text apart into its characters, with no need of a splitter."""
    return WordLevel(vocab, recipe.unknown) if recipe.model == "word" else BPE(vocab, [], unk=recipe.unknown)
