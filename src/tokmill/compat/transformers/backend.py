"""The three methods of transformers' backend that tokmill takes over. All else is inherited.

Input that tokmill refuses goes to the inherited method, so that it fails, or passes, just as it does in transformers.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from transformers import BatchEncoding, TokenizersBackend
from transformers.tokenization_utils_base import TruncationStrategy
from transformers.utils import PaddingStrategy

from tokmill.compat.transformers.call import Call, Settings
from tokmill.compat.transformers.encodings import Encodings
from tokmill.compat.transformers.mirror import DECODING, ENCODING, Mirror, forget, mirror_of
from tokmill.errors import ArgumentError, ArgumentTypeError, TokenError, UnknownIdError
from tokmill.inputs import Padding, Truncation

SHORT_TEXT = 1000  # characters
WHOLE = Truncation()
OPTIONAL_COLUMNS = {name: f"return_{name}" for name in ("token_type_ids", "attention_mask", "special_tokens_mask")}


class Backend(TokenizersBackend):
    def _add_tokens(self, new_tokens: Any, special_tokens: bool = False) -> int:
        forget(self)  # a token that is there already may get other flags, which the vocabulary's size does not show
        return super()._add_tokens(new_tokens, special_tokens)

    def _decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        **options: Any,
    ) -> str:
        cleans = clean_up_tokenization_spaces
        if not (self.clean_up_tokenization_spaces if cleans is None else cleans) and not self._is_random():
            with suppress(ArgumentTypeError, UnknownIdError):
                return mirror_of(self).engine(DECODING).tokenizer.decode(token_ids, skip_special=skip_special_tokens)
        return super()._decode(token_ids, skip_special_tokens, clean_up_tokenization_spaces, **options)

    def _encode_plus(self, text: Any, text_pair: Any = None, *others: Any, **options: Any) -> BatchEncoding:
        if options.get("split_special_tokens") is None:
            options["split_special_tokens"] = self.split_special_tokens
        mirror, is_batch = mirror_of(self), _is_batch(text, options)
        if (
            not others
            and self._suits(mirror, text, options)
            and (inputs := _inputs(text, text_pair, is_batch, options))
        ):
            with suppress(ArgumentError, ArgumentTypeError, TokenError):
                call = Call(mirror.engine(ENCODING), inputs, self._settings(mirror, options))
                return self._result(call, is_batch, options)
        return super()._encode_plus(text, text_pair, *others, **options)

    def _is_random(self) -> bool:
        model = self.backend_tokenizer.model
        return bool(getattr(model, "dropout", None) or getattr(model, "alpha", None))

    def _suits(self, mirror: Mirror, text: Any, options: dict[str, Any]) -> bool:
        is_short = isinstance(text, str) and len(text) < SHORT_TEXT
        if is_short and mirror.is_slow_to_check and not options["split_special_tokens"]:
            return False
        return not (options.get("sanitize_control_tokens") or self._is_random())

    def _settings(self, mirror: Mirror, options: dict[str, Any]) -> Settings:
        max_length, truncation, padding = options.get("max_length"), WHOLE, None
        cutting = options.get("truncation_strategy", TruncationStrategy.DO_NOT_TRUNCATE)
        if cutting != TruncationStrategy.DO_NOT_TRUNCATE:
            overflow, stride = bool(options.get("return_overflowing_tokens")), options.get("stride", 0)
            truncation = Truncation(max_length, self.truncation_side, overflow, stride, cutting.value)
        filling = options.get("padding_strategy", PaddingStrategy.DO_NOT_PAD)
        if filling != PaddingStrategy.DO_NOT_PAD:
            side, multiple = options.get("padding_side") or self.padding_side, options.get("pad_to_multiple_of") or 1
            length = max_length if filling == PaddingStrategy.MAX_LENGTH else None
            padding = Padding(self.pad_token_id, side, multiple, length, self.pad_token_type_id)
        framing = mirror.framing(bool(options.get("add_special_tokens", True)))
        in_words = bool(options.get("is_split_into_words"))
        return Settings(framing, truncation, padding, in_words, "text" if options["split_special_tokens"] else "parse")

    def _result(self, call: Call, is_batch: bool, options: dict[str, Any]) -> BatchEncoding:
        tensors = options.get("return_tensors")
        data: dict[str, Any] = {"input_ids": _rows(call, "input_ids", tensors)}
        for name, option in OPTIONAL_COLUMNS.items():
            asked = options.get(option)
            if name in self.model_input_names if asked is None else asked:
                data[name] = _rows(call, name, tensors)
        if options.get("return_offsets_mapping"):
            data["offset_mapping"] = list(map(call.offsets, range(len(call))))
        if options.get("return_length"):
            data["length"] = [len(ids) for ids in data["input_ids"]]
        if options.get("return_overflowing_tokens"):
            data["overflow_to_sample_mapping"] = call.sources
        elif not is_batch and tensors is None:
            data = {name: rows if name == "length" else rows[0] for name, rows in data.items()}
        longest: Any = range(call.longest)
        self._eventual_warn_about_too_long_sequence(longest, options.get("max_length"), options.get("verbose", True))
        return BatchEncoding(data, Encodings(call), tensor_type=tensors, n_sequences=len(call.inputs))


def _is_batch(text: Any, options: dict[str, Any]) -> bool:
    if options.get("is_split_into_words"):
        return _is_list(text) and len(text) > 0 and _is_list(text[0])
    return _is_list(text)


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple)


def _inputs(text: Any, pair: Any, is_batch: bool, options: dict[str, Any]) -> tuple[Sequence[Any], ...] | None:
    """The first texts, and the second ones if there are any. None for a shape that transformers must judge."""
    if not is_batch:
        return ([text], [pair]) if pair else ([text],)
    if not text:
        return None
    if pair is not None:
        return (text, pair) if _is_list(pair) and len(pair) == len(text) else None
    if _is_batch(text[0], options):
        return tuple(zip(*text, strict=True)) if all(_is_list(item) and len(item) == 2 for item in text) else None
    return (text,)


def _rows(call: Call, column: str, tensors: Any) -> Any:
    if tensors not in ("np", "pt") or (array := call.array(column)) is None:
        return call.lists(column)
    if tensors == "np":
        return array
    import torch

    return torch.from_numpy(array)
