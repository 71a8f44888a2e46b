"""The constant waits that lie behind a distribution of backorders, and how a real wait differs."""

from __future__ import annotations

import math

import numpy as np

from strategies.arrays import Floats
from strategies.model.supply.pipeline.late_batch import BATCH
from strategies.model.supply.pipeline.orders import Shelf

RAREST = 1e-20
"""A backlog with a smaller chance is left out."""
MOMENTS = 3
"""The moments of a wait that are matched, for which the orders must be followed so much further."""
_FEW_SIZES = 64


def waits_behind(chance: Floats, demand: Floats) -> tuple[Floats, Floats]:
    """Waits and their chances, whose mixture gives this distribution of backorders.

    Given the wait w, the chance of b backorders is in proportion to wᵇ/b! times the `demand` at
    each number below b. The ratios of successive chances therefore give the moments of the wait
    behind b backorders (Robbins, 1956), and the first three of those give a two-point Gauss rule.
    """
    sizes = np.flatnonzero(chance[:-MOMENTS] > RAREST)
    if not sizes.any():
        return np.zeros(0), np.zeros(0)
    # A long distribution is smooth, so beyond its start each size can stand for its neighbours.
    reach = min(len(sizes) // (4 * _FEW_SIZES), int(math.sqrt(sizes[-1]) / 8))
    stride, total = 2 * reach + 1, chance[sizes].sum()
    sizes = np.concatenate([sizes[:_FEW_SIZES], sizes[_FEW_SIZES + reach :: stride]])
    weight = chance[sizes] * np.where(np.arange(len(sizes)) < _FEW_SIZES, 1, stride)
    weight *= total / weight.sum()
    mean, second, third = (
        (b + 1) * chance[b + 1] / np.maximum(chance[b] * demand[b], 1e-300)
        for b in (sizes, sizes + 1, sizes + 2)
    )
    rise = np.maximum(second - mean, 1e-9 * mean + 1e-300)
    middle = np.clip((second * (third - second) / rise - mean + rise) / 2, -mean, mean + rise)
    low = np.maximum(middle - np.sqrt(mean * rise + middle**2), -mean) - 1e-300
    high = mean * rise / -low + 1e-300
    parts = np.array([high, -low]) / (high - low)
    return np.maximum(mean + np.array([low, high]), 0).ravel(), (weight * parts).ravel()


def with_own_noise(
    shelf: Shelf, wait: Floats, chance: Floats, orders: Floats
) -> tuple[Floats, Floats]:
    """Each wait as two, for the way in which a real one wanders.

    Deliveries are random, but new orders speed them up. Over a whole wait the two cancel, so that a
    constant wait gives the backorders their true variance. An outage lags behind the failures that
    cause it, by a share x of the wait, and over that lag they do not cancel. To first order, that
    leaves the wait a relative variance of e⁻ˣ − 1 + x over the orders. It is twice that where the
    wait is so long that most blocks go out within it.
    """
    others = 1 - 1 / shelf.site_blocks
    spread = np.sqrt(others * own_noise(shelf.block.spares, wait) / np.maximum(orders, 1))
    return np.concatenate([wait * (1 - spread), wait * (1 + spread)]), np.tile(chance / 2, 2)


def own_noise(spares: int, wait: Floats) -> Floats:
    """That relative variance, times the orders."""
    reached = 1 / np.maximum(wait / (spares + 1), 1)
    lag = reached * spares / (spares + 1)
    return np.asarray((2 - reached) * (np.expm1(-lag) + lag))


def past_of(
    shelf: Shelf, regime: int, chance: Floats, claims: Floats, backorders: Floats
) -> tuple[Floats, Floats]:
    """The rows `stock.EARLIER` and `stock.STORMY`, at some numbers of backorders in one regime.

    `chance` is that of each number in the regime, and `claims` the flow upwards from it in each
    regime. A backlog grows in storms and shrinks in calm, at the speed that its net flow gives. The
    failures that will take a block out lie on average half of the backlog's claims in the past,
    and further back for a `batch` visit, whose waits follow one another.
    """
    block = shelf.block
    if not (shelf.storm_share and block.spares and len(chance) > 2):
        return np.ones(len(backorders)), np.zeros(len(backorders))
    sizes, claims = np.arange(1, len(chance)), claims[:, :-1] + 1e-300
    delivered = chance[1:] * (shelf.trays_held + sizes) / shelf.lead_h + 1e-300
    shrinking, per_claim_h, stormy = (
        np.interp(backorders, sizes - 0.5, values / per)
        for values, per in (
            (delivered, claims[regime]),
            (chance[:-1], claims[regime]),
            (claims[1], claims.sum(axis=0)),
        )
    )
    # Of a backlog that shrinks, some claims were made while it still grew.
    lag = (0.5 + 0.25 * (block.spares - 1) * (block.discipline == BATCH)) / np.sqrt(
        np.maximum(shrinking, 1)
    )
    changes = np.maximum(lag * backorders * per_claim_h / shelf.regime_h, 1e-9)
    more = lag * (shrinking - 1) * -np.expm1(-changes) / changes
    return (1 + np.abs(more)) ** np.sign(more), stormy


def felt_waits(shelf: Shelf, backorders: Floats, waits: Floats) -> Floats:
    """The waits of a block on its way to an outage, and of one that is out.

    A constant wait is exact for a block that goes on failing and gets each tray back with its part.
    Where backorders are few, it matters that a real one does neither. Its earlier parts may have
    come although their trays are still failed, and it waits for its last part with no new orders.
    """
    from scipy.special import digamma, gammainc

    block, failure = shelf.block, np.arange(1, shelf.block.spares + 2)[:, None]
    others = backorders * (1 - 1 / shelf.site_blocks)
    orders, own = shelf.trays_held + others, failure.astype(np.float64)
    if block.discipline == BATCH:  # Each failure came within a wait of the one before it.
        span = np.maximum(waits, 1e-3)
        awaited = np.exp(np.log(gammainc(own, span) + 1e-300) - own * np.log(-np.expm1(-span)))
        own = own - block.needing * (np.cumsum(1 - awaited, axis=0) - (1 - awaited))
    real = others / (orders + own) + digamma(orders + own + 1) - digamma(orders + 1)
    logs = np.log(real * (orders + failure) / (others + failure))
    running = waits * np.exp(logs[:-1].mean(axis=0) * (block.discipline == BATCH))
    return np.array([running, waits * np.exp(logs[-1])])
