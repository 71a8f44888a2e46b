"""How long a block runs before it has more failed trays than spares."""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats
from strategies.model.supply.tray_visits import mixed_first_passage_h
from strategies.model.zone import Zone
from strategies.scenario.parts import first_passage_h


def outage_rate(zone: Zone) -> Floats:
    """Outages for trays per hour that a block runs, if it never waits for a crew.

    This is the inverse of the mean first-passage time from no failed tray to one more than the
    block has spares.
    """
    inputs, first_failure = zone.inputs, zone.trays * zone.inputs.tray_rate
    automatic = inputs.automatic_share
    kinds = ((automatic, inputs.automatic_mttr_h), (1 - automatic, inputs.mttr_h))
    if not zone.spare_trays:
        return first_failure
    if not automatic.any():
        return 1 / first_passage_h(
            zone.trays, zone.spare_trays, inputs.tray_rate, inputs.mttr_h, inputs.discipline
        )
    # The chance of going out is far from linear in a visit's length, so a mean MTTR will not do.
    if zone.visits_each_tray:
        return 1 / mixed_first_passage_h(zone)
    # By renewal-reward, the rate is the outages in a cycle over the cycle's length, where a cycle
    # is the time to a first failure and then a visit of one kind or the other.
    out = length_h = np.zeros(1)
    for share, mttr_h in kinds:
        chance, hours = visit(zone, mttr_h)
        out, length_h = out + share * chance, length_h + share * hours
    return first_failure * out / (1 + first_failure * length_h)


def visit(zone: Zone, mttr_h: Floats) -> tuple[Floats, Floats]:
    """The chance that a block goes out before a batch visit ends, and the hours until either.

    With each number of failed trays, the next failure races the end of the visit. `reached` is the
    chance that the failures have won every race so far.
    """
    reached, hours = np.ones(1), np.zeros(1)
    for failed in range(1, zone.spare_trays + 1):
        odds = (zone.trays - failed) * zone.inputs.tray_rate * mttr_h
        repaired = reached / (1 + odds)
        reached, hours = repaired * odds, hours + repaired * mttr_h
    return reached, hours
