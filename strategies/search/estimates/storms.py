"""Errors from taking the history of storms and calms as a mixture of steady states."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from strategies.arrays import Floats
from strategies.model.supply import sparse
from strategies.model.supply.blocks import Supply
from strategies.model.supply.chains import step_rates
from strategies.model.supply.crews import running_blocks_wait
from strategies.model.supply.levels import Level, Levels, levels_of
from strategies.model.workloads import workload_named
from strategies.scenario.inputs import StormInputs
from strategies.search.design import Design, layout_of
from strategies.search.layouts import Layout

_SHAPE_ERROR = 0.05
"""Fitted to cover the simulator: the error as a share of what storms cost in missing blocks."""


def short_storms(design: Design) -> float:
    """Each regime's interruption rate is taken to last for a whole recovery and period.

    What the job gains from uneven rates goes with the variance of the faults expected in that
    window. The estimate is the part of the gain that a change of regime within the window undoes.
    """
    layout, reserved = layout_of(design), design.reserved_blocks
    inputs, costs = layout.zone.inputs, layout.zone.inputs.checkpoints
    if (storm := inputs.storm) is None:
        return 0.0
    window_h = costs.recovery_h.item()
    if inputs.needs.rolls_back:
        window_h += (costs.lag_h + costs.save_h).item() + min(design.checkpoint_period_h, 1e9)
    changes = max(window_h / (storm.lasts_h * (1 - storm.share)).item(), 1e-4)
    undone = 1 - 2 * (changes + math.expm1(-changes)) / changes**2
    uneven, even = (
        each.log_goodput(reserved, never_short=True).item() for each in (layout, _even(layout))
    )
    return abs(uneven - even) * undone


def storm_outages(design: Design) -> float:
    """Blocks out in a storm are found as if repairs were all alike and never waited."""
    layout, reserved = layout_of(design), design.reserved_blocks
    zone, inputs = layout.zone, layout.zone.inputs
    exact = not (zone.spare_trays or inputs.crews or inputs.automatic_share.item())
    if inputs.storm is None or (exact and not inputs.needs.runs_in_groups):
        return 0.0
    stormy, even = _shortage(layout, reserved), _shortage(_even(layout), reserved)
    if running_blocks_wait(zone):  # The queue may not have time to grow at all.
        unlimited = layout.with_inputs(replace(inputs, crews=None))
        return max(abs(stormy - _shortage(unlimited, reserved)), _SHAPE_ERROR * abs(stormy - even))
    backlog = _backlog(layout, reserved, stormy) if inputs.crews and not zone.spare_trays else 0
    return backlog + _SHAPE_ERROR * abs(stormy - even)


def _even(layout: Layout) -> Layout:
    return layout.with_inputs(replace(layout.zone.inputs, storm=None))


def _shortage(layout: Layout, reserved: int) -> float:
    """What missing blocks take from ln goodput."""
    ample, real = (layout.log_goodput(reserved, never_short=n).item() for n in (True, False))
    return ample - max(real, ample - 50)


def _backlog(layout: Layout, reserved: int, shortage: float) -> float:
    """The change in ln CETT with one zone's exact chain of regime and tickets.

    That gives only each zone's own distribution, so both it and the model's are evaluated as if
    zones were independent. The difference is scaled by how far that overstates the model's loss.
    """
    zone, storm = layout.zone, layout.zone.inputs.storm
    assert storm is not None
    rates = storm.tray_rates(zone.inputs.tray_rate)
    calm, stormy = (levels_of(replace(zone, inputs=zone.inputs.while_at(r))) for r in rates)
    *others, tickets = levels_of(zone).chains
    queue = _tickets(calm.chains[-1], stormy.chains[-1], storm)
    levels = Levels(chains=tuple(others), queued=tickets, queued_down=queue)
    conditions, each = layout.supply.by_condition

    def loss(down: Floats) -> float:
        supply, workload = Supply(zone), workload_named(zone.inputs.scheme)
        supply.levels, supply.down = levels.all, down
        ample, real = (
            workload.log_kept(s, np.array([reserved])).item() for s in (supply.never_short(), supply)
        )
        return float(ample - max(real, ample - 50))

    modelled, exact = loss(conditions.mean(each.down)), loss(sparse.distributions(levels, 1, 1e-32))
    scale = min(abs(shortage / modelled), 1) if abs(modelled) > 1e-3 else 1
    return abs(exact - modelled) * scale


def _tickets(calm: Level, stormy: Level, storm: StormInputs) -> Floats:
    """P(n tickets) in a zone, by linear level reduction of its chain of (tickets, regime)."""
    share = storm.share.item()
    leaving = np.array([share / (1 - share), 1]) / storm.lasts_h.item()
    rates = np.array([calm.rate.item(), stormy.rate.item()])
    up, back = step_rates(np.arange(calm.count)[:, None], calm.count, rates, 1 / calm.mttr_h.item(), calm.crews)
    ratios, to_storm, to_calm = [], *leaving.tolist()
    # From the top down: the rates at which the regime changes at n tickets, counting changes that
    # happen during a stay above n. Then P(n + 1, ·) = P(n, ·) × ratio, with no subtraction.
    for (up_calm, up_storm), (repair,) in zip(up[::-1].tolist(), back[::-1].tolist(), strict=True):
        scale = 1 / (repair * (repair + to_storm + to_calm))
        ratio = (
            up_calm * (repair + to_calm) * scale,
            up_calm * to_storm * scale,
            up_storm * to_calm * scale,
            up_storm * (repair + to_storm) * scale,
        )
        ratios.append(ratio)
        to_storm, to_calm = leaving[0] + ratio[1] * repair, leaving[1] + ratio[2] * repair
    in_calm, growth = to_calm / (to_calm + to_storm), [1.0]
    in_storm = 1 - in_calm
    for ratio in reversed(ratios):
        pair = in_calm * ratio[0] + in_storm * ratio[2], in_calm * ratio[1] + in_storm * ratio[3]
        growth.append(sum(pair) + 1e-300)
        in_calm, in_storm = pair[0] / growth[-1], pair[1] / growth[-1]
    logs = np.cumsum(np.log(growth))
    weights = np.exp(logs - logs.max())
    return np.asarray(weights / weights.sum())
