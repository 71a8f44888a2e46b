"""The best design of each strategy, and any one design in detail."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.findings import Note, found
from strategies.model.supply.blocks import Solver
from strategies.result import NOT_IN_JSON, Diagnosed
from strategies.scenario.loading import ScenarioSource, load_scenario
from strategies.scenario.schema import Scenario
from strategies.search.cliff import Cliff, find_cliff
from strategies.search.design import Design, layout_of
from strategies.search.diagnostics import diagnose
from strategies.search.ranking import Excluded, pick, rank

_CURVE_POINTS = 400


@dataclass(frozen=True, kw_only=True)
class Ranking(Diagnosed):
    """The best design of each strategy, best first."""

    _view = "ranking"
    scenario: Scenario
    model: str
    solver: str
    cluster_gpus: int
    ranking: tuple[Design, ...]
    excluded: tuple[Excluded, ...]
    cliff: Cliff | None

    @property
    def best(self) -> Design:
        return self.ranking[0]


@dataclass(frozen=True, kw_only=True)
class Evaluation(Diagnosed):
    """One design, with the goodput that other reserves would give."""

    _view = "evaluation"
    scenario: Scenario
    model: str
    design: Design
    reserves: Ints = field(repr=False, compare=False, metadata=NOT_IN_JSON)
    goodput_by_reserve: Floats = field(repr=False, compare=False, metadata=NOT_IN_JSON)


def optimize(scenario: ScenarioSource, *, solver: Solver = "sparse") -> Ranking:
    """Rank the strategies by goodput, each with its best reserve and group size.

    Every reserve that the placement rule allows is weighed. Ties go to the smaller reserve, then to
    the strategy listed first. Raises `InputError` if no strategy fits the placement rule.
    """
    scenario = load_scenario(scenario)
    designs, excluded = rank(scenario, solver=solver)
    cliff = find_cliff(designs)
    central = [found(Note.CENTRAL_VALUES, keys=list(scenario.ranges))] if scenario.ranges else []
    return Ranking(
        scenario=scenario,
        model=scenario.model,
        solver=solver,
        cluster_gpus=scenario.cluster.gpus,
        ranking=designs,
        excluded=excluded,
        cliff=cliff,
        findings=(*([cliff.finding] if cliff else []), *diagnose(scenario, designs), *central),
    )


def evaluate(
    scenario: ScenarioSource,
    *,
    block_gpus: int | None = None,
    spare_gpus: int | None = None,
    reserved_blocks: int | None = None,
    group_gpus: int | None = None,
    solver: Solver = "sparse",
) -> Evaluation:
    """Explain one design. Whatever is left out is chosen for the most goodput.

    A design that breaks the placement rule is evaluated as given, with a warning.
    """
    scenario = load_scenario(scenario)
    design, cautions = pick(scenario, block_gpus, spare_gpus, reserved_blocks, group_gpus, solver)
    layout = layout_of(design)
    zone = layout.zone
    every = zone.reserves if zone.inputs.needs.runs_in_groups else np.arange(zone.blocks)
    reach = 2 * max(design.reserved_blocks, design.spares_needed, zone.group_blocks, 8)
    near = every[every <= reach]
    reserves = np.union1d(near[:: 1 + len(near) // _CURVE_POINTS], [design.reserved_blocks])
    kept = np.exp(layout.workload.log_kept(layout.supply, reserves)).ravel()
    cliff = find_cliff([design])
    return Evaluation(
        scenario=scenario,
        model=scenario.model,
        design=design,
        findings=(*([cliff.finding] if cliff else []), *cautions, *diagnose(scenario, [design])),
        reserves=reserves,
        goodput_by_reserve=layout.peak_goodput * layout.job_share(reserves) * kept,
    )
