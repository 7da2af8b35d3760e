"""Life in a long-running process: threads, other processes, interruptions and memory."""

import collections
import contextlib
import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest
from small_files import LINES, tokenizer_json, write
from small_tokenizers import KINDS, PART, expected, pair, prose

import tokmill

MB = 1 << 20
# A sanitizer holds freed memory back.
measures_memory = pytest.mark.skipif(
    not os.path.exists("/proc/self/statm") or "asan" in os.environ.get("LD_PRELOAD", ""),
    reason="needs Linux's count of resident memory",
)


def resident():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@pytest.mark.parametrize("kind", KINDS)
def test_eight_threads_on_one_tokenizer_give_the_ids_of_one(kind):
    tok, texts = pair(kind)[0], [*LINES, *(prose(5000, seed) for seed in range(3))]
    wanted, together = [expected(kind, text) for text in texts], threading.Barrier(8)

    def work(_):
        together.wait()
        for _ in range(4):
            assert [tok.encode(text) for text in texts] == wanted
            assert tok.encode_batch(texts * 4).tolist() == wanted * 4
            assert [span[0] for span in tok.spans(texts[-1])] == wanted[-1]
            with pytest.raises(tokmill.SpecialTokenError):
                tok.encode(texts[-1] + "<left>", special="error")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


@pytest.mark.parametrize("kind", KINDS)
def test_a_pickle_needs_neither_the_files_nor_the_cache(kind, tmp_path, monkeypatch):
    tok, text = pair(kind)[0], f"{LINES[2]} <left>"
    monkeypatch.setenv("TOKMILL_CACHE", str(tmp_path))
    for _ in ("built", "cached"):
        copy = pickle.loads(pickle.dumps(tok))
        assert copy.encode(text) == expected(kind, text)
        assert (copy.vocab, copy.roles) == (tok.vocab, tok.roles)


def test_a_spawned_process_takes_a_tokenizer_and_returns_batches_and_errors():
    tok = pair("bpe")[0]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(tok.encode, LINES[0]).result() == expected("bpe", LINES[0])
        assert pool.submit(tok.encode_batch, LINES).result().tolist() == [expected("bpe", line) for line in LINES]
        assert pool.submit(tok.encode, "a <left>", special="error").exception().token == "<left>"


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_process_may_fork_while_other_threads_encode():
    tok, text, stop = pair("bpe")[0], prose(PART), threading.Event()
    texts, wanted = [text] * 16, [expected("bpe", text)] * 16

    def keep_busy():
        while not stop.is_set():
            tok.encode_batch(texts, threads=3)

    def in_child():
        sys.exit(tok.encode_batch(texts, threads=3).tolist() != wanted)

    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(keep_busy)
        children = [multiprocessing.get_context("fork").Process(target=in_child, daemon=True) for _ in range(3)]
        try:
            for child in children:
                child.start()
                child.join(120)
        finally:
            stop.set()
    assert busy.exception() is None
    assert [child.exitcode for child in children] == [0] * 3


@contextlib.contextmanager
def interrupted_once_at_work(handler=signal.default_int_handler, every=0):
    """Ctrl-C, but by processor time, so that it comes during the work however busy the machine is."""
    before = signal.signal(signal.SIGVTALRM, handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, every or 0.05, every)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


@pytest.mark.parametrize("threads", [1, 3])
def test_an_interruption_ends_a_batch_and_its_threads(threads):
    tok, running = pair("wordpiece")[0], threading.active_count()
    texts = ["l" * PART] * 200_000  # minutes of work, with one id for each text
    with pytest.raises(KeyboardInterrupt) as caught, interrupted_once_at_work():
        tok.encode_batch([*texts, "<left>"], special="error", threads=threads)
    assert caught.value.__context__ is None, "the work went on until the last text was refused"
    assert threading.active_count() == running
    assert tok.encode(LINES[0]) == expected("wordpiece", LINES[0])


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("kind", ["bpe", "unigram"])
def test_an_interruption_ends_the_work_on_one_long_piece(kind, threads):
    tok, running = pair(kind)[0], threading.active_count()
    heard = collections.Counter()

    def on_the_fifth_in_one_call(number, frame):
        """An engine that listened only between pieces would hear two or three."""
        place = frame.f_code.co_name, frame.f_lasti
        heard[place] += place[0] in ("encode_texts", "attempt")
        if heard[place] == 5:
            heard[place] += 1
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), interrupted_once_at_work(on_the_fifth_in_one_call, every=0.001):
        tok.encode_batch(["l" * 20_000_000] * threads, threads=threads)
    assert threading.active_count() == running
    assert tok.encode(LINES[0]) == expected(kind, LINES[0])


def use_in_every_way(tok, text):
    tok.decode(tok.encode(text))
    tok.spans(text, words=True)
    tok.encode(text, special=tok.policy("text").within([(0, 3)]))
    tok.encode_batch([text, text], eos=True)[1]
    for wrong in ([text + "<left>"], [text, None]):
        with contextlib.suppress(tokmill.TokmillError):
            tok.encode_batch(wrong, special={"<word>"})


@measures_memory
@pytest.mark.parametrize("rounds", [5000, pytest.param(150_000, marks=pytest.mark.long)])
def test_calls_leave_no_memory_or_references_behind(rounds):
    tok, text = pair("bpe")[0], "the mill, 水车"

    def usage_after(count):
        for _ in range(count):
            use_in_every_way(tok, text)
        return resident(), sys.getallocatedblocks(), *map(sys.getrefcount, (tok, text, None))

    (memory, *counts), (later_memory, *later_counts) = usage_after(200), usage_after(rounds)
    assert later_memory - memory < 4 * MB
    assert later_counts == pytest.approx(counts, abs=500)


@measures_memory
@pytest.mark.parametrize("loads", [100, pytest.param(1000, marks=pytest.mark.long)])
def test_loads_leave_no_memory_or_files_behind(loads, tmp_path):
    path = write(tmp_path, {"tokenizer.json": tokenizer_json("bpe")})

    def usage_after(count):
        for _ in range(count):
            tokmill.load(path).encode(LINES[2])
        return resident(), len(os.listdir("/proc/self/fd"))

    (memory, files), (later_memory, later_files) = usage_after(10), usage_after(loads)
    assert later_memory - memory < 32 * MB
    assert later_files == files


@measures_memory
def test_the_memory_for_one_huge_piece_is_given_back():
    tok, text = pair("unigram")[0], "l" * (4 * MB)
    tok.count("mill")
    before = resident()
    tok.count(text)
    tok.encode(text, special=tok.policy("text").within([]))
    assert resident() - before < 48 * MB
