"""How far a queue for crews makes blocks with spare trays go out together.

`history` finds that variance from the slope of the outages on the tickets. With one or two crews it
gets about half of it, and on a zone of a dozen blocks several times too much. `congestion` knows it
far better, but only for `batch` visits with no tests, hours or storms. So both solve that simpler
zone at the same load, and their ratio corrects the real one.
"""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from strategies.arrays import Floats
from strategies.model.supply import congestion
from strategies.model.supply.pipeline import history, outages, timetable
from strategies.model.supply.pipeline.scenarios import Site
from strategies.model.supply.pipeline.stages import StageTimes, block_chain

_ONE_CREW, _PER_DOUBLING, _MOST_POWER = 0.75, 0.17, 1.5
"""Fitted to the simulator: the power of the ratio that carries over, which grows with the crews.
Above 1 it stands for a longer tail than the variance implies, so a ratio below 1 gets no more."""
_BUSY = 0.95, 0.99
"""The crews' shares of busy time between which this fades out, since it no longer helps."""
_OWN = 0.1, 1.0
"""It fades in as the queue's share of the variance, beside that of storms, grows between these."""
_STEP = 0.04
"""The ratio is found at loads whose logarithms are this far apart, which many cells then share."""
_SLIGHT, _NONE = 1e-3, 1e-9
"""Variances, as shares of the mean, below which the ratio tends to 1 and is not even found."""


def factor(table: Floats, site: Site, trays: int, on_duty: float, per_tray: bool) -> float:
    """For the `EXCESS` in a table of `history`, whose tickets may be `per_tray`."""
    rows = [outages.OUT, outages.EXCESS, history.TICKETS, history.AT_WORK]
    out, excess, tickets, at_work = (table[rows] @ table[outages.WEIGHT]).tolist()
    blocks, busy = round(site.queueing), at_work / on_duty
    if site.crews >= blocks or excess <= _NONE * out * blocks:
        return 1.0
    own = excess / (excess + _variance_from_storms(table) * site.blocks**2)
    if not (strength := np.interp(busy / site.crews, _BUSY, (1, 0)) * np.interp(own, _OWN, (0, 1))):
        return 1.0
    idle = blocks * math.exp(-tickets / blocks) if per_tray else blocks - tickets
    below, part = divmod(math.log(max(busy, 1e-12) / max(idle, 1e-3)) / _STEP, 1)
    low, high = (_log_ratio(blocks, site.crews, trays, site.spares, below + n) for n in (0, 1))
    log_ratio = low + part * (high - low)
    power = min(_ONE_CREW + _PER_DOUBLING * math.log2(site.crews), _MOST_POWER)
    return math.exp(strength * log_ratio * (power if log_ratio > 0 else min(power, 1)))


def _variance_from_storms(table: Floats) -> float:
    """That of a block's chance of being out, among the conditions of one time of the week."""
    step, (out, weight) = table[history.STEP].astype(np.int64), table[[outages.OUT, outages.WEIGHT]]
    means = np.bincount(step, weight * out) / np.maximum(np.bincount(step, weight), 1e-300)
    return float(weight @ (out - means[step]) ** 2)


@lru_cache(maxsize=4096)
def _log_ratio(blocks: int, crews: int, trays: int, spares: int, step: float) -> float:
    """Times are in units of a sound block's mean time between failures."""
    visit, count = math.exp(step * _STEP), np.arange(blocks + 1)
    cell = np.array([[1 / trays, visit, 0.0, 1.0, 1.0]])
    chance = congestion.solve(blocks, crews, trays, spares, cell)[0][0]
    mean = np.average(count, weights=chance)
    known = np.average((count - mean) ** 2, weights=chance) - mean * (1 - mean / blocks)
    slight = _SLIGHT * mean + 1e-300
    followed = _followed_excess(blocks, crews, trays, spares, visit)
    return math.log((max(known, 0) + slight) / (followed + slight))


def _followed_excess(blocks: int, crews: int, trays: int, spares: int, visit: float) -> float:
    site = Site(
        blocks=blocks,
        queueing=float(blocks),
        spares=spares,
        crews=crews,
        calm_rate=1 / trays,
        storm_rate=1 / trays,
        storm_share=0.0,
        regime_h=math.inf,
        work_rate=1 / visit,
        tests_rate=1 / visit,
        tested=0.0,
        ticket_rate=float(trays),
        undelayed=1.0,
        repair_h=visit,
        lead_h=math.inf,
        lasting=(1.0, 1.0),
        bins=0,
        tolerance=1e-8,
    )
    stages = StageTimes(visit, 0.0, visit, 0.0, shortest_tests_h=visit)
    chain, times = (
        block_chain(trays, spares, "batch", stages),
        timetable.round_the_clock(visit, math.inf),
    )
    return float(history.follow(chain, times, site)[0][outages.EXCESS, 0])
