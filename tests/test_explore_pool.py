"""The worker processes: a slow call never holds up a newer one."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest
from browsers import until

from strategies import InputError
from strategies.explore.pool import Pool, SupersededError

BUSY = """
import os, pathlib
try:
    pathlib.Path(folder, "started").write_text(str(os.getpid()))
    {work}
finally:
    pathlib.Path(folder, "unwound").touch()
"""


@pytest.fixture
def pool():
    with ThreadPoolExecutor() as threads, closing(Pool(time.time)) as pool:
        pool.later = partial(threads.submit, pool.run)
        yield pool


def start_endless(pool, folder, work):
    """A call that never returns, and the id of its process once it is running."""
    endless = pool.later("a", 1, partial(exec, BUSY.format(work=work), {"folder": str(folder)}))
    started = folder / "started"
    return endless, int(until(lambda: started.exists() and started.read_text(), "the call"))


def test_a_newer_call_cancels_the_older_whose_worker_lives_on(pool, tmp_path):
    endless, worker = start_endless(pool, tmp_path, "while True: abs(1)")
    assert pool.run("b", 1, os.getpid) != worker
    assert not endless.done()
    assert pool.run("a", 2, partial(abs, -2)) == 2
    assert isinstance(endless.exception(), SupersededError)
    until((tmp_path / "unwound").exists, "the call to unwind")
    until(lambda: any(w.process.pid == worker and w.job is None for w in pool._workers), "reuse")


def test_a_call_that_cannot_be_interrupted_is_ended(pool, tmp_path):
    deaf = "import signal, time; signal.signal(signal.SIGINT, signal.SIG_IGN); time.sleep(1e6)"
    endless, worker = start_endless(pool, tmp_path, deaf)
    process = next(w.process for w in pool._workers if w.process.pid == worker)
    assert pool.run("a", 2, os.getpid) != worker
    assert isinstance(endless.exception(), SupersededError)
    until(lambda: process.poll() is not None, "the worker to end")


def test_a_request_that_arrives_late_is_dropped(pool):
    assert pool.run("a", 5, partial(abs, -5)) == 5
    with pytest.raises(SupersededError):
        pool.run("a", 4, partial(abs, -4))


def test_a_failure_is_an_error_for_its_own_request_alone(pool):
    with pytest.raises(InputError, match="failed with ZeroDivisionError"):
        pool.run("a", 1, partial(divmod, 1, 0))
    with pytest.raises(InputError, match="process ended"):
        pool.run("a", 2, partial(os._exit, 1))
    assert pool.run("a", 3, partial(abs, -3)) == 3
