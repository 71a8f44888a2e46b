"""Blocks with spare trays that queue for crews, compiled.

The number of blocks with a ticket is a birth-death chain. A long queue lasts, and uses up the
spare trays of many blocks at once, so blocks out are found for each length of queue and then mixed.
At one length, blocks go out at a rate set by their wait, and those out queue among themselves.
A short queue for few crews changes too fast for that, so the joint chain is then solved as well.

With crews for all this is exact. Otherwise docs/validation.md has its error. Chances under 1e-16
of the likeliest are left out.
"""

from __future__ import annotations

import math

import numpy as np
from numba import njit

from strategies.arrays import Floats

_CUTOFF = 1e-16
_LOG_CUTOFF = math.log(_CUTOFF)
_FEW_CREWS, _SHORT_QUEUE, _SWEEPS = 6, 30.0, 16


@njit(cache=True, error_model="numpy", nogil=True)
def solve(
    blocks: int, crews: int, trays: int, spares: int, cells: Floats, out: Floats, means: Floats
) -> None:
    """Fill each cell's distribution of blocks out for a crew, its outages per hour and busy crews.

    A cell is: tray rate, ticket MTTR, automatic share, tickets per hour from a block without one,
    and a factor on the rate of going out.
    """
    height, hazard, weights = np.empty(blocks + 1), np.empty(blocks + 1), np.empty(blocks + 1)
    others = trays - 1 - np.arange(spares).astype(np.float64)
    typical = math.exp(np.log(others).mean())
    guide = np.empty(2)
    for cell in range(len(cells)):
        rate, mttr, automatic, tickets, boost = cells[cell]
        height[0] = hazard[0] = top = 0.0
        last, chance, hours = 0, 0.0, mttr
        guide[:] = 1.0
        while tickets > 0 and last < blocks and height[last] > top + _LOG_CUTOFF:
            last += 1
            turns = max(last - crews, 0)
            if turns or last == 1:
                chance, hours = _episode(
                    turns, crews, others, typical, rate, mttr, automatic, guide
                )
            leaving = min(last, crews) / mttr / (1 - chance * automatic)
            height[last] = height[last - 1] + math.log((blocks - last + 1) * tickets / leaving)
            hazard[last], top = boost * chance / hours, max(top, height[last])
        shares = np.exp(height[: last + 1] - top)
        shares /= shares.sum()
        lengths = np.arange(last + 1)
        means[cell, 1] = (shares * np.minimum(lengths, crews)).sum()
        joint = last > 0 and crews <= _FEW_CREWS and (shares * lengths).sum() < _SHORT_QUEUE
        table = np.zeros((last + 2, last + 2) if joint else (0, 0))
        for queued in np.flatnonzero(shares > _CUTOFF):
            odds = hazard[queued] * (1 - automatic) * mttr
            into = table[queued] if joint else out[cell]
            mean = _add_blocks_out(int(queued), crews, odds, shares[queued], weights, into)
            means[cell, 0] += shares[queued] * (queued - mean) * hazard[queued]
        if joint:
            _balance(table, shares, hazard, blocks, crews, tickets, 1 / mttr, automatic)
            out[cell, : last + 1] = table.sum(axis=0)[:-1]


@njit(error_model="numpy")
def _balance(
    table: Floats,
    shares: Floats,
    hazard: Floats,
    blocks: int,
    crews: int,
    tickets: float,
    repair: float,
    automatic: float,
) -> None:
    """Gauss-Seidel on the chain of (tickets, blocks out), keeping each length's known share."""
    lengths = np.flatnonzero(shares > _CUTOFF)
    widest = np.flatnonzero(table.sum(axis=0) > _CUTOFF)[-1] + 4
    for _ in range(_SWEEPS):
        for n in lengths[lengths > 0]:
            total, ahead = 0.0, hazard[n + 1] if n + 1 < len(shares) else 0.0
            for gone in range(min(n, widest) + 1):
                routine = min(n + 1, crews) - min(gone, crews)
                inflow = table[n - 1, gone] * (blocks - n + 1) * tickets
                inflow += table[n + 1, gone + 1] * min(gone + 1, crews) * repair
                inflow += table[n + 1, gone] * (
                    routine * repair + (n + 1 - gone) * ahead * automatic
                )
                if gone:
                    inflow += table[n, gone - 1] * (n - gone + 1) * hazard[n] * (1 - automatic)
                outflow = (blocks - n) * tickets + min(n, crews) * repair + (n - gone) * hazard[n]
                table[n, gone] = inflow / outflow
                total += table[n, gone]
            table[n, : min(n, widest) + 1] *= shares[n] / total


