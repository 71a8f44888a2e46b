"""The validated range: the error that a design is held to, and the reasons why it may be larger.

The warnings of every command, and the verdicts of `validate`, all come from here.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from strategies.findings import Doubt, Finding, found
from strategies.model.factors import factors
from strategies.model.supply.crews import running_blocks_wait
from strategies.search.design import Design, in_each_phase, layout_of

MOST_BLOCKED = 0.5
MOST_DOMAIN_SHARE = 0.2
MOST_CREW_UTILISATION = 0.8


def tolerance(design: Design) -> float:
    """The relative error in CETT, against the simulator, that the refined model is held to."""
    inputs = layout_of(design).zone.inputs
    return 0.01 if inputs.needs.runs_in_groups or inputs.crews else 0.005


def doubts(designs: Sequence[Design]) -> list[Finding]:
    """A warning for each way in which each design lies outside the validated range."""
    return [finding for design in designs for finding in in_each_phase(_doubts, design)]


def _doubts(design: Design) -> list[Finding]:
    zone = layout_of(design).zone
    inputs = zone.inputs
    scattered = zone.blocks_per_rack > 1 or len(zone.inner_domains) > 1
    approximate = scattered or inputs.needs.runs_in_groups or inputs.model == "paper"
    queued = running_blocks_wait(zone)
    checks = {
        Doubt.MOSTLY_BLOCKED: (approximate or queued)
        and design.blocking_probability > MOST_BLOCKED,
        Doubt.DOMAIN_CLUSTERING: approximate and domain_share(design) > MOST_DOMAIN_SHARE,
        Doubt.BUSY_CREWS: (design.crew_utilisation or 0) > MOST_CREW_UTILISATION,
        Doubt.VISIT_PER_TRAY: (
            zone.spare_trays > 1
            and inputs.discipline != "batch"
            and (queued or inputs.automatic_share.any())
        ),
    }
    return [found(cause, design.label) for cause, applies in checks.items() if applies]


def domain_share(design: Design) -> float:
    """The share of interruptions that racks and larger domains cause."""
    zone = layout_of(design).zone
    never = np.zeros(1)
    alone = replace(zone, inputs=replace(zone.inputs, tray_rate=never, job_rate=never))
    working = np.array([zone.blocks - design.reserved_blocks], dtype=np.float64)
    rate = factors(zone).interruption_rate(alone, working).item()
    return rate / design.interruptions_per_h if rate else 0.0
