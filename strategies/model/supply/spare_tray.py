"""How long a block runs before it has more failed trays than spares."""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats
from strategies.model.zone import Zone
from strategies.scenario.parts import first_passage_h


def outage_rate(zone: Zone) -> Floats:
    """Outages for trays per hour that a block runs, if it never waits for a crew."""
    inputs, first_failure = zone.inputs, zone.trays * zone.inputs.tray_rate
    automatic = inputs.automatic_share
    kinds = ((automatic, inputs.automatic_mttr_h), (1 - automatic, inputs.mttr_h))
    if not zone.spare_trays:
        return first_failure
    if automatic.any() and (inputs.discipline == "batch" or zone.spare_trays == 1):
        # Running out depends on the whole shape of a visit, so each kind is followed on its own.
        out = length_h = np.zeros(1)
        for share, mttr_h in kinds:
            chance, hours = visit(zone, mttr_h)
            out, length_h = out + share * chance, length_h + share * hours
        return first_failure * out / (1 + first_failure * length_h)
    mean_h = kinds[0][0] * kinds[0][1] + kinds[1][0] * kinds[1][1]
    return 1 / first_passage_h(
        zone.trays, zone.spare_trays, inputs.tray_rate, mean_h, inputs.discipline
    )


def visit(zone: Zone, mttr_h: Floats) -> tuple[Floats, Floats]:
    """The chance that a block goes out before a batch visit ends, and the hours until either."""
    reached, hours = np.ones(1), np.zeros(1)
    for failed in range(1, zone.spare_trays + 1):
        race = (zone.trays - failed) * zone.inputs.tray_rate * mttr_h
        repaired = reached / (1 + race)
        reached, hours = repaired * race, hours + repaired * mttr_h
    return reached, hours
