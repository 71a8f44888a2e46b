"""The error from leaving out the recoveries that follow when a move of the drain blocks the job."""

from __future__ import annotations

import math
from statistics import NormalDist

from strategies.search.design import Design, layout_of

_LEAST_CHANCE = 1e-12


def blocking_moves(design: Design) -> float:
    """A move changes how many of the drained blocks are down anyway, so it can leave a zone short.

    The blocks down before and after are taken as normal, and differ only in the drained racks. Each
    crossing of the reserve is charged a whole recovery, though the move's pause may cover some.
    """
    zone, blocked = layout_of(design).zone, design.blocking_probability
    drain, costs = zone.inputs.drain, zone.inputs.checkpoints
    if drain is None or not _LEAST_CHANCE < blocked < 1 - _LEAST_CHANCE:
        return 0.0
    normal, short = NormalDist(), -math.expm1(math.log1p(-blocked) / zone.zones)
    drained = drain.racks / zone.inputs.cluster.least_racks
    crossings = zone.zones * normal.pdf(normal.inv_cdf(short)) * math.sqrt(drained / math.pi)
    recovery_h = costs.detect_h.item() + design.restart_h
    window_h = drain.lasts_h.item() - costs.save_h.item() - design.restart_h
    return crossings / (1 - short) * recovery_h / max(window_h, recovery_h, 1e-9)