@njit(error_model="numpy")
def _add_blocks_out(
    queued: int, crews: int, odds: float, share: float, weights: Floats, out: Floats
) -> float:
    """Add `share` of the finite-source queue among `queued` blocks; return its mean."""
    mode = min(queued, int((queued + 1) * (odds / (1 + odds))))
    if mode >= crews:
        mode = max(mode, min(queued, int(queued + 1 - crews / odds)))
    low = high = mode
    weights[mode] = 1.0
    while high < queued and weights[high] * share > _CUTOFF * 1e-4:
        weights[high + 1] = weights[high] * (queued - high) * odds / min(high + 1, crews)
        high += 1
    while low > 0 and weights[low] * share > _CUTOFF * 1e-4:
        weights[low - 1] = weights[low] * min(low, crews) / ((queued - low + 1) * odds)
        low -= 1
    total, mean = weights[low : high + 1].sum(), 0.0
    for n in range(low, high + 1):
        out[n] += share * weights[n] / total
        mean += n * weights[n]
    return float(mean / total)


@njit(error_model="numpy")
def _episode(
    turns: int,
    crews: int,
    others: Floats,
    typical: float,
    rate: float,
    mttr: float,
    automatic: float,
    guide: Floats,
) -> tuple[float, float]:
    """A running block's chance of going out before its repair, and its mean hours until either.

    It waits for `turns` repairs, and also for blocks that go out and overtake it. The wait that
    allows for those is the one that satisfies Little's law, found by secants. `guide` carries the
    wait per turn and the slope over from the queue that was one shorter.
    """
    if not turns:
        return _race(0.0, 1, others, typical, rate, mttr)
    scale, needed = turns * mttr / crews, (turns + crews) * mttr / crews
    chance, hours = 1.0, len(others) / (typical * rate)
    if hours / (1 - automatic) + mttr <= needed:  # Even waiting for ever would not fill the queue.
        return chance, hours
    low, high, wait, before, was = 0.0, math.inf, scale * guide[0], 0.0, 0.0
    for step in range(100):
        chance, hours = _race(wait, turns, others, typical, rate, mttr)
        excess = (hours + chance * (1 - automatic) * mttr) / (1 - chance * automatic) - needed
        if abs(excess) < 1e-11 * needed:
            break
        low, high = (wait, high) if excess < 0 else (low, wait)
        if step and (excess - was) * (wait - before) > 0:
            guide[1] = (excess - was) / (wait - before)
        before, was, wait = wait, excess, wait - excess / guide[1]
        if not low < wait < min(high, 4 * before):
            wait = min((low + high) / 2, 4 * before)
    guide[0] = wait / scale
    return chance, hours


@njit(error_model="numpy")
def _race(
    wait_h: float, turns: int, others: Floats, typical: float, rate: float, mttr: float
) -> tuple[float, float]:
    """Tray failures against a gamma wait and then a repair: the chance of out, and the hours."""
    spares, expected = len(others), typical * rate * wait_h
    ratio = expected / (turns + expected)
    term = math.exp(-turns * math.log1p(expected / turns))  # No failure while it waits.
    survives = counted = passed_on = hours = 0.0
    for extra in range(spares):
        race = others[extra] * rate * mttr
        repaired = (term + passed_on) / (1 + race)
        passed_on, hours = repaired * race, hours + repaired * mttr
        survives, counted = survives + term, counted + extra * term
        term *= ratio * (turns + extra) / (extra + 1)
    early = 1 - survives
    if early < 1e-3:  # Sum the tail itself, which the subtraction would lose.
        early, extra = 0.0, spares
        while term > 1e-12 * early:
            early, term = early + term, term * ratio * (turns + extra) / (extra + 1)
            extra += 1
    return early + passed_on, hours + (counted + spares * early) / (typical * rate)
