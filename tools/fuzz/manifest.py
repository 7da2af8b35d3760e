"""Fuzzes the readers of a packed folder's manifest and index. Each outcome must be ids or a tokmill error.

python tools/fuzz/manifest.py [SECONDS OF CPU] [SEED]
"""

import json
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import tokmill
from tokmill.corpus.layouts import FORMATS, SPLITS
from tokmill.corpus.verifying import is_packed, verify

FIXTURE = Path(__file__).resolve().parents[2] / "tests" / "corpus" / "version-1"
VALUES = [None, True, -1, 0, 1, 2, 2**31, 2**63, 10**400, 0.5, float("nan"), [], {}, [[]], [{}], "", "\0", "\ud800"]
VALUES += ["../x", "/", "uint16", "uint32", "int32", "O", "train_000000.bin", "a\nb", *FORMATS, *SPLITS]


def changed_value(value, chance):
    if not isinstance(value, dict | list) or not value or chance.random() < 0.1:
        return value + chance.choice([-1, 1]) if type(value) is int and chance.random() < 0.5 else chance.choice(VALUES)
    value = value.copy()
    key = chance.choice(
        [*value, *["shards"] * 8 * ("shards" in value)] if isinstance(value, dict) else range(len(value))
    )
    if chance.random() < 0.1:
        del value[key]
    else:
        value[key] = changed_value(value[key], chance)
    return value


def changed_bytes(data, chance):
    at, size = chance.randrange(len(data) + 1), chance.choice([1, 1, 8, 50])
    new = chance.choice([chance.randbytes(size), chance.randbytes(size), b"", data[max(0, at - size) : at] * 2])
    return data[:at] + new + data[at + size :]


def mutated(path, chance):
    is_structured = path.suffix == ".json" and chance.random() < 0.7
    content = json.loads(path.read_bytes()) if is_structured else path.read_bytes()
    for _ in range(chance.choice([1, 1, 2, 4])):
        content = (changed_value if is_structured else changed_bytes)(content, chance)
    return json.dumps(content).encode() if is_structured else content


def outcome(folder):
    is_packed(folder)
    assert not any("\n" in fault for fault in verify(folder))
    try:
        for shards in (tokmill.Shards(folder, split) for split in SPLITS):
            assert sum(map(len, shards)) <= shards.tokens * len(shards)
            assert all(len(inputs) == len(targets) == 7 for inputs, targets in shards.windows(7, 50))
    except tokmill.TokmillError:
        return "refused"
    return "read"


def main(seconds=600, seed=0):
    chance, outcomes, end = random.Random(seed), Counter(), time.process_time() + seconds
    with tempfile.TemporaryDirectory() as scratch:
        folders = [shutil.copytree(FIXTURE / "packed", Path(scratch, "fixture")), *(Path(scratch, f) for f in FORMATS)]
        tok = tokmill.train(files=[FIXTURE / "mill.txt"], model="char")
        for folder in folders[1:]:
            tokmill.pack(FIXTURE / "mill.txt", tok, folder, format=folder.name, separator="\n", shard_tokens=300)
        while time.process_time() < end:
            folder = chance.choice(folders)
            path = folder / "manifest.json" if chance.random() < 0.8 else chance.choice(sorted(folder.iterdir()))
            original, content = path.read_bytes(), mutated(path, chance)
            path.write_bytes(content)
            try:
                outcomes[outcome(folder)] += 1
            except Exception:
                print(f"{folder.name}/{path.name} was {content!r}", file=sys.stderr)
                raise
            path.write_bytes(original)
    print(f"{outcomes.total():,} inputs: {dict(outcomes)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
