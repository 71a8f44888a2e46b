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
from strategies.model.supply.running import running
from strategies.model.zone import Zone


def throughput(zone: Zone) -> Floats:
    """The job's speed as a share of that with no tray missing, in each cell.

    It is that of a job on every block, so it has no bearing on the best reserve.
    """
    waits_h, storm = mean_wait_h(zone), zone.inputs.storm
    if storm is None:
        return 1 - _slowing(zone, waits_h)
    calm, stormy = (_slowing(regime, waits_h) for regime in zone.regimes)
    in_calm, in_storms = (
        refined.log_efficiency(
            planned_checkpoints(z, z.whole), refined.interruption_rate(z, z.whole)
        )
        for z in zone.regimes
    )
    stormy_work = storm.share * np.exp(np.minimum(in_storms - in_calm, 0))
    return np.asarray(1 - calm - (stormy - calm) * stormy_work / (1 - storm.share + stormy_work))


def _slowing(zone: Zone, waits_h: Floats) -> Floats:
    """What a spell of work lacks in one regime, where tickets wait this long."""
    inputs, every, block = zone.inputs, zone.whole, running(zone)
    overhead, failures = inputs.degraded_overhead, zone.trays * inputs.tray_rate
    per_tray = (1 - overhead) / zone.trays
    usual = per_tray * block.missing + overhead * block.damaged

    # A failure takes one more tray away, unless it takes out a block for which a whole one comes.
    covered = (zone.trays - block.missing) * inputs.tray_rate - block.outage_rate
    caused = covered * per_tray + failures * (1 - block.damaged) * overhead
    replaced = block.outage_rate * (per_tray * zone.spare_trays + overhead)
    restarts = refined.interruption_rate(zone, every)
    restarts = np.maximum(restarts + 1 / inputs.drain.lasts_h if inputs.drain else restarts, TINY)

    automatic, ticket_h = inputs.automatic_share, inputs.mttr_h + waits_h
    recovery_h = planned_checkpoints(zone, every).recovery_h
    by_ticket = (1 - automatic) * np.exp(-recovery_h / ticket_h)
    by_automatic = automatic * np.exp(-recovery_h / inputs.automatic_mttr_h)
    lasting = by_automatic * inputs.automatic_mttr_h + by_ticket * ticket_h
    lasting /= automatic * inputs.automatic_mttr_h + (1 - automatic) * ticket_h
    earlier = (usual - replaced / restarts) * lasting
    return np.asarray(earlier + caused / restarts * (by_automatic + by_ticket))
