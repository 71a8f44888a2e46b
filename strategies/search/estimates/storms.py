"""Errors from taking the history of storms and calms as a mixture of steady states."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from strategies.arrays import Floats
from strategies.model.period import TINY
from strategies.model.supply import sparse
from strategies.model.supply.blocks import Supply
from strategies.model.supply.chains import step_rates
from strategies.model.supply.levels import Level, Levels, levels_of
from strategies.model.workloads import workload_named
from strategies.model.workloads.impaired import unfound_trays
from strategies.model.zone import Zone
from strategies.scenario.inputs import StormInputs
from strategies.scenario.reserves import Reserve
from strategies.search.design import Design, layout_of, reserve_of
from strategies.search.estimates.zones import mean_over_zones
from strategies.search.layouts import Layout

_SHAPE_ERROR, _FOLLOWED_ERROR = 0.05, 0.02
"""Fitted to cover the simulator: the error as a share of what storms cost in missing blocks, where
its distribution is taken as Beta, and where `supply.pipeline` follows it."""
_MERGING_ERROR, _MANY_STORMS = 0.22, 5
"""Fitted likewise: the most that merging adds, and the storms in a repair that give half of it."""
_FITTED_FACTOR = 20
"""The most violent storms of those fits. The errors grow beyond them."""
_LARGEST_LOG_LOSS = 50


def in_any_regime(estimate: Callable[[Supply, Reserve], float], design: Design) -> float:
    """An estimate that is meant for constant rates, for a design that may have storms.

    Short storms act like the mean rate, and long ones like two steady states. This is the larger.
    """
    supply, reserved = layout_of(design).supply, reserve_of(design)
    at_mean_rate, workload = estimate(supply, reserved), workload_named(supply.zone.inputs.scheme)
    if supply.zone.inputs.storm is None:
        return at_mean_rate
    in_doubt = 0.0
    for share, zone in _regimes(supply.zone):
        steady = Supply(zone, supply.solver)
        kept = workload.operate(steady, reserved).kept.item()
        in_doubt += share * kept * min(estimate(steady, reserved), 1)
    held = layout_of(design).job_share(np.array([reserved])).item()
    return max(at_mean_rate, float(in_doubt * held / design.cett))


def short_storms(design: Design) -> float:
    """Each regime's interruption rate is taken to last for a whole recovery and period.

    What the job gains from uneven rates goes with the variance of the faults expected in that
    window. The estimate is the part of the gain that a change of regime within the window undoes.
    """
    layout, reserved = layout_of(design), reserve_of(design)
    inputs, costs = layout.zone.inputs, layout.zone.inputs.checkpoints
    if (storm := inputs.storm) is None:
        return 0.0
    window_h = costs.detect_h.item() + design.restart_h
    if inputs.needs.rolls_back:
        window_h += (costs.lag_h + costs.save_h).item() + min(design.checkpoint_period_h, 1e9)
    changes = max(window_h / (storm.lasts_h * (1 - storm.share)).item(), 1e-4)
    undone = 1 - 2 * (changes + math.expm1(-changes)) / changes**2
    uneven, even = (
        each.log_goodput(reserved, never_short=True).item() for each in (layout, _even(layout))
    )
    return abs(uneven - even) * undone + _uneven_unfound(layout.zone, reserved)


def _uneven_unfound(zone: Zone, reserved: Reserve) -> float:
    """The unfound trays vary within a regime too. This is what that variance would gain."""
    storm, error = zone.inputs.storm, 0.0
    assert storm is not None
    spread = (
        storm.share
        * (1 - storm.share)
        / (storm.share + 1 / np.maximum(storm.factor - 1, TINY)) ** 2
    )
    for kind in filter(None, (zone.inputs.slow, zone.inputs.silent)):
        unfound = unfound_trays(zone, kind, np.array([reserved]))
        variance = unfound**2 * spread * kind.following * (1 - kind.following)
        at_stake = 1 - kind.speed / (kind.speed + (1 - kind.speed) * np.exp(-unfound) + TINY)
        error += (at_stake * variance / 2).item()
    return error


def storm_outages(design: Design) -> float:
    """A block's chance of being out has only an approximate distribution over the weather."""
    layout, reserved = layout_of(design), reserve_of(design)
    zone, inputs = layout.zone, layout.zone.inputs
    exact = not (zone.spare_trays or zone.follows_history or inputs.automatic_share.item())
    if (
        inputs.storm is None
        or not inputs.storm.share
        or (exact and not inputs.needs.runs_in_groups)
    ):
        return 0.0
    cost = abs(shortage(layout, reserved) - shortage(_even(layout), reserved))
    if has_exact_queue(zone):
        # One zone is exact, so what is left is mostly in how far several move together.
        return _SHAPE_ERROR * min(zone.zones, 2) * cost + mean_over_zones(
            lambda z, r: _backlog(layout.with_inputs(replace(z.inputs, stock=None)), r),
            zone,
            reserved,
        )
    cost *= max(inputs.storm.factor.item() / _FITTED_FACTOR, 1)
    if zone.follows_history:
        return (_FOLLOWED_ERROR + _merged_away(zone)) * cost
    if zone.visits_each_tray:  # The storm's moments assume batch.
        return (8 if inputs.automatic_share.item() else 5) * _SHAPE_ERROR * cost
    return (2 if zone.spare_trays and inputs.automatic_share.item() else 1) * _SHAPE_ERROR * cost


