"""Tables as one block of memory: room for a checksum, the place of an index, the large byte strings, the index.

The block has huge pages, which speeds up the engine's random reads, and it is what the cache stores.
"""

import marshal
import os

from tokmill.engine import compiled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from io import FileIO
    from typing import Any, BinaryIO

_ALIGNMENT = 64
_LARGE = 256
_MARK = ...  # starts the tuple that stands for a large byte string in the index
_encoder = compiled("encoder")


def _map_leaves(value: "Any", change: "Any") -> "Any":
    if isinstance(value, dict):
        return {key: item if type(item) is int else _map_leaves(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_leaves(item, change) for item in value]
    return change(value)


def _open(image: memoryview) -> "dict[str, Any]":
    def fetch(value: "Any") -> "Any":
        return image[value[1] : value[2]] if type(value) is tuple and value[:1] == (_MARK,) else value

    index = marshal.loads(image[int.from_bytes(image[8:16], "little") :])
    return {**_map_leaves(index, fetch), "image": image}


def checksum(data: bytes | memoryview) -> int:
    return _encoder.checksum(memoryview(data))


def _seal(image: memoryview, key: int) -> bytes:
    """It covers the key, so that whole tables under the wrong name are damage too."""
    return (checksum(image[8:]) ^ key).to_bytes(8, "little")


def make_image(tables: "dict[str, Any]") -> "dict[str, Any]":
    """The same tables, whose large byte strings are views of the block, which is their "image"."""
    parts: list[tuple[int, Any]] = []
    end = _ALIGNMENT

    def place(value: "Any") -> "Any":
        nonlocal end
        if not isinstance(value, bytes | bytearray | memoryview):
            return value
        if len(value := memoryview(value).cast("B")) < _LARGE:
            return bytes(value)
        start, end = end, end + len(value) + _ALIGNMENT - len(value) % _ALIGNMENT
        parts.append((start, value))
        return _MARK, start, start + len(value)

    index = marshal.dumps(_map_leaves(tables, place))
    image = memoryview(_encoder.zeroed_block(end + len(index)))
    for start, value in (*parts, (end, index), (8, end.to_bytes(8, "little"))):
        image[start : start + len(value)] = value
    return _open(image)


def write_image(file: "BinaryIO", image: memoryview, key: int) -> None:
    file.write(_seal(image, key))
    file.write(image[8:])


def read_image(file: "FileIO", key: int) -> "dict[str, Any] | None":
    """The tables in the rest of a file, or None if it is damaged."""
    size = os.fstat(file.fileno()).st_size - file.tell()
    if not _ALIGNMENT < size < 2**31:
        return None
    image = memoryview(_encoder.zeroed_block(size))
    return _open(image) if file.readinto(image) == size and image[:8] == _seal(image, key) else None
