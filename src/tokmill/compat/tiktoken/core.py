"""tiktoken's `Encoding`, with its arguments, defaults and types of exception."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from functools import cache, cached_property, lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from tokmill.bytelevel import spell, unspell
from tokmill.compat.tiktoken import unstable
from tokmill.errors import SpecialTokenError, UnknownIdError
from tokmill.formats.known import KNOWN
from tokmill.formats.sources import Found
from tokmill.loading import load_found
from tokmill.tokenizer import Tokenizer

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from tokmill.batch import Batch
    from tokmill.engine.interface import Action, Policy

Allowed = Literal["all"] | Set[str]
Disallowed = Literal["all"] | Collection[str]
Decoded = TypeVar("Decoded")
NONE: frozenset[str] = frozenset()
ID_LIMIT = 2**32


class Rule(NamedTuple):
    """A pair of `allowed_special` and `disallowed_special`, as the engine's policy and what that cannot say.

    Any string may be `disallowed`, and an id may have second spellings, which `aliases` finds.
    """

    policy: Policy
    disallowed: tuple[str, ...]
    aliases: re.Pattern[str] | None


def refusal(token: str) -> SpecialTokenError:
    return SpecialTokenError(
        f"The text holds the disallowed special token {token!r}. Pass allowed_special={{{token!r}}} to encode it as "
        "its id, or disallowed_special=() to encode its spelling.",
        token,
    )


class Encoding:
    def __init__(
        self,
        name: str,
        *,
        pat_str: str,
        mergeable_ranks: dict[bytes, int],
        special_tokens: dict[str, int],
        explicit_n_vocab: int | None = None,
    ) -> None:
        from tokmill.formats.ranks import ranks_spec
        from tokmill.spec import Pattern

        first_spellings = {id: token for token, id in reversed(special_tokens.items())}
        specials = {token: id for id, token in first_spellings.items()}
        tok = Tokenizer._from_cache(ranks_spec(mergeable_ranks, Pattern(pat_str, "tiktoken"), specials), "error")
        if explicit_n_vocab and not explicit_n_vocab == len(tok) == len(mergeable_ranks) + len(special_tokens):
            raise AssertionError(f"The tokens are not exactly the ids below explicit_n_vocab={explicit_n_vocab}.")
        self._adopt(name, tok, special_tokens)
        self._pat_str, self._mergeable_ranks = pat_str, mergeable_ranks

    def _adopt(self, name: str, tok: Tokenizer, special_tokens: dict[str, int]) -> None:
        self.name, self.max_token_value = name, len(tok) - 1
        self._tok, self._special_tokens = tok, special_tokens
        self._encode_strictly = tok.encode
        self._special_token_values = set(special_tokens.values())
        self._rule_for = lru_cache(maxsize=128)(self._new_rule)
        self._has_no_aliases, self._as_text = len(special_tokens) == len(tok.specials), tok.policy("text")

    @cached_property
    def _pat_str(self) -> str:
        from tokmill.pattern.named import NAMED

        return NAMED[KNOWN[self.name].split].source

    @cached_property
    def _mergeable_ranks(self) -> dict[bytes, int]:
        specials = self._special_token_values
        return {unspell(token) or b"": id for token, id in self._tok.vocab.items() if id not in specials}

    def __repr__(self) -> str:
        return f"<Encoding {self.name!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        if "_is_published" in vars(self):
            return published, (self.name,)
        return _rebuilt, (self.name, self._pat_str, self._mergeable_ranks, self._special_tokens)

    # Special tokens

    def _rule(self, allowed: Allowed, disallowed: Disallowed) -> Rule:
        return self._rule_for(
            "all" if allowed == "all" else frozenset(allowed), "all" if disallowed == "all" else frozenset(disallowed)
        )

    def _new_rule(self, allowed_special: Allowed, disallowed_special: Disallowed) -> Rule:
        every, known = self.special_tokens_set, self._tok.specials.keys()
        allowed = every if allowed_special == "all" else every.intersection(allowed_special)
        disallowed = every - allowed if disallowed_special == "all" else set(disallowed_special)
        actions: dict[str, Action] = {
            token: "error" if token in disallowed else "parse" if token in allowed else "text" for token in known
        }
        aliases = "|".join(map(re.escape, sorted(allowed - known)))
        return Rule(
            self._tok.policy(actions), tuple(disallowed - known), re.compile(f"({aliases})") if aliases else None
        )

    @property
    def eot_token(self) -> int:
        return self._special_tokens["<|endoftext|>"]

    @cached_property
    def special_tokens_set(self) -> set[str]:
        return set(self._special_tokens)

    def is_special_token(self, token: int) -> bool:
        if not isinstance(token, int):
            raise AssertionError(f"token must be an int, not {type(token).__name__}.")
        return token in self._special_token_values

    # Text to ids

    def encode_ordinary(self, text: str) -> list[int]:
        return self._tok.encode(text, special=self._as_text)

    def encode(
        self, text: str, *, allowed_special: Allowed = NONE, disallowed_special: Disallowed = "all"
    ) -> list[int]:
        try:
            if allowed_special is NONE and disallowed_special == "all" and self._has_no_aliases:
                return self._encode_strictly(text)  # looking up a rule is a large part of a short call
            return self._encode(text, self._rule(allowed_special, disallowed_special))
        except SpecialTokenError as error:
            raise refusal(error.token) from None

    def _encode(self, text: str, rule: Rule) -> list[int]:
        for token in rule.disallowed:
            if token in text:
                raise refusal(token)
        if rule.aliases is None:
            return self._tok.encode(text, special=rule.policy)
        ids = []
        for index, part in enumerate(rule.aliases.split(text)):
            ids += [self._special_tokens[part]] if index % 2 else self._tok.encode(part, special=rule.policy)
        return ids

    def encode_to_numpy(
        self, text: str, *, allowed_special: Allowed = NONE, disallowed_special: Disallowed = "all"
    ) -> NDArray[np.uint32]:
        import numpy as np

        rule = self._rule(allowed_special, disallowed_special)
        if (batch := self._batch([text], rule, 1)) is not None:
            return batch.ids
        return np.array(
            self.encode(text, allowed_special=allowed_special, disallowed_special=disallowed_special), np.uint32
        )

    def encode_ordinary_batch(self, text: Iterable[str], *, num_threads: int = 8) -> list[list[int]]:
        return self.encode_batch(text, num_threads=num_threads, disallowed_special=())

    def encode_batch(
        self,
        text: Iterable[str],
        *,
        num_threads: int = 8,
        allowed_special: Allowed = NONE,
        disallowed_special: Disallowed = "all",
    ) -> list[list[int]]:
        texts = list(text)
        if (batch := self._batch(texts, self._rule(allowed_special, disallowed_special), num_threads)) is not None:
            return batch.tolist()
        return [
            self.encode(one, allowed_special=allowed_special, disallowed_special=disallowed_special) for one in texts
        ]

    def _batch(self, texts: list[str], rule: Rule, threads: int) -> Batch | None:
        """None if some text needs more than the engine's policy."""
        if any(token in text for token in rule.disallowed for text in texts):
            return None
        if rule.aliases and any(map(rule.aliases.search, texts)):
            return None
        try:
            return self._tok.encode_batch(texts, special=rule.policy, threads=threads)
        except SpecialTokenError as error:
            raise refusal(error.token) from None

    def encode_with_unstable(
        self, text: str, *, allowed_special: Allowed = NONE, disallowed_special: Disallowed = "all"
    ) -> tuple[list[int], list[list[int]]]:
        """The ids that no further text can change, and the ways in which the rest could go on."""
        ids = self.encode(text, allowed_special=allowed_special, disallowed_special=disallowed_special)
        stable = unstable.stable_count(self, text, ids, self._rule(allowed_special, disallowed_special).policy)
        return ids[:stable], unstable.completions(self, self.decode_bytes(ids[stable:]))

    def encode_single_token(self, text_or_bytes: str | bytes) -> int:
        data = text_or_bytes.encode() if isinstance(text_or_bytes, str) else text_or_bytes
        id = self._mergeable_ranks.get(data, self._special_tokens.get(data.decode("utf-8", "surrogateescape")))
        if id is None:
            raise KeyError(data)
        return id

    def _encode_single_piece(self, text_or_bytes: str | bytes) -> list[int]:
        return self._merger.encode(spell(text_or_bytes.encode() if isinstance(text_or_bytes, str) else text_or_bytes))

    def _encode_bytes(self, text: bytes) -> list[int]:
        """From the last piece before the first byte that is not UTF-8, all is one piece."""
        try:
            return self.encode_ordinary(text.decode())
        except UnicodeDecodeError as error:
            valid, rest = text[: error.start].decode(), text[error.start :]
        ids = self.encode_ordinary(valid)
        stable = unstable.stable_count(self, valid, ids, self._as_text)
        return ids[:stable] + self._encode_single_piece(self.decode_bytes(ids[stable:]) + rest)

    @cached_property
    def _merger(self) -> Tokenizer:
        """The model alone, which merges any bytes once they are spelled."""
        from tokmill.spec import Spec

        return Tokenizer.from_spec(Spec(self._tok.spec.model))

    # Ids to text

    def _decoded(self, decode: Callable[[Iterable[int]], Decoded], tokens: Sequence[int]) -> Decoded:
        try:
            return decode(tokens)
        except UnknownIdError as error:
            raise (KeyError if all(0 <= id < ID_LIMIT for id in tokens) else OverflowError)(str(error)) from None

    def decode_bytes(self, tokens: Sequence[int]) -> bytes:
        return self._decoded(self._tok.decode_bytes, tokens)

    def decode(self, tokens: Sequence[int], errors: str = "replace") -> str:
        if errors == "replace":
            return self._decoded(self._tok.decode, tokens)
        return self.decode_bytes(tokens).decode("utf-8", errors)

    def decode_single_token_bytes(self, token: int) -> bytes:
        return self.decode_bytes([token])

    def decode_tokens_bytes(self, tokens: Sequence[int]) -> list[bytes]:
        return list(map(self.decode_single_token_bytes, tokens))

    def decode_with_offsets(self, tokens: Sequence[int]) -> tuple[str, list[int]]:
        """The text, and for each token the index of the first character that has a byte of it."""
        parts = self.decode_tokens_bytes(tokens)
        begun = accumulate((sum(map(unstable.starts_character, part)) for part in parts), initial=0)
        offsets = [
            max(0, count - (not unstable.starts_character(part[0]))) for part, count in zip(parts, begun, strict=False)
        ]
        return b"".join(parts).decode(), offsets

    def decode_batch(
        self, batch: Sequence[Sequence[int]], *, errors: str = "replace", num_threads: int = 8
    ) -> list[str]:
        return [self.decode(tokens, errors) for tokens in batch]

    def decode_bytes_batch(self, batch: Sequence[Sequence[int]], *, num_threads: int = 8) -> list[bytes]:
        return list(map(self.decode_bytes, batch))

    # The vocabulary

    @property
    def n_vocab(self) -> int:
        return self.max_token_value + 1

    def token_byte_values(self) -> list[bytes]:
        return list(self._sorted_tokens)

    @cached_property
    def _sorted_tokens(self) -> list[bytes]:
        return sorted(self._mergeable_ranks)


@cache
def published(name: str) -> Encoding:
    """Made from tokmill's cached tables, which is far quicker than the constructor."""
    tok = load_found(Found(name, None, None))  # `load` would prefer a folder of that name
    encoding = Encoding.__new__(Encoding)
    encoding._adopt(name, tok, KNOWN[name].special_tokens())
    vars(encoding)["_is_published"] = True
    return encoding


def _rebuilt(name: str, pattern: str, ranks: Mapping[bytes, int], specials: Mapping[str, int]) -> Encoding:
    return Encoding(name, pat_str=pattern, mergeable_ranks=dict(ranks), special_tokens=dict(specials))
