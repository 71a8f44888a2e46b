"""A block with spare trays whose `batch` visits are of two kinds: automatic, or tickets.

No one kind of visit can stand for both in storms. A second failure in the same brief storm takes a
block out during either kind, whereas one in the next storm does so only during the longer kind.
"""

from __future__ import annotations

from itertools import combinations_with_replacement

import numpy as np

from strategies.arrays import Floats
from strategies.model.zone import Zone

MOST_SPARES = 4
"""With more, the moments cost too much for a map, and one kind of visit serves well enough."""
_MOST_STEPS, _LONGEST_STEP = 200, 3.0


def has_mixed_visits(zone: Zone) -> bool:
    """With one spare tray, every discipline is `batch`."""
    mixed = zone.inputs.automatic_share.any() and not zone.visits_each_tray
    return bool(0 < zone.spare_trays <= MOST_SPARES and mixed)


def kinds_of(zone: Zone) -> tuple[tuple[Floats, Floats], ...]:
    """The share of the visits that are of each kind, and their mean hours."""
    inputs = zone.inputs
    return (
        (inputs.automatic_share, inputs.automatic_mttr_h),
        (1 - inputs.automatic_share, inputs.mttr_h),
    )


def chance_out(zone: Zone, tray_rate: Floats) -> Floats:
    """At a constant rate."""
    return np.asarray(np.exp(-np.logaddexp(0, -_log_odds(zone, tray_rate)[0])))


def tray_rate_for(zone: Zone, chance_out: Floats, guess: Floats) -> Floats:
    """The inverse of `chance_out`, by Newton's method on logarithms.

    The curve bends both ways, so a step that leaves the bracket found so far halves it instead.
    """
    chance = np.clip(chance_out, 1e-300, 1 - 1e-15)
    target, at = np.log(chance) - np.log1p(-chance), np.log(guess)
    low, high = at - _MOST_STEPS, at + _MOST_STEPS
    for _ in range(_MOST_STEPS):
        found, slope = _log_odds(zone, np.exp(at))
        low, high = np.where(found < target, at, low), np.where(found > target, at, high)
        step = np.clip((target - found) / slope, -_LONGEST_STEP, _LONGEST_STEP)
        inside = (np.abs(step) < 1e-7) | ((low < at + step) & (at + step < high))
        at = np.where(inside, at + step, (low + high) / 2)
        if np.abs(step).max() < 1e-7:  # The next step would be about the square of this one.
            break
    return np.asarray(np.exp(at))


def _log_odds(zone: Zone, tray_rate: Floats) -> tuple[Floats, Floats]:
    """ln of the time out over the time running, and its slope on ln `tray_rate`.

    A cycle is the time to a first failure, a visit, and an outage if the failures win every race
    against that visit.
    """
    first, kinds = zone.trays * tray_rate, kinds_of(zone)
    outages = outages_slope = running = running_slope = np.zeros(1)
    for share, hours in kinds:
        lost = slope = np.zeros(1)
        for failed in range(1, zone.spare_trays + 1):
            odds = (zone.trays - failed) * tray_rate * hours
            lost, slope = lost + np.log1p(1 / odds), slope + 1 / (1 + odds)
        out, visit = np.exp(-np.minimum(lost, 700)), -np.expm1(-lost) * hours
        outages, outages_slope = outages + share * out, outages_slope + share * out * slope
        running = running + share * first * visit
        running_slope = running_slope + share * first * (visit - hours * out * slope)
    out_h = sum(share * hours for share, hours in kinds)
    return (
        np.log(first * out_h) + np.log(outages) - np.log1p(running),
        1 + outages_slope / outages - running_slope / (1 + running),
    )


def moments(zone: Zone, rates: Floats, shares: Floats, leaving: Floats) -> tuple[Floats, Floats]:
    """The exact mean of the chance of being out in each regime, and that of its square.

    Each argument's first axis has the regimes. Given the weather's history, each state has a chance
    p. Only the first, with no failed tray, is entered from later ones. So the mean of any p, or of
    any product of two, is a linear form in those that involve the first. These unknowns lie along
    the last axis, and are fixed by the fact that the p's add up to 1.
    """
    inflows, decays = _chain(zone, rates)
    states, out = range(len(decays)), range(len(decays) - 2, len(decays))
    forms = [np.eye(2)[:, None] + 0 * rates]
    for i in states[1:]:
        source = sum(rate * forms[h] for h, rate in inflows[i])
        forms.append(balance(np.asarray(source), decays[i], leaving))
    unknowns = _solved([np.sum(forms, axis=0)], [shares])
    means = [(form * unknowns).sum(axis=-1, keepdims=True) for form in forms]

    # The unknowns are measured in units of the means, since they span many powers of ten.
    sizes = [np.maximum(mean, 1e-300) for mean in means]
    units = np.eye(2 * len(states)).reshape(len(states), 2, 1, -1)
    products: dict[tuple[int, int], Floats] = {(0, j): units[j] * sizes[j] for j in states}

    def product(i: int, j: int) -> Floats:
        return products[min(i, j), max(i, j)]

    for i, j in combinations_with_replacement(states[1:], 2):
        source = sum(rate * product(h, k) for n, k in ((i, j), (j, i)) for h, rate in inflows[n])
        products[i, j] = balance(np.asarray(source), decays[i] + decays[j], leaving)
    totals = [sum(product(i, j) for i in states) / sizes[j] for j in states]
    unknowns = _solved(totals, [mean / size for mean, size in zip(means, sizes, strict=True)])
    square = (sum(product(i, j) for i in out for j in out) * unknowns).sum(axis=-1, keepdims=True)
    return sum(means[i] for i in out) / shares, square / shares


def _chain(zone: Zone, rates: Floats) -> tuple[list[list[tuple[int, Floats]]], list[Floats]]:
    """For each state, the earlier ones that lead to it with their rates, and its rate of leaving.

    After the first come each kind's visit at each number of failed trays, then each kind's outage.
    """
    inflows: list[list[tuple[int, Floats]]] = [[]]
    decays, last_spare = [zone.trays * rates], []
    for share, hours in kinds_of(zone):
        source, failing = 0, share * zone.trays * rates
        for failed in range(1, zone.spare_trays + 1):
            inflows.append([(source, failing)])
            source, failing = len(decays), (zone.trays - failed) * rates
            decays.append(failing + 1 / hours)
        last_spare.append((source, failing))
    for share, hours in kinds_of(zone):
        inflows.append([(source, share * failing) for source, failing in last_spare])
        decays.append(1 / hours + 0 * rates)
    return inflows, decays


def _solved(forms: list[Floats], values: list[Floats]) -> Floats:
    """Each cell's unknowns, for which the forms take these values in both regimes."""
    matrix, right = (np.concatenate(rows).swapaxes(0, 1) for rows in (forms, values))
    return np.asarray(np.linalg.solve(matrix, right)[..., 0])


def balance(source: Floats, decay: Floats, leaving: Floats) -> Floats:
    """The steady amount in each regime of what enters at `source` and goes at the rate `decay`."""
    determinant = decay[0] * decay[1] + decay[0] * leaving[1] + decay[1] * leaving[0]
    return np.asarray((source * decay[::-1] + source.sum(axis=0) * leaving[::-1]) / determinant)
