"""Whether a stock or crews that suit the central values fall short elsewhere in the ranges."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from strategies.arrays import Floats
from strategies.findings import Finding, Note, found
from strategies.scenario import bills
from strategies.scenario.cells import Cells, Values
from strategies.scenario.loading import load_scenario
from strategies.scenario.schema import Scenario
from strategies.scenario.strategy_id import StrategyId
from strategies.search.best import best
from strategies.search.effort import Progress
from strategies.search.larger_purchase import cheapest_increase
from strategies.search.layouts import all_layouts
from strategies.search.waits import NOTICEABLE

_DRAWS = 128


class _Best(NamedTuple):
    goodput_gpus: float
    strategy: StrategyId


def short_in_the_ranges(
    scenario: Scenario, drawn: Values, resize: bool, progress: Progress
) -> list[Finding]:
    """A note for each wait that costs noticeably more over some draws than at the central values.

    Both with the wait and without it, the design is the one with the most goodput on average. With
    `resize`, its job is sized for each draw. Where there are prices, the note says how much to buy.
    """
    limits = {wait: given for wait, given in _limits(scenario).items() if given}
    if not limits:
        return []
    values, findings = {key: every[:_DRAWS] for key, every in drawn.items()}, []
    held, central = (_most(Cells(scenario, at), resize) for at in (values, {}))
    for done, (wait, given) in enumerate(limits.items()):
        progress(f"Weighing the wait for {wait}", done, len(limits))
        lifted = ("repair.stock",) if wait == "parts" else tuple(given)
        ample = load_scenario(scenario, dict.fromkeys(lifted))
        others = {key: each for key, each in values.items() if not key.startswith(lifted)}
        most, usual = (_most(Cells(ample, at), resize) for at in (others, {}))
        if not (most.goodput_gpus > 0 and usual.goodput_gpus > 0):
            continue
        share = 1 - held.goodput_gpus / most.goodput_gpus
        central_share = max(1 - central.goodput_gpus / usual.goodput_gpus, 0.0)
        if share <= central_share + NOTICEABLE:
            continue
        evidence: dict[str, Any] = {"share_of_goodput": share, "central_share": central_share}
        if _is_priced(scenario, wait):
            evidence["cheaper"] = _cheaper(scenario, given, values, resize, held, most)
        gain = most.goodput_gpus - held.goodput_gpus
        findings.append(
            found(Note.SHORT_IN_THE_RANGES, most.strategy.label, gain, wait=wait, **evidence)
        )
    return findings


def _limits(scenario: Scenario) -> dict[str, dict[str, int]]:
    """For each wait, the keys that limit its supply and their values."""
    repair, phases = scenario.repair, enumerate(scenario.failures.phase)
    own_crews = {f"failures.phase[{index}].crews": phase.crews for index, phase in phases}
    crews = {"repair.crews": repair.crews, **own_crews}
    return {
        "parts": {"repair.stock.trays": int(repair.stock.trays)} if repair.stock else {},
        "crews": {key: int(number) for key, number in crews.items() if number},
    }


def _is_priced(scenario: Scenario, wait: str) -> bool:
    cost = scenario.cost
    own_price = cost and (cost.tray_price if wait == "parts" else cost.crew_price)
    return bool(own_price and bills.hardware_price(scenario))


def _cheaper(
    scenario: Scenario,
    given: dict[str, int],
    values: Values,
    resize: bool,
    held: _Best,
    most: _Best,
) -> dict[str, Any] | None:
    """A larger purchase that pays over the draws, if one is found.

    Each count is raised in turn. The search weighs only the strategies that win with the given
    purchase and with no limit.
    """
    weighed = {held.strategy, most.strategy}

    def goodput(bought: Scenario) -> float:
        return _most(Cells(bought, values), resize, weighed).goodput_gpus

    larger, counts = scenario, {}
    for key, count in reversed(given.items()):  # A phase's own crews come before the usual ones.
        if (cheapest := cheapest_increase(larger, key, count, goodput, most.goodput_gpus)) > count:
            larger, counts[key] = load_scenario(larger, {key: cheapest}), cheapest
    if not counts:
        return None
    winner = _most(Cells(larger, values), resize)
    bill, larger_bill = bills.yearly_total(scenario), bills.yearly_total(larger)
    return {
        "counts": counts,
        "kept": {key: count for key, count in given.items() if key not in counts},
        "strategy": winner.strategy.label,
        "expected_goodput_gpus": winner.goodput_gpus,
        "added_share_of_bill": larger_bill / bill - 1,
        "saving": 1 - larger_bill / bill * held.goodput_gpus / winner.goodput_gpus,
    }


def _most(cells: Cells, resize: bool, among: Collection[StrategyId] = ()) -> _Best:
    """The highest mean value of any layout, or of those of some strategies."""

    def mean(goodput: Floats) -> Floats:
        return np.asarray(goodput.mean(axis=-1))

    objective = None if resize or not cells.values else mean
    means = (
        _Best(float(np.exp(best([layout], objective).log_score).mean()), layout.strategy)
        for layout in all_layouts(cells)
        if not among or layout.strategy in among
    )
    return max(means, key=lambda each: each.goodput_gpus)
