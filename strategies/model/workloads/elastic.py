"""Elastic recovery: a short zone runs on with the whole groups that still fit.

CETT is an expectation over the groups present, as if each size lasted long enough to settle.
"""

from __future__ import annotations

import math

import numpy as np
from scipy.special import exprel, gammainc

from strategies.arrays import Floats, Ints
from strategies.model.factors import factors
from strategies.model.period import TINY
from strategies.model.supply.blocks import Supply
from strategies.model.workloads.base import TimeBudget, Workload
from strategies.model.workloads.groups import missing_groups, total
from strategies.model.zone import Zone
from strategies.scenario.inputs import Checkpoints


class Elastic(Workload):
    assumption = (
        "A short zone runs on with the groups that fit, at a throughput in proportion. Growing "
        "back costs a save and a restart."
    )

    def operate(self, supply: Supply, reserved: int) -> TimeBudget:
        zone = supply.zone
        model, costs = factors(zone), zone.inputs.checkpoints
        missing = missing_groups(supply, reserved)
        least = math.ceil(zone.inputs.scheme_settings["least_share"].item() * missing.groups - 1e-9)
        chance, present, blocked = missing.within(missing.groups - least)
        rate = model.interruption_rate(zone, present * missing.group_blocks / zone.zones)
        growth = total(missing.flow[..., : len(present) - 1]) / np.maximum(total(chance), TINY)
        shares = _time_shares(costs, model.period_h(costs, rate[..., :1]), rate, growth)
        weight = chance * present / missing.groups
        losses = {name: total(weight * share) for name, share in shares.items()}
        return TimeBudget(
            kept=losses.pop("kept"),
            blocked=blocked,
            losses={"shrunk": total(chance - weight), **losses},
        )

    def log_ceiling(self, zone: Zone, reserves: Ints) -> Floats:
        """The most that a job of this size or less could do if it lost only recovery time."""
        inputs = zone.inputs
        cost = zone.zones * zone.working_trays * inputs.tray_rate * inputs.checkpoints.recovery_h
        working = np.minimum(zone.blocks - reserves, 1 / np.maximum(cost, TINY))
        result: Floats = np.log(working / (zone.blocks - reserves)) - cost * working
        return result


def _time_shares(
    costs: Checkpoints, period: Floats, faults: Floats, growth: Floats
) -> dict[str, Floats]:
    """Renewal at each start of work, which a fault, a returning group or the period's end stops.

    With no growth this is Daly's formula.
    """
    save, restart = costs.save_h, costs.restart_h
    stops = np.maximum((faults + growth) * period, TINY)
    working_h, whole = period * exprel(-stops), np.exp(-stops)
    saving = whole + growth * working_h
    work = period * (whole + growth * period * gammainc(2, stops) / stops**2)
    survives = np.exp(-faults * save)
    regrows = survives * (saving - whole * np.exp(-growth * save))
    regrowing_h = regrows * restart * exprel(-faults * restart)
    calm = np.exp(-faults * costs.recovery_h)
    per_hour = calm / (working_h + saving * save * exprel(-faults * save) + regrowing_h)
    counted = survives * np.exp(-faults * costs.lag_h) * per_hour
    kept, saves, regrowing = work * counted, saving * save * counted, regrowing_h * per_hour
    return {
        "kept": kept,
        "detect": -np.expm1(-faults * costs.detect_h),
        "restart": np.exp(-faults * costs.detect_h) - calm + regrowing,
        "checkpoint_saves": saves,
        "lost_work": np.maximum(calm - kept - saves - regrowing, 0),
    }


WORKLOAD = Elastic()
