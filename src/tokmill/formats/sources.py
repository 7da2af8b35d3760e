"""Finds the files of a known name, a Hub id, a folder or a file.

Every load passes through here, so a local source or a known name imports nothing but `os`.
"""

import os

from tokmill.errors import ArgumentError, ArgumentTypeError, LimitError, LoadError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

MAX_FILE_BYTES = 256 << 20  # the largest published tokenizer files have about 35 MB

# The vocabulary of a folder is the first of these that it holds, or else its only file with one of the SUFFIXES.
VOCABULARIES = (
    "tokenizer.json",
    "tekken.json",
    "tokenizer.model",
    "spiece.model",
    "sentencepiece.bpe.model",
    "sentencepiece.model",
    "spm.model",
    "vocab.json",
    "encoder.json",
    "vocab.txt",
)
SUFFIXES = (".model", ".tiktoken", ".gguf")
_VERSIONED = ("tekken_", "tokenizer.model.")  # as Mistral starts its names
MERGES = {"vocab.json": "merges.txt", "encoder.json": "vocab.bpe"}
COMPANIONS = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "config.json")
TEMPLATE = "chat_template.jinja"
TEMPLATE_FOLDER = "additional_chat_templates"
# Named alone, these still take the companions beside them. Any other file is read as its own library reads it.
_NEED_COMPANIONS = ("tokenizer.json", "vocab.json", "vocab.txt")


class Found:
    """`files` holds, by name, all that the tokenizer depends on: first the vocabulary, then what goes with it."""

    def __init__(self, source: str, folder: str | None, files: dict[str, bytes] | None) -> None:
        self.source, self.folder, self._files = source, folder, files

    @property
    def known_name(self) -> str | None:
        return self.source if self.folder is None else None

    @property
    def files(self) -> dict[str, bytes]:
        if self._files is None:
            from tokmill.formats.downloads import published_file
            from tokmill.formats.known import KNOWN

            self._files = {name: published_file(name) for name in KNOWN[self.source].files}
        return self._files

    def key(self) -> list[bytes]:
        """All that the Spec depends on. A known name stands for its files, since they are checked by hash."""
        if self.known_name:
            return [self.known_name.encode()]
        return [part for name, data in self.files.items() for part in (os.fsencode(name), data)]

    def beside(self, name: str) -> bytes | None:
        """Another file of the source's folder, such as generation_config.json."""
        names = [] if self.folder is None else _present(self.folder, [name])
        return _read(os.path.join(self.folder or "", names[0])) if names else None


def locate(source: str | os.PathLike[str], revision: str | None = None) -> Found:
    """A local tokenizer comes before a known name, and that before a Hub id."""
    if not isinstance(source, str | os.PathLike):
        raise ArgumentTypeError(f"source must be a name or a path, not {type(source).__name__}.")
    if not isinstance(revision, str | None):
        raise ArgumentTypeError(f"revision must be a str, not {type(revision).__name__}.")
    name = os.fsdecode(source)
    path = os.path.expanduser(name)
    is_known = isinstance(source, str) and os.sep not in name and _is_known(name)
    if revision is not None and (is_known or os.path.exists(path)):
        raise ArgumentError(f"revision= is for Hub ids such as 'owner/model', and {name!r} is not one. Leave it out.")
    try:
        if _is_meant_as_file(path):
            return _file(name, path)
        if os.path.isdir(path) and (not is_known or _vocabularies(path)):
            return _folder(name, path)
        if is_known:
            return Found(name, None, None)
        if os.path.exists(path):
            raise LoadError(f"{name!r} is a pipe or a device. Save the tokenizer as a file, and give its path.")
        from tokmill.formats.hub import snapshot

        return _folder(name, snapshot(source, revision))
    except OSError as error:
        raise LoadError(f"Cannot read {error.filename or name!r}: {error.strerror or error}.") from error


def _is_known(name: str) -> bool:
    from tokmill.formats.known import KNOWN

    return name in KNOWN


