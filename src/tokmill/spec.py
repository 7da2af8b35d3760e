"""A tokenizer as plain frozen data. Every file format is read into a `Spec`, and one engine runs every `Spec`.

A component with a namesake in Hugging Face's tokenizers 0.23 means exactly what that one means. Tokens are spelled as
in a `tokenizer.json`: a byte-level vocabulary writes each byte as one character (see `tokmill.bytelevel`).
"""

from functools import cached_property
from operator import itemgetter
from typing import Literal

from msgspec import Struct, field

MAX_IDS = 2**21 - 2  # the engine packs three ids into 64 bits


class Part(Struct, frozen=True, tag=True):
    """The base of all components. The tag lets a `Spec` be serialised and read back."""


class Pattern(Part, frozen=True):
    """A regular expression, as one engine reads it: tokenizers' Oniguruma, tiktoken's fancy-regex, or Python's `re`."""

    source: str
    dialect: Literal["onig", "tiktoken", "python", "literal"] = "onig"


# Normalizers


class UnicodeForm(Part, frozen=True):
    form: Literal["NFC", "NFD", "NFKC", "NFKD"]


class BertNormalizer(Part, frozen=True):
    clean_text: bool = True
    handle_chinese_chars: bool = True
    strip_accents: bool | None = None
    lowercase: bool = True


class Lowercase(Part, frozen=True):
    pass


class StripAccents(Part, frozen=True):
    pass


class Nmt(Part, frozen=True):
    pass


class ByteLevelNormalizer(Part, frozen=True):
    pass


class Strip(Part, frozen=True):
    left: bool = True
    right: bool = True


class Prepend(Part, frozen=True):
    text: str


class Replace(Part, frozen=True):
    """Also a decoder."""

    pattern: Pattern
    content: str


class Precompiled(Part, frozen=True):
    """A SentencePiece character map as tokenizers applies it: by graphemes."""

    charsmap: bytes


class SentencePieceNormalizer(Part, frozen=True):
    """All that sentencepiece does before its model runs. The character map leaves `protected` symbols alone."""

    charsmap: bytes = b""
    add_dummy_prefix: bool = True
    remove_extra_whitespaces: bool = True
    escape_whitespaces: bool = True
    whitespace_as_suffix: bool = False
    protected: tuple[str, ...] = ()


Normalizer = (
    UnicodeForm
    | BertNormalizer
    | Lowercase
    | StripAccents
    | Nmt
    | ByteLevelNormalizer
    | Strip
    | Prepend
    | Replace
    | Precompiled
    | SentencePieceNormalizer
)

# Splitters, which tokenizers calls pre-tokenizers

Behavior = Literal["isolated", "removed", "merged_with_previous", "merged_with_next", "contiguous"]
PrependScheme = Literal["always", "first", "never"]


class Split(Part, frozen=True):
    """tiktoken keeps the matches alone: `Split(pattern, "removed", invert=True)`."""

    pattern: Pattern
    behavior: Behavior = "isolated"
    invert: bool = False


class ByteLevel(Part, frozen=True):
    """Also a decoder, which ignores the fields."""

    add_prefix_space: bool = False
    use_regex: bool = False


class Metaspace(Part, frozen=True):
    """Also a decoder."""

    replacement: str = "▁"
    prepend_scheme: PrependScheme = "always"
    split: bool = True


class BertSplit(Part, frozen=True):
    pass


class Whitespace(Part, frozen=True):
    pass


class WhitespaceSplit(Part, frozen=True):
    pass


class Punctuation(Part, frozen=True):
    behavior: Behavior = "isolated"


class Digits(Part, frozen=True):
    individual: bool = False


class Delimiter(Part, frozen=True):
    character: str


class FixedLength(Part, frozen=True):
    length: int = 5


class UnicodeScripts(Part, frozen=True):
    pass


Splitter = (
    Split
    | ByteLevel
    | Metaspace
    | BertSplit
    | Whitespace
    | WhitespaceSplit
    | Punctuation
    | Digits
    | Delimiter
    | FixedLength
    | UnicodeScripts
)

# Models. Ids may have gaps, but no two tokens share one.


class BPE(Part, frozen=True):
    """With `merges=None`, any two neighbours that spell a token merge, as in tiktoken and sentencepiece.

    The token with the highest of `scores` (by id) goes first or, with no scores, that with the lowest id; then the
    leftmost. `atoms` are taken whole, longest first, and never merge (sentencepiece's user-defined symbols). No text
    ever matches an `inert` token (its control, unknown and byte pieces).
    """

    vocab: dict[str, int]
    merges: list[tuple[str, str]] | None = None
    scores: list[float] | None = None
    unk: str | None = None
    fuse_unk: bool = False
    byte_fallback: bool = False
    ignore_merges: bool = False
    prefix: str = ""
    suffix: str = ""
    atoms: tuple[str, ...] = ()
    inert: tuple[str, ...] = ()


