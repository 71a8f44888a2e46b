"""How long a block runs before it has more failed trays than spares."""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats
from strategies.model.crews import Wait, ticket_wait
from strategies.model.zone import Zone
from strategies.scenario.schema import Discipline

_MOST_STAGES = 32


def first_passage_h(
    trays: int, spare_trays: int, tray_rate: Floats, mttr_h: Floats, discipline: Discipline
) -> Floats:
    """Mean time from no failed tray until the block is out; infinite if trays never fail.

    Every term is positive, so the result keeps its digits where a linear solve would lose them.
    """
    with np.errstate(divide="ignore", over="ignore"):
        total = step = 1 / (trays * tray_rate)
        for failed in range(1, spare_trays + 1):
            setback = {"batch": total, "single": step, "independent": failed * step}[discipline]
            step = (1 + setback / mttr_h) / ((trays - failed) * tray_rate)
            total = total + step
    return total


def outage_rate(zone: Zone) -> Floats:
    """Outages for trays per hour that a block runs: one over its first-passage time."""
    inputs = zone.inputs
    automatic = inputs.automatic_share
    if not zone.spare_trays:
        return zone.trays * inputs.tray_rate
    wait = ticket_wait(zone)
    if inputs.discipline == "batch" and (wait is not None or automatic.any()):
        return _rate_by_visits(zone, wait)
    # Exact for one kind of repair and no queue. Else a visit is exponential with its true mean.
    ticket_h = inputs.mttr_h + (0 if wait is None else wait.chance * wait.mean_h)
    visit_h = automatic * inputs.automatic_mttr_h + (1 - automatic) * ticket_h
    return 1 / first_passage_h(
        zone.trays, zone.spare_trays, inputs.tray_rate, visit_h, inputs.discipline
    )


def _rate_by_visits(zone: Zone, wait: Wait | None) -> Floats:
    """Renewal at each return to no failed trays: the chance of going out, over the cycle's length.

    The chance of running out of spares depends on the whole shape of a visit, not only its mean, so
    each kind of visit is followed through its exponential stages.
    """
    inputs = zone.inputs
    ticket, mttr_h = 1 - inputs.automatic_share, inputs.mttr_h
    kinds = [(inputs.automatic_share, [inputs.automatic_mttr_h])]
    if wait is None:
        kinds.append((ticket, [mttr_h]))
    else:
        kinds.append((ticket * (1 - wait.chance), [mttr_h]))
        # The wait is a gamma distribution, taken as a blend of the Erlangs on either side of it.
        shape = np.clip(wait.shape, 1, _MOST_STAGES)
        fewer = np.floor(shape)
        for stages, weight in ((fewer, 1 + fewer - shape), (fewer + 1, shape - fewer)):
            waits = [(i < stages) * wait.mean_h / stages for i in range(int(stages.max()))]
            kinds.append((ticket * wait.chance * weight, [*waits, mttr_h]))
    out = length_h = np.zeros(1)
    for weight, stages_h in kinds:
        chance, hours = _visit(zone, stages_h)
        out, length_h = out + weight * chance, length_h + weight * hours
    first_failure = zone.trays * inputs.tray_rate
    return first_failure * out / (1 + first_failure * length_h)


def _visit(zone: Zone, stages_h: list[Floats]) -> tuple[Floats, Floats]:
    """The chance that the block goes out before a visit ends, and the mean time until either."""
    failed = [np.ones(1)] + [np.zeros(1)] * (zone.spare_trays - 1)
    out = hours = np.zeros(1)
    for stage_h in stages_h:
        passed_on = np.zeros(1)
        for extra, arrived in enumerate(failed):
            race = (zone.trays - 1 - extra) * zone.inputs.tray_rate * stage_h
            failed[extra] = (arrived + passed_on) / (1 + race)
            passed_on = failed[extra] * race
            hours = hours + failed[extra] * stage_h
        out = out + passed_on
    return out, hours
