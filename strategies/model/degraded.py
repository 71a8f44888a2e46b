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
from strategies.model.supply.repair_times import Waits, mean_waits
from strategies.model.supply.running import running
from strategies.model.zone import Zone


def throughput(zone: Zone) -> Floats:
    """The job's speed as a share of that with no tray missing, in each cell.

    It is that of a job on every block, so it has no bearing on the best reserve.
    """
    waits, storm = mean_waits(zone), zone.inputs.storm
    if storm is None:
        return 1 - _slowing(zone, waits)
    calm, stormy = (_slowing(regime, waits) for regime in zone.regimes)

    # A spell of work keeps what it lacked at its start, which may have been in the other regime.
    calm_rate, storm_rate = map(_restarts, zone.regimes)
    begins, ends = storm.share / (1 - storm.share) / storm.lasts_h, 1 / storm.lasts_h
    carried = (stormy - calm) / (calm_rate + calm_rate * ends / storm_rate + begins)
    calm, stormy = calm + carried * begins, stormy - carried * ends * calm_rate / storm_rate

    in_calm, in_storms = (
        refined.log_efficiency(
            planned_checkpoints(z, z.whole), refined.interruption_rate(z, z.whole)
        )
        for z in zone.regimes
    )
    stormy_work = storm.share * np.exp(np.minimum(in_storms - in_calm, 0))
    return np.asarray(1 - calm - (stormy - calm) * stormy_work / (1 - storm.share + stormy_work))


def _restarts(zone: Zone) -> Floats:
    """Per hour, of a job on every block."""
    rate, drain = refined.interruption_rate(zone, zone.whole), zone.inputs.drain
    return np.maximum(rate + 1 / drain.lasts_h if drain else rate, TINY)


def _slowing(zone: Zone, waits: Waits) -> Floats:
    """What a spell of work lacks in one regime."""
    inputs, block, restarts = zone.inputs, running(zone), _restarts(zone)
    overhead, failures = inputs.degraded_overhead, zone.trays * inputs.tray_rate
    per_tray = (1 - overhead) / zone.trays
    usual = per_tray * block.missing + overhead * block.damaged

    # A failure takes one more tray away, unless it takes out a block for which a whole one comes.
    covered = (zone.trays - block.missing) * inputs.tray_rate - block.outage_rate
    caused = covered * per_tray + failures * (1 - block.damaged) * overhead
    replaced = block.outage_rate * (per_tray * zone.spare_trays + overhead)
    newly, already = _outlasting(zone, waits)
    return np.asarray((usual - replaced / restarts) * already + caused / restarts * newly)


def _outlasting(zone: Zone, waits: Waits) -> tuple[Floats, Floats]:
    """The chances that a new repair, and one that is under way, outlast the job's recovery.

    A repair is automatic, prompt or held up. Each kind has two exponential stages.
    """
    inputs, recovery_h = zone.inputs, planned_checkpoints(zone, zone.whole).recovery_h
    ticketed, work_h = 1 - inputs.automatic_share, inputs.work_h + waits.crew_h
    kinds = (
        (inputs.automatic_share, inputs.automatic_mttr_h, np.zeros(1)),
        (ticketed * (1 - waits.held_up), work_h, inputs.tests_h),
        (ticketed * waits.held_up, waits.held_up_h / (waits.held_up + 1e-9), inputs.mttr_h),
    )
    newly = already = mean_h = np.zeros(1)
    for share, *stages in kinds:
        long_h, short_h = np.maximum(*stages), np.maximum(np.minimum(*stages), 1e-12)
        in_long = np.exp(-recovery_h / long_h)
        gap = np.maximum(recovery_h / short_h - recovery_h / long_h, TINY)
        in_short = in_long * recovery_h / long_h * -np.expm1(-gap) / gap
        newly = newly + share * (in_long + in_short)
        already = already + share * (in_long * (long_h + short_h) + in_short * short_h)
        mean_h = mean_h + share * (long_h + short_h)
    return newly, already / mean_h
