"""The error in the throughput of degraded blocks, and in how often they interrupt the job."""

from __future__ import annotations

import math

from strategies.search.design import Design, held_by, layout_of

_SPREAD = 0.1
"""Fitted to cover the simulator: the error as a share of what missing trays cost, where repairs
wait or rates change."""


def missing_trays(design: Design) -> float:
    """Failed trays are taken to interrupt like the rest, and the job to have every block."""
    layout = layout_of(design)
    zone, inputs = layout.zone, layout.zone.inputs
    if not zone.degraded:
        return 0.0
    speed = layout.throughput.item()
    working, overheads = held_by(design).blocks.item() / zone.zones, -math.log(design.ettr / speed)
    overheads += math.log(max(1 - design.blocking_probability, 1e-100))
    by_one = (1 / zone.trays + inputs.degraded_overhead.item()) / zone.zones
    uneven = inputs.storm or inputs.crews or design.repair or inputs.needs.runs_in_groups
    error = (1 - speed) * (max(overheads, 0) + _SPREAD * bool(uneven))
    bunched = 0.2 * bool(inputs.storm) / working  # Storms cause many restarts, but short spells.
    return error + by_one * (1 / working - zone.zones / zone.site_blocks + bunched)
