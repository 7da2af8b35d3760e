"""The tables that find added tokens."""

from collections.abc import Sequence
from typing import Any

from tokmill.engine import compiled
from tokmill.engine.tables.packing import point_map, words
from tokmill.engine.tables.stages import build_stages
from tokmill.engine.tables.trie import build_search_trie
from tokmill.errors import UnsupportedError
from tokmill.spec import AddedToken, Spec
from tokmill.unicode.classes import ranges


def normalized_texts(spec: Spec) -> dict[int, str]:
    """What the normalizers make of each token that is matched after them."""
    tokens = [token for token in spec.added if token.normalized and spec.normalizers]
    stages = [stage for normalizer in spec.normalizers for stage in build_stages(normalizer)] if tokens else []
    texts = {token.id: compiled("encoder").rewrite(stages, token.text)[0] for token in tokens}
    for token in tokens:
        if token.text and not texts[token.id]:  # the reference then finds it between every two characters
            raise UnsupportedError(
                f"The normalizer deletes all of the added token {token.text!r}. Set its normalized flag to false."
            )
    return texts


def _classes() -> dict[str, Any]:
    runs = {0: 0}
    for number, name in enumerate(("whitespace", "word"), 1):
        for first, last in ranges(name):
            runs[first] = number
            runs.setdefault(last + 1, 0)
    return point_map(sorted(runs.items()))


def _lead_table(texts: Sequence[bytes]) -> bytes:
    leads = {text[0] for text in texts if text}
    return bytes(byte in leads for byte in range(256))


def _finder(added: Sequence[AddedToken], numbers: dict[bytes, int]) -> dict[str, Any] | None:
    if not numbers:
        return None
    flags = [token.lstrip + 2 * token.rstrip + 4 * token.single_word for token in added]
    return {
        "trie": build_search_trie(numbers),
        "tokens": words(item for token, flag in zip(added, flags, strict=True) for item in (token.id, flag)),
        "is_lead": _lead_table(list(numbers)),
        "leads": bytes(sorted({text[0] for text in numbers})),
        **({"classes": _classes()} if any(flags) else {}),
    }


def build_added(added: Sequence[AddedToken], normalized: dict[int, str]) -> dict[str, Any]:
    texts = [normalized.get(token.id, token.text).encode() for token in added]
    early, late = (
        {text: number for number, text in enumerate(texts) if text and added[number].normalized == is_late}
        for is_late in (False, True)
    )
    return {
        "added": {token.text: token.id for token in added},
        "specials": {token.text: token.id for token in added if token.special},
        "early": _finder(added, early),
        "late": _finder(added, late),
        "is_lead": _lead_table(texts),
        "reach": max(map(len, texts), default=0) + 1,
        "strips": any(token.lstrip or token.rstrip for token in added),
    }
