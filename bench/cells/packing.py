"""JSON Lines to shards on disk. Each library runs as a whole command, so the clock takes in the start of Python."""

import json
import os
import shutil

import numpy as np
import zstandard

from bench.cell import ALL_CORES, Cell, Timed, command, python
from bench.libraries import OURS

END = 50256
# Only tokmill checksums its shards and waits until they are on the disk.
SCRIPTS = {
    "datatrove": """
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.tokens import DocumentTokenizer
from loguru import logger
logger.disable("datatrove")
stage = DocumentTokenizer(out, vocabulary, eos_token="<|endoftext|>", shuffle_documents=False, batch_size=1000)
LocalPipelineExecutor([JsonlReader(os.path.dirname(corpus)), stage], logging_dir=out + "/logs").run()
""",
    # The corpus is read while the library loads, and then each core encodes a share of it to a shard of its own. It
    # is quicker than the library's own reader of JSON Lines, `encode_files`, whose result needs the import of awkward.
    "gigatoken": """
import mmap, threading
os.environ["OPENBLAS_NUM_THREADS"] = "1"
def read():
    global data
    file = open(corpus, "rb")
    data = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    if corpus.endswith(".zst"):
        packed, data = data, mmap.mmap(-1, zstandard.frame_content_size(data), mmap.MAP_PRIVATE)
        data.madvise(mmap.MADV_HUGEPAGE)
        zstandard.ZstdDecompressor().stream_reader(packed).readinto(data)
if corpus.endswith(".zst"):
    import zstandard
(reader := threading.Thread(target=read)).start()
import gigatoken, msgspec, numpy as np
class Record(msgspec.Struct):
    text: str
tokenizer = gigatoken.Tokenizer.from_tiktoken(ranks, "gpt2") if ranks else gigatoken.Tokenizer(vocabulary)
encode, decode, marker = tokenizer.backend.encode, msgspec.json.Decoder(Record).decode, END.to_bytes(2, "little")
reader.join()
cores = len(os.sched_getaffinity(0))
share = next((share for share in range(1, cores) if not os.fork()), 0)
start, stop = (n and data.find(b"\\n", len(data) * n // cores - 1) + 1 for n in (share, share + 1))
with open(f"{out}/{share:04}.ds", "wb", buffering=1 << 20) as shard:
    data.seek(start)
    while data.tell() < stop:
        shard.write(encode(decode(data.readline()).text).astype(np.uint16))
        shard.write(marker)
if share:
    os._exit(0)
for _ in range(1, cores):
    os.wait()
""",
    # One thread reads, another writes, and the library encodes on all cores. It needs no NumPy.
    "fastokens": """
import io, msgspec
from concurrent.futures import ThreadPoolExecutor
from fastokens import _native
class Record(msgspec.Struct):
    text: str
def read():
    return [record.text for record in decode(file.read(1 << 22) + file.readline())]
def write(ids, bounds):
    narrow, bounds = bytearray(len(ids) // 2), memoryview(bounds).cast("Q")
    narrow[::2], narrow[1::2] = ids[::4], ids[1::4]
    view, marker = memoryview(narrow), END.to_bytes(2, "little")
    shard.write(marker.join([*(view[2 * a : 2 * b] for a, b in zip(bounds, bounds[1:])), b""]))
decode, file, shard = msgspec.json.Decoder(Record).decode_lines, open(corpus, "rb"), open(out + "/0.ds", "wb")
if corpus.endswith(".zst"):
    import zstandard
    file = io.BufferedReader(zstandard.open(file), 1 << 20)
with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(1) as writer, shard:
    ahead = reader.submit(read)
    tokenizer = _native.Tokenizer.from_file(vocabulary)
    while texts := ahead.result():
        ahead = reader.submit(read)
        writer.submit(write, *tokenizer.encode_batch_flat(texts))
    writer.shutdown()
""",
}


def write_corpus(path, texts):
    lines = "".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in texts).encode()
    path.parent.mkdir()
    path.write_bytes(zstandard.compress(lines) if path.suffix == ".zst" else lines)
    return path


def run(task, corpus, out):
    if task.library == OURS:
        command("pack", corpus, "-t", task.files["source"], "-o", out, "--format", "datatrove")
    else:
        out.mkdir()
        values = str(corpus), str(out), task.files["json"], task.files.get("ranks"), END
        python(f"import os; corpus, out, vocabulary, ranks, END = {values!r}{SCRIPTS[task.library]}")
    return out


def documents(out):
    ids = np.concatenate([np.fromfile(path, "<u2") for path in sorted(out.glob("*.ds"))])
    return np.split(ids, np.flatnonzero(ids == END)[:-1] + 1)


def pack(task):
    name = f"corpus{task.options['suffix']}"
    # So that the library's files, and the vocabulary, have been seen before.
    shutil.rmtree(run(task, write_corpus(task.scratch / "first" / name, ["a"]), task.scratch / "out"))
    corpus = write_corpus(task.scratch / "input" / name, task.items)
    with corpus.open("rb") as file:
        os.fsync(file.fileno())
    return Timed(lambda: run(task, corpus, task.scratch / "out"), documents)


def cells(inputs):
    common = {"files": inputs.vocabulary("gpt2").files, "cores": ALL_CORES, "screened": False}
    for text in inputs.texts("prose"):
        for suffix in ".jsonl", ".jsonl.zst":
            for rival, peers, goal in ("datatrove", ["datatrove"], 10), ("script", ["gigatoken", "fastokens"], 2):
                # datatrove is slow. A part of the text is to its advantage, since tokmill's start then weighs more.
                items = inputs.documents(text, 16) if rival == "datatrove" else inputs.documents(text)
                options = {"items": items, "options": {"suffix": suffix}, "goal": goal, **common}
                yield Cell(f"pack/{suffix[1:]}/{rival}", pack, peers, peers[0], **options)
