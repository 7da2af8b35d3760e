"""Which encoding each of OpenAI's models uses."""

from tokmill.compat.tiktoken.core import Encoding
from tokmill.compat.tiktoken.registry import get_encoding

_SIZES = ("ada", "babbage", "curie", "davinci")
_MODELS = {
    "o200k_base": "o1 o3 o4-mini gpt-5 gpt-4.1 gpt-4o",
    "cl100k_base": "gpt-4 gpt-3.5 gpt-3.5-turbo gpt-35-turbo davinci-002 babbage-002 "
    "text-embedding-ada-002 text-embedding-3-small text-embedding-3-large",
    "p50k_base": "text-davinci-002 text-davinci-003 code-davinci-001 code-davinci-002 code-cushman-001 "
    "code-cushman-002 davinci-codex cushman-codex",
    "p50k_edit": "text-davinci-edit-001 code-davinci-edit-001",
    "r50k_base": "code-search-ada-code-001 code-search-babbage-code-001 "
    + " ".join(f"{size} text-{size}-001 text-similarity-{size}-001 text-search-{size}-doc-001" for size in _SIZES),
    "gpt2": "gpt2 gpt-2",
}
_PREFIXES = {  # the first that fits counts, so ft:gpt-4o stands before ft:gpt-4
    "o200k_harmony": "gpt-oss-",
    "o200k_base": "o1- o3- o4-mini- gpt-5 gpt-4.5- gpt-4.1- gpt-4o- chatgpt-4o- ft:gpt-4o",
    "cl100k_base": "gpt-4- gpt-3.5-turbo- gpt-35-turbo- ft:gpt-4 ft:gpt-3.5-turbo ft:davinci-002 ft:babbage-002",
}
MODEL_TO_ENCODING = {model: name for name, models in _MODELS.items() for model in models.split()}
MODEL_PREFIX_TO_ENCODING = {prefix: name for name, prefixes in _PREFIXES.items() for prefix in prefixes.split()}


def encoding_name_for_model(model_name: str) -> str:
    by_prefix = (name for prefix, name in MODEL_PREFIX_TO_ENCODING.items() if model_name.startswith(prefix))
    if name := MODEL_TO_ENCODING.get(model_name) or next(by_prefix, None):
        return name
    raise KeyError(f"No encoding is known for the model {model_name!r}. Name one with get_encoding().")


def encoding_for_model(model_name: str) -> Encoding:
    return get_encoding(encoding_name_for_model(model_name))
