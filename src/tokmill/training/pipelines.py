"""All of a new tokenizer but its vocabulary: what runs before the model, what decodes, and the special tokens."""

from msgspec.structs import replace

from tokmill import spec as parts
from tokmill.spec import AddedToken, Frame, Model, Pattern, Slot, Spec, Split
from tokmill.training.recipe import Recipe
from tokmill.training.splitting import WORD_MARKS, split_pattern, word_splitters

SPACE = "▁"
# Taking whole pieces from the vocabulary rules out every cut inside one, so this model is cut only where pieces end.
NO_MODEL = parts.BPE({}, [], ignore_merges=True)


def pipeline(recipe: Recipe) -> Spec:
    """A `Spec` with no vocabulary. Decoding gives the text back, except for `word` and `wordpiece`."""
    lowercase = (parts.Lowercase(),) * recipe.lowercase
    if recipe.model == "word":
        return Spec(NO_MODEL, lowercase, word_splitters(recipe.split or "words"), decoders=word_decoders(WORD_MARKS))
    if recipe.model == "char":
        return Spec(NO_MODEL, lowercase, decoders=(parts.Fuse(),))
    own = (Split(split_pattern(recipe.split, "tiktoken")),) if recipe.split else ()
    if recipe.model == "wordpiece":
        splitters = (*own, parts.WhitespaceSplit()) if own else (parts.BertSplit(),)
        normalizer = parts.BertNormalizer(lowercase=recipe.lowercase)
        return Spec(NO_MODEL, (normalizer,), splitters, decoders=(parts.WordPieceDecoder(),))
    if recipe.model == "bpe" and recipe.style == "byte-level":
        is_gpt2 = recipe.split in (None, "gpt2")
        spelling = (parts.ByteLevel(use_regex=True),) if is_gpt2 else (*own, parts.ByteLevel())
        return Spec(NO_MODEL, lowercase, spelling, decoders=(parts.ByteLevel(),))
    # Metaspace's own prefix is left out where a text starts with a space, which loses that space.
    marking = (*own, parts.Metaspace(SPACE, "never", split=not own))
    fallback: list[parts.Decoder] = [parts.ByteFallback()] if recipe.model == "bpe" else []
    spaces, prefix = parts.Replace(Pattern(SPACE, "literal"), " "), parts.StripDecoder(" ", 1, 0)
    decoders: tuple[parts.Decoder, ...] = (spaces, *fallback, parts.Fuse(), prefix)
    return Spec(NO_MODEL, (*lowercase, parts.Prepend(" ")), marking, decoders=decoders)


def word_decoders(marks: tuple[str, ...]) -> tuple[parts.Decoder, ...]:
    """Puts a space before each token but the first, and none before the marks."""
    tighten = (parts.Replace(Pattern(" " + mark, "literal"), mark) for mark in marks)
    return parts.WordPieceDecoder(prefix=" ", cleanup=False), *tighten


def completed(empty: Spec, model: Model, recipe: Recipe) -> Spec:
    """The model's vocabulary has the special tokens."""
    vocab = model.vocab
    added = tuple(AddedToken(token, vocab[token]) for token in sorted(recipe.specials, key=vocab.__getitem__))
    spec = replace(empty, model=model, added=added)
    if recipe.model == "wordpiece" and {"[CLS]", "[SEP]"} <= set(recipe.specials):
        single = Slot(vocab["[CLS]"]), Slot("A"), Slot(vocab["[SEP]"])
        return replace(spec, frame=Frame(single, (*single, Slot("B", 1), Slot(vocab["[SEP]"], 1)), has_type_ids=True))
    return spec
