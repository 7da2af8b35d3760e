"""Fuzzes the table cache. Whatever is done to a cached file, a load must give the same tokenizer and mend the file.

python tools/fuzz/cache.py [CPU_SECONDS] [SEED]
"""

import os
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import tokmill

TEXT = (Path(__file__).resolve().parents[2] / "LICENSE").read_text("utf-8") + " Mühle, 水车 🦉"
HEADER = 64  # bytes of the image, after the copy of the source: the checksum and the place of the index
SOURCE_END = b"(None, None)"  # the options of a load


def place(data, chance):
    """The header and the index are a small part of a file, and the part that steers the reader."""
    image = data.find(SOURCE_END) + len(SOURCE_END)
    start, end = chance.choice([(0, image), (image, image + HEADER), (0, len(data)), (len(data) - 3000, len(data))])
    return min(max(0, chance.randrange(start, end + 1)), len(data))


def mutated(data, other, chance):
    at, second, size = place(data, chance), place(data, chance), chance.choice([1, 1, 8, 32, 512, 4096])
    before, stretch, after = data[:at], data[at : at + size], data[at + size :]
    kind, parts = chance.choice(
        [
            ("bit", [before, bytes(byte ^ 1 << chance.randrange(8) for byte in stretch[:1]), stretch[1:], after]),
            ("noise", [before, chance.randbytes(size), after]),
            ("zeros", [before, bytes(size), after]),
            ("copied", [before, data[second : second + size], after]),
            ("deleted", [before, after]),
            ("repeated", [before, stretch, stretch, after]),
            ("cut off", [before]),
            ("spliced", [before, other[at:]]),
        ]
    )
    return kind, b"".join(parts)


def behaviour(folder):
    tok = tokmill.load(folder)
    ids = tok.encode(TEXT)
    return ids, tok.decode(ids), tok.spans(TEXT), dict(tok.specials), dict(tok.vocab)


def main(seconds=600, seed=0):
    chance, tried, end = random.Random(seed), Counter(), time.process_time() + seconds
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TOKMILL_CACHE"], cases = scratch, {}
        for model in ("word", "char", "bpe", "wordpiece", "unigram"):
            folder, size = Path(scratch, model), {} if model in ("word", "char") else {"vocab_size": 300}
            tokmill.train(texts=[TEXT], model=model, **size).save(folder)
            expected = behaviour(folder)
            (path,) = set(Path(scratch, "tables").iterdir()) - set(cases)
            cases[path] = folder, expected, path.read_bytes()
        while time.process_time() < end:
            path, other = chance.sample(list(cases), 2)
            folder, expected, original = cases[path]
            kinds, content = [], original
            for _ in range(chance.choice([1, 1, 2, 4])):
                kind, content = mutated(content, cases[other][2], chance)
                kinds.append(kind)
            if content != original:
                path.write_bytes(content)
                damaged = path.stat().st_ino
                assert behaviour(folder) == expected, f"a wrong tokenizer after {kinds}, input {tried.total()}"
                assert path.stat().st_ino != damaged, f"unnoticed damage after {kinds}, input {tried.total()}"
                tried[kinds[0]] += 1
    print(f"{tried.total():,} damaged files, all noticed: {dict(tried)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
