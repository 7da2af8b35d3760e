"""Compares tokmill with each real vocabulary's reference library, and writes the table in docs/vocabularies.md.

    python tools/conformance.py [NAME ...] [--fraction 0.01] [--write]

The references are slow, so digests of their results are kept in tokmill's cache folder.
"""

import argparse
import functools
import hashlib
import os
import re
import sys
from array import array
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))
os.environ.update(TOKENIZERS_PARALLELISM="false", HF_HUB_DISABLE_PROGRESS_BARS="1")

import hard_texts  # noqa: E402
import outside  # noqa: E402
import references  # noqa: E402

from tokmill.engine.cache import cache_folder  # noqa: E402
from tokmill.formats.atomic import write_files  # noqa: E402

PAGE = ROOT / "docs" / "vocabularies.md"
TABLE = re.compile(r"(?<=<!-- conformance -->\n).*?(?=<!-- /conformance -->)", re.DOTALL)
SUITES = ("prose", "code", "multi", "chat", "normalization", "random", "code points")
BLOCKS = 200  # a suite's texts are dealt into this many; a fraction takes the first few
DIGEST = 8
DEPARTS = bytes(DIGEST)


@functools.lru_cache(maxsize=len(SUITES))
def texts_of(suite):
    if suite == "normalization":
        return hard_texts.normalization_inputs()
    if suite == "random":
        return hard_texts.random_texts(100_000, seed=1) + hard_texts.runs(100)
    if suite == "code points":
        return [text for form in hard_texts.CONTEXTS for text in hard_texts.in_context(form, hard_texts.CODE_POINTS)]
    return outside.corpus(suite)


def digest(ids, decoded):
    return hashlib.sha256(array("I", ids).tobytes() + decoded.encode()).digest()[:DIGEST]


def expected(name, texts):
    """For each text, a digest of the reference's ids and of their decoding."""
    vocabulary = references.VOCABULARIES[name]
    key = hashlib.sha256(repr((name, version(vocabulary.library), texts)).encode()).hexdigest()
    path = Path(cache_folder(), "conformance", key)
    if not path.exists():
        reference, controls = references.reference(name), references.control_ids(name)
        results = map(reference.encode, texts)
        digests = (digest(ids, reference.decode(ids)) if controls.isdisjoint(ids) else DEPARTS for ids in results)
        write_files({path: b"".join(digests)})
    stored = path.read_bytes()
    return [stored[start : start + DIGEST] for start in range(0, len(stored), DIGEST)]


def compare(name, blocks):
    tokenizer, controls, counts = references.ours(name), references.control_ids(name), Counter()
    for suite in SUITES:
        for block in range(blocks):
            texts = texts_of(suite)[block::BLOCKS]
            results = tokenizer.encode_batch(texts, special="text", threads=1).tolist()
            for text, ids, wanted in zip(texts, results, expected(name, texts), strict=True):
                counts.update(texts=1, bytes=len(text.encode()), departures=wanted == DEPARTS)
                if not (
                    controls.isdisjoint(ids) if wanted == DEPARTS else digest(ids, tokenizer.decode(ids)) == wanted
                ):
                    counts["differences"] += 1
                    if counts["differences"] <= 5:
                        print(f"{name}, {suite}: {references.first_difference(name, text)}", flush=True)
    vocabulary = references.VOCABULARIES[name]
    row = (
        f"| {vocabulary.title} | {vocabulary.kind} | {len(tokenizer):,} "
        f"| {vocabulary.library} {version(vocabulary.library)} | {counts['texts']:,} | {counts['bytes'] / 1e6:,.0f} "
        f"| {counts['departures']:,} | {counts['differences']:,} |"
    )
    print(row, flush=True)
    return row, counts["differences"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(references.VOCABULARIES)}")
    parser.add_argument("--fraction", type=float, default=1.0, help="the share of the texts to compare")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes")
    parser.add_argument("--write", action="store_true", help="write the table even after a partial run")
    options = parser.parse_args()
    if unknown := set(options.names) - references.VOCABULARIES.keys():
        parser.error(f"no vocabulary {unknown.pop()!r}")
    if not outside.DATA.is_dir():
        parser.error(f"no data at {outside.DATA}; set TOKMILL_DATA")
    blocks = min(BLOCKS, max(1, round(options.fraction * BLOCKS)))
    head = "| vocabulary | format | ids | reference | texts | MB | departures | differences |\n"
    head += "|---|---|--:|---|--:|--:|--:|--:|\n"
    print(head, end="", flush=True)
    with ProcessPoolExecutor(options.jobs) as pool:
        results = list(pool.map(functools.partial(compare, blocks=blocks), options.names or references.VOCABULARIES))
    if options.write or (blocks == BLOCKS and not options.names):
        table = head + "".join(f"{row}\n" for row, _ in results)
        if blocks < BLOCKS:
            table += f"\nThis run took {blocks / BLOCKS:.1%} of the texts.\n"
        PAGE.write_text(TABLE.sub(lambda _: table, PAGE.read_text(encoding="utf-8")), encoding="utf-8")
    return int(any(differences for _, differences in results))


if __name__ == "__main__":
    sys.exit(main())
