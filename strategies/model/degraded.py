"""The throughput of a job whose blocks run on without their failed trays.

A spell of work begins with a restart, and keeps the trays that were sound at that moment: any
failure ends it, and a repaired tray rejoins only at the next restart. The trays missing are then
the usual number, and the one whose failure caused the restart, less those mended in the recovery.
"""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats
from strategies.model import refined
from strategies.model.factors import planned_checkpoints
from strategies.model.period import TINY
from strategies.model.supply.repair_times import mean_wait_h
from strategies.model.zone import Zone


def throughput(zone: Zone) -> Floats:
    """The job's speed as a share of that with no tray missing, in each cell.

    It is that of a job on every block, so it has no bearing on the best reserve.
    """
    inputs, every = zone.inputs, zone.whole
    waits_h, automatic = mean_wait_h(zone), inputs.automatic_share
    visit_h = automatic * inputs.automatic_mttr_h + (1 - automatic) * (inputs.mttr_h + waits_h)
    chance, failed = failed_trays(zone, visit_h), range(zone.spare_trays + 1)

    def slowing(missing: int) -> Floats:
        return 1 - (1 - missing / zone.trays) * (1 - inputs.degraded_overhead * (missing > 0))

    usual = sum(p * slowing(n) for p, n in zip(chance, failed, strict=True))
    by_one_more = sum(chance[n] * (slowing(n + 1) - slowing(n)) for n in failed[:-1])
    restarts = refined.interruption_rate(zone, every)
    restarts = restarts + 1 / inputs.drain.lasts_h if inputs.drain else restarts
    caused = zone.trays * inputs.tray_rate / np.maximum(restarts, TINY) * by_one_more

    recovery_h = planned_checkpoints(zone, every).recovery_h
    by_ticket = (1 - automatic) * np.exp(-recovery_h / (inputs.mttr_h + waits_h))
    by_automatic = automatic * np.exp(-recovery_h / inputs.automatic_mttr_h)
    lasting = by_automatic * inputs.automatic_mttr_h + by_ticket * (inputs.mttr_h + waits_h)
    return np.asarray(1 - usual * lasting / visit_h - caused * (by_automatic + by_ticket))


def failed_trays(zone: Zone, visit_h: Floats) -> Floats:
    """P(n failed trays) in a block that runs, with n along a new first axis.

    Across each cut of its chain, the failures balance the repairs and the outages.
    """
    spares, discipline = zone.spare_trays, zone.inputs.discipline
    load = np.maximum(zone.inputs.tray_rate * visit_h, 1e-100)
    chance = np.zeros((spares + 1, *load.shape))
    chance[spares] = 1
    for n in reversed(range(spares)):
        visits = n + 1 if discipline == "independent" else 1
        mended = chance[n + 1 :].sum(axis=0) if discipline == "batch" else visits * chance[n + 1]
        chance[n] = ((zone.trays - spares) * chance[spares] + mended / load) / (zone.trays - n)
        chance /= chance.sum(axis=0)
    return chance
