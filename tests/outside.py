"""Finds the outside data that tests read in place, and skips a test where it is absent."""

import functools
import json
import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("TOKMILL_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")


def data(name):
    """The path of a file or folder under the data folder."""
    if not DATA.is_dir():
        pytest.skip(f"no outside data at {DATA}; set TOKMILL_DATA")
    return DATA / name


@functools.cache
def corpus(name):
    """All documents of prose, code, multi or chat."""
    import zstandard

    with zstandard.open(data(f"corpora/{name}.jsonl.zst"), "rt", encoding="utf-8", newline="\n") as lines:
        return [json.loads(line)["text"] for line in lines]


def sample(name, documents=40, characters=2000):
    """The starts of evenly spaced documents."""
    texts = corpus(name)
    return [text[:characters] for text in texts[:: max(1, len(texts) // documents)]]


@functools.cache
def hub(name):
    """The folder of a Hub model's tokenizer files. Outside CI, a test skips where they cannot be had."""
    from huggingface_hub import snapshot_download

    wanted = ["tokenizer*", "config.json", "generation_config.json", "special_tokens_map.json", "added_tokens.json"]
    wanted += ["chat_template.jinja", "vocab.*", "merges.txt", "*.model"]
    try:
        return Path(snapshot_download(name, allow_patterns=wanted))
    except Exception as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"cannot download {name}: {error}")
