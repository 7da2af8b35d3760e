"""Loads a tokenizer with transformers, and gives it a subclass of its own class that runs on tokmill."""

import functools
import pkgutil
from pathlib import Path
from typing import Any

import msgspec
import transformers
from tokenizers import pre_tokenizers
from transformers.utils import cached_file

from tokmill.compat.transformers.backend import Backend
from tokmill.compat.transformers.mirror import ENCODING, mirror_of
from tokmill.errors import UnsupportedError

HUB_OPTIONS = ("cache_dir", "token", "revision", "local_files_only", "subfolder")


class AutoTokenizer:
    register = staticmethod(transformers.AutoTokenizer.register)

    @staticmethod
    def from_pretrained(pretrained_model_name_or_path: Any, *inputs: Any, **options: Any) -> Any:
        """Takes what `transformers.AutoTokenizer.from_pretrained` takes."""
        return _load(transformers.AutoTokenizer, pretrained_model_name_or_path, *inputs, **options)


def _load(loader: Any, pretrained_model_name_or_path: Any, *inputs: Any, **options: Any) -> Any:
    tokenizer = loader.from_pretrained(pretrained_model_name_or_path, *inputs, **options)
    if not isinstance(tokenizer, transformers.TokenizersBackend):
        raise UnsupportedError(
            f"{type(tokenizer).__name__} is not built on the tokenizers library, so tokmill cannot run it. "
            "Use transformers' own AutoTokenizer for this model."
        )
    _restore_splitters(tokenizer.backend_tokenizer, pretrained_model_name_or_path, options)
    original: type = type(tokenizer)
    tokenizer.__class__ = _subclass(original)
    mirror_of(tokenizer).engine(ENCODING)  # a component that tokmill lacks is refused now, not in the first call
    return tokenizer


def _restore_splitters(backend: Any, source: Any, options: dict[str, Any]) -> None:
    """Some classes keep only the last pre-tokenizer of the file's list. The model was trained with them all."""
    if not isinstance(backend.pre_tokenizer, pre_tokenizers.ByteLevel):
        return
    hub = {name: options[name] for name in HUB_OPTIONS if name in options}
    path = cached_file(source, "tokenizer.json", _raise_exceptions_for_missing_entries=False, **hub)
    if path is None:
        return
    file = msgspec.json.decode(Path(path).read_bytes(), type=dict[str, msgspec.Raw])
    stated = msgspec.json.decode(file.get("pre_tokenizer", b"null")) or {}
    stages = stated.get("pretokenizers", [])
    if len(stages) > 1 and stages[-1].get("type") == "ByteLevel":
        stages[-1]["add_prefix_space"] = options.get("add_prefix_space", stages[-1]["add_prefix_space"])
        restored = pre_tokenizers.Sequence([])
        restored.__setstate__(msgspec.json.encode(stated))
        backend.pre_tokenizer = restored


@functools.cache
def _subclass(original: type) -> type:
    """It keeps the original's name, which `save_pretrained` writes, and the original's own methods come first."""
    bases = (Backend,) if original is transformers.TokenizersBackend else (original, Backend)
    members = {
        "__module__": __name__,
        "__qualname__": f"{original.__module__}:{original.__qualname__}".replace(".", "/"),
        "from_pretrained": staticmethod(functools.partial(_load, original)),
    }
    return type(original.__name__, bases, members)


def __getattr__(name: str) -> type:
    """Lets pickle find a subclass by its qualified name, also in a process that has not made it yet."""
    if ":" not in name:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _subclass(pkgutil.resolve_name(name.replace("/", ".")))
