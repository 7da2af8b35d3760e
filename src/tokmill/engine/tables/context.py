"""What may stand around a cut, at one point of the pipeline."""

from msgspec import Struct

from tokmill.unicode.sets import Ranges


class Context(Struct, frozen=True):
    """Describes every pair of texts (left, right) that a cut may part. It may describe more, but never fewer.

    A step *carries* a context if, for each such pair, step(left + right) = step(left) + step(right). There `left` has
    no TAIL and `right` no HEAD. `left` may have HEAD or lack it, as the joined text then does, and `right` has TAIL.
    An empty text is dropped before the next step sees it, and its edge is lost with it.
    """

    last: Ranges  # the last character of left
    first: Ranges  # the first character of right
    second: Ranges  # the second character of right
    no_last: bool = False  # left may be empty
    no_first: bool = False  # right may be empty
    no_second: bool = False  # right may be a single character
    earlier: Ranges | None = (
        None  # the character before `last`, if left is known to have one; `proof.py` alone carries it
    )
