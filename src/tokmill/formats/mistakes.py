"""Says what a file is, when it is not the tokenizer that it was taken for."""

import codecs
import re
from typing import NoReturn

from tokmill.errors import LoadError
from tokmill.formats.components import Json
from tokmill.formats.parsing import AGAIN, json_of, quoted, require_narrow

UNFINISHED = b"A save to this folder was interrupted. Save the tokenizer again.\n"
_FOLDER = "Give its folder, or the tokenizer.json there."
_UNPACK = "Unpack it, and give the tokenizer's file."
_STARTS = {
    re.escape(UNFINISHED): "what an interrupted save leaves. Save the tokenizer again.",
    rb"version https://git-lfs": "a Git LFS pointer, not the file itself. Run `git lfs pull`, or load by Hub id.",
    rb"(?i)\s*<(!doctype html|html|head|body)[\s>]": "an HTML page, as a failed download leaves. Get the raw file.",
    rb"\s*<(\?xml |Error>)": f"an XML page, as a failed download leaves. {AGAIN}",
    rb"(Entry not found|Repository not found|Invalid username|Access to model|404: Not Found)": (
        f"a server's error message, as a failed download leaves. {AGAIN}"
    ),
    rb"\x1f\x8b|\x28\xb5\x2f\xfd|BZh.1AY|\xfd7zXZ": f"compressed. {_UNPACK}",
    rb"PK\x03\x04": f"a zip archive or PyTorch weights. {_UNPACK}",
    rb"\x80[\x02-\x05]": f"a Python pickle, which would run code. {_FOLDER}",
    rb'(?s).{4}\0\0\0\0\{"': f"a model's weights (safetensors). {_FOLDER}",
}
_JSON_KEYS = {
    ("model_type", "architectures"): "a model's config.json",
    ("tokenizer_class", "added_tokens_decoder", "model_max_length", "do_lower_case"): "a tokenizer_config.json",
    ("_from_model_config", "eos_token_id"): "a generation_config.json",
    ("eos_token", "unk_token", "additional_special_tokens"): "a special_tokens_map.json",
}


def refuse_other_file(name: str, data: bytes) -> None:
    require_narrow(data, quoted(name))
    start = data[:1000].removeprefix(codecs.BOM_UTF8)
    if not start and not name.lower().endswith(".jinja"):
        raise LoadError(f"{quoted(name)} is empty. {AGAIN}")
    for pattern, description in _STARTS.items():
        if re.match(pattern, start):
            raise LoadError(f"{quoted(name)} is {description}")


def refuse_other_json(data: bytes) -> NoReturn:
    fields = json_of(data, Json, "it")
    what = next((what for keys, what in _JSON_KEYS.items() if fields.keys() & keys), None)
    if fields and all(type(value) is int for value in fields.values()) and (what is None or len(fields) > 100):
        raise LoadError(
            "it is a vocabulary of {token: id} with no merges.txt or vocab.bpe beside it. "
            "Put that there, or for whole words or characters use tokmill.from_vocab."
        )
    if "error" in fields:
        raise LoadError(f"it is a server's error message, {quoted(fields['error'])}. {AGAIN}")
    raise LoadError(f"it is {what or 'JSON of some other kind'}, which holds no vocabulary. {_FOLDER}")


def refuse_other_text(data: bytes) -> None:
    start = data[:1000].removeprefix(codecs.BOM_UTF8)
    if start.startswith(b"#version"):
        raise LoadError("it is a list of merges, with no vocab.json or encoder.json beside it. Put that there.")
    if re.match(rb'\s*\[\s*["{\[\d\]]', start):
        raise LoadError(f"it is a JSON list, which is no tokenizer. {_FOLDER}")
    if re.match(rb'(```|//|/\*).*\s+\{\s*"', start):
        raise LoadError("it is JSON with a comment or a code fence before it. Remove that.")
    if re.match(rb"\S+\t-?\d", start):
        raise LoadError("it is SentencePiece's .vocab listing. Give the .model file beside it.")
    if b"\0" in start:
        raise LoadError(f"it is binary data in no tokenizer's format, or is damaged. {_FOLDER}")
