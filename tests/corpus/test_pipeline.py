import itertools
import threading
import time

import pytest

from tokmill.corpus.blocks import BLOCK_BYTES
from tokmill.corpus.pipeline import BYTES_AHEAD_PER_THREAD, run_in_order

THREADS = pytest.mark.parametrize("threads", [1, 2, 9])


def sized(items):
    return ((item, BLOCK_BYTES if item % 3 else 1) for item in items)


def unevenly(item):
    time.sleep(0.002 if item % 7 == 0 else 0)
    return item


@THREADS
def test_results_are_consumed_in_order(threads):
    consumed = []
    run_in_order(sized(range(200)), unevenly, consumed.append, threads)
    assert consumed == list(range(200))


@THREADS
@pytest.mark.parametrize("stage", ["reading", "work", "consuming"])
def test_the_earliest_error_is_raised_after_all_before_it_is_consumed(threads, stage):
    def step(name, item):
        if item > 15 or (item == 15 and name == stage):
            raise ValueError(item)
        return unevenly(item)

    consumed, items = [], (step("reading", item) for item in itertools.count())
    with pytest.raises(ValueError, match="15"):
        run_in_order(sized(items), lambda n: step("work", n), lambda n: consumed.append(step("consuming", n)), threads)
    assert consumed == list(range(15))


def test_reading_waits_for_a_slow_item():
    read, ahead = [], []

    def work(item):
        if item == 0:
            time.sleep(0.1)
            ahead.append(len(read))

    run_in_order((read.append(item) or (item, BLOCK_BYTES) for item in range(100)), work, id, 2)
    assert ahead[0] <= 2 * BYTES_AHEAD_PER_THREAD // BLOCK_BYTES + 1


def test_an_interrupt_does_not_wait_for_long_work_whose_result_is_then_dropped():
    started, released, workers, consumed = threading.Event(), threading.Event(), [], []

    def items():
        yield 0, BLOCK_BYTES
        started.wait()
        raise KeyboardInterrupt

    def work(item):
        workers.append(threading.current_thread())
        started.set()
        released.wait()

    with pytest.raises(KeyboardInterrupt):
        run_in_order(items(), work, consumed.append, 2)
    released.set()
    workers[0].join()
    assert not consumed
