"""The error in the throughput of degraded blocks."""

from __future__ import annotations

from strategies.search.design import Design, held_by, layout_of
from strategies.search.estimates.repairs import automatic_time

_SPREAD = 0.05
"""Fitted to cover the simulator: the error as a share of what missing trays cost, where repairs
wait or rates change."""
_ROUGH_SPREAD = 0.3
"""A further share where parts are late and automatic visits are slow."""


def missing_trays(design: Design) -> float:
    """The job is taken to have every block, and to meet their mean state in each regime."""
    layout = layout_of(design)
    zone, inputs = layout.zone, layout.zone.inputs
    if not zone.degraded:
        return 0.0
    speed = layout.throughput.item()
    working = held_by(design).blocks.item() / zone.zones
    by_one = (1 / zone.trays + inputs.degraded_overhead.item()) / zone.zones
    uneven = inputs.storm or inputs.crews or design.repair or inputs.needs.runs_in_groups
    rough = bool(inputs.stock) * _ROUGH_SPREAD * automatic_time(zone) ** 2
    error = (1 - speed) * (_SPREAD + rough + design.blocking_probability / 2) * bool(uneven)
    bunched = 0.2 * bool(inputs.storm) / working  # Storms cause many restarts, but short spells.
    return error + by_one * (1 / working - zone.zones / zone.site_blocks + bunched)
