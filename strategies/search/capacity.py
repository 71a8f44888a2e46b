"""Findings about the capacity that a serving design must meet."""

from __future__ import annotations

import numpy as np

from strategies.findings import Doubt, Finding, Note, found
from strategies.scenario.units import HOURS_PER_YEAR
from strategies.search.design import Design, layout_of, reserve_of


def capacity_findings(design: Design) -> list[Finding]:
    """A capacity that is out of reach, or a time short of it that may be far too low.

    A rack or a row can strike many groups of several blocks just as it takes others away,
    and the model takes those two as independent. The bound has every block that goes down strike a
    group of its own for a whole recovery.
    """
    layout = layout_of(design)
    zone, capacity = layout.zone, layout.zone.inputs.scheme_settings.get("capacity_gpus")
    if capacity is None or np.isnan(capacity):
        return []
    if capacity > design.job_gpus:
        evidence = {"capacity_gpus": int(capacity.item()), "job_gpus": design.job_gpus}
        return [found(Note.CAPACITY_OUT_OF_REACH, design.label, **evidence)]
    from strategies.model.workloads.groups import job_groups, missing_states

    reserves = np.array([reserve_of(design)])
    groups, _ = job_groups(layout.supply, reserves)
    spare = (design.job_gpus - capacity.item()) * groups // design.job_gpus
    recovery_h, more = zone.inputs.checkpoints.detect_h.item() + design.restart_h, 0.0
    for domain in zone.inner_domains:
        blocks = domain.racks * zone.blocks_per_rack
        struck = min(blocks, groups.item() * zone.blocks // zone.site_blocks)
        if blocks > 1 and zone.group_blocks > 1:
            room = (spare - struck).astype(np.int64)
            tips = missing_states(layout.supply, reserves, room).beyond if room >= 0 else 1
            failures = zone.count_of(domain) * domain.rate
            more += (failures * recovery_h * tips).item()
    if more < max(design.blocking_probability / 2, 0.01 / HOURS_PER_YEAR):
        return []
    most_h = HOURS_PER_YEAR * min(design.blocking_probability + more, 1)
    return [found(Doubt.SHORTFALL_TOO_LOW, design.label, most_h=most_h)]
