"""Many independent replications, run on any executor.

Results are combined in the order in which the replications were submitted, not in which they
finish, so the number of workers never changes an answer.
"""

from __future__ import annotations

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from scipy.special import stdtrit

from strategies.errors import InputError
from strategies.simulation import runs
from strategies.simulation.process import Process

MAX_FAILURES = 2e10
MAX_TRAYS = 50_000_000
REPLICATIONS = 32
"""The least number to run. With fewer, rare long blockings make the interval too narrow."""

_SHORTEST_RUN_FAILURES = 20_000
_LONGEST_RUN_FAILURES = 2_000_000
_IN_FLIGHT = 1024

Progress = Callable[[str, int, int], None]
"""Called with what is being done, how many parts are finished, and how many there are."""
T = TypeVar("T")


class Estimate:
    """Running means over replications, and the 95% interval of the share of kept work."""

    def __init__(self, run_h: float) -> None:
        self.run_h, self.count, self.interrupted = run_h, 0, False
        self.means: dict[str, float] = {}
        self._squares = 0.0

    def add(self, sample: dict[str, float]) -> None:
        """Count one more replication, by Welford's update of the mean and the variance."""
        old, count = self.means or sample, self.count + 1
        new = {name: old[name] + (value - old[name]) / count for name, value in sample.items()}
        squares = self._squares + (sample["kept"] - old["kept"]) * (sample["kept"] - new["kept"])
        self.means, self.count, self._squares = new, count, squares

    @property
    def half_width(self) -> float:
        if self.count < 2:
            return math.inf
        spread = math.sqrt(max(self._squares, 0) / (self.count - 1) / self.count)
        return float(stdtrit(self.count - 1, 0.975)) * spread


def estimate(
    process: Process,
    *,
    seed: int,
    hours: float | None,
    half_width: float,
    executor: Executor,
    progress: Progress | None,
) -> Estimate:
    """Run for `hours` in all, or else until the interval is narrow enough. Ctrl-C ends it early."""
    rate, count = process.failures_per_h, REPLICATIONS
    if hours is None:
        run_h = max(4 * process.warm_up_h, _SHORTEST_RUN_FAILURES / rate if rate else 1e6)
    else:
        check_size(process, hours, "hours: that")
        longest_h = max(_LONGEST_RUN_FAILURES / rate if rate else hours, 4 * process.warm_up_h)
        count = max(count, math.ceil(hours / longest_h))
        run_h = hours / count
    check_size(process, count * (run_h + process.warm_up_h), "settling these repair times")
    found, run = Estimate(run_h), partial(runs.steady_run, process, run_h, seed)
    try:
        while found.count < count:
            for sample in in_order(executor, run, range(found.count, count)):
                found.add(sample)
                if progress:
                    progress("Simulating", found.count, count)
            if hours is None and found.half_width > half_width:
                ratio = min(found.half_width / half_width, 1e100)
                count = math.ceil(1.2 * count * ratio**2)
                check_size(process, count * (run_h + process.warm_up_h), "precision: reaching it")
    except KeyboardInterrupt:
        if found.count < 2:
            raise
        found.interrupted = True
    return found


def check_size(process: Process, hours: float, what: str) -> None:
    """Refuse a simulation that is too large. `what` begins the message, and names the cause."""
    if (trays := process.blocks * process.trays) > MAX_TRAYS:
        raise InputError(f"cluster: {trays:,} trays; the simulator's limit is {MAX_TRAYS:,}")
    if (failures := hours * process.failures_per_h) > MAX_FAILURES:
        raise InputError(
            f"{what} would take about {failures:.1e} simulated failures, and the limit is "
            f"{MAX_FAILURES:.0e}; ask for less"
        )


def in_order(executor: Executor, task: Callable[[int], T], indices: Iterable[int]) -> Iterator[T]:
    """Like `executor.map`, but with a limit on the tasks that are submitted and not yet read."""
    pending: deque[Future[T]] = deque()
    try:
        for index in indices:
            pending.append(executor.submit(task, index))
            if len(pending) >= _IN_FLIGHT:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


@contextmanager
def workers(executor: Executor | None, count: int | None = None) -> Iterator[Executor]:
    """The caller's executor, or threads on every core; compiled code runs without the GIL."""
    if executor is not None:
        yield executor
        return
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    pool = ThreadPoolExecutor(count or cores)
    try:
        yield pool
    finally:
        # After Ctrl-C a thread may still be compiling or simulating, and nobody needs its result.
        pool.shutdown(wait=False, cancel_futures=True)