def _listing(folder: str) -> dict[str, str]:
    """The folder's names, by their lower case: a folder from Windows must load alike everywhere."""
    return {name.lower(): name for name in sorted(os.listdir(folder or "."))}


def _present(folder: str, wanted: "Iterable[str]") -> list[str]:
    """Those of these lower-case names that are files of the folder, as they are spelled there."""
    listing = _listing(folder)
    names = (listing[name] for name in wanted if name in listing)
    return [name for name in names if _is_meant_as_file(os.path.join(folder, name))]


def _vocabularies(folder: str) -> list[str]:
    others = (name for name in _listing(folder) if name.endswith(SUFFIXES) or name.startswith(_VERSIONED))
    return _present(folder, VOCABULARIES)[:1] or _present(folder, others)


def _folder(source: str, folder: str) -> Found:
    names = _vocabularies(folder)
    if not names:
        raise LoadError(
            f"{source!r} holds no tokenizer.json, tekken.json, vocab.json, vocab.txt or .model file. "
            "Give the path of the vocabulary's file."
        )
    if len(names) > 1:
        raise LoadError(f"{source!r} holds several vocabularies: {', '.join(map(repr, names))}. Give the path of one.")
    return Found(source, folder, _vocabulary_files(folder, names[0]) | _companions(folder))


def _file(source: str, path: str) -> Found:
    folder, name = os.path.split(path)
    files = _vocabulary_files(folder, name)
    if next(iter(files)).lower() in _NEED_COMPANIONS:
        files |= _companions(folder)
    return Found(source, folder, files)


def _vocabulary_files(folder: str, name: str) -> dict[str, bytes]:
    """The file, with the other half if it is one of a pair such as `gpt2-vocab.json` and `gpt2-merges.txt`."""
    for pair in MERGES.items():
        for half in pair:
            if name.lower().endswith(half):
                names = _present(folder, (name.lower().removesuffix(half) + ending for ending in pair))
                return _read_all(folder, [name if other.lower() == name.lower() else other for other in names])
    return {name: _read(os.path.join(folder, name))}


def template_files(folder: str) -> list[str]:
    """The folder's chat templates, named from the folder down."""
    more = os.path.join(folder, TEMPLATE_FOLDER)
    names = _present(more, (name for name in _listing(more) if name.endswith(".jinja"))) if os.path.isdir(more) else []
    return [*_present(folder, [TEMPLATE]), *(f"{TEMPLATE_FOLDER}/{name}" for name in names)]


def template_name(file: str) -> str | None:
    """The name of the template in one of `template_files`, or None for any other file."""
    folder, _, name = file.rpartition("/")
    return name[: -len(".jinja")] if folder else "default" if name.lower() == TEMPLATE else None


def _companions(folder: str) -> dict[str, bytes]:
    settings = {name.lower(): data for name, data in _read_all(folder, _present(folder, COMPANIONS)).items()}
    return settings | _read_all(folder, template_files(folder))


def _read_all(folder: str, names: list[str]) -> dict[str, bytes]:
    return {name: _read(os.path.join(folder, name)) for name in names}


def _is_meant_as_file(path: str) -> bool:
    """A broken link counts, since to pass over it would load another tokenizer than the folder shows."""
    return os.path.isfile(path) or (os.path.islink(path) and not os.path.exists(path))


def _read(path: str) -> bytes:
    if not os.path.exists(path):
        raise LoadError(f"{path!r} is a link to a file that is missing. Copy the folder with `cp -L`, or get it again.")
    with open(path, "rb", buffering=0) as file:  # a buffer would copy the content once more
        if os.pread(file.fileno(), 4, 0) == b"GGUF":
            from tokmill.formats.gguf_header import tokenizer_part

            return tokenizer_part(file, MAX_FILE_BYTES)
        if (size := os.fstat(file.fileno()).st_size) > MAX_FILE_BYTES:
            raise LimitError(
                f"{path!r} has {size >> 20:,} MB, and the limit for a tokenizer's file is {MAX_FILE_BYTES >> 20} MB. "
                "If it holds a model's weights, give its folder."
            )
        return file.read()
