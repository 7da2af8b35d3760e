"""The public class: argument checks and results, no algorithm.

Loading a tokenizer and encoding a line imports nothing heavy, so each method imports what it needs.
"""

from tokmill import engine
from tokmill.engine.explaining import policy_key
from tokmill.errors import ArgumentTypeError, UnknownIdError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from functools import cached_property
    from os import PathLike
    from typing import Any, Literal, Protocol

    import numpy as np
    from numpy.typing import NDArray

    from tokmill.batch import Batch
    from tokmill.chat import Chat
    from tokmill.engine.interface import Encoder, Policy, Special
    from tokmill.spec import Spec
    from tokmill.view import View

    class Stream(Protocol):
        def push(self, id: int, /) -> str: ...
        def flush(self) -> str: ...

else:
    Encoder = engine.compiled("encoder").Encoder

    class cached_property:
        """functools' own would add milliseconds to a load, and in Python 3.11 holds a lock across a fork."""

        def __init__(self, make: "Callable[[Any], Any]") -> None:
            self.make, self.__doc__ = make, make.__doc__

        def __get__(self, owner: "Any", kind: type) -> "Any":
            return self if owner is None else vars(owner).setdefault(self.make.__name__, self.make(owner))


class Tokenizer(Encoder):
    """Turns text into ids and back. Immutable, and safe to share between threads, to pickle and to fork.

    Get one from `tokmill.load`, `tokmill.train` or `tokmill.from_vocab`. `encode`, `spans` and `policy` are compiled,
    and declared in `tokmill.engine.interface`.
    """

    def __init__(self, tables: "dict[str, Any]", special: "Special" = "error") -> None:
        if not isinstance(tables, dict):
            raise ArgumentTypeError("A Tokenizer is not made directly. Get one from tokmill.load(source).")
        key: Any = policy_key("error" if special is None else special)
        copy: Any = key if isinstance(key, str) else dict(key)  # which the caller cannot change
        super().__init__(tables, copy)
        vars(self).update(_tables=tables, _special=copy)

    @classmethod
    def from_spec(cls, spec: "Spec", special: "Special" = "error") -> "Tokenizer":
        from tokmill.engine.tables.build import build_tables

        return cls(build_tables(spec), special)

    @staticmethod
    def _from_cache(spec: "Spec", special: "Special") -> "Tokenizer":
        """For a spec that a program makes anew each time it starts. Cached tables are seeded, and so encode faster."""
        from msgspec.msgpack import encode

        return _unpickle(encode(spec), special)

    # What it is

    @cached_property
    def spec(self) -> "Spec":
        """The whole tokenizer as plain data. Do not change it."""
        from tokmill.engine.tables.build import read_spec

        return read_spec(self._tables["spec"])

    @cached_property
    def _tokens(self) -> list[str | None]:
        return self.spec.tokens()

    @cached_property
    def vocab(self) -> "Mapping[str, int]":
        """`{token: id}` in id order. A byte-level vocabulary spells a space as `Ġ`, as `tokenizer.json` does."""
        return _ReadOnly({token: id for id, token in enumerate(self._tokens) if token is not None})

    @property
    def specials(self) -> "Mapping[str, int]":
        """`{text: id}` of the special tokens, in id order."""
        return _ReadOnly(self._tables["specials"])

    @property
    def roles(self) -> "Mapping[str, str]":
        """`{role: token}`, for those of bos, eos, pad, unk, cls, sep and mask that a token has."""
        return _ReadOnly(self._tables["roles"])

    @property
    def bos_id(self) -> int | None:
        return self._tables["role_ids"].get("bos")

    @property
    def eos_id(self) -> int | None:
        return self._tables["role_ids"].get("eos")

    @property
    def pad_id(self) -> int | None:
        return self._tables["role_ids"].get("pad")

    @property
    def unk_id(self) -> int | None:
        return self._tables["role_ids"].get("unk")

    def __len__(self) -> int:
        """The highest id + 1, which is the number of rows that an embedding needs."""
        return self._tables["size"]

    def token(self, id: int) -> str:
        if type(id) is not int:
            from tokmill.arguments import whole_number

            id = whole_number("id", id)
        if not 0 <= id < len(self) or (token := self._tokens[id]) is None:
            raise UnknownIdError(f"Id {id} is not in this vocabulary, whose highest id is {len(self) - 1}.")
        return token

    def __repr__(self) -> str:
        return f"<Tokenizer: {self._tables['kind']}, {len(self):,} ids, {len(self.specials):,} special>"

    def __reduce__(self) -> "tuple[Any, ...]":
        return _unpickle, (bytes(self._tables["spec"]), self._special)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A tokenizer is immutable, so {name} cannot be set. with_specials() makes a changed one.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    # Text to ids

    def encode_batch(
        self,
        texts: "Iterable[str] | Any",
        *,
        bos: bool = False,
        eos: bool = False,
        special: "Special | Policy | None" = None,
        threads: int | None = None,
    ) -> "Batch":
        """Encodes `str`s, or an Arrow string array, on `threads` cores (all by default)."""
        from tokmill.engine.batches import encode_texts

        return encode_texts(self, texts, bos, eos, self.policy(special), threads)

    def count(self, text: str) -> int:
        """How many tokens the text has. The spelling of a special token counts as text."""
        return self._count(text, self.policy("text"))

    def truncate(self, text: str, n: int) -> str:
        """A prefix of the text, as long as its first `n` tokens allow, that encodes to at most `n`."""
        from tokmill.windows import truncate

        return truncate(self, text, n)

    def chunks(self, text: str, n: int, overlap: int = 0) -> list[str]:
        """Slices of the text that each encode to at most `n` tokens. With no overlap they join to the text."""
        from tokmill.windows import chunks

        return chunks(self, text, n, overlap)

    def model_inputs(
        self,
        texts: "Iterable[str] | Any",
        pairs: "Iterable[str] | Any | None" = None,
        *,
        max_length: int | None = None,
        pad_to_multiple: int | None = None,
        side: "Literal['left', 'right'] | None" = None,
        overflow: bool = False,
        stride: int = 0,
        special: "Special | Policy | None" = None,
    ) -> "dict[str, NDArray[np.int64]]":
        """Framed, truncated and padded arrays. With `overflow`, what is cut off goes on in further rows."""
        from tokmill.inputs import model_inputs

        return model_inputs(self, texts, pairs, max_length, pad_to_multiple, side, overflow, stride, special)

    def chat(
        self,
        messages: "Sequence[Mapping[str, Any]]",
        *,
        tools: "Sequence[Any] | None" = None,
        add_generation_prompt: bool = False,
        continue_final_message: bool | str = False,
        template: str | None = None,
        **variables: "Any",
    ) -> "Chat":
        """A conversation in the model's own format: `.text`, `.ids` and `.labels`."""
        from tokmill.chat import chat

        return chat(self, messages, tools, add_generation_prompt, continue_final_message, template, variables)

    def show(self, text: str, *, special: "Special | Policy | None" = None) -> "View":
        """Each token in colour, for a terminal or a notebook."""
        from tokmill.view import show

        return show(self, text, special)

    # Ids to text

    @cached_property
    def _decoder(self) -> "Any":
        return engine.compiled("decoder").Decoder(self._tables["decoder"])

    def decode(self, ids: "Iterable[int] | Any", *, skip_special: bool = False) -> str:
        """Takes a list, an array or a tensor. Bytes that are not UTF-8 become U+FFFD."""
        return self._decoder.decode(ids, skip_special)

    def decode_bytes(self, ids: "Iterable[int] | Any", *, skip_special: bool = False) -> bytes:
        return self._decoder.decode_bytes(ids, skip_special)

    def decode_batch(self, batch: "Iterable[Iterable[int]] | Any", *, skip_special: bool = False) -> list[str]:
        return self._decoder.decode_batch(batch, skip_special)

    def stream(self, *, skip_special: bool = False) -> "Stream":
        """Decodes one id at a time: `.push(id)` and a last `.flush()` give pieces that join to `decode(ids)`."""
        return self._decoder.stream(skip_special)

    # Other tokenizers

    def with_specials(self, tokens: "Iterable[str]" = (), *, roles: "Mapping[str, str] | None" = None) -> "Tokenizer":
        """A new tokenizer with more special tokens, or other roles. No existing id moves."""
        from tokmill.edits import with_specials

        return self._edited(with_specials(self.spec, tokens, roles), self._special)

    def rename_special(self, old: str, new: str) -> "Tokenizer":
        """A new tokenizer in which a special token has another spelling, and the same id."""
        from tokmill.edits import rename_special

        special = self._special
        if not isinstance(special, str):
            special = {new if token == old else token: action for token, action in special.items()}
        return self._edited(rename_special(self.spec, old, new), special)

    def _edited(self, spec: "Spec", special: "Special") -> "Tokenizer":
        return self._from_cache(spec, special) if len(self) > _WORTH_CACHING else self.from_spec(spec, special)

    def save(self, folder: "str | PathLike[str]") -> None:
        """Writes `tokenizer.json` and `tokenizer_config.json`, which Hugging Face loads to the same ids."""
        from tokmill.formats.writing import save

        save(self.spec, folder)

    def save_ranks(self, path: "str | PathLike[str]") -> None:
        """Writes a byte-level BPE vocabulary as a `.tiktoken` ranks file, which holds no pattern and no specials."""
        from tokmill.formats.writing import save_ranks

        save_ranks(self.spec, path)


_WORTH_CACHING = 10_000  # ids. Smaller vocabularies are built at once, and would only crowd the cache.
_ReadOnly = type(type.__dict__)  # types.MappingProxyType


def _unpickle(spec: bytes, special: "Special") -> "Tokenizer":
    """Stored pickles name this function, so it keeps its name and its place."""
    from tokmill.engine.cache import cached_tables

    def build() -> "dict[str, Any]":
        from tokmill.engine.tables.build import build_tables, read_spec

        return build_tables(read_spec(spec), seeded=True)

    return Tokenizer(cached_tables([spec], build), special)
