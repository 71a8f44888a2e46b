"""The validated range: the error that a design is held to, and a warning where it may be larger.

A design is inside the range if the estimated errors of the model's approximations add up to clearly
less than its tolerance. The warnings of every command, and the verdicts of `validate`, all come
from here.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from strategies.findings import Doubt, Finding, found
from strategies.model.factors import factors
from strategies.model.workloads import workload_named
from strategies.search.design import (
    Design,
    held_by,
    in_each_phase,
    layout_of,
    reserve_of,
    steady_states,
)
from strategies.search.estimates import (
    clustering,
    degraded,
    drain,
    pipeline,
    repairs,
    storms,
    strikes,
    swaps,
)

MARGIN = 0.7
"""The share of the tolerance at which an estimate brings a warning, since it can be too low."""
MOST_BLOCKED, MOST_BUSY = 0.2, 0.8
"""The shares of time, for the job and for a crew, up to which the repair pipeline is validated."""
_SELDOM_IDLE, _SMALL_ERROR = 0.9, 0.05
"""With crews this busy, an estimate below this can be far too low, so it does not stand alone."""
_RIVALS = 3
_HARDLY_RUNS, _NEGLIGIBLE = 1e-6, 1e-5
_PAPER_MOST_BLOCKED, _PAPER_MOST_DOMAIN_SHARE = 0.5, 0.2


def tolerance(design: Design) -> float:
    """The relative error in CETT, against the simulator, that the refined model is held to."""
    zone = layout_of(design).zone
    inputs = zone.inputs
    if all((inputs.storm, inputs.week, inputs.stock, inputs.crews, zone.spare_trays)):
        return 0.02
    rough_storms = inputs.storm and (zone.spare_trays or zone.blocks_per_rack > 1)
    rough = (
        inputs.needs.runs_in_groups
        or inputs.crews
        or design.repair
        or inputs.drain
        or zone.degraded
    )
    return 0.01 if rough or rough_storms else 0.005


def doubts(designs: Sequence[Design]) -> list[Finding]:
    """A warning for each design, or phase of one, that lies outside the validated range.

    Its cause is the largest source of error, and its size is the goodput that is in doubt.
    """
    return [finding for design in designs for finding in in_each_phase(_doubts, design)]


def close_call(first: Design, rivals: Iterable[tuple[Design, float]]) -> list[Finding]:
    """A warning if errors that are outside the range could put a rival first.

    Each rival comes with its shortfall: the share by which the first design beats it.
    """
    for rival, shortfall in islice(rivals, _RIVALS):
        errors = estimated_error(first), estimated_error(rival)
        outside = (e > MARGIN * tolerance(d) for e, d in zip(errors, (first, rival), strict=True))
        if any(outside) and shortfall < sum(errors):
            evidence = {
                "rival": rival.label,
                "shortfall": shortfall,
                "estimated_error": sum(errors),
            }
            return [found(Doubt.CLOSE_CALL, first.label, None, **evidence)]
    return []


def estimated_error(design: Design) -> float:
    """The relative error that the design's CETT may have, over the cluster's life."""
    states = steady_states(design)
    in_doubt = sum(share * each.cett * sum(_errors(each).values()) for share, each in states)
    return min(in_doubt / design.cett, 1.0) if design.cett else 0.0


def _doubts(design: Design) -> list[Finding]:
    errors, allowed = _errors(design), tolerance(design)
    error = min(sum(errors.values()), 1.0)
    if error <= MARGIN * allowed:
        return _strained_pipeline(design, errors)
    cause, size = max(errors, key=lambda cause: errors[cause]), error * design.goodput_gpus
    sized = [found(cause, design.label, size, estimated_error=error, tolerance=allowed)]
    swamped = (design.crew_utilisation or 0) > _SELDOM_IDLE and error < _SMALL_ERROR
    return sized + _strained_pipeline(design, errors) if swamped else sized


def _strained_pipeline(design: Design, errors: dict[Doubt, float]) -> list[Finding]:
    """A warning where the pipeline's approximations act beyond the designs they were tried on.

    The estimates are shares of the shortage that the model sees. With busy crews and spare trays it
    can see none where there is one, so those designs do not rest on them. With a visit for each
    tray, that holds even where repairs have no other wait.
    """
    zone = layout_of(design).zone
    if not (errors and (design.repair or zone.visits_each_tray)):
        return []
    blocked, busy = design.blocking_probability, design.crew_utilisation or 0
    rough = (Doubt.BUSY_CREWS, Doubt.LATE_PARTS, Doubt.STORM_REPAIRS)
    unseen = busy > MOST_BUSY and zone.spare_trays and zone.tickets_may_wait
    seen = design.repair and sum(errors.get(cause, 0) for cause in rough) >= _NEGLIGIBLE
    if not (seen or unseen):
        return []
    if blocked <= MOST_BLOCKED and busy <= MOST_BUSY:
        return []
    finding = found(
        Doubt.STRAINED_PIPELINE,
        design.label,
        blocking_probability=blocked if blocked > MOST_BLOCKED else None,
        crew_utilisation=busy if busy > MOST_BUSY else None,
    )
    return [finding]


def _errors(design: Design) -> dict[Doubt, float]:
    """The estimated relative error from each source. None matters if the job hardly runs."""
    if design.cett < _HARDLY_RUNS:
        return {}
    if layout_of(design).zone.inputs.model == "paper":
        return {Doubt.PAPER_SHORTCUTS: _paper_error(design)}
    return {cause: float(estimate(design)) for cause, estimate in _ESTIMATES.items()}


def _paper_error(design: Design) -> float:
    """The gap to the refined model, where the job is mostly blocked or racks often interrupt it.

    Elsewhere the paper's model is reproduced as it was published, and is held to no tolerance.
    """
    mostly_blocked = design.blocking_probability > _PAPER_MOST_BLOCKED
    if not mostly_blocked and domain_share(design) <= _PAPER_MOST_DOMAIN_SHARE:
        return 0.0
    layout = layout_of(design)
    refined = layout.with_inputs(replace(layout.zone.inputs, model="refined"))
    gap = refined.log_goodput(reserve_of(design)).item() - np.log(design.goodput_gpus)
    return float(abs(np.expm1(gap)))


def _workload_error(design: Design) -> float:
    workload = workload_named(layout_of(design).zone.inputs.scheme)
    if not layout_of(design).zone.inputs.needs.runs_in_groups:
        return workload.error_estimate(layout_of(design).supply, reserve_of(design))
    own = storms.in_any_regime(workload.error_estimate, design)
    return max(own, strikes.uneven_strikes(design))  # Both count the faults that groups share.


def _queue_error(design: Design) -> float:
    sources = pipeline.followed_queue, pipeline.unfinished_backlog, pipeline.helpful_queue
    return repairs.crew_queue(design) + sum(source(design) for source in sources)


_ESTIMATES: dict[Doubt, Callable[[Design], float]] = {
    Doubt.DOMAIN_CLUSTERING: clustering.idle_domains,
    Doubt.BUSY_CREWS: _queue_error,
    Doubt.LATE_PARTS: pipeline.late_parts,
    Doubt.VISIT_PER_TRAY: repairs.visit_per_tray,
    Doubt.MISSING_TRAYS: degraded.missing_trays,
    Doubt.UNCOUNTED_SWAPS: swaps.uncounted_swaps,
    Doubt.BLOCKING_MOVES: drain.blocking_moves,
    Doubt.GROUP_RECOVERY: _workload_error,
    Doubt.SHORT_STORMS: storms.short_storms,
    Doubt.STORM_REPAIRS: storms.storm_outages,
}


def domain_share(design: Design) -> float:
    """The share of interruptions that racks and larger domains cause."""
    zone = layout_of(design).zone
    never = np.zeros(1)
    alone = replace(zone, inputs=replace(zone.inputs, tray_rate=never, job_rate=never))
    rate = factors(zone).interruption_rate(alone, held_by(design)).item()
    return rate / design.interruptions_per_h if rate else 0.0
