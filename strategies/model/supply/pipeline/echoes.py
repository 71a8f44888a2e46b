"""How much more a deep backlog swings the outages of blocks with spare trays than its size tells.

A block goes out some waits after the failures that begin its spell, and claims no parts while it is
out. So a rush of claims echoes: many blocks go out, the backlog falls, and they come back together.
A mixture of constant waits has no such memory. Its error is found here for a plainer block by the
linear noise approximation (van Kampen, 1981), which is exact for a large site. That block has
`batch` repair that takes no time, and it is out as often as late parts keep the real one out.

Times are in a whole block's mean times between tray failures. The block's *stages* are its numbers
of failed trays from one upwards, and in the last it is out.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from strategies.arrays import Floats
from strategies.model.supply.pipeline.late_batch import BATCH
from strategies.model.supply.pipeline.orders import Shelf
from strategies.model.supply.pipeline.stock import Backlog
from strategies.model.supply.pipeline.waits import own_noise

_SLIGHT = 1e-3
"""The correction fades out between twice this share of blocks kept out, and this share."""
_BY_TRAY = 0.7
"""Fitted: the power of the ratio for a block that is mended a tray at a time, and echoes less."""
_MOST_LEADS, _MOST_RATIO = 100.0, 4.0
"""A lead time of more waits than this changes the ratio no further."""
_STEP, _LAST_TURN = 0.25, 25
_POSITIONS = np.arange(-14, 50, _STEP)
_FREQUENCIES, _WIDTHS = np.logaddexp(0, _POSITIONS), _STEP / (1 + np.exp(-_POSITIONS))
"""In radians a wait. They are spaced in proportion where they are low, and then evenly."""


def widened(shelf: Shelf, backlog: Backlog, at_hand: Floats, out: Floats, weight: Floats) -> Floats:
    """The chances of being `out`, by condition and node, with their true spread about each mean.

    The correction fades where `swings` or `one_block` sets the spread: in storms, or behind a short
    queue. It also fades where the swings are as large as the mean, since they are then far from
    linear.
    """
    late, chance = np.maximum(out - at_hand[:, None], 0), weight.sum(axis=0)
    by_node = (weight * late).sum(axis=0) / np.maximum(chance, 1e-300)
    mean = float(chance @ by_node)
    heeded = min(mean / _SLIGHT - 1, 1) * (1 - shelf.storminess) * (1 - 1 / shelf.site_blocks)
    heeded *= 1 - backlog.target.shaping if backlog.target else 1
    if heeded <= 0:
        return out
    leads = min(backlog.on_order / max(backlog.backorders, 1e-100), _MOST_LEADS)
    ratio = variance_ratio(shelf.block.trays, shelf.block.spares, mean, leads)
    if shelf.block.discipline != BATCH:
        ratio **= _BY_TRAY
    power = 1 + heeded * (ratio**0.5 - 1) * mean**2 / (chance @ by_node**2)
    wider = late**power
    wider *= ((weight * late).sum(axis=1) / np.maximum((weight * wider).sum(axis=1), 1e-300))[
        :, None
    ]
    return np.asarray(np.minimum(out + wider - late, 1 - 1e-12))


def variance_ratio(trays: int, spares: int, out: float, leads: float) -> float:
    """The variance that a site's blocks have in common, over that which the mixture gives them.

    `out` is a block's chance of being out, and `leads` the lead time over the mean wait.
    """
    wait = float(np.exp(np.interp(np.log(out), *_waits_by_chance(trays, spares))))
    ratio = common_variance(trays, spares, wait, leads) / _of_mixture(trays, spares, wait, leads)
    return min(max(ratio, 1 / _MOST_RATIO), _MOST_RATIO)


def _stages(trays: int, spares: int, wait: float) -> tuple[Floats, Floats]:
    """The rate at which the block fails further in each stage, and that at which it enters each."""
    rates = np.append(1 - np.arange(1, spares + 1) / trays, 0)
    going_on = -np.expm1(-rates[:-1] * wait)
    reached = np.append(1, going_on.cumprod())
    return rates, reached / (1 + reached @ np.append(going_on / rates[:-1], wait))


@lru_cache(maxsize=64)
def _waits_by_chance(trays: int, spares: int) -> tuple[Floats, Floats]:
    """The logarithms of some chances of being out, and of the waits that give them."""
    waits = np.geomspace(0.01, 100 * spares, 400)
    chances = [_stages(trays, spares, wait)[1][-1] * wait for wait in waits]
    return np.log(np.maximum(chances, 1e-300)), np.log(waits)


def _of_mixture(trays: int, spares: int, wait: float, leads: float) -> float:
    """`common_variance` as the waits of `waits_behind` and `with_own_noise` have it.

    The orders are a birth-death chain. What their variance has beyond that of the backorders at a
    constant wait is put down to the wait.
    """
    step = 1e-4
    entries, longer = (_stages(trays, spares, wait * factor)[1] for factor in (1, 1 + step))
    slope = wait * (longer[-1] * (1 + step) - entries[-1]) / step
    backorders, rise = entries.sum() * wait, 1 + (longer.sum() / entries.sum() - 1) / step
    of_orders = backorders / (1 / leads + 1 / rise - 1)
    of_wait = (of_orders - backorders * rise) / (backorders * rise) ** 2
    return float(slope**2 * (of_wait + own_noise(spares, np.array(wait)) / (leads * backorders)))


def common_variance(trays: int, spares: int, wait: float, leads: float) -> float:
    """The variance of a large site's blocks out, for each block, less that of independent ones.

    At each frequency, the blocks' own noise and that of the deliveries move the delay with which
    parts come. That moves the claims, and so the delay again. The variance is the spectrum's area.
    """
    rates, entries = _stages(trays, spares, wait)
    s, leaving = 1j * _FREQUENCIES / wait, entries * np.exp(-rates * wait)
    within_wait, claims = -np.expm1(-s * wait) / s, entries.sum()

    # The transforms of the claims, and of the outages, that follow an entry into each stage.
    counted = np.array([np.ones(spares + 1), np.arange(spares + 1) == spares])[..., None]
    lasting = np.exp(-np.outer(rates, np.full(len(s), wait)) - s * wait)
    onward = rates[:, None] * (1 - lasting) / (s + rates[:, None])
    in_spell = np.array([*np.broadcast_to(counted, (2, *lasting.shape)), lasting / (1 + s)])
    for stage in reversed(range(spares)):
        in_spell[:, stage] += onward[stage] * in_spell[:, stage + 1]
    following = in_spell[:2] + in_spell[2] * in_spell[:2, :1] / (1 - in_spell[2, 0])

    # A longer delay holds back the blocks that were leaving each stage, so some of them fail again.
    pushed = np.zeros(lasting.shape, dtype=complex)
    pushed[0] = -(s * leaving.sum() + rates @ leaving) / (1 + s)
    pushed[1:] = (rates * leaving)[:-1, None]
    more_claims, more_outages = (pushed * following).sum(axis=1)
    delivering = s + 1 / (leads * wait)
    feedback = delivering * (within_wait * more_claims + claims) - more_claims
    by_delivery = (within_wait * more_outages + leaving[-1]) / feedback
    by_claim = by_delivery * (1 - delivering * within_wait)

    def spectrum(of_claims: Floats, of_outages: Floats) -> Floats:
        """That of a weighted sum of one block's claims and outages, at a constant wait."""
        weights = np.array([of_claims, of_outages])[:, None]
        own, later = (weights * counted).sum(axis=0), (weights * following).sum(axis=0)
        return np.asarray(entries @ (own.conj() * (2 * later - own)).real)

    common = spectrum(by_claim, within_wait) - spectrum(0 * s, within_wait)
    common += claims * np.abs(by_delivery) ** 2
    # Beyond the last frequency, the spectrum falls with the square of the frequency.
    beyond = (common * _FREQUENCIES**2)[-_LAST_TURN:].mean() / (_FREQUENCIES[-1] + _STEP / 2)
    return float((common @ _WIDTHS + beyond) / (np.pi * wait))
