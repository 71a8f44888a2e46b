"""A compiled fast path for the best reserve, where a repair pipeline gives a cell many conditions.

The workload's ceiling depends only on whether there is a storm, so all that is summed over the
conditions is the chance that no zone is short. A rare condition needs few digits of that. It gives
what the general search in `best` gives, and a test holds the two equal.
"""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.workloads import steady_workload
from strategies.model.zone import Zone
from strategies.search.layouts import Layout

_LEAST_SHARE = 1e-3
"""A best under this share of the highest ceiling may depend on the tails that are left out."""


def suits(layout: Layout) -> bool:
    """Whether a workload that is a plain product meets the conditions of a repair pipeline."""
    zone = layout.zone
    if not (zone.has_conditions and (zone.follows_history or zone.inputs.stock)):
        return False
    return layout.supply.solver == "closed-form" and steady_workload(zone).separable


def best_positions(layout: Layout, zone: Zone, reserves: Ints) -> tuple[Ints, Floats] | None:
    """For a list of the layout's cells: each one's best position in `reserves`, and its ln CETT.

    Returns None if the job is so often blocked in some cell that the general search must decide.
    """
    workload, regimes = steady_workload(zone), zone.regimes if zone.inputs.storm else (zone,)
    ceilings = np.empty((zone.inputs.size, len(regimes), len(reserves)))
    for index, regime in enumerate(regimes):
        ceilings[:, index] = workload.log_ceiling(regime, reserves)
    ceilings += np.log(layout.job_share(reserves))
    peak = ceilings.max(axis=(1, 2))  # Taken out, so that what is left does not underflow.
    if not np.isfinite(peak).all():
        return None
    # A larger reserve is short no more often, so it beats any before it whose ceilings are lower.
    earlier = np.maximum.accumulate(ceilings, axis=2)[..., :-1]
    first = np.flatnonzero(np.append(True, (ceilings[..., 1:] > earlier).all(axis=(0, 1))))[-1]
    covered = _covered(zone, len(regimes), reserves[first:])
    cett = (covered * np.exp(ceilings[..., first:] - peak[:, None, None])).sum(axis=1)
    if not (highest := cett.max(axis=1)).min() > _LEAST_SHARE:
        return None
    return first + cett.argmax(axis=1), peak + np.log(highest)


def _covered(zone: Zone, regimes: int, reserves: Ints) -> Floats:
    """The share of all time that is in a regime with no zone short, by cell, regime and reserve."""
    from strategies.model.supply.pipeline.solve import solve
    from strategies.model.supply.product_form import pack, queued_rows, workspace
    from strategies.model.supply.reserve_scan import NEGLIGIBLE, add_covered

    solution = solve(zone)
    conditions = solution.conditions
    rows = np.flatnonzero(conditions.weight.ravel() > NEGLIGIBLE)
    levels, weights = solution.levels(rows), conditions.weight.ravel()[rows]
    chains = (*pack(levels, rows.shape), queued_rows(levels, len(rows)).copy())
    sums = (conditions.cell * regimes + conditions.regime)[rows]
    partly, wholly = np.zeros((2, zone.inputs.size * regimes, len(reserves)))
    work, reserves = workspace(zone.blocks), np.ascontiguousarray(reserves)
    add_covered(*chains, zone.zones, reserves, weights, sums, work, partly, wholly)
    return np.asarray(partly + wholly.cumsum(axis=1)).reshape(-1, regimes, len(reserves))
