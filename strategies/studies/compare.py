"""Scenarios side by side, each with its own best design."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, get_args

from strategies.errors import InputError, suggestion
from strategies.findings import Doubt, Finding, Note, found, placed
from strategies.result import Diagnosed
from strategies.scenario import bills
from strategies.scenario.growth import resized, zone_step
from strategies.scenario.loading import ScenarioSource, load_scenario
from strategies.scenario.schema import Scenario
from strategies.search.design import Design, held_share
from strategies.search.diagnostics import backfill_counted, diagnose
from strategies.search.effort import Progress
from strategies.search.plans.best_size import PlannedSize, best_size, planned_size
from strategies.search.plans.purchase import STOCK
from strategies.search.plans.settle import settled, with_choices
from strategies.search.plans.sizes import ample, largest_with_its_stock
from strategies.search.rack_counts import RackCounts
from strategies.search.ranking import best_design
from strategies.studies.cost import missing_prices
from strategies.studies.size import for_goodput
from strategies.studies.size_notes import about_plan
from strategies.studies.what_if import WhatIf, price_change, what_if_findings

Equal = Literal["gpus", "power", "cost", "goodput"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Productivity:
    """The useful FLOPs over the cluster's peak FLOPs, as a product of three shares.

    Attributes
    ----------
    scheduling_goodput
        GPU time in which the job has its blocks, over all GPU time.
    runtime_goodput
        Kept work, over the GPU time in which the job has its blocks.
    program_goodput
        Model FLOPs over peak FLOPs, during kept work: MFU × throughput scales.
    overall
        The product of the three.
    """

    scheduling_goodput: float
    runtime_goodput: float
    program_goodput: float
    overall: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Contender:
    """One scenario of a comparison.

    Attributes
    ----------
    name, scenario
        Its name, and the `Scenario` at the size that was compared.
    racks_per_zone, cluster_gpus
        That size.
    power_kw, purchase_price, cost_per_goodput_gpu_hour
        The whole cluster's power and prices; each is None if `[cost]` does not give it.
    design
        Its best `Design`.
    effective_training_time_ratio
        Kept work over the job's wall-clock time.
    productivity, what_if
        A `Productivity` if an MFU was given, and a `WhatIf` if changes were; otherwise None.
    """

    name: str
    racks_per_zone: int
    cluster_gpus: int
    power_kw: float | None
    purchase_price: float | None
    cost_per_goodput_gpu_hour: float | None
    design: Design
    effective_training_time_ratio: float
    productivity: Productivity | None
    what_if: WhatIf | None
    scenario: Scenario


@dataclass(frozen=True, kw_only=True)
class Comparison(Diagnosed):
    """Scenarios side by side, as `compare` returns them.

    Attributes
    ----------
    equal, target
        What was made equal, and the amount that all were sized to; None if none was resized.
    mfu, what_if
        The arguments of the same names, as given.
    scenarios
        A `Contender` for each scenario, in the order given.
    findings, notes, warnings, assumptions
        Each `Finding` about the result, the same in words, and what the numbers rest on.

    Examples
    --------
    >>> import strategies
    >>> slow = strategies.load_scenario("paper", {"recovery.restart": "20 min"})
    >>> result = strategies.compare({"fast": "paper", "slow": slow})
    >>> [(each.name, round(each.design.goodput_gpus)) for each in result.scenarios]
    [('fast', 61136), ('slow', 45858)]
    """

    _view = "comparison"
    equal: Equal | None
    target: float | None
    mfu: float | None
    what_if: Mapping[str, object]
    scenarios: tuple[Contender, ...]


def compare(
    scenarios: Sequence[ScenarioSource] | Mapping[str, ScenarioSource],
    *,
    equal: Equal | None = None,
    target: float | None = None,
    mfu: float | None = None,
    what_if: Mapping[str, object] | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Compare scenarios, each with its own best design.

    Stock, crews and hours that a scenario leaves open are planned for the size that is compared,
    and afresh for a what-if.

    Parameters
    ----------
    scenarios
        A list of what `load_scenario` takes, or a dictionary of them by name.
    equal
        Change each one's racks per zone to make this equal: "gpus", "power", "cost" or "goodput".
        By default they are compared as they are.
    target
        The amount to size them to, in GPUs, kW, purchase price or GPUs of goodput. It defaults to
        the first scenario's own.
    mfu
        The model FLOPs utilisation at a throughput scale of 1, for a breakdown of productivity.
    what_if
        Keys to change in all of them. A value such as "x0.5" multiplies each one's own.
    progress
        Called as the work advances, with the step's name, the number done and the total.

    Examples
    --------
    >>> import strategies
    >>> result = strategies.compare(["paper"], what_if={"recovery.restart": "x0.5"})
    >>> round(result.scenarios[0].what_if.added_goodput_gpus)
    4700
    """
    named = _named(scenarios)
    _check_request(named, equal, target, mfu)
    contenders, findings = [], []
    for name, scenario in named.items():
        try:
            if equal and target is None:
                target = _amount(scenario, equal)
            sized, notes = scenario, list[Finding]()
            if equal and target:
                sized, notes = _sized(scenario, equal, target, progress)
            asked = resized(scenario, sized.cluster.most_racks) if equal else scenario
            goal = target if equal == "goodput" else None
            change = price_change(asked, settled(sized), what_if, goal) if what_if else None
            contenders.append(c := _contender(name, sized, mfu, change))
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        findings += [placed(each, name) for each in (*_findings(sized, c), *notes)]
        if what_if and change:
            about = what_if_findings(asked, c.design, c.scenario, change, what_if)
            findings += [placed(each, f"{name}, what if") for each in about]
    if not all(s.cluster.gpu_speed for s in named.values()):
        findings.append(found(Note.NO_GPU_SPEED))
    if len(models := {s.model for s in named.values()}) > 1:
        findings.append(found(Doubt.DIFFERENT_MODELS, models=sorted(models)))
    return Comparison(
        equal=equal,
        target=target,
        mfu=mfu,
        what_if=dict(what_if or {}),
        scenarios=tuple(contenders),
        findings=tuple(findings),
    )