class WordPiece(Part, frozen=True):
    vocab: dict[str, int]
    unk: str = "[UNK]"
    prefix: str = "##"
    max_word_length: int = 100


class Unigram(Part, frozen=True, dict=True):
    """A piece's id is its position. `sentencepiece` selects that library's float32 sums, `atoms` and `inert`."""

    pieces: list[tuple[str, float]]
    unk_id: int | None = None
    byte_fallback: bool = False
    sentencepiece: bool = False
    atoms: tuple[str, ...] = ()
    inert: tuple[str, ...] = ()

    @cached_property
    def vocab(self) -> dict[str, int]:
        return dict(zip(map(itemgetter(0), self.pieces), range(len(self.pieces)), strict=True))

    def atom_scores(self) -> dict[str, float]:
        """sentencepiece scores a user-defined symbol by its length, whatever the file says."""
        return {atom: 0.1 * (len(atom.encode()) - 1) for atom in self.atoms}


class WordLevel(Part, frozen=True):
    """With no `unk`, or one that is not in the vocabulary, an unknown word is an error."""

    vocab: dict[str, int]
    unk: str | None = None


Model = BPE | WordPiece | Unigram | WordLevel

# Decoders


class WordPieceDecoder(Part, frozen=True):
    prefix: str = "##"
    cleanup: bool = True


class SuffixDecoder(Part, frozen=True):
    """tokenizers' BPEDecoder."""

    suffix: str = "</w>"


class CTC(Part, frozen=True):
    pad_token: str = "<pad>"
    word_delimiter: str = "|"
    cleanup: bool = True


class ByteFallback(Part, frozen=True):
    pass


class Fuse(Part, frozen=True):
    pass


class StripDecoder(Part, frozen=True):
    content: str
    start: int
    stop: int


class SentencePieceDecoder(Part, frozen=True):
    """sentencepiece's own decoding, except that a control token shows its spelling unless specials are skipped."""

    add_dummy_prefix: bool = True
    remove_extra_whitespaces: bool = True
    whitespace_as_suffix: bool = False
    unk_surface: str = " ⁇ "


Decoder = (
    ByteLevel
    | Metaspace
    | Replace
    | WordPieceDecoder
    | SuffixDecoder
    | CTC
    | ByteFallback
    | Fuse
    | StripDecoder
    | SentencePieceDecoder
)


class AddedToken(Part, frozen=True):
    """A token that is found in the text before the model runs. It may or may not be in the model's vocabulary too."""

    text: str
    id: int
    special: bool = True
    lstrip: bool = False
    rstrip: bool = False
    single_word: bool = False
    normalized: bool = False


class Slot(Part, frozen=True):
    """One place in a frame: the first text ("A"), the second ("B"), or a token's id."""

    content: Literal["A", "B"] | int
    type_id: int = 0


class Frame(Part, frozen=True):
    """What a model expects around its input, and the post-processor's treatment of offsets."""

    single: tuple[Slot, ...] = (Slot("A"),)
    pair: tuple[Slot, ...] = (Slot("A"), Slot("B", 1))
    has_type_ids: bool = False
    padding_side: Literal["left", "right"] = "right"
    truncation_side: Literal["left", "right"] = "right"
    max_length: int | None = None
    trim_offsets: bool = False
    trim_keeps_prefix_space: bool = False


class Spec(Part, frozen=True):
    """`decoders=None` joins the tokens with spaces.

    `roles` maps "bos", "eos", "pad", "unk", "cls", "sep" and "mask" to tokens, as the source states them; see
    `tokmill.roles` for those that it leaves out. `chat_templates` are by name, the usual one being "default".
    """

    model: Model
    normalizers: tuple[Normalizer, ...] = ()
    splitters: tuple[Splitter, ...] = ()
    added: tuple[AddedToken, ...] = ()
    decoders: tuple[Decoder, ...] | None = None
    frame: Frame = Frame()
    roles: dict[str, str] = field(default_factory=dict)
    chat_templates: dict[str, str] = field(default_factory=dict)

    @property
    def is_byte_level(self) -> bool:
        """Whether the model's tokens spell bytes."""
        return any(isinstance(part, ByteLevel | ByteLevelNormalizer) for part in (*self.normalizers, *self.splitters))

    def tokens(self) -> list[str | None]:
        """Each id's token, or None in a gap."""
        model, tokens = self.model, list[str | None]()
        if isinstance(model, Unigram):
            tokens += map(itemgetter(0), model.pieces)
        else:
            tokens += [None] * (max(model.vocab.values(), default=-1) + 1)
            for text, id in model.vocab.items():
                tokens[id] = text
        for token in self.added:
            tokens += [None] * (token.id + 1 - len(tokens))
            tokens[token.id] = token.text
        return tokens
