"""The error from taking idle blocks as scattered at random, when they gather by rack and by row."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from strategies.model import refined
from strategies.model.factors import planned_checkpoints
from strategies.search.design import Design, held_by, layout_of, reserve_of

_NEGLIGIBLE = 1e-4


def idle_domains(design: Design) -> float:
    """The model overstates the domains that hold a working block, and so the interruptions."""
    layout = layout_of(design)
    zone, inputs = layout.zone, layout.zone.inputs
    if zone.blocks_per_rack == 1 and len(zone.inner_domains) == 1:
        return 0.0
    shares = _overstated_shares(design)
    working = held_by(design)
    costs = planned_checkpoints(zone, working)
    excess = sum(
        share * refined.domains_in_job(zone, domain, working) * domain.rate
        for share, domain in zip(shares, zone.inner_domains, strict=True)
    )
    if inputs.needs.rolls_back:
        rate = refined.interruption_rate(zone, working)
        before, after = (refined.log_efficiency(costs, r).item() for r in (rate, rate - excess))
        return abs(math.expm1(before - after))
    # A fault costs replicas at most a recovery and a stall, which is usually too little to matter.
    most = np.abs(excess * (costs.recovery_h + inputs.scheme_settings.get("stall", 0))).item()
    if most < _NEGLIGIBLE:
        return float(most)
    rarer = tuple(  # Rarer but longer outages keep as many blocks down.
        replace(domain, rate=domain.rate * (1 - share), mttr_h=domain.mttr_h / (1 - share))
        for share, domain in zip(shares, zone.inner_domains, strict=True)
    )
    other = layout.with_inputs(replace(inputs, domains=rarer + zone.outer_domains))
    before, after = (each.log_goodput(reserve_of(design)).item() for each in (layout, other))
    return abs(math.expm1(before - after))


def _overstated_shares(design: Design) -> list[float]:
    """For racks and each larger level, the share of the model's held domains that are really idle.

    A domain that is down holds no working block. Nor does one that has been repaired, until the job
    draws one of its blocks to replace another. Each idle block is taken to be drawn at a constant
    rate, and independently of the others.
    """
    layout, reserved = layout_of(design), design.reserved_blocks
    zone, down = layout.zone, layout.supply.down[0]
    count, size = np.arange(len(down)), zone.group_blocks
    needs_all = not zone.inputs.needs.runs_in_groups
    weight = down * (count <= reserved) if needs_all else down
    if not weight.sum() > 0:
        return [0.0] * len(zone.inner_domains)
    unused = np.minimum(reserved - size * (np.minimum(reserved - count, 0) // size), zone.blocks)
    held = zone.blocks - np.average(unused, weights=weight)
    idle = np.average(unused - count, weights=weight)

    # A synchronous job runs while a domain is down only if the reserve covers the whole domain.
    blocks = np.array([domain.racks * zone.blocks_per_rack for domain in zone.inner_domains])
    covered = [weight[: max(reserved + 1 - b, 0)].sum() / weight.sum() for b in blocks]
    rates = np.array([d.rate.item() for d in zone.inner_domains]) * (covered if needs_all else 1)
    odds = rates * [domain.mttr_h.item() for domain in zone.inner_domains]
    losing = rates.sum() + 1 / design.tray_outage_mtbf_h
    drawing = held * losing / max(idle, 1e-9)

    shares, undrained = [], zone.with_inputs(replace(zone.inputs, drain=None))
    for level, domain in enumerate(zone.inner_domains):
        emptying, up = rates[level:].sum(), 1 / np.prod(1 + odds[level:])
        if blocks[level] == 1 or not emptying or held < 1:
            shares.append(0.0)
            continue
        # After a repair, a block's chance of being held rises to `settled` at the rate `settling`.
        settling = drawing + losing - emptying
        settled = min(held / zone.blocks / up * (1 + emptying / settling), 1)
        some_held = 1 - (1 - settled) ** blocks[level]
        first_drawn = settling * blocks[level] * settled / some_held
        really = up * some_held * first_drawn / (first_drawn + emptying)
        modelled = refined.domains_held(undrained, domain, np.array([held])).item()
        shares.append(float(1 - really * math.ceil(zone.blocks / blocks[level]) / modelled))
    return shares
