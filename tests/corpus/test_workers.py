import itertools
import threading

import pytest

from tokmill.corpus.workers import WAITING_JOBS, share_out


@pytest.mark.parametrize("threads", [1, 2, 9])
def test_each_job_is_done_once_and_drawn_by_the_caller(threads):
    done, drawers = [], set()
    share_out((drawers.add(threading.get_ident()) or job for job in range(500)), done.extend, threads)
    assert sorted(done) == list(range(500))
    assert drawers == {threading.get_ident()}


def test_a_failure_ends_an_endless_stream():
    jobs = itertools.count()

    def work(own):
        raise ZeroDivisionError(next(own))

    with pytest.raises(ZeroDivisionError):
        share_out(jobs, work, 3)
    assert next(jobs) <= WAITING_JOBS + 2 * 3 + 1


def test_an_interrupt_stops_the_threads_before_they_finish_their_work():
    threads, finished = set(), []

    def jobs():
        yield from range(20)
        raise KeyboardInterrupt

    def work(own):
        threads.add(threading.current_thread())
        finished.append(list(own))

    with pytest.raises(KeyboardInterrupt):
        share_out(jobs(), work, 3)
    for thread in list(threads):
        thread.join()
    assert not finished