def _merged_away(zone: Zone) -> float:
    """Histories are merged by their failed trays, which with spares do not fix the blocks out.

    Some of the storms' variance is lost in that way, where many come within one repair. With no
    spare trays the error is smaller, and is in the tail.
    """
    from strategies.model.supply.pipeline import cell, courses

    (repairs,) = cell.with_parts_at_hand(zone)
    most = _MERGING_ERROR if zone.spare_trays else _MERGING_ERROR / 4
    return most / (1 + _MANY_STORMS * repairs.regime_h / courses.repair_h_of(repairs))


def has_exact_queue(zone: Zone) -> bool:
    """Whether the zone has storms and a queue for crews that one small chain describes."""
    inputs = zone.inputs
    staged = zone.spare_trays > 0 or inputs.week is not None or inputs.hands_on_h is not None
    return inputs.storm is not None and zone.tickets_may_wait and not staged


def _regimes(zone: Zone) -> list[tuple[float, Zone]]:
    """The share of time in calm and in storms, each with the zone as it then is."""
    assert zone.inputs.storm is not None
    share = zone.inputs.storm.share.item()
    return list(zip((1 - share, share), zone.regimes, strict=True))


def _even(layout: Layout) -> Layout:
    return layout.with_inputs(replace(layout.zone.inputs, storm=None))


def shortage(layout: Layout, reserved: Reserve) -> float:
    """What missing blocks take from ln goodput."""
    ample, real = (layout.log_goodput(reserved, never_short=n).item() for n in (True, False))
    return ample - max(real, ample - _LARGEST_LOG_LOSS)


