"""Hands many texts to the encoder, in whichever form they come."""

from __future__ import annotations

from collections.abc import Mapping

from tokmill.batch import Batch
from tokmill.engine.threads import thread_count
from tokmill.errors import ArgumentError, ArgumentTypeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tokmill.engine.interface import Encoder, Policy


def encode_texts(encoder: Encoder, texts: Any, bos: bool, eos: bool, policy: Policy, threads: int | None) -> Batch:
    if type(texts).__module__.startswith("pyarrow"):
        return encode_utf8(encoder, *_arrow_buffers(texts), bos, eos, policy, threads)
    if isinstance(texts, str | bytes) or not (hasattr(texts, "__iter__") or hasattr(texts, "__getitem__")):
        raise ArgumentTypeError(f"texts must be a list of str, not {type(texts).__name__}. For one text, pass [text].")
    if hasattr(texts, "columns") or hasattr(texts, "column_names") or isinstance(texts, Mapping):
        raise ArgumentTypeError(f'texts is a {type(texts).__name__}. Pass one column of text, such as texts["text"].')
    return Batch(*encoder._encode_all(tuple(texts), None, bos, eos, policy, thread_count(threads), True))


def encode_utf8(
    encoder: Encoder, data: Any, bounds: Any, bos: bool, eos: bool, policy: Policy, threads: int | None
) -> Batch:
    """`data` must be valid UTF-8 between each two of `bounds`, a buffer of int64."""
    return Batch(*encoder._encode_all(data, bounds, bos, eos, policy, thread_count(threads), True))


def last_safe_cut(encoder: Encoder, data: Any) -> int:
    """The last offset at which any text that starts with `data` may be cut, with specials as text; or 0."""
    return encoder._last_seam(data, encoder.policy("text"))


def _arrow_buffers(array: Any) -> tuple[memoryview, memoryview]:
    import pyarrow as pa

    kinds = (pa.string(), pa.large_string(), pa.string_view())
    if not isinstance(array, pa.Array | pa.ChunkedArray) or array.type not in kinds:
        found = getattr(array, "type", type(array).__name__)
        raise ArgumentTypeError(f"texts must be an Arrow array of strings, not {found}. Pass one column of text.")
    array = array.cast(pa.large_string())
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    if array.null_count:
        first = array.is_null().index(True).as_py()
        raise ArgumentTypeError(
            f'texts[{first}] is null. Each text must be a string: use fill_null("") or drop_null().'
        )
    try:
        array.validate(full=True)
    except pa.ArrowInvalid as error:
        raise ArgumentError(f"texts is not a valid Arrow array of UTF-8: {error}") from None
    _, offsets, data = array.buffers()
    return memoryview(data or b""), memoryview(offsets or b"")[8 * array.offset : 8 * (array.offset + len(array) + 1)]
