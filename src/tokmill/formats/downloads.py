"""The files of the known names: from our cache, from tiktoken's, or from the publisher. All are checked by hash."""

import contextlib
import hashlib
import os
import tempfile
import time
from pathlib import Path

from tokmill.engine.cache import cache_folder
from tokmill.errors import LoadError
from tokmill.formats import known
from tokmill.formats.atomic import write_files

SILENCE_SECONDS = 20.0
TOTAL_SECONDS = 300.0
MAX_BYTES = 8 << 20  # twice the largest of the files


def url_of(name: str) -> str:
    return f"{known.PUBLISHER}/{known.DOWNLOADS[name][0]}/{name}"


def published_file(name: str) -> bytes:
    url, ours = url_of(name), Path(cache_folder(), "downloads", name)
    for path in (ours, tiktoken_path(url)):
        with contextlib.suppress(OSError):
            if path.is_file() and path.stat().st_size <= MAX_BYTES and _is_genuine(name, data := path.read_bytes()):
                return data
    remedy = f"Get that file on a machine that can, and put it at {ours}."
    if ours.is_file():
        remedy = f"{remedy} The copy that is there now is damaged."
    data = download(url, remedy)
    if not _is_genuine(name, data):
        raise LoadError(f"The download of {url} has the wrong SHA-256: it was damaged or replaced. {remedy}")
    with contextlib.suppress(OSError):  # a read-only home only makes loading slower
        write_files({ours: data})
    return data


def _is_genuine(name: str, data: bytes) -> bool:
    return hashlib.sha256(data).hexdigest() == known.DOWNLOADS[name][1]


def tiktoken_path(url: str) -> Path:
    folder = os.environ.get("TIKTOKEN_CACHE_DIR") or os.environ.get("DATA_GYM_CACHE_DIR")
    name = hashlib.sha1(url.encode(), usedforsecurity=False).hexdigest()
    return Path(folder or Path(tempfile.gettempdir(), "data-gym-cache"), name)


def download(url: str, remedy: str) -> bytes:
    import http.client
    import urllib.request

    deadline, data = time.monotonic() + TOTAL_SECONDS, bytearray()
    try:
        with urllib.request.urlopen(url, timeout=SILENCE_SECONDS) as response:
            while len(data) <= MAX_BYTES and (block := response.read1(1 << 16)):
                if time.monotonic() > deadline:
                    raise TimeoutError("timed out")
                data += block
            if len(data) > MAX_BYTES:
                raise OSError(f"it has over {MAX_BYTES >> 20} MB, the limit")
            if response.length:
                raise OSError("it was cut off")
    except (OSError, http.client.HTTPException) as error:
        cause = " ".join(str(getattr(error, "reason", error)).split())
        raise LoadError(f"Cannot download {url} ({cause}). {remedy}") from error
    return bytes(data)
