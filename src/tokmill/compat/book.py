"""The two word tokenizers of Sebastian Raschka's *Build a Large Language Model (From Scratch)*, chapter 2."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from tokmill.spec import WordLevel
from tokmill.tokenizer import Tokenizer
from tokmill.training.given import whole_piece_spec
from tokmill.training.pipelines import word_decoders
from tokmill.training.recipe import UNKNOWN


class SimpleTokenizerV1:
    """An unknown word is an error. `split` is a pattern for `re.split`. Markers in a text become their ids."""

    _unknown: str | None = None
    _tight_marks = tuple(",.?!\"()'")

    def __init__(self, vocab: Mapping[str, int], split: str | None = None) -> None:
        spec = whole_piece_spec(vocab, "word", None, split)
        model = WordLevel(spec.model.vocab, self._unknown)
        self.tokenizer = Tokenizer.from_spec(replace(spec, model=model, decoders=word_decoders(self._tight_marks)))
        self.str_to_int = vocab
        self.int_to_str = {id: token for token, id in vocab.items()}

    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, special="parse")

    def decode(self, ids: Iterable[int]) -> str:
        return self.tokenizer.decode(ids)


class SimpleTokenizerV2(SimpleTokenizerV1):
    """An unknown word becomes `<|unk|>`."""

    _unknown = UNKNOWN
    _tight_marks = tuple(",.:;?!\"()'")
