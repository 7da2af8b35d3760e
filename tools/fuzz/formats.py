"""Loads mutations of small vocabulary files. Each must give a working tokenizer or a one-line tokmill error.

    python tools/fuzz/formats.py [FORMAT ...] [--seconds 600] [--seed 0] [--folder DIR]

The formats take turns. A finding's files are kept in the folder, as are those of a case that ends the process.
"""

import argparse
import base64
import contextlib
import faulthandler
import itertools
import json
import random
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from sentencepiece.sentencepiece_model_pb2 import ModelProto

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

import small_files as small  # noqa: E402

from tokmill.errors import TokmillError  # noqa: E402
from tokmill.formats.reading import read  # noqa: E402
from tokmill.formats.sources import locate  # noqa: E402
from tokmill.formats.writing import tokenizer_json  # noqa: E402
from tokmill.tokenizer import Tokenizer  # noqa: E402

CPU_SECONDS = 10
NUMBERS = [-1, 0, 1, 2, 255, 300, 2**21 - 3, 2**21, 2**31 - 1, 2**31, 2**32, 2**63, 10**30, 0.5, -1e308, 1e308]
STRINGS = ["", " ", "a", "▁", "Ġ", "\n", "\0", "##", "</s>", "[UNK]", "<0x41>", "(", "(a|)*", "\\", "é" * 300, "A", "B"]
RULES = "FB01\t66 69\nFF2D\t4D\n9\t20\n65 301\tE9\n6D 69 6C 6C\t6C34\nBD\t\n1F989 1F989\t20 20\n"
PATTERN = {"Regex": r"\p{L}+|\s+(?!\S)"}
COMPONENTS = [
    *({"type": name} for name in ("NFD", "Lowercase", "Nmt", "StripAccents", "Fuse", "ByteFallback", "Punctuation")),
    *({"type": name} for name in ("Whitespace", "WhitespaceSplit", "UnicodeScripts", "FixedLength")),
    {"type": "Split", "pattern": PATTERN, "behavior": "MergedWithNext", "invert": False},
    {"type": "Replace", "pattern": PATTERN, "content": "x"},
    {"type": "Prepend", "prepend": "▁"},
    {"type": "Strip", "strip_left": True, "strip_right": True, "content": " ", "start": 1, "stop": 1},
    {"type": "Precompiled", "precompiled_charsmap": "BAAAAAAAAABhAA=="},
    {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": False},
    {"type": "ByteLevel", "add_prefix_space": True, "trim_offsets": True},
    {"type": "RobertaProcessing", "sep": ["a", 2], "cls": ["b", 0], "trim_offsets": True, "add_prefix_space": True},
    {"type": "CTC", "pad_token": "a", "word_delimiter_token": "e", "cleanup": True},
    {"type": "BPEDecoder", "suffix": "e"},
    {"type": "Digits", "individual_digits": True},
    {"type": "CharDelimiterSplit", "delimiter": "e"},
]


def samples(scratch):
    """For each format, sets of files that load."""
    plain = {"normalization_rule_name": "identity", "user_defined_symbols": "<sep>"}
    models = [small.spm("bpe", byte_fallback=True, **plain), small.spm("unigram", **plain), small.spm("unigram")]
    rules = small.write(scratch, {"rules.tsv": RULES})
    mapped = small.spm("unigram", normalization_rule_tsv=str(rules), user_defined_symbols="<sep>")
    saved = [tokenizer_json(read(locate(small.write(scratch, {"a.model": model})))) for model in models[:2]]
    documents = [*map(small.tokenizer_json, ("bpe", "wordpiece", "unigram", "wordlevel")), *map(json.loads, saved)]
    token = {"content": "<x>", "lstrip": True, "normalized": False, "special": True}
    settings = {
        "tokenizer_config.json": {
            "tokenizer_class": "GPT2Tokenizer",
            "eos_token": token,
            "pad_token": "<pad>",
            "add_bos_token": True,
            "added_tokens_decoder": {"400": token},
            "extra_special_tokens": ["<y>"],
            "model_max_length": 9,
            "chat_template": [{"name": "default", "template": "{{ eos_token }}"}],
        },
    }
    older = {"special_tokens_map.json": {"bos_token": token}, "added_tokens.json": {"<z>": 400}}
    older |= {"config.json": {"model_type": "roberta"}, "chat_template.jinja": "{{ messages }}"}
    vocabularies = [{"tokenizer.json": documents[0]}, small.vocab_and_merges("<s>", "</s>")]
    tokens = [token if token[0] == "[" else f"▁{token}".replace("▁##", "") for token in small.vocab_txt().split()]
    return {
        "tokenizer.json": [{"tokenizer.json": document} for document in documents],
        "companions": [files | more for files in vocabularies for more in (settings, older)],
        "ranks": [{"small.tiktoken": small.ranks_file()}],
        "sentencepiece": [{"tokenizer.model": model} for model in models],
        "charsmap": [{"tokenizer.model": model} for model in (mapped, mapped, mapped, models[2])],
        "tekken": [{"tekken.json": small.tekken()}],
        "vocab.txt": [{"vocab.txt": small.vocab_txt()}],
        "vocab.json": [small.vocab_and_merges("<|endoftext|>")],
        "gguf": [
            {"model.gguf": small.gguf_of_spm(models[0], chat_template="{{ messages }}")},
            {"model.gguf": small.gguf_of_spm(models[1], "t5")},
            {"model.gguf": small.gguf_of_bpe(documents[0], "llama-bpe", bos_token_id=320)},
            {"model.gguf": small.gguf(tokenizer_model="bert", token_list=tokens, unk_token_id=1, sep_token_id=3)},
        ],
    }


def mutate_bytes(data, chance):
    at = chance.randrange(min(len(data), chance.choice([64, 2000, len(data)])) + 1)
    at = chance.choice([at, at, len(data) - at])
    size, other = chance.choice([1, 1, 1, 2, 4, 8, 40]), chance.randrange(len(data) + 1)
    word = chance.choice([str(chance.choice(NUMBERS)), chance.choice(STRINGS)]).encode()
    new = chance.choice([chance.randbytes(size), bytes(size), b"\xff" * size, data[other : other + size], word, b""])
    bit = bytes([byte ^ 1 << chance.randrange(8) for byte in data[at : at + 1]])
    ways = [new + data[at + len(new) :], new + data[at + size :], new + data[at:], bit + data[at + 1 :], b""]
    return data[:at] + chance.choices(ways, weights=[6, 2, 2, 6, 1])[0]


def mutate_json(value, chance):
    """A copy with one part replaced, dropped, renamed or wrapped."""
    if isinstance(value, dict | list) and value and chance.random() < 0.9:
        value = value.copy()
        key = chance.choice(list(value)) if isinstance(value, dict) else chance.randrange(len(value))
        key = "model" if isinstance(value, dict) and "model" in value and chance.random() < 0.3 else key
        if (roll := chance.random()) < 0.85:
            value[key] = mutate_json(value[key], chance)
        elif roll < 0.92:
            del value[key]
        elif isinstance(value, dict):
            value[chance.choice(STRINGS)] = value.pop(key)
        else:
            value.append(value[key])
        return value
    if isinstance(value, bool | int | float | str) and chance.random() < 0.8:
        return not value if isinstance(value, bool) else chance.choice(STRINGS if isinstance(value, str) else NUMBERS)
    parts = chance.sample(COMPONENTS, 2)
    sequence = {"type": "Sequence"} | dict.fromkeys(("normalizers", "pretokenizers", "decoders", "processors"), parts)
    return chance.choice(
        [None, True, [], {}, [value], sequence, *parts, chance.choice(NUMBERS), chance.choice(STRINGS)]
    )


def mutate(files, chance):
    files = dict(files)
    for _ in range(chance.choice([1, 1, 2, 4])):
        content = files[name := chance.choice(list(files))]
        if isinstance(content, dict) and chance.random() < 0.85:
            files[name] = mutate_json(content, chance)
        else:
            data = content if isinstance(content, str | bytes) else json.dumps(content)
            files[name] = mutate_bytes(data if isinstance(data, bytes) else data.encode(), chance)
    return files


def mutate_charsmap(files, chance):
    """Damages only a character map, for a model or for a tokenizer.json, each of which runs it in its own way."""
    model = ModelProto.FromString(files["tokenizer.model"])
    blob = model.normalizer_spec.precompiled_charsmap
    for _ in range(chance.choice([1, 2, 4, 16])):
        at = chance.randrange(len(blob))
        flipped = blob[:at] + bytes([blob[at] ^ 1 << chance.randrange(8)]) + blob[at + 1 :]
        blob = flipped if chance.random() < 0.85 else mutate_bytes(blob, chance) or blob
    if chance.random() < 0.5:
        normalizer = {"type": "Precompiled", "precompiled_charsmap": base64.b64encode(blob).decode()}
        return {"tokenizer.json": small.tokenizer_json("unigram") | {"normalizer": normalizer}}
    model.normalizer_spec.precompiled_charsmap = blob
    return {"tokenizer.model": model.SerializeToString()}


def exercise(folder, split):
    """A tokenizer that loads may refuse a text, but its ids must decode, and survive saving."""
    spec = read(locate(folder), split)
    tokenizer = Tokenizer.from_spec(spec, "parse")
    text = " ".join([*small.TEXTS, *tokenizer.specials])
    with contextlib.suppress(TokmillError):
        tokenizer.model_inputs(small.LINES[:2], small.LINES[2:], max_length=16)
    ids = tokenizer.encode(text)
    try:
        tokenizer.decode(ids)
        assert ids == [span[0] for span in tokenizer.spans(text)], "spans has other ids"
    except TokmillError as error:
        raise AssertionError("its own ids are refused") from error
    path = small.write(folder / "saved", {"tokenizer.json": tokenizer_json(spec)})
    try:
        assert Tokenizer.from_spec(read(locate(path)), "parse").encode(text) == ids, "saving changed the ids"
    except TokmillError as error:
        raise AssertionError("its own saved file is refused") from error


def outcome(folder, split):
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        exercise(folder, split)
    except TokmillError as error:
        assert str(error).isprintable() and len(str(error)) < 1000, "the message is not one short line"
        return "refused"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return "worked"


def too_slow(*_):
    raise AssertionError(f"it took over {CPU_SECONDS} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("formats", nargs="*")
    parser.add_argument("--seconds", type=float, default=600, help="of CPU time, for each format")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folder", type=Path)
    options = parser.parse_args()
    folder = options.folder or Path(tempfile.mkdtemp(prefix="tokmill-fuzz-"))
    faulthandler.enable()
    signal.signal(signal.SIGPROF, too_slow)
    by_format, chance, case = samples(folder / "samples"), random.Random(options.seed), folder / "case"
    spent, counts, seen = Counter(dict.fromkeys(options.formats or by_format, 0.0)), Counter(), set()
    for number in itertools.count():
        name, start = min(spent, key=spent.__getitem__), time.process_time()
        if spent[name] >= options.seconds:
            break
        shutil.rmtree(case, ignore_errors=True)
        small.write(case, (mutate_charsmap if name == "charsmap" else mutate)(chance.choice(by_format[name]), chance))
        try:
            counts[name, outcome(case, "cl100k" if name == "ranks" else None)] += 1
        except Exception as error:
            counts[name, "failed"] += 1
            where = traceback.extract_tb((error.__cause__ or error).__traceback__)[-1]
            if (kind := (name, type(error), where.filename, where.lineno)) not in seen:
                seen.add(kind)
                kept = shutil.copytree(case, folder / f"{options.seed}-{number}", dirs_exist_ok=True)
                print(f"{kept}: {name}: {error!r:.200} {error.__cause__!r:.300} in {where.name}", flush=True)
        spent[name] += time.process_time() - start
    for name, seconds in spent.items():
        print(name, f"{seconds:.0f} s", *(f"{counts[name, end]} {end}" for end in ("worked", "refused", "failed")))
    return int(bool(seen))


if __name__ == "__main__":
    sys.exit(main())
