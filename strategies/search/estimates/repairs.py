"""Errors in how often blocks run out of spare trays, with crews or with a visit for each tray."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from strategies.model.supply.chains import log_weights
from strategies.model.supply.crews import running_blocks_wait
from strategies.model.zone import Zone
from strategies.search.design import Design, layout_of, reserve_of
from strategies.search.estimates.storms import shortage

_QUEUE_ERROR = 0.12
"""Fitted to cover the simulator: the error as a share of what waiting costs, if crews are always
busy. It falls steeply when they are not."""
_SHARED_ERROR = 2
"""Fitted likewise: the share of the shortage that is in doubt, per failure that is missed."""
_FEW_CREWS, _SHORT_QUEUE = 6, 30
_NEGLIGIBLE = 1e-4


def crew_queue(design: Design) -> float:
    """The queue of blocks that run on spare trays is approximate; so is what waiting costs."""
    layout, reserved = layout_of(design), reserve_of(design)
    short = design.losses["blocked"] + design.losses.get("shrunk", 0)
    if not running_blocks_wait(layout.zone) or short < _NEGLIGIBLE * design.cett:
        return 0.0
    if layout.zone.follows_history or _queue_is_exact(layout.zone):
        return 0.0
    unlimited = layout.with_inputs(replace(layout.zone.inputs, crews=None))
    waiting = unlimited.log_goodput(reserved) - layout.log_goodput(reserved)
    share = _QUEUE_ERROR * (design.crew_utilisation or 0) ** 4 + automatic_time(layout.zone) ** 2
    return share * abs(waiting.item())


def automatic_time(zone: Zone) -> float:
    """The share of repair time that automatic visits take. The formulas take them to be brief."""
    inputs, share = zone.inputs, zone.inputs.automatic_share.item()
    automatic_h = share * inputs.automatic_mttr_h.item()
    return float(automatic_h and automatic_h / (automatic_h + (1 - share) * inputs.mttr_h.item()))


def _queue_is_exact(zone: Zone) -> bool:
    """`congestion` solves the whole chain for one spare tray, few crews and a short queue."""
    inputs, crews = zone.inputs, zone.inputs.crews or 0
    odds = zone.trays * (inputs.tray_rate * inputs.mttr_h).item()
    if zone.spare_trays > 1 or inputs.automatic_share.item() or crews > _FEW_CREWS or not odds:
        return False
    weights = np.exp(log_weights(zone.blocks, odds, crews))
    return bool(np.average(np.arange(zone.blocks + 1), weights=weights) < _SHORT_QUEUE)


def visit_per_tray(design: Design) -> float:
    """With `independent` visits, a quick stage may be taken as rarer and longer.

    That understates outages as far as another tray is likely to fail within the added time.
    """
    layout = layout_of(design)
    zone, inputs = layout.zone, layout.zone.inputs
    share, automatic_h = inputs.automatic_share.item(), inputs.automatic_mttr_h.item()
    if inputs.discipline != "independent" or not (share and zone.follows_history):
        return 0.0
    from strategies.model.supply.pipeline.stages import MOST_SPARES_APART, least_automatic_h

    if not (tests_h := inputs.tests_h.item()):
        least_h = least_automatic_h(inputs.work_h.item(), zone.spare_trays)
        entered, quick_h, slow_h = share, automatic_h, max(automatic_h, least_h)
    elif zone.spare_trays > MOST_SPARES_APART:
        (quick_h, entered), (slow_h, _) = sorted([(automatic_h, share), (tests_h, 1 - share)])
    else:
        return 0.0
    failing = zone.trays * inputs.tray_rate.item()
    missed = entered * failing * quick_h * failing * (slow_h - quick_h) / (1 + failing * slow_h)
    return float(min(_SHARED_ERROR * missed, 1) * shortage(layout, reserve_of(design)))
