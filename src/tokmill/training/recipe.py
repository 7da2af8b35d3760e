"""What is to be trained: the arguments of `train`, checked, with their defaults filled in."""

from collections.abc import Callable, Iterable

from msgspec import Struct
from msgspec.structs import replace

from tokmill.arguments import whole_number
from tokmill.edits import checked_tokens
from tokmill.engine.threads import thread_count
from tokmill.errors import ArgumentError, ArgumentTypeError, LimitError, TrainingError, VocabularyError
from tokmill.roles import SPELLINGS
from tokmill.spec import BPE, MAX_IDS, Spec
from tokmill.tokenizer import Tokenizer

END, UNKNOWN = "<|endoftext|>", "<|unk|>"
DEFAULT_SPECIALS = {
    "word": (END, UNKNOWN),
    "char": (END, UNKNOWN),
    "bpe": (END,),
    "wordpiece": ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"),
    "unigram": (END, UNKNOWN),
}
MODELS = tuple(DEFAULT_SPECIALS)
STYLES = ("byte-level", "sentencepiece")
DEFAULT_SUBWORDS = 32_768

# Is told the stage, how much of it is done, and its total if that is known.
Progress = Callable[[str, int, int | None], object]


class Recipe(Struct, frozen=True):
    """`size` is None where none was asked for."""

    model: str
    specials: tuple[str, ...]
    specials_first: bool = False
    size: int | None = None
    split: str | None = None
    style: str = STYLES[0]
    lowercase: bool = False
    min_count: int = 1
    max_length: int | None = None
    base: Spec | None = None
    threads: int = 1
    progress: Progress = lambda stage, done, total: None

    @property
    def unknown(self) -> str:
        """The unknown token. Naming one that the vocabulary lacks makes unknown text an error, and not a loss."""
        found = [token for token in self.specials if token.lower() in SPELLINGS["unk"]]
        return found[0] if found else "[UNK]" if self.model == "wordpiece" else UNKNOWN

    def room(self, alphabet: int, name: str, remedy: str = "") -> int:
        """How many ordinary tokens there may be, of which `alphabet` are a must."""
        size, least = self.size or DEFAULT_SUBWORDS, alphabet + len(self.specials)
        if size < least:
            raise TrainingError(
                f"A size of {size:,} is below the alphabet: {alphabet:,} {name} and {len(self.specials):,} special "
                f"tokens. Pass vocab_size={least} or more{remedy}."
            )
        return size - len(self.specials)

    def check_min_count(self, times: Iterable[int]) -> None:
        if (most := max(times)) < self.min_count:
            raise TrainingError(f"Nothing is seen {self.min_count:,} times. Pass min_count={most} or less.")

    def no_longer_than(self, most: int, default: int | None = None) -> "Recipe":
        return replace(self, max_length=min(self.max_length or default or most, most))

    def numbered(self, ordinary: list[str]) -> dict[str, int]:
        tokens = [*self.specials, *ordinary] if self.specials_first else [*ordinary, *self.specials]
        vocab = dict(zip(tokens, range(len(tokens)), strict=True))
        if len(vocab) < len(tokens):
            token = next(token for token in ordinary if token in self.specials)
            raise VocabularyError(f"The special token {token!r} is also an ordinary token here. Spell it differently.")
        return vocab

    def shortfall(self, size: int) -> str | None:
        if self.size and size < self.size:
            return f"The text fills only {size:,} of the {self.size:,} entries asked for. Add text, or ask for fewer."
        return None


def checked_recipe(
    *,
    model: str,
    vocab_size: int | None,
    special_tokens: Iterable[str] | None,
    specials_first: bool,
    split: str | None,
    style: str | None,
    lowercase: bool,
    min_count: int,
    max_token_length: int | None,
    base: Tokenizer | None,
    threads: int | None,
    progress: Progress | None,
) -> Recipe:
    check_choice("model", model, MODELS)
    check_choice("style", style or STYLES[0], STYLES)
    check_split(split)
    for name, is_given, applies in (
        ("split", split is not None, model != "char"),
        ("style", style is not None, model == "bpe"),
        ("max_token_length", max_token_length is not None, model not in ("word", "char")),
        ("base", base is not None, model == "bpe"),
    ):
        if is_given and not applies:
            raise ArgumentError(f"The {model} model has no use for {name}= at all. Leave it out.")
    if base is not None:
        _check_base(base, vocab_size, split=split, style=style, lowercase=lowercase, specials_first=specials_first)
    if special_tokens is None:
        special_tokens = DEFAULT_SPECIALS[model] if base is None else ()
    size = None if vocab_size is None else _positive("vocab_size", vocab_size)
    if size and size > MAX_IDS:
        raise LimitError(f"A size of {size:,} is over the limit. Pass vocab_size={MAX_IDS} or less.")
    if progress is not None and not callable(progress):
        raise ArgumentTypeError(f"progress must be a function of (stage, done, total), not {type(progress).__name__}.")
    return Recipe(
        model=model,
        specials=tuple(checked_tokens(special_tokens, "special_tokens")),
        specials_first=bool(specials_first),
        size=size,
        split=split,
        style=style or STYLES[0],
        lowercase=bool(lowercase),
        min_count=_positive("min_count", min_count),
        max_length=None if max_token_length is None else _positive("max_token_length", max_token_length),
        base=None if base is None else base.spec,
        threads=thread_count(threads),
        progress=progress or (lambda stage, done, total: None),
    )


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ArgumentError(f"{name} is {value!r}. Use one of: {', '.join(choices)}.")


def check_split(split: object) -> None:
    if split is not None and not isinstance(split, str):
        raise ArgumentTypeError(f"split must be a pattern or its name, as a str, not {type(split).__name__}.")
    if split == "":
        raise ArgumentError('split is empty. Give a pattern, or a name such as "gpt2" or "words".')


def _positive(name: str, value: object) -> int:
    return whole_number(name, value, 1, 2**63 - 1)


def _check_base(base: object, size: int | None, **settled: object) -> None:
    if not isinstance(base, Tokenizer):
        raise ArgumentTypeError(f"base must be a tokenizer, such as tokmill.load() gives, not {type(base).__name__}.")
    if not isinstance(base.spec.model, BPE):
        kind = type(base.spec.model).__name__
        raise TrainingError(f"Only a BPE vocabulary can be extended, and this one is {kind}. Train a new one.")
    if size is None or _positive("vocab_size", size) <= len(base):
        example = len(base) + 1000
        raise TrainingError(f"The base has {len(base):,} ids. Give the final size, such as vocab_size={example}.")
    for name, value in settled.items():
        if value:
            raise ArgumentError(f"An extended vocabulary keeps the ids and rules of its base. Leave out {name}= here.")