def _findings(asked: Scenario, c: Contender) -> list[Finding]:
    own = with_choices(asked, c.scenario, diagnose(c.scenario, [c.design]))
    own += missing_prices(c.scenario)
    if c.what_if or c.cost_per_goodput_gpu_hour:
        own += backfill_counted(c.scenario, "The goodput that is priced or added")
    if c.productivity and (share := c.productivity.program_goodput) > 1:
        own.append(found(Doubt.MFU_TOO_HIGH, c.design.label, program_goodput=share))
    if c.scenario.cost and c.scenario.cost.crew_price and c.design.crew_utilisation is None:
        own.append(found(Note.CREWS_NOT_CHARGED))
    return own


def _named(sources: Sequence[ScenarioSource] | Mapping[str, ScenarioSource]) -> dict[str, Scenario]:
    if isinstance(sources, Mapping):
        return {name: load_scenario(source) for name, source in sources.items()}
    named: dict[str, Scenario] = {}
    for number, source in enumerate([sources] if isinstance(sources, str) else sources, 1):
        scenario = load_scenario(source)
        name = source if isinstance(source, str) else scenario.name or f"scenario {number}"
        named[f"{name} ({number})" if name in named else name] = scenario
    return named


def _check_request(
    named: Mapping[str, Scenario], equal: str | None, target: float | None, mfu: float | None
) -> None:
    if not named:
        raise InputError("give at least one scenario to compare")
    if equal is not None and equal not in get_args(Equal):
        raise InputError(f"equal = {equal!r}: {suggestion(equal, get_args(Equal))}")
    if equal == "goodput" and any(s.backfill_value for s in named.values()):
        raise InputError(
            'equal = "goodput": with spares.backfill_value, each design is chosen for its value '
            "and not its goodput; remove that key, or make gpus, power or cost equal"
        )
    if target is not None and (equal is None or not 0 < target < math.inf):
        raise InputError(f"target = {target:g}: give an amount above zero, and say what is equal")
    if mfu is not None and not 0 < mfu <= 1:
        raise InputError(f"mfu = {mfu}: use a share between 0 and 1, such as 0.4")
    if len(currencies := {s.cost.currency for s in named.values() if s.cost}) > 1:
        raise InputError(f"cost.currency: {' and '.join(sorted(currencies))} differ; use one")


