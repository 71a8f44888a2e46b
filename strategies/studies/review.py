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
from strategies.search.optimize import Evaluation, Ranking, evaluate, optimize
from strategies.search.regions import RegionMap, map_regions
from strategies.studies.cost import Costs, cost
from strategies.studies.derive import MAX_SPARE_TRAYS, Derivation, derive
from strategies.studies.sensitivity import Sensitivity, sensitivity
from strategies.studies.simulate import Simulation, process_of, simulate
from strategies.studies.uncertainty import Uncertainty, uncertainty

MAP_POINTS = 100
SIMULATED_FAILURES = 1e7

T = TypeVar("T")


@dataclass(frozen=True, slots=True, kw_only=True)
class Review:
    """A part that could not be worked out holds the reason instead; None means not asked for."""

    ranking: Ranking
    evaluation: Evaluation
    maps: RegionMap | str
    sensitivity: Sensitivity | str
    uncertainty: Uncertainty | str | None
    costs: Costs | str | None
    other_model: Ranking | str
    simulation: Simulation | str
    derivations: tuple[Derivation, ...]


def review(scenario: Scenario, seed: int, begin: Callable[[str], None]) -> Review:
    """Run the studies that a report shows. `begin` is called with each one's name as it starts."""
    begin("Ranking strategies")
    ranking = optimize(scenario)
    best, whole = ranking.best, not scenario.recovery.needs.runs_in_groups
    begin("Mapping regions")
    maps = _or_why(
        lambda: map_regions(scenario, points=MAP_POINTS, stage="all" if whole else "placement")
    )
    begin("Moving each input")
    moved = _or_why(lambda: sensitivity(scenario))
    ranged = _or_why(lambda: uncertainty(scenario, seed=seed)) if scenario.ranges else None
    begin("Comparing models")
    if beyond := beyond_paper(scenario):
        other: Ranking | str = f"The paper's model cannot express {', '.join(beyond)}."
    else:
        other = optimize(
            load_scenario(scenario, model="paper" if scenario.model == "refined" else "refined")
        )
    begin("Simulating")
    hours = SIMULATED_FAILURES / (process_of(scenario, best).failures_per_h or 1)
    simulation = _or_why(lambda: simulate(scenario, seed=seed, hours=hours))
    if isinstance(simulation, Simulation) and simulation.interrupted:
        raise KeyboardInterrupt
    begin("Deriving formulas")
    spares = min(best.spare_gpus // scenario.cluster.gpus_per_tray, MAX_SPARE_TRAYS)
    return Review(
        ranking=ranking,
        evaluation=evaluate(scenario),
        maps=maps,
        sensitivity=moved,
        uncertainty=ranged,
        costs=_or_why(lambda: cost(scenario))
        if any(bills.yearly_costs(scenario).values())
        else None,
        other_model=other,
        simulation=simulation,
        derivations=(
            derive("spare-tray", spare_trays=spares, discipline=scenario.repair.discipline),
            derive("spare-block"),
            derive("checkpoint", model=scenario.model),
        ),
    )


def _or_why(work: Callable[[], T]) -> T | str:
    try:
        return work()
    except InputError as error:
        return f"This could not be worked out: {error}."
