"""How a zone's crews are shared among its tickets in each scenario of `history`. Compiled."""

from __future__ import annotations

from strategies.arrays import Floats
from strategies.jit import inner, inner_loops
from strategies.model.supply.pipeline.queueing import crews_at_work, next_excess, settled_share
from strategies.model.supply.pipeline.scenarios import ALL, EXCESS, URGENT, Site
from strategies.model.supply.pipeline.stages import URGENT_WORK, BlockChain


@inner
def ticket_moments(
    chain: BlockChain, site: Site, now: Floats, at: int, kind: int
) -> tuple[float, ...]:
    """A zone's mean tickets for a crew, and their variance and their covariance with those in
    tests if blocks were independent."""
    queued = squared = tests = both = 0.0
    for state in range(len(chain.failed)):
        chance = now[state, at] * (1.0 if kind == ALL else chain.out[state])
        queued += chance * chain.queued[state]
        squared += chance * chain.queued[state] ** 2
        tests += chance * chain.in_tests[state]
        both += chance * chain.queued[state] * chain.in_tests[state]
    blocks = site.blocks
    return blocks * queued, blocks * (squared - queued**2), blocks * (both - queued * tests)


@inner_loops
def share_out_crews(
    chain: BlockChain,
    site: Site,
    now: Floats,
    calm: int,
    count: int,
    step_h: float,
    working: float,
    rates: Floats,
) -> None:
    """Slow each hands-on transition by its chance of having a crew, and step the excess variances.

    Blocks that are out go first, so they queue only among themselves, and the rest get the crews
    that are left. Each queue is judged at its mean length over the step.
    """
    for at in range(count):
        tray_rate = site.calm_rate if at < calm else site.storm_rate
        finishing = site.work_rate * working
        urgent_busy = urgent = busy = tickets = unevenness = 0.0
        for kind in range(2 if site.spares else 1):
            row = EXCESS[kind]
            tickets, variance, covariance = ticket_moments(chain, site, now, at, kind)
            excess = now[row, at], now[row + 1, at], now[row + 2, at]
            slowing = tray_rate * site.ticket_rate if kind == ALL or not site.spares else 0.0
            stage_rates = slowing, finishing, site.tests_rate, site.tested
            served = slope = 1.0
            if working:
                served, slope = crews_at_work(tickets, variance + excess[0], site.crews)
            if served < 1 - 1e-9:
                change = _raised(chain, now, rates, at, kind) * site.blocks
                change -= finishing * served * tickets
                later = change * step_h / 2 * settled_share(finishing * slope * step_h * 2 / 3)
                growth = max(1 + later / tickets, 0.3)
                ahead = next_excess(
                    excess, (variance, covariance), served, slope, stage_rates, step_h / 2
                )
                tickets, variance = tickets * growth, variance * growth
                covariance *= growth
                served, slope = crews_at_work(tickets, variance + ahead[0], site.crews)
            now[row, at], now[row + 1, at], now[row + 2, at] = next_excess(
                excess, (variance, covariance), served, slope, stage_rates, step_h
            )
            busy = served * tickets
            unevenness = max(excess[0], 0.0) / max((tickets - busy) ** 2, 1e-100)
            if kind == URGENT:
                urgent, urgent_busy = tickets, busy
        if busy < tickets * (1 - 1e-9):
            routine = max(busy - urgent_busy, 1e-9 * busy) / max(tickets - urgent, 1e-100)
            urgent_served = urgent_busy / urgent if urgent > 0 else 1.0
            _serve(chain, now, rates, at, urgent_served, min(routine, 1.0), min(unevenness, 1.0))


@inner
def _raised(chain: BlockChain, now: Floats, rates: Floats, at: int, kind: int) -> float:
    """The net rate at which a block's tickets for a crew grow, other than by the crews' work."""
    total = 0.0
    for move in range(len(chain.rate)):
        if chain.driver[move] < URGENT_WORK:
            source, target = chain.source[move], chain.target[move]
            if kind == ALL:
                added = chain.queued[target] - chain.queued[source]
            else:
                added = chain.queued[target] * chain.out[target]
            total += added * rates[move, at] * now[source, at]
    return total


@inner
def _serve(
    chain: BlockChain,
    now: Floats,
    rates: Floats,
    at: int,
    urgent: float,
    routine: float,
    unevenness: float,
) -> None:
    """Give the two kinds of ticket these shares of a crew each, on average.

    Tickets are served in order, and a block with more failed trays has usually waited longer. If
    waits are gamma distributed with squared coefficient of variation c, a block that has reached n
    failed trays has a share (1 + (n − 1)·c)/n of the mean wait still before it.
    """
    wait, asked, given = 1 / routine - 1, 0.0, 0.0
    for move in range(len(chain.rate)):
        if chain.driver[move] == URGENT_WORK:
            rates[move, at] *= urgent
        elif chain.driver[move] > URGENT_WORK:
            source = chain.source[move]
            failed = chain.seniority[source]
            asked += rates[move, at] * now[source, at]
            rates[move, at] *= failed / (failed + wait * (1 + (failed - 1) * unevenness))
            given += rates[move, at] * now[source, at]
    scale = routine * asked / given if given > 0 else 1.0
    for move in range(len(chain.rate)):
        if chain.driver[move] > URGENT_WORK:
            rates[move, at] *= scale
