"""Everything that a design review needs, gathered in one pass."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from strategies.errors import InputError
from strategies.scenario import bills
from strategies.scenario.loading import load_scenario
from strategies.scenario.rules import beyond_paper
from strategies.scenario.schema import Scenario
from strategies.search.axes import parse_axis, without_parts
from strategies.search.layouts import STAGES
from strategies.search.optimize import Evaluation, Ranking, evaluate, optimize
from strategies.search.regions import RegionMap, default_points, map_regions
from strategies.studies.cost import Costs, cost
from strategies.studies.derivations.derive import MAX_SPARE_TRAYS, Derivation, derive
from strategies.studies.sensitivity import Sensitivity, sensitivity
from strategies.studies.simulate import Simulation, process_of, simulate
from strategies.studies.uncertainty import Uncertainty, uncertainty

MAP_POINTS = 100
SIMULATED_FAILURES = 1e7

T = TypeVar("T")


@dataclass(frozen=True, slots=True, kw_only=True)
class Skipped:
    """A part of the review that could not be worked out, with one of two reasons."""

    error: InputError | None = None
    """The error with which the study refused the scenario."""
    beyond_paper: tuple[str, ...] = ()
    """The scenario's keys that the paper's model cannot express."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Review:
    """The parts of a report. A part is None if the scenario has no ranges or no prices for it."""

    ranking: Ranking
    evaluation: Evaluation
    maps: RegionMap | Skipped
    sensitivity: Sensitivity | Skipped
    uncertainty: Uncertainty | Skipped | None
    costs: Costs | Skipped | None
    other_model: Ranking | Skipped
    simulation: Simulation | Skipped
    derivations: tuple[Derivation, ...]


def review(scenario: Scenario, seed: int, begin: Callable[[str], None]) -> Review:
    """Run the studies that a report shows. `begin` is called with each one's name as it starts."""
    begin("Ranking strategies")
    ranking = optimize(scenario)
    asked, scenario = scenario, ranking.scenario  # Any open keys now hold the plan's choice.
    best, whole = ranking.best, not scenario.recovery.needs.runs_in_groups
    begin("Mapping regions")
    maps = _or_skipped(lambda: _maps(scenario, every_stage=whole))
    begin("Moving each input")
    moved = _or_skipped(lambda: sensitivity(scenario))
    ranged = _or_skipped(lambda: uncertainty(scenario, seed=seed)) if scenario.ranges else None
    begin("Comparing models")
    if beyond := beyond_paper(scenario):
        other: Ranking | Skipped = Skipped(beyond_paper=tuple(beyond))
    else:
        other = optimize(
            load_scenario(scenario, model="paper" if scenario.model == "refined" else "refined")
        )
    begin("Simulating")
    hours = SIMULATED_FAILURES / (process_of(scenario, best).failures_per_h or 1)
    simulation = _or_skipped(lambda: simulate(scenario, seed=seed, hours=hours))
    if isinstance(simulation, Simulation) and simulation.interrupted:
        raise KeyboardInterrupt
    begin("Deriving formulas")
    spares = min(
        (best.spare_gpus or best.degraded_gpus) // scenario.cluster.gpus_per_tray, MAX_SPARE_TRAYS
    )
    return Review(
        ranking=ranking,
        evaluation=evaluate(scenario),
        maps=maps,
        sensitivity=moved,
        uncertainty=ranged,
        costs=_or_skipped(lambda: cost(asked))
        if any(bills.yearly_costs(scenario).values())
        else None,
        other_model=other,
        simulation=simulation,
        derivations=(
            derive("spare-tray", spare_trays=spares, discipline=scenario.repair.discipline),
            derive("spare-block"),
            derive("checkpoint", model=scenario.model),
            *([derive("storm")] if scenario.failures.storm else []),
        ),
    )


def _maps(scenario: Scenario, every_stage: bool) -> RegionMap:
    """The default maps, with no more points than a page needs."""
    across, up = (parse_axis(scenario, key) for key in ("failures.tray_mtbf", "repair.mttr"))
    base, _ = without_parts(scenario, (across.key, up.key))
    coarse = default_points(base, across, up, len(STAGES) if every_stage else 1) < MAP_POINTS
    points = None if coarse else MAP_POINTS
    return map_regions(scenario, points=points, stage="all" if every_stage else "placement")


def _or_skipped(work: Callable[[], T]) -> T | Skipped:
    try:
        return work()
    except InputError as error:
        return Skipped(error=error)