def _backlog(layout: Layout, reserved: int) -> float:
    """The change in ln CETT with one zone's exact chain of regime and tickets.

    That chain does not say how zones move together, so the larger change of two is taken: with
    zones independent, scaled by how far that overstates the model's own loss, and in lockstep.
    It also matters when the job is short: a backlog that outlasts a storm takes calm hours, in
    which more work is kept. So each is tried over all time, and with the two regimes apart.
    """
    zone, inputs, storm = layout.zone, layout.zone.inputs, layout.zone.inputs.storm
    assert storm is not None
    short = shortage(layout, reserved)
    calm, stormy = (levels_of(each).chains[-1] for _, each in _regimes(zone))
    *others, tickets = levels_of(zone).chains
    levels = Levels(chains=tuple(others), queued=tickets, queued_down=_tickets(calm, stormy, storm))
    conditions, each = layout.supply.by_condition
    shares = np.array([1 - storm.share, storm.share])
    in_regime = (conditions.regime == np.array([[0], [1]])) * conditions.weight.T / shares
    tables = in_regime @ each.down, sparse.distributions(levels, 2, 1e-32)

    def loss(zone: Zone, down: Floats, weights: Floats) -> float:
        supply, workload = Supply(zone), workload_named(inputs.scheme)
        supply.levels, supply.down = levels.all, down
        ample, real = (
            np.logaddexp.reduce(np.log(weights) + workload.log_kept(s, np.array([reserved]))).item()
            for s in (supply.never_short(), supply)
        )
        return float(ample - max(real, ample - _LARGEST_LOG_LOSS))

    def change(zone: Zone, tables: Sequence[Floats], weights: Floats) -> float:
        modelled, exact = (loss(zone, down, weights) for down in tables)
        scale = min(abs(short / modelled), 1) if modelled > 1e-3 else 1
        apart = abs(exact - modelled) * scale
        modelled, exact = (loss(_one_zone(zone), down, weights) for down in tables)
        return max(apart, abs(exact - modelled))

    both = replace(zone, inputs=inputs.while_at(np.array(storm.tray_rates(inputs.tray_rate))))
    over_all_time = change(zone, [shares.T @ down for down in tables], np.ones((1, 1)))
    return max(over_all_time, change(both, tables, shares))


def _one_zone(zone: Zone) -> Zone:
    """One zone that stands for all of them in lockstep, with its share of any limit on losses."""
    inputs, settings = zone.inputs, dict(zone.inputs.scheme_settings)
    for key in settings.keys() & {"loss_limit", "capacity_gpus"}:
        settings[key] = settings[key] // zone.zones
    cluster = inputs.cluster.model_copy(update={"zones": 1})
    alone = replace(inputs, cluster=cluster, domains=zone.inner_domains, scheme_settings=settings)
    return replace(zone, inputs=alone)


def _tickets(calm: Level, stormy: Level, storm: StormInputs) -> Floats:
    """P(n tickets) in a zone, with a row for calm and one for storm.

    The method is linear level reduction (Gaver, Jacobs and Latouche, 1984).
    """
    ends = 1 / storm.lasts_h.item()
    begins = ends * storm.share.item() / (1 - storm.share.item())
    rates, lengths = np.r_[calm.rate, stormy.rate], np.arange(calm.count)[::-1, None]
    ups, backs = step_rates(lengths, calm.count, rates, 1 / calm.mttr_h.item(), calm.crews)

    # From the longest queue down, find the 2 × 2 matrix that takes the chances of calm and storm at
    # n tickets to those at n + 1. The rates of changing regime count changes made while above n.
    steps, to_storm, to_calm = [], begins, ends
    for (calm_up, storm_up), (back,) in zip(ups.tolist(), backs.tolist(), strict=True):
        scale = 1 / (back * (back + to_storm + to_calm))
        from_calm = calm_up * scale * (back + to_calm), calm_up * scale * to_storm
        from_storm = storm_up * scale * to_calm, storm_up * scale * (back + to_storm)
        steps.append((from_calm, from_storm))
        to_storm, to_calm = begins + from_calm[1] * back, ends + from_storm[0] * back

    # Upwards again, each length's chances are kept as a total's logarithm and a split of it.
    splits, growth = [np.array([to_calm, to_storm]) / (to_calm + to_storm)], [1.0]
    for step in reversed(steps):
        chances = splits[-1] @ np.array(step)
        growth.append(max(chances.sum(), TINY))
        splits.append(chances / growth[-1])
    logs = np.cumsum(np.log(growth))
    weights = np.exp(logs - logs.max()) * np.transpose(splits)
    return np.asarray(weights / np.maximum(weights.sum(axis=1, keepdims=True), TINY))
