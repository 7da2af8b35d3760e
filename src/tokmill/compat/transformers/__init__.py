"""transformers' tokenizers, with tokmill's engine beneath: `from tokmill.compat.transformers import AutoTokenizer`."""

try:
    from tokmill.compat.transformers.auto import AutoTokenizer
except ModuleNotFoundError as error:
    if error.name not in ("transformers", "tokenizers"):
        raise
    raise ImportError("This adapter needs transformers. Install it with: pip install 'tokmill[transformers]'") from None

__all__ = ["AutoTokenizer"]
