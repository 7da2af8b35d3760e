"""Stands in for tiktoken: `from tokmill.compat import tiktoken`."""

from tokmill.compat.tiktoken import core, load, model, registry
from tokmill.compat.tiktoken.core import Encoding
from tokmill.compat.tiktoken.model import encoding_for_model, encoding_name_for_model
from tokmill.compat.tiktoken.registry import get_encoding, list_encoding_names

__version__ = "0.14.0"  # the release of tiktoken whose API this is
__all__ = [
    "Encoding",
    "core",
    "encoding_for_model",
    "encoding_name_for_model",
    "get_encoding",
    "list_encoding_names",
    "load",
    "model",
    "registry",
]
