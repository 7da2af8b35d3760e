"""Fuzzes the pattern compiler with mutations of real patterns: python tools/fuzz/patterns.py [CPU_SECONDS] [SEED]

Each mutant must be refused with a tokmill error, or match as its own engine does. It needs the test dependencies.
"""

import random
import sys
import time
import warnings
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

from random_patterns import marked, marked_by_onig, our_matches, random_pattern, random_text, views

from tokmill.errors import TokmillError
from tokmill.pattern import NAMED, to_onig
from tokmill.pattern.disputed import is_disputed
from tokmill.pattern.parser import parse
from tokmill.pattern.tree import may_be_empty
from tokmill.spec import Pattern

BRANCHES = [branch for pattern in NAMED.values() for branch in pattern.source.split("|")]
FRAGMENTS = [
    *"\\\\\\[[]](){}{}?*+|^$.--&~:,#<>=!'012 \nabeikpsuxzAPQZé\0ß",
    "(?",
    "(?i)",
    "(?x)",
    "&&",
    "[:",
    ":]",
    "[^",
]
SLOW_SECONDS = 5


def mutant(chance: random.Random) -> Pattern:
    dialect = chance.choice(["onig", "tiktoken", "python"])
    source = chance.choice(BRANCHES) if chance.random() < 0.1 else random_pattern(chance, dialect, depth=1)
    source = source[: chance.randint(3, 40)]
    for _ in range(chance.randint(1, 3)):
        at = chance.randint(0, len(source))
        insert = chance.choice([chance.choice(FRAGMENTS)] * 3 + ["", source[chance.randint(0, at) : at]])
        source = source[:at] + insert + source[at + chance.randint(0, 1) :]
    return Pattern(source, dialect)


def outcome(pattern: Pattern, texts: list[str]) -> str:
    try:
        saved = to_onig(pattern)
        ours = [our_matches(pattern, text) for text in texts]
    except TokmillError as error:
        return type(error).__name__
    is_nullable = may_be_empty(parse(pattern))
    if is_nullable and pattern.dialect == "tiktoken":
        return "no reference"  # tiktoken panics on an empty match
    if is_disputed(pattern):
        return "no reference"
    try:
        expected, view = views(pattern, texts)
    except Exception:
        return "no reference"
    for text, answer, results in zip(texts, expected, ours, strict=True):
        assert all(view(text, matches) == answer for matches in results), f"differs on {text!r}"
        assert is_nullable or marked_by_onig(saved, text) == marked(text, results[0]), f"saved, {text!r}"
    return "same matches"


def main(seconds: int = 600, seed: int = 0) -> int:
    warnings.simplefilter("ignore")
    chance, outcomes, deadline = random.Random(seed), Counter[str](), time.process_time() + seconds
    while time.process_time() < deadline:
        pattern, started = mutant(chance), time.process_time()
        texts = [*(random_text(chance) for _ in range(6)), pattern.source[:16] or "a"]
        try:
            result = outcome(pattern, texts)
            assert time.process_time() - started < SLOW_SECONDS, "slow"
        except Exception as error:
            result = "fault"
            print(f"{pattern.dialect} {pattern.source!r}: {error!r}", flush=True)
        outcomes[result] += 1
    print(dict(outcomes))
    return int("fault" in outcomes)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
