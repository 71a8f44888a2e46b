"""How long jobs of a given length take to finish, and how long they stall."""

from __future__ import annotations

import math
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np

from strategies.arrays import Floats
from strategies.simulation import campaign, runs
from strategies.simulation.campaign import Estimate, Progress
from strategies.simulation.process import Process


@dataclass(frozen=True, slots=True, kw_only=True)
class Quantile:
    """A quantile of a simulated time.

    Attributes
    ----------
    hours, interval_h
        The estimate and its 95% interval, whose upper end is infinite if runs were too few.
    """

    hours: float
    interval_h: tuple[float, float]


@dataclass(frozen=True, slots=True, kw_only=True)
class RunLength:
    """How long jobs of a given length take.

    Attributes
    ----------
    work_h, runs
        The hours of undisturbed computing that each job needs, and the number of jobs timed.
    finish, longest_stall
        The "p50", "p90" and "p99" `Quantile` of the time to finish, and of the longest stall.
    """

    work_h: float
    runs: int
    finish: Mapping[str, Quantile]
    longest_stall: Mapping[str, Quantile]


def time_jobs(
    process: Process,
    steady: Estimate,
    work_h: float,
    count: int,
    seed: int,
    executor: Executor,
    progress: Progress | None,
) -> RunLength | None:
    typical_h = work_h / steady.means["kept"] + process.warm_up_h
    campaign.check_size(process, count * typical_h, f"work: {count:,} runs of it")
    run = partial(runs.finishing_run, process, work_h, 100 * typical_h, seed)
    done: list[tuple[float, float]] = []
    try:
        for outcome in campaign.in_order(executor, run, range(count)):
            done.append(outcome)
            if progress:
                progress("Timing jobs", len(done), count)
    except KeyboardInterrupt:
        steady.interrupted = True
    if not done:
        return None
    finish, stall = (_quantiles(np.sort(column)) for column in np.array(done).T)
    return RunLength(work_h=work_h, runs=len(done), finish=finish, longest_stall=stall)


def _quantiles(ordered: Floats) -> dict[str, Quantile]:
    """P50, P90 and P99 of a sorted sample, with distribution-free 95% intervals.

    The number of runs below a quantile is binomial, which gives the ranks of an interval's ends.
    """
    from scipy.stats import binom

    padded, found = np.r_[0.0, ordered, math.inf], {}
    for percent in (50, 90, 99):
        low, high = (int(binom.ppf(q, len(ordered), percent / 100)) for q in (0.025, 0.975))
        found[f"p{percent}"] = Quantile(
            hours=float(padded[math.ceil(len(ordered) * percent / 100)]),
            interval_h=(float(padded[low]), float(padded[high + 1])),
        )
    return found
