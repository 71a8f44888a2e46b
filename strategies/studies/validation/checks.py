"""One design's CETT by the analytic models, against a simulation of it."""

from __future__ import annotations

import math
from concurrent.futures import Executor
from dataclasses import dataclass, field

from scipy.special import stdtrit

from strategies.findings import Doubt
from strategies.result import IN_JSON_IF_USED
from strategies.scenario.loading import load_scenario
from strategies.scenario.rules import beyond_paper
from strategies.scenario.schema import Scenario
from strategies.search import validity
from strategies.search.design import Design, reserve_of
from strategies.search.ranking import pick
from strategies.studies.simulate import Simulation, process_of, simulate
from strategies.studies.validation.cases import Trial

PRECISION = 0.2
"""The half-width of the 95% interval that a simulation aims for, as a share of the tolerance."""
FALSE_ALARMS = 0.05
"""The most that the chance can be of sampling error alone failing any check of a whole run."""

_FIRST_RUN_FAILURES, _FIRST_RUN_STORMS = 5e5, 500


@dataclass(frozen=True, slots=True, kw_only=True)
class Check:
    """One design against its simulation. Errors are relative to the simulated CETT.

    `simulate(scenario, reserved_blocks=..., seed=..., hours=...)` repeats the simulation exactly.

    Attributes
    ----------
    change, features
        What was changed in the published example, or a drawn design's number and features; and
        those features one by one.
    cluster_gpus, block_gpus, spare_gpus, degraded_gpus, reserved_blocks
        The cluster's size, the strategy, and the blocks reserved in each zone.
    reserves_by_zone
        Where zones differ in size, the reserve of each, which `simulate` then takes.
    blocking_probability, crew_utilisation
        The shares of time for which the job is blocked and a crew is busy, by the refined model.
    domain_share
        The share of interruptions that racks and larger domains cause.
    simulated_cett, half_width
        The simulated CETT, and the half-width of its 95% interval.
    sampling_allowance
        A wider half-width, which holds for all the checks of the run at once (Bonferroni). It is
        infinite if too few storms or lead times were simulated to give an interval.
    refined_error, paper_error
        Each model's error. The paper's is None where that model cannot express the scenario.
    estimated_error
        The size of error that the refined model expects of itself, without simulating.
    tolerance
        The error that the refined model is held to, unless it warns.
    allowed_error
        The tolerance, or None if the design gets a warning.
    doubts
        The causes of the design's warnings.
    passed
        Whether the design has a warning, or an error within the tolerance and the allowance.
    seed, hours, scenario
        What was simulated. The scenario lists this strategy alone.
    """

    change: str
    features: tuple[str, ...]
    cluster_gpus: int
    block_gpus: int
    spare_gpus: int
    degraded_gpus: int = field(default=0, metadata=IN_JSON_IF_USED)
    reserved_blocks: int
    reserves_by_zone: tuple[int, ...] = field(default=(), metadata=IN_JSON_IF_USED)
    blocking_probability: float
    domain_share: float
    crew_utilisation: float | None
    simulated_cett: float
    half_width: float
    sampling_allowance: float
    refined_error: float
    paper_error: float | None
    estimated_error: float
    tolerance: float
    allowed_error: float | None
    doubts: tuple[str, ...]
    passed: bool
    seed: int
    hours: float
    scenario: Scenario


def check(
    trial: Trial,
    *,
    seed: int,
    failures: float,
    stop_early: bool = True,
    among: int = 1,
    executor: Executor | None = None,
) -> Check:
    """Simulate `failures` failures or, with `stop_early`, as few as give the precision needed.

    `among` is the number of checks in the run, over which sampling error is allowed for.
    """
    scenario, reserved = trial.scenario, trial.reserved_blocks
    design, _ = pick(scenario, reserved_blocks=reserved)
    first = min(failures, _FIRST_RUN_FAILURES) if stop_early else failures
    run = simulate_enough(scenario, design, seed, first, failures, executor)
    paper_error = None
    if not beyond_paper(scenario):
        paper, _ = pick(load_scenario(scenario, model="paper"), reserved_blocks=reserved)
        paper_error = paper.cett / run.cett - 1

    error, tolerance = design.cett / run.cett - 1, validity.tolerance(design)
    doubts = tuple(dict.fromkeys(finding.cause.value for finding in validity.doubts([design])))
    usual, strict = stdtrit(run.replications - 1, [0.975, 1 - FALSE_ALARMS / 2 / among])
    allowance = float(_half_width(run) * strict / usual)
    if any(finding.cause in (Doubt.FEW_STORMS, Doubt.FEW_LEAD_TIMES) for finding in run.findings):
        allowance = math.inf
    return Check(
        change=trial.name,
        features=trial.features,
        cluster_gpus=scenario.cluster.gpus,
        block_gpus=design.block_gpus,
        spare_gpus=design.spare_gpus,
        degraded_gpus=design.degraded_gpus,
        reserved_blocks=design.reserved_blocks,
        reserves_by_zone=tuple(zone.reserved_blocks for zone in design.zones),
        blocking_probability=design.blocking_probability,
        domain_share=validity.domain_share(design),
        crew_utilisation=design.crew_utilisation,
        simulated_cett=run.cett,
        half_width=_half_width(run),
        sampling_allowance=allowance,
        refined_error=error,
        paper_error=paper_error,
        estimated_error=validity.estimated_error(design),
        tolerance=tolerance,
        allowed_error=None if doubts else tolerance,
        doubts=doubts,
        passed=bool(doubts) or abs(error) <= tolerance + allowance,
        seed=seed,
        hours=_rounded(run.hours),
        scenario=scenario,
    )


def simulate_enough(
    scenario: Scenario,
    design: Design,
    seed: int,
    failures: float,
    most_failures: float,
    executor: Executor | None,
) -> Simulation:
    """Simulate afresh with more failures until the interval is narrow enough, up to a limit."""
    process, wanted = process_of(scenario, design), PRECISION * validity.tolerance(design)
    in_storms = _FIRST_RUN_STORMS * process.storm_cycle_h * process.failures_per_h
    failures = min(max(failures, in_storms), most_failures)
    while True:
        run = simulate(
            scenario,
            reserved_blocks=reserve_of(design),
            seed=seed,
            hours=_rounded(failures / process.failures_per_h),
            executor=executor,
        )
        if run.interrupted:
            raise KeyboardInterrupt
        if _half_width(run) <= wanted or failures >= most_failures:
            return run
        # The width falls with the square root of the length. Half as much again saves a third run.
        failures = min(1.5 * failures * (_half_width(run) / wanted) ** 2, most_failures)


def _half_width(run: Simulation) -> float:
    return run.cett_interval[1] / run.cett - 1


def _rounded(hours: float) -> float:
    """A length to three digits, so that it is easy to type."""
    return float(f"{hours:.3g}")
