"""The error from counting the outages of all the time, although a blocked job makes no swaps."""

from __future__ import annotations

from strategies.model.supply.running import running
from strategies.search.design import Design, held_by, layout_of


def uncounted_swaps(design: Design) -> float:
    """Where repairs wait, outages are commonest while the job is blocked.

    This is the swap time for them, if they are then twice as common as at other times.
    """
    zone = layout_of(design).zone
    inputs, waits = zone.inputs, zone.has_conditions or zone.tickets_may_wait
    if inputs.swap_h is None or not (zone.spare_trays and waits):
        return 0.0
    swapping = (held_by(design).blocks * inputs.swap_h * running(zone).outage_rate).item()
    return float(swapping * design.blocking_probability / (1 + design.blocking_probability))
