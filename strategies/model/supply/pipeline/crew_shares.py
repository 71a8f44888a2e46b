"""How a zone's crews are shared among its tickets in each scenario of `history`. Compiled.

The loops over the scenarios are the innermost, so that the processor can take several at once. What
one loop leaves for the next is kept in a *queue*, an array with a column for each scenario.
"""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats
from strategies.jit import inner, inner_rows
from strategies.model.supply.pipeline.queueing import crews_at_work, next_excess, settled_share
from strategies.model.supply.pipeline.scenarios import ALL, EXCESS, UNQUEUED, URGENT, Site
from strategies.model.supply.pipeline.stages import URGENT_WORK, BlockChain

MEAN, VARIANCE, _COVARIANCE, _RAISED, _SERVED, _SLOPE, _EXCESS, _AHEAD, _SLOWING = range(9)
"""A queue's rows: those of `ticket_moments`, `_raised` and `crews_at_work`; the excess variance at
the start of the step and in its middle; and how much one more ticket slows the raising of
others."""
QUEUE_ROWS = 9
_ALL_SERVED = 1 - 1e-9


@inner_rows
def ticket_moments(
    chain: BlockChain, site: Site, now: Floats, count: int, kind: int, queue: Floats
) -> None:
    """Set a zone's mean tickets for a crew, and their variance and their covariance with those in
    tests if blocks were independent."""
    queued, squared, both, tests = queue[MEAN], queue[VARIANCE], queue[_COVARIANCE], queue[_RAISED]
    for at in range(count):
        queued[at] = squared[at] = both[at] = tests[at] = 0.0
    for state in range(len(chain.failed)):
        waiting, in_tests = chain.queued[state], chain.in_tests[state]
        if kind == ALL or chain.out[state]:
            _add(queued, waiting, now[state], count)
            _add(squared, waiting**2, now[state], count)
            _add(both, waiting * in_tests, now[state], count)
            _add(tests, in_tests, now[state], count)
    for at in range(count):
        squared[at] = site.queueing * (squared[at] - queued[at] ** 2)
        both[at] = site.queueing * (both[at] - queued[at] * tests[at])
        queued[at] *= site.queueing


@inner
def _add(total: Floats, factor: float, row: Floats, count: int) -> None:
    if factor:
        for at in range(count):
            total[at] += factor * row[at]


@inner_rows
def share_out_crews(
    chain: BlockChain,
    site: Site,
    now: Floats,
    calm: int,
    count: int,
    step_h: float,
    working: float,
    rates: Floats,
    queues: Floats,
) -> None:
    """Slow each hands-on transition by its chance of having a crew, and step the excess variances.

    Blocks that are out go first, so they queue only among themselves, and the rest get the crews
    that are left. Each queue is judged at its mean length over the step. `queues` is a buffer of
    three: one for each kind of ticket, and one to work in.
    """
    for kind in range(2 if site.spares else 1):
        queue, excess = queues[kind], now[EXCESS[kind] :]
        others = site.work_rate * working, site.tests_rate, site.tested
        ticket_moments(chain, site, now, count, kind, queue)
        _raised(chain, site, now, rates, count, kind, queue[_RAISED])
        for at in range(count):
            queue[_SERVED, at] = queue[_SLOPE, at] = 1.0
            queue[_EXCESS, at] = excess[0, at]
            slowing = site.ticket_rate * (site.calm_rate if at < calm else site.storm_rate)
            if site.spares and kind == URGENT:
                slowing = queue[_RAISED, at] / max(site.queueing - queue[MEAN, at], 1e-6)
            queue[_SLOWING, at] = slowing
        if working:
            _judge_midway(queue, excess, site.crews, count, others, step_h)
        for at in range(count):
            excess[0, at], excess[1, at], excess[2, at] = _excess_after(
                queue, excess, at, others, step_h
            )
    every, finishing = queues[min(site.spares, ALL)], site.work_rate * working
    for at in range(0 if site.spares else count):
        change = every[_RAISED, at] / site.queueing - finishing * now[UNQUEUED, at]
        now[UNQUEUED, at] += change * step_h * settled_share(finishing * step_h)
    if working:
        _serve(chain, now, rates, count, queues[URGENT], every, queues[2])


@inner_rows
def _raised(
    chain: BlockChain, site: Site, now: Floats, rates: Floats, count: int, kind: int, total: Floats
) -> None:
    """Set the net rate at which a zone's tickets for a crew grow, other than by the crews' work."""
    for at in range(count):
        total[at] = 0.0
    for move in range(len(chain.rate)):
        source, target = np.uint64(chain.source[move]), np.uint64(chain.target[move])
        if kind == ALL:
            added = chain.queued[target] - chain.queued[source]
        else:
            added = chain.queued[target] * chain.out[target]
        if added and chain.driver[move] < URGENT_WORK:
            for at in range(count):
                total[at] += site.queueing * added * rates[move, at] * now[source, at]


