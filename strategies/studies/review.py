"""Everything that a design review needs, gathered in one pass and all about one design."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from strategies.errors import InputError
from strategies.findings import Finding, Note
from strategies.scenario import bills
from strategies.scenario.loading import load_scenario
from strategies.scenario.rules import beyond_paper
from strategies.scenario.schema import Scenario
from strategies.search.optimize import Evaluation, Ranking, evaluation_of, optimize
from strategies.search.plans.settle import with_choices
from strategies.search.validity import doubts
from strategies.studies.cost import Costs, bill_findings, costs_of
from strategies.studies.decision import Decision, decide
from strategies.studies.derivations.derive import MAX_SPARE_TRAYS, Derivation, derive
from strategies.studies.review_maps import ReviewMaps, review_maps
from strategies.studies.risks import Risk, risks
from strategies.studies.sensitivity import Sensitivity, for_review
from strategies.studies.uncertainty import Criterion
from strategies.studies.witness import Witness, witness

STEPS = 6

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Skipped:
    """A part of the review whose study refused the scenario."""

    error: InputError


@dataclass(frozen=True, slots=True, kw_only=True)
class Review:
    """The parts of a report. A part is None if the scenario has nothing for it, such as prices."""

    ranking: Ranking
    """At the central values of any ranges."""
    decision: Decision
    findings: tuple[Finding, ...]
    """About the design that is presented, with any doubts about its rival and its bill."""
    evaluation: Evaluation
    maps: ReviewMaps | Skipped
    sensitivity: Sensitivity | Skipped
    risks: list[Risk] | Skipped
    costs: Costs | Skipped | None
    upgrades: Costs | Skipped | None
    other_model: Ranking | None
    witness: Witness | Skipped
    derivations: tuple[Derivation, ...]


def review(
    asked: Scenario,
    named: Mapping[str, Any],
    choose: Criterion | None,
    seed: int,
    begin: Callable[[str], None],
) -> Review:
    """Run the studies that a report shows. `begin` is called with each step's name as it starts."""
    begin("Ranking strategies")
    ranking = optimize(asked)
    scenario = ranking.scenario  # Any open keys now hold the plan's choice.
    decision = decide(ranking, named, choose, seed, asked)
    design, rival = decision.design, decision.rival
    evaluation = evaluation_of(scenario, design, decision.cautions)
    begin("Mapping regions")
    maps = _or_skipped(lambda: review_maps(scenario, design))
    begin("Moving each input")
    moved = _or_skipped(lambda: for_review(scenario, design, is_best=design == ranking.best))
    ranked_risks = moved if isinstance(moved, Skipped) else _or_skipped(lambda: risks(moved))
    begin("Pricing")
    priced = any(bills.yearly_costs(scenario).values())
    costs = _or_skipped(lambda: costs_of(asked, design)) if priced else None
    upgrades = _or_skipped(lambda: costs_of(asked)) if priced and asked.upgrade else None
    begin("Simulating")
    simulated = _or_skipped(lambda: witness(scenario, design, seed))
    other = "paper" if scenario.model == "refined" else "refined"
    other_model = None if beyond_paper(scenario) else optimize(load_scenario(scenario, model=other))
    begin("Deriving formulas")
    spares = (design.spare_gpus or design.degraded_gpus) // scenario.cluster.gpus_per_tray
    findings = [*evaluation.findings, *doubts([rival.design] if rival else [])]
    if decision.ranged:
        findings += [f for f in decision.ranged.findings if f.cause == Note.SHORT_IN_THE_RANGES]
    findings += bill_findings(scenario) if priced else []
    return Review(
        ranking=ranking,
        decision=decision,
        findings=tuple(with_choices(asked, scenario, findings)),
        evaluation=evaluation,
        maps=maps,
        sensitivity=moved,
        risks=ranked_risks,
        costs=costs,
        upgrades=upgrades,
        other_model=other_model,
        witness=simulated,
        derivations=(
            derive(
                "spare-tray",
                spare_trays=min(spares, MAX_SPARE_TRAYS),
                discipline=scenario.repair.discipline,
            ),
            derive("spare-block"),
            derive("checkpoint", model=scenario.model),
            *([derive("storm")] if scenario.failures.storm else []),
        ),
    )


def _or_skipped(work: Callable[[], T]) -> T | Skipped:
    try:
        return work()
    except InputError as error:
        return Skipped(error)
