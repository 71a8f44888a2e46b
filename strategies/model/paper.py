"""The model of Quirk et al. (MLSys 2026).

Blocks fail independently, even within a rack; a rack failure interrupts the job once for each of
its working blocks; and nothing fails during a save or a recovery.
"""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats
from strategies.model.period import TINY, best_exposure, log_exprel
from strategies.model.zone import Held, Zone
from strategies.scenario.inputs import Checkpoints


def interruption_rate(zone: Zone, held: Held) -> Floats:
    """Interruptions per hour. Each working block adds its working trays' rates and its rack's."""
    inputs = zone.inputs
    per_block = zone.working_trays * inputs.tray_rate + inputs.domains[0].rate
    return held.blocks * per_block + inputs.job_rate


def period_h(costs: Checkpoints, rate: Floats) -> Floats:
    """The checkpoint period: as given, or else the one that maximises η above the floor."""
    if costs.period_h is not None:
        return costs.period_h
    rate = np.maximum(rate, TINY)
    best = best_exposure(rate * costs.save_h / (1 + rate * costs.recovery_h)) / rate
    return np.maximum(best, costs.floor_h)


def log_efficiency(costs: Checkpoints, rate: Floats) -> Floats:
    """ln η, the share of unblocked time that is kept work.

    η = Tc / (Tp·(1 + λ·D) + Ts), for a period Tc, a save Ts, a recovery D and λ interruptions per
    hour. Tp = (e^(λ·Tc) − 1)/λ is the mean time spent computing to get one period undisturbed.
    """
    period = period_h(costs, rate)
    stretch = log_exprel(rate * period)
    overhead = rate * costs.recovery_h + costs.save_h / period * np.exp(-stretch)
    result: Floats = -stretch - np.log1p(overhead)
    return result


def overheads(costs: Checkpoints, rate: Floats) -> dict[str, Floats]:
    """The shares of unblocked time that are not kept work, by cause. With η they sum to 1."""
    period = period_h(costs, rate)
    stretch, log_kept = log_exprel(rate * period), log_efficiency(costs, rate)
    computing = 1 / (1 + rate * costs.recovery_h + costs.save_h / period * np.exp(-stretch))
    return {
        "detect": rate * costs.detect_h * computing,
        "restart": rate * costs.restart_h * computing,
        "checkpoint_saves": np.exp(log_kept) * costs.save_h / period,
        "lost_work": -np.expm1(-stretch) * computing,
    }
