"""The types of the compiled encoder, for type checkers and readers. `native/encoder.py` implements them."""

# mypy: disable-error-code="empty-body, no-overload-impl"

from collections.abc import Iterable, Mapping, Set
from typing import Any, Literal, Protocol, overload

Action = Literal["error", "parse", "text"]
# One action for all special tokens; or a set of those to parse; or an action for each added token that it names.
# A special token that is not named raises, and any other added token is parsed.
Special = Action | Set[str] | Mapping[str, Action]


class Policy(Protocol):
    """A checked `special=` argument, which later calls take at no cost."""

    def within(self, ranges: Iterable[tuple[int, int]]) -> "Policy":
        """A policy for one text: this one holds for a token that overlaps a range, and any other token is parsed.

        The ranges are (start, end) indices of characters, in order.
        """


class Encoder:
    _tables: dict[str, Any]
    _special: Action | Mapping[str, Action]

    def __init__(self, tables: dict[str, Any], special: Special) -> None: ...

    def policy(self, special: Special | Policy | None = None) -> Policy: ...

    def encode(
        self, text: str, *, bos: bool = False, eos: bool = False, special: Special | Policy | None = None
    ) -> list[int]: ...

    @overload
    def spans(
        self, text: str, *, special: Special | Policy | None = None, words: Literal[False] = False
    ) -> list[tuple[int, int, int]]: ...
    @overload
    def spans(
        self, text: str, *, special: Special | Policy | None = None, words: Literal[True]
    ) -> list[tuple[int, int, int, int]]: ...

    def _count(self, text: str, policy: Policy) -> int: ...

    def _encode_all(
        self, texts: Any, bounds: Any, bos: bool, eos: bool, policy: Policy, threads: int, is_batch: bool
    ) -> tuple[Any, Any]: ...

    def _last_seam(self, data: Any, policy: Policy) -> int: ...

    def _pieces(self, data: Any, bounds: Any, edges: bytes) -> tuple[bytes, bytes, bytes]: ...
