"""A design simulated, beside what each model says of it."""

from __future__ import annotations

from dataclasses import dataclass, replace

from strategies.scenario.loading import load_scenario
from strategies.scenario.rules import beyond_paper
from strategies.scenario.schema import ModelName, Scenario
from strategies.search.design import Design, layout_of, schedule_of
from strategies.search.work_out import work_out
from strategies.studies.foreseen import NEVER_RUNS, never_runs
from strategies.studies.simulate import Simulation, process_of, simulation_of

SIMULATED_FAILURES = 1e7


@dataclass(frozen=True, slots=True, kw_only=True)
class Witness:
    """The simulation, and each model's CETT for the same design, by the model's name."""

    simulation: Simulation
    cett_by_model: dict[str, float]
    as_modelled: Simulation | None
    """If `[simulation]` changes the process: the simulation without it, as the models have it."""


def witness(scenario: Scenario, design: Design, seed: int) -> Witness:
    if design.cett < NEVER_RUNS:  # The gaps are given as shares of the model's figure.
        raise never_runs(design)
    hours = SIMULATED_FAILURES / (process_of(scenario, design).failures_per_h or 1)

    def run(scenario: Scenario) -> Simulation:
        result = simulation_of(scenario, design, seed=seed, hours=hours)
        if result.interrupted:
            raise KeyboardInterrupt
        return result

    layout, by_model = layout_of(design), dict[str, float]({scenario.model: design.cett})
    if not beyond_paper(scenario):
        other: ModelName = "paper" if scenario.model == "refined" else "refined"
        there = layout.with_inputs(replace(layout.zone.inputs, model=other))
        by_model[other] = work_out(there, schedule_of(design)).cett
    changed = scenario.simulation and (scenario.simulation.given or scenario.simulation.resize)
    return Witness(
        simulation=run(scenario),
        cett_by_model=by_model,
        as_modelled=run(load_scenario(scenario, {"simulation": None})) if changed else None,
    )
