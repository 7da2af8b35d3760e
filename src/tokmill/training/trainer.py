"""`train`, and the two steps behind it: count, then learn."""

import warnings
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from tokmill.corpus.blocks import Block, Reading
from tokmill.corpus.inputs import Sources
from tokmill.errors import TrainingError
from tokmill.spec import FixedLength, Model, Spec
from tokmill.tokenizer import Tokenizer
from tokmill.training import extending, merging
from tokmill.training.counting import Counter, Counts
from tokmill.training.pipelines import completed, pipeline
from tokmill.training.recipe import Progress, Recipe, checked_recipe
from tokmill.training.sources import Corpus
from tokmill.training.words import learn_whole_pieces


def train(
    files: Sources | None = None,
    texts: Iterable[str] | None = None,
    *,
    model: str = "bpe",
    vocab_size: int | None = None,
    special_tokens: Iterable[str] | None = None,
    specials_first: bool = False,
    split: str | None = None,
    style: str | None = None,
    lowercase: bool = False,
    min_count: int = 1,
    max_token_length: int | None = None,
    base: Tokenizer | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    field: str = "text",
    separator: str | None = None,
    encoding: str | None = None,
    input_format: str | None = None,
) -> Tokenizer:
    """Learns a "word", "char", "bpe", "wordpiece" or "unigram" vocabulary from files, or from any iterable of `str`.

    `vocab_size` is the final size, special tokens included; a text that cannot fill it gives a warning. With `base`, a
    BPE vocabulary is extended. The result depends neither on `threads` nor on the order of the documents.
    docs/training.md explains each argument.
    """
    recipe = checked_recipe(
        model=model,
        vocab_size=vocab_size,
        special_tokens=special_tokens,
        specials_first=specials_first,
        split=split,
        style=style,
        lowercase=lowercase,
        min_count=min_count,
        max_token_length=max_token_length,
        base=base,
        threads=threads,
        progress=progress,
    )
    trainer, corpus = Trainer(recipe), Corpus(files, texts, Reading(field, separator, encoding, input_format))
    tokenizer = trainer.learn(trainer.count(trainer.blocks(corpus)))
    if shortfall := recipe.shortfall(len(tokenizer)):
        warnings.warn(shortfall, stacklevel=2)
    return tokenizer


class Trainer:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        if recipe.base is not None:
            added = [token.text for token in recipe.base.added]
            self.counter = Counter(extending.counting_pipeline(recipe.base), [*added, *recipe.specials])
        elif recipe.model == "char":
            self.counter = Counter(replace(pipeline(recipe), splitters=(FixedLength(1),)), recipe.specials, True)
        else:
            self.counter = Counter(pipeline(recipe), recipe.specials)

    def blocks(self, corpus: Corpus) -> Iterator[Block]:
        return corpus.blocks(self.counter.last_cut, self.recipe.progress)

    def count(self, blocks: Iterable[Block]) -> Counts:
        return self.counter.count(blocks, self.recipe.threads)

    def learn(self, counts: Counts) -> Tokenizer:
        """May release the counts."""
        if not counts.size:
            raise TrainingError("The corpus holds no text to learn from. Check that the files or texts are not empty.")
        return Tokenizer.from_spec(self._spec(counts))

    def _spec(self, counts: Counts) -> Spec:
        if self.recipe.base is not None:
            return extending.extend(self.recipe.base, counts, self.recipe)
        return completed(pipeline(self.recipe), self._model(counts), self.recipe)

    def _model(self, counts: Counts) -> Model:
        match self.recipe:
            case Recipe(model="bpe", style="byte-level"):
                return merging.learn_byte_level(counts, self.recipe)
            case Recipe(model="bpe"):
                return merging.learn_with_byte_fallback(counts, self.recipe)
            case Recipe(model="wordpiece"):
                return merging.learn_wordpiece(counts, self.recipe)
            case Recipe(model="unigram"):
                from tokmill.training.unigram import learn_unigram  # the one learner that needs NumPy

                return learn_unigram(counts, self.recipe)
        return learn_whole_pieces(counts, self.recipe)