@inner_rows
def _judge_midway(
    queue: Floats,
    excess: Floats,
    crews: int,
    count: int,
    others: tuple[float, float, float],
    step_h: float,
) -> None:
    """Set the share of tickets served. Where any wait, the queue first moves on by half a step."""
    for at in range(count):
        queue[_SERVED, at], queue[_SLOPE, at] = crews_at_work(
            queue[MEAN, at], queue[VARIANCE, at] + excess[0, at], crews
        )
    finishing = others[0]
    for at in range(count):
        tickets, served, slope = queue[MEAN, at], queue[_SERVED, at], queue[_SLOPE, at]
        change = queue[_RAISED, at] - finishing * served * tickets
        later = change * step_h / 2 * settled_share(finishing * slope * step_h * 2 / 3)
        growth = max(1 + later / tickets, 0.3) if served < _ALL_SERVED else 1.0
        queue[_AHEAD, at] = _excess_after(queue, excess, at, others, step_h / 2)[0]
        queue[MEAN, at] *= growth
        queue[VARIANCE, at] *= growth
        queue[_COVARIANCE, at] *= growth
    for at in range(count):
        if queue[_SERVED, at] < _ALL_SERVED:
            queue[_SERVED, at], queue[_SLOPE, at] = crews_at_work(
                queue[MEAN, at], queue[VARIANCE, at] + queue[_AHEAD, at], crews
            )


@inner
def _excess_after(
    queue: Floats, excess: Floats, at: int, others: tuple[float, float, float], hours: float
) -> tuple[float, float, float]:
    """`next_excess` in one scenario."""
    before = excess[0, at], excess[1, at], excess[2, at]
    independent = queue[VARIANCE, at], queue[_COVARIANCE, at]
    rates = queue[_SLOWING, at], *others
    return next_excess(before, independent, queue[_SERVED, at], queue[_SLOPE, at], rates, hours)


@inner_rows
def _serve(
    chain: BlockChain,
    now: Floats,
    rates: Floats,
    count: int,
    urgent: Floats,
    every: Floats,
    work: Floats,
) -> None:
    """Give the two kinds of ticket the shares of a crew that their queues leave them, on average.

    Tickets are served in order, and a block with more failed trays has usually waited longer. If
    waits are gamma distributed with squared coefficient of variation c, a block that has reached n
    failed trays has a share (1 + (n − 1)·c)/n of the mean wait still before it.

    Where each tray has its own ticket, a block that has n of them is likelier to be in a long
    queue. By the factorial moments of a negative binomial, each then stays 1 + (n − 1)·e times as
    long, where e is the excess variance over the squared mean. For one crew that is exact.
    """
    first, wait, unevenness, asked, given = work[0], work[1], work[2], work[3], work[4]
    crowding = work[5]
    for at in range(count):
        tickets, served = every[MEAN, at], every[_SERVED, at]
        busy, urgent_busy = served * tickets, urgent[_SERVED, at] * urgent[MEAN, at]
        routine = max(busy - urgent_busy, 1e-9 * busy) / max(tickets - urgent[MEAN, at], 1e-100)
        first[at] = urgent[_SERVED, at] if served < _ALL_SERVED else 1.0
        wait[at] = max(1 / routine - 1, 0.0) if served < _ALL_SERVED else 0.0
        unevenness[at] = min(max(every[_EXCESS, at], 0.0) / max((tickets - busy) ** 2, 1e-100), 1.0)
        crowding[at] = min(max(every[_EXCESS, at], 0.0) / max(tickets**2, 1e-100), 1.0)
    for at in range(count):
        asked[at] = given[at] = 0.0
    for move in range(len(chain.rate)):
        source = np.uint64(chain.source[move])
        failed, others = chain.seniority[source], chain.queued[source] - 1
        if chain.driver[move] == URGENT_WORK:
            for at in range(count):
                rates[move, at] *= first[at]
        elif chain.driver[move] > URGENT_WORK:
            for at in range(count):
                share = failed / (failed + wait[at] * (1 + (failed - 1) * unevenness[at]))
                share /= 1 + others * crowding[at]
                flow = rates[move, at] * now[source, at]
                asked[at] += flow
                given[at] += flow * share
                rates[move, at] *= share
    scale = asked
    for at in range(count):
        scale[at] = asked[at] / (given[at] * (1 + wait[at])) if given[at] > 0 else 1.0
    for move in range(len(chain.rate)):
        if chain.driver[move] > URGENT_WORK:
            for at in range(count):
                rates[move, at] *= scale[at]
