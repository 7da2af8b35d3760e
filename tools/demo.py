"""Trains three vocabularies on tokmill's own manual, and shows what they do. It needs no network."""

import sysconfig
import time
from pathlib import Path

import rich

import tokmill

ROOT = Path(__file__).resolve().parents[1]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TEXT = "Every special token has one id.<|endoftext|>Zebras 🦓"

for model, options in {"word": {}, "char": {}, "bpe": {"vocab_size": 1000}}.items():
    tok = tokmill.train(files=MANUAL, model=model, **options)
    ids = tok.encode(TEXT, special="parse")
    print(f"\nA {model} vocabulary of {len(tok):,} tokens, with the specials {dict(tok.specials)}:\n")
    rich.print(tok.show(TEXT))
    print(f"Decoded: {tok.decode(ids)}")

print("\nThe spelling of a special token is never taken for it by accident:\n")
try:
    tok.encode(TEXT)
except tokmill.SpecialTokenError as error:
    print(f"SpecialTokenError: {error}")

sources = [path.read_text("utf-8") for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))]
megabytes = sum(len(source.encode()) for source in sources) / 1e6
tok.encode_batch([TEXT], special="text")  # imports NumPy, off the clock
start = time.perf_counter()
batch = tok.encode_batch(sources, special="text", threads=1)
seconds = time.perf_counter() - start
print(f"\nOne pass over {megabytes:.1f} MB of Python's own source, on one core:")
print(f"{len(batch.ids):,} ids in {seconds * 1000:.0f} ms, {megabytes / seconds:.0f} MB/s")
