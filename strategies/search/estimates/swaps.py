"""The error from counting the blocks that run out of spare trays as if no repair waited."""

from __future__ import annotations

from strategies.model.supply.spare_tray import outage_rate
from strategies.search.design import Design, held_by, layout_of


def uncounted_swaps(design: Design) -> float:
    """The swap time for each outage more, or fewer, than those that the restart allows for."""
    zone = layout_of(design).zone
    inputs = zone.inputs
    if inputs.swap_h is None or not zone.spare_trays:
        return 0.0
    counted = outage_rate(zone)
    if storm := inputs.storm:
        calm, stormy = map(outage_rate, zone.regimes)
        counted = calm + storm.share * (stormy - calm)
    blocks = held_by(design).blocks.item()
    return float(
        blocks * inputs.swap_h.item() * abs(1 / design.tray_outage_mtbf_h - counted.item())
    )