def _amount(scenario: Scenario, equal: Equal) -> float:
    if equal == "goodput":
        return best_design(settled(scenario)).goodput_gpus
    return bills.amount(settled(scenario) if equal == "cost" else scenario, equal)


def _sized(
    scenario: Scenario, equal: Equal, target: float, progress: Progress | None
) -> tuple[Scenario, list[Finding]]:
    """The largest size that fits, or a larger one if `size` finds that a cut stock pays."""
    if equal == "goodput":
        size = for_goodput(scenario, target)
        return size.asked, about_plan(size)
    step, most = zone_step(scenario), bills.racks_within(ample(scenario), equal, target)
    if equal != "cost" or STOCK not in scenario.repair.left_to_plan:
        return resized(scenario, most // step * step), []
    sizes = RackCounts(ample(scenario), most)
    if not sizes.goodput(sizes.best()):
        return resized(scenario, int(sizes.racks[-1])), []  # Its plan will say what is wrong.
    size = best_size(sizes, scenario, target, progress)
    larger = range(size.asked.cluster.most_racks + step, most + 1, step)
    if whole := largest_with_its_stock(scenario, larger, target):
        size = planned_size(scenario, whole)
    if scenario.backfill_value:
        size = _best_value_near(size, scenario, sizes.racks.tolist(), target)
    return size.asked, about_plan(size)


def _best_value_near(
    size: PlannedSize, scenario: Scenario, sizes: list[int], budget: float
) -> PlannedSize:
    """Move the size up or down for as long as that adds value.

    Racks that add no goodput can still add backfill, but an empty shelf takes backfill away.
    """
    at = sizes.index(size.asked.cluster.most_racks)
    for others in (sizes[at + 1 :], sizes[:at][::-1] if size.wanted else []):
        with suppress(InputError):  # A smaller size may have no plan.
            for racks in others:
                if _value(other := planned_size(scenario, racks, budget)) <= _value(size):
                    break
                size = other
    return size


def _value(size: PlannedSize) -> float:
    return best_design(settled(size.asked), solver="closed-form").value_gpus


def _contender(name: str, asked: Scenario, mfu: float | None, what_if: WhatIf | None) -> Contender:
    scenario = settled(asked)
    design, yearly = best_design(scenario), bills.yearly_total(scenario)
    hourly = design.value_gpus and bills.per_gpu_hour(yearly, design.value_gpus)
    return Contender(
        name=name,
        racks_per_zone=scenario.cluster.most_racks,
        cluster_gpus=scenario.cluster.gpus,
        power_kw=bills.power_kw(scenario),
        purchase_price=bills.purchase_price(scenario),
        cost_per_goodput_gpu_hour=hourly or None,
        design=design,
        effective_training_time_ratio=design.ettr,
        productivity=_productivity(scenario, design, mfu) if mfu else None,
        what_if=what_if,
        scenario=scenario,
    )


def _productivity(scenario: Scenario, design: Design, mfu: float) -> Productivity:
    held = held_share(design)
    scheduled = held - design.losses["blocked"] - design.losses.get("shrunk", 0.0)
    program = mfu * design.hardware_scale * design.llm_scale / (scenario.cluster.gpu_speed or 1)
    return Productivity(
        scheduling_goodput=scheduled,
        runtime_goodput=design.cett / scheduled if scheduled > 0 else 0.0,
        program_goodput=program,
        overall=design.cett * program,
    )
