"""What to say of a size that was chosen within some limits."""

from __future__ import annotations

from bisect import bisect_left
from typing import Any

from strategies.findings import Finding, Note, found
from strategies.scenario.growth import size_in_words
from strategies.scenario.schema import Scenario
from strategies.search.plans.best_size import MOST_PLANS, PlannedSize, planned_size
from strategies.search.plans.purchase import Purchase
from strategies.search.rack_counts import RackCounts

_SLIGHT = 1e-4
_NEARLY_AS_GOOD, _FAR_SMALLER = 0.99, 0.9
"""A size is named if it has this share of the goodput, with at most this share of the racks."""


def nearly_as_good(
    scenario: Scenario, unlimited: RackCounts, racks: int, goodput: float, budget: float | None
) -> list[Finding]:
    """A note if goodput has levelled off, so that many of the racks add next to nothing."""
    sizes = range(int(unlimited.racks[0]), int(_FAR_SMALLER * racks) + 1, unlimited.step)

    def share(smaller: int) -> float:
        most = unlimited.goodput(smaller) / goodput
        if most < _NEARLY_AS_GOOD or not scenario.repair.left_to_plan:
            return most
        return planned_size(scenario, smaller, budget).goodput_gpus / goodput

    if not (sizes and goodput and share(sizes[-1]) >= _NEARLY_AS_GOOD):
        return []
    least = sizes[bisect_left(sizes[:-1], True, key=lambda n: share(n) >= _NEARLY_AS_GOOD)]
    evidence: dict[str, Any] = {"racks_per_zone": least, "share": share(least)}
    return [found(Note.GOODPUT_LEVELS_OFF, in_words=size_in_words(scenario, least), **evidence)]


def about_plan(size: PlannedSize) -> list[Finding]:
    """Where the purchase is not the plan's, and where other sizes had no plan."""
    findings = []
    if plan := size.wanted:
        used = Purchase.of(size.asked)
        if size.for_a_goal:
            both = {**used.evidence, "plan": plan.evidence, "unlike": used.keys_unlike(plan)}
            findings.append(found(Note.BOUGHT_FOR_THE_GOAL, keys=list(size.for_a_goal), **both))
        else:
            trays, wanted = used.stock_trays, plan.stock_trays
            findings.append(found(Note.STOCK_CUT_TO_BUDGET, stock_trays=trays, wanted_trays=wanted))
    if size.untried_gpus > size.goodput_gpus * (1 + _SLIGHT) > 0:
        gap = size.untried_gpus - size.goodput_gpus
        findings.append(
            found(
                Note.SIZES_NOT_PLANNED, None, gap, plans=MOST_PLANS, share=gap / size.goodput_gpus
            )
        )
    return findings
