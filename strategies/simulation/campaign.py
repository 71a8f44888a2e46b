"""Many independent replications, run on any executor.

Results are combined in the order in which the replications were submitted, not in which they
finish, so the number of workers never changes an answer.
"""

from __future__ import annotations

import math
import os
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from scipy.special import stdtrit

from strategies.errors import InputError
from strategies.scenario.hours import WEEK_H
from strategies.simulation import runs
from strategies.simulation.process import Process

MAX_FAILURES = 2e10
MAX_DRAINED_BLOCKS = 1e11
MAX_TRAYS = 50_000_000
REPLICATIONS = 32
"""The least number to run. With fewer, rare long blockings make the interval too narrow."""

_SHORTEST_RUN_FAILURES = 20_000
_LONGEST_RUN_FAILURES = 2_000_000
_LEAST_STORMS_IN_A_RUN = 4
_LEAD_TIMES_IN_A_RUN = 100
_IN_FLIGHT = 1024

Progress = Callable[[str, int, int], None]
"""Called with what is being done, how many parts are finished, and how many there are."""
T = TypeVar("T")


class Estimate:
    """Running means over replications, and the 95% interval of the share of kept work.

    With storms, most of the scatter is in how much storm each replication happened to get. That
    has a known mean, `storm_share`, so it serves as a control variate: each mean is corrected by
    its regression on the share of storm.

    Deep shortages of parts are slow and rare, so a few replications hold most of their cost. If the
    samples are so `skewed`, the interval is widened by the first Edgeworth term of Student's t.
    """

    def __init__(
        self, run_h: float, storm_share: float | None = None, *, skewed: bool = False
    ) -> None:
        self.run_h, self.count, self.interrupted = run_h, 0, False
        self._storm_share, self._skewed = storm_share, skewed
        self._means: dict[str, float] = {}
        self._kept_squares = self._kept_cubes = 0.0
        self._with_storm: dict[str, float] = defaultdict(float)

    def add(self, sample: dict[str, float]) -> None:
        """Count one more replication, by Welford's update of means and sums of products."""
        old, count = self._means or sample, self.count + 1
        new = {name: old[name] + (value - old[name]) / count for name, value in sample.items()}
        squares = (sample["kept"] - old["kept"]) * (sample["kept"] - new["kept"])
        step = new["kept"] - old["kept"]
        self._kept_cubes += step * (squares * (count - 2) - 3 * self._kept_squares)
        storm = sample.get("storm_hours", 0) - new.get("storm_hours", 0)
        for name, value in sample.items():
            self._with_storm[name] += (value - old[name]) * storm
        self._means, self.count, self._kept_squares = new, count, self._kept_squares + squares

    @property
    def _controlled(self) -> bool:
        """A regression needs the whole least number of replications, and some spread."""
        enough = self.count >= REPLICATIONS and self._with_storm["storm_hours"] > 0
        return self._storm_share is not None and enough

    @property
    def _excess_storm(self) -> float:
        return self._means["storm_hours"] - (self._storm_share or 0)

    @property
    def means(self) -> dict[str, float]:
        if not self._controlled:
            return self._means
        shift = self._excess_storm / self._with_storm["storm_hours"]
        corrected = {name: m - shift * self._with_storm[name] for name, m in self._means.items()}
        return {name: max(corrected[name], min(mean, 0.0)) for name, mean in self._means.items()}

    @property
    def half_width(self) -> float:
        if self.count < 2:
            return math.inf
        squares, freedom, scale = self._kept_squares, self.count - 1, 1 / self.count
        if self._controlled:
            spread = self._with_storm["storm_hours"]
            squares, freedom = squares - self._with_storm["kept"] ** 2 / spread, freedom - 1
            scale += self._excess_storm**2 / spread
        quantile = float(stdtrit(freedom, 0.975))
        if self._skewed and (cube := self._kept_squares**1.5) > 0:
            quantile += abs(self._kept_cubes) / cube * (2 * quantile**2 + 1) / 6
        return quantile * math.sqrt(max(squares, 0) / freedom * scale)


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
    rate, count = process.events_per_h, REPLICATIONS
    if hours is None:
        run_h = max(4 * process.warm_up_h, _SHORTEST_RUN_FAILURES / rate if rate else 1e6)
        run_h = max(run_h, _LEAST_STORMS_IN_A_RUN * process.storm_cycle_h)
        if process.lead_h:
            affordable_h = _LONGEST_RUN_FAILURES / 4 / rate
            run_h = max(run_h, min(_LEAD_TIMES_IN_A_RUN * process.lead_h, affordable_h))
        if process.inputs.week and run_h < math.inf:  # Part of a week would add to the scatter.
            run_h = math.ceil(run_h / WEEK_H) * WEEK_H
    else:
        check_size(process, hours, "hours: that")
        longest_h = max(_LONGEST_RUN_FAILURES / rate if rate else hours, 4 * process.warm_up_h)
        count = max(count, math.ceil(hours / longest_h))
        run_h = hours / count
    slow = "repair times" + (" and repair.stock.lead_time" if process.lead_h else "")
    slow += " and [simulation.resize]" if process.shapes.resize else ""
    check_size(process, count * (run_h + process.warm_up_h), f"settling these {slow}")
    storm = process.inputs.storm
    found = Estimate(run_h, storm.share.item() if storm else None, skewed=process.lead_h > 0)
    run = partial(runs.steady_run, process, run_h, seed)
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
    check_drain(process, hours, what)


def check_drain(process: Process, hours: float, what: str) -> None:
    """Refuse a run in which the maintenance drain would move too many blocks."""
    drained = process.inputs.cluster.zones * process.drained_blocks
    if (swaps := hours * process.moves_per_h * drained) > MAX_DRAINED_BLOCKS:
        raise InputError(
            f"{what} would drain about {swaps:.1e} blocks, and the limit is "
            f"{MAX_DRAINED_BLOCKS:.0e}; ask for less, or lengthen maintenance.lasts"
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
