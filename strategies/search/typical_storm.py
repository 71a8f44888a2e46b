"""What a storm would do to a recommendation that assumes none.

Constant rates are the model's costliest assumption on real records, so its price is always shown.
"""

from __future__ import annotations

import numpy as np

from strategies.findings import Finding, Note, found
from strategies.model.supply.blocks import Solver
from strategies.scenario.cells import Cells
from strategies.scenario.loading import load_scenario
from strategies.scenario.schema import Scenario
from strategies.search.design import Design, layout_of, schedule_of
from strategies.search.layouts import layouts
from strategies.search.ranking import best_design

TYPICAL = {"share": 0.1, "lasts": "2 d", "factor": 6}
"""docs/storms.md sets this beside the storms that were fitted to real records."""

_MOST_TRAYS_FOR_SPARSE = 40_000
"""A larger zone, or several sizes of zone, have so many chains that the compiled solver repays its
loading time."""


def typical_storm(scenario: Scenario, design: Design, solver: Solver) -> list[Finding]:
    """The size is the goodput that the storm would take from the design, which keeps its size."""
    inputs = layout_of(design).zone.inputs
    if scenario.model == "paper" or inputs.storm or not inputs.tray_rate or design.cett < 1e-6:
        return []
    stormy = load_scenario(scenario, {"failures.storm": TYPICAL})
    cluster = scenario.cluster
    if cluster.unequal or cluster.most_racks * cluster.trays_per_rack > _MOST_TRAYS_FOR_SPARSE:
        solver = "closed-form"
    options = layouts(Cells(stormy), design.strategy, solver)
    (same,) = (layout for layout in options if layout.group_gpus == design.group_gpus)
    held = np.exp(same.log_goodput(schedule_of(design))).item()
    safest = best_design(stormy, solver=solver)
    finding = found(
        Note.TYPICAL_STORM,
        design.label,
        design.goodput_gpus - held,
        storm=TYPICAL,
        goodput_gpus=design.goodput_gpus,
        held_goodput_gpus=held,
        best_strategy=safest.label,
        best_reserved_blocks=list(schedule_of(safest)),
        best_group_gpus=safest.group_gpus if safest.group_gpus != design.group_gpus else None,
        best_goodput_gpus=safest.goodput_gpus,
        is_best=safest.value_gpus
        <= np.exp(same.log_value(schedule_of(design))).item() * (1 + 1e-9),
    )
    return [finding]
