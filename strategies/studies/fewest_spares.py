"""The fewest spares that keep a job of fixed size under a blocking target."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from strategies.errors import InputError
from strategies.findings import Finding, Note, found, placed
from strategies.model.supply.blocks import Solver
from strategies.result import Diagnosed
from strategies.scenario import bills
from strategies.scenario.cells import Cells
from strategies.scenario.growth import cluster_at, resized, zone_step
from strategies.scenario.loading import ScenarioSource, load_scenario
from strategies.scenario.schema import Scenario
from strategies.scenario.strategy_id import StrategyId
from strategies.search.capacity import capacity_findings
from strategies.search.design import Design, in_each_phase
from strategies.search.diagnostics import input_findings
from strategies.search.effort import Progress, effort
from strategies.search.fixed_job import LEAST_TARGET, racks_for
from strategies.search.layouts import Layout, all_layouts
from strategies.search.plans.fixed_job import enough_for
from strategies.search.plans.purchase import Purchase
from strategies.search.plans.settle import with_choices
from strategies.search.plans.sizes import ample, planned_at
from strategies.search.ranking import Excluded, rank
from strategies.search.validity import doubts
from strategies.search.waits import NOTICEABLE, long_waits
from strategies.studies.cost import missing_prices

_MOST_PLANS, _GROWTH = 6, 0.2


class _OutOfReachError(InputError):
    """No number of racks meets the target."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Provision:
    """The racks that one strategy needs.

    Attributes
    ----------
    racks_per_zone, cluster_gpus
        The smallest cluster that meets the target.
    idle_gpus
        All of its GPUs that are outside the job.
    design
        The `Design` that runs the job there.
    """

    racks_per_zone: int
    cluster_gpus: int
    idle_gpus: int
    design: Design


@dataclass(frozen=True, kw_only=True)
class SpareCount(Diagnosed):
    """The racks that each strategy needs for a job, as `fewest_spares` returns them.

    Attributes
    ----------
    scenario, model
        The `Scenario` at the size that was chosen, and the model that was used.
    job_gpus, blocking_target
        The job's size and the share of time that it may be blocked, as asked for.
    racks_per_zone, design
        The fewest racks of any strategy, and the `Design` that needs no more.
    ranking
        A `Provision` for each strategy, fewest racks first.
    excluded
        The strategies that have no design, each as an `Excluded` with its reason.
    findings, notes, warnings, assumptions
        Each `Finding` about the result, the same in words, and what the numbers rest on.

    Examples
    --------
    >>> import strategies
    >>> result = strategies.fewest_spares("paper", job_gpus=18_432)
    >>> [(each.design.label, each.racks_per_zone) for each in result.ranking[:2]]
    [('18 (0)', 67), ('36 (0)', 69)]
    """

    _view = "spare_count"
    scenario: Scenario
    model: str
    job_gpus: int
    blocking_target: float
    racks_per_zone: int
    design: Design
    ranking: tuple[Provision, ...]
    excluded: tuple[Excluded, ...]


@dataclass(frozen=True, kw_only=True)
class Jobs(Diagnosed):
    """The answers for several job sizes, as `size` prints them when `--job-gpus` is repeated."""

    _view = "jobs"
    jobs: tuple[SpareCount, ...]

    @classmethod
    def of(cls, jobs: Sequence[SpareCount]) -> Jobs:
        """A finding names the job that it is about, unless it holds for all."""
        shared = [f for f in jobs[0].findings if all(f in job.findings for job in jobs)]
        own = (
            placed(finding, f"Job of {job.job_gpus:,} GPUs")
            for job in jobs
            for finding in job.findings
            if finding not in shared
        )
        return cls(jobs=tuple(jobs), findings=(*shared, *own))


def fewest_spares(
    scenario: ScenarioSource,
    *,
    job_gpus: int,
    blocking: float = 0.01,
    progress: Progress | None = None,
) -> SpareCount:
    """For each strategy, the fewest racks that keep a job of fixed size under a blocking target.

    Parameters
    ----------
    scenario
        A `Scenario`, a file's path, a preset's name or a dictionary of tables.
    job_gpus
        The job's size. It is rounded up to whole blocks and placement groups, and split evenly over
        equal zones. Unequal ones grow in proportion, and share it so as to be blocked least. For
        serving it is the capacity, and every group that fits serves.
    blocking
        The largest share of time for which the job may wait for blocks.
    progress
        Called as the work advances, with the step's name, the number done and the total.

    Examples
    --------
    >>> import strategies
    >>> result = strategies.fewest_spares("paper", job_gpus=18_432, blocking=0.001)
    >>> result.racks_per_zone, result.design.blocking_probability <= 0.001
    (67, True)
    """
    scenario = load_scenario(scenario)
    if job_gpus < 1:
        raise InputError(f"job_gpus = {job_gpus}: use 1 or more")
    if not LEAST_TARGET <= blocking < 1:
        raise InputError(f"blocking = {blocking}: use a share of time below 1, such as 0.01")
    if not scenario.recovery.needs.trains:
        scenario = load_scenario(scenario, {"recovery.capacity_gpus": job_gpus})
    unlimited = _fewest(ample(scenario), job_gpus, blocking, progress)
    if not scenario.repair.left_to_plan:
        return unlimited
    planned = _with_the_plan(scenario, unlimited, progress)
    if (result := _with_enough(scenario, unlimited, planned) or planned) is None:
        raise InputError(
            f"blocking = {blocking:g} is out of reach with what `sparing plan` chooses, since "
            "the plan may shrink its job. This job takes "
            f"{unlimited.scenario.cluster.racks:,} racks in all if these are ample, so set "
            f"them yourself: {', '.join(scenario.repair.left_to_plan)}"
        )
    purchase, *others = result.findings
    return _with_findings(result, [purchase, *_held_back(scenario, result, unlimited), *others])


def _with_findings(result: SpareCount, findings: Sequence[Finding]) -> SpareCount:
    return replace(result, findings=tuple(findings), notes=(), warnings=())


def _with_the_plan(
    asked: Scenario, unlimited: SpareCount, progress: Progress | None
) -> SpareCount | None:
    """The answer with what the plan buys, if that can meet the target.

    The plan depends on the size, and the size on the plan. They alternate until a size recurs. If
    a plan cannot meet the target on any number of racks, that for a larger size is tried.
    """
    racks, step = unlimited.racks_per_zone, zone_step(asked)
    tried: dict[int, SpareCount] = {}
    for _ in range(_MOST_PLANS):
        bought = Purchase.of(planned_at(asked, racks)).put_in(asked)
        try:
            tried[racks] = _fewest(bought, unlimited.job_gpus, unlimited.blocking_target, progress)
            racks = tried[racks].racks_per_zone
        except _OutOfReachError:
            racks += step * math.ceil(_GROWTH * racks / step)
        if racks in tried:
            break
    if not tried:
        return None
    racks = min(tried, key=lambda n: (abs(tried[n].racks_per_zone - n), tried[n].racks_per_zone))
    result = tried[racks]
    return _with_findings(result, with_choices(asked, planned_at(asked, racks), result.findings))


def _with_enough(
    asked: Scenario, unlimited: SpareCount, planned: SpareCount | None
) -> SpareCount | None:
    """The answer with other supplies than the plan's, if they cost less and take no more racks.

    They are enough for a size which, with ample ones, would meet half the target. If they save no
    rack, they must make the goodput noticeably cheaper, and the plan must be for another size.
    """
    job_gpus, target, roomy = unlimited.job_gpus, unlimited.blocking_target, unlimited
    with suppress(_OutOfReachError):
        roomy = _fewest(ample(asked), job_gpus, target / 2, None)
    if planned and roomy.racks_per_zone > planned.racks_per_zone:
        roomy = unlimited
    purchase = enough_for(resized(asked, roomy.racks_per_zone), roomy.design, target)
    try:
        result = _fewest(purchase.put_in(asked), job_gpus, target, None)
    except _OutOfReachError:
        return None
    against = None
    if planned is not None:
        dearer = bills.yearly_total(planned.scenario) / bills.yearly_total(result.scenario) - 1
        saved = planned.racks_per_zone - result.racks_per_zone
        kept = result.design.goodput_gpus / planned.design.goodput_gpus
        pays = (1 + dearer) * kept > 1 + NOTICEABLE
        (plan_size,) = (
            f.evidence["racks_per_zone"] for f in planned.findings if f.cause == Note.PLANNED
        )
        is_own = plan_size == planned.scenario.cluster.racks_per_zone
        if dearer <= 0 or saved < 0 or (not saved and (is_own or not pays)):
            return None
        against = {"dearer": dearer, "racks_per_zone": planned.scenario.cluster.racks_per_zone}
    note = found(
        Note.BOUGHT_FOR_THE_JOB,
        keys=asked.repair.left_to_plan,
        **purchase.evidence,
        with_the_plan=against,
    )
    return _with_findings(result, [note, *result.findings])


def _held_back(asked: Scenario, planned: SpareCount, unlimited: SpareCount) -> list[Finding]:
    """A note on a strategy that the one purchase rules out, or else costs the most racks."""
    sizes = {each.design.strategy: each.racks_per_zone for each in planned.ranking}

    def extra(free: Provision) -> float:
        return sizes.get(free.design.strategy, math.inf) - free.racks_per_zone

    others = [p for p in unlimited.ranking if p.design.strategy != planned.design.strategy]
    if not others or extra(worst := max(others, key=extra)) <= 0:
        return []
    racks = sizes.get(worst.design.strategy)
    note = found(
        Note.ONE_PURCHASE_FOR_ALL,
        worst.design.label,
        keys=asked.repair.left_to_plan,
        racks_per_zone=racks and cluster_at(asked, racks).racks_per_zone,
        ample_racks_per_zone=cluster_at(asked, worst.racks_per_zone).racks_per_zone,
    )
    return [note]


def _fewest(
    scenario: Scenario, job_gpus: int, blocking: float, progress: Progress | None
) -> SpareCount:
    cluster, step = scenario.cluster, zone_step(scenario)
    groups = scenario.placement.group_gpus if scenario.placement else ()
    # Large enough for any group to fit, so that only true misfits are excluded.
    racks = max((math.ceil(4 * gpus / cluster.rack_gpus) for gpus in groups), default=1)
    racks = math.ceil(racks * cluster.most_racks / cluster.least_racks)
    roomy = resized(scenario, max(cluster.most_racks, step * math.ceil(racks / step)))
    excluded = list(rank(roomy)[1])

    # The repair pipeline has many conditions to solve at each size, which takes compiled code.
    solver: Solver = "closed-form" if effort(Cells(roomy)) else "sparse"
    options, tried = list(all_layouts(Cells(roomy), solver)), []
    for done, layout in enumerate(options):
        if progress:
            progress("Sizing each strategy", done, len(options))
        tried.append(_provide(scenario, layout, job_gpus, blocking))
    enough = [p for p in tried if p.design.blocking_probability <= blocking]
    by_strategy: dict[StrategyId, Provision] = {}
    for provision in sorted(enough, key=lambda p: (p.racks_per_zone, -p.design.goodput_gpus)):
        by_strategy.setdefault(provision.design.strategy, provision)
    floors: dict[StrategyId, float] = {}
    for design in (p.design for p in tried if p.design.strategy not in by_strategy):
        floors[design.strategy] = min(design.blocking_probability, floors.get(design.strategy, 1))
    excluded += [
        Excluded(**s.fields, reason=_stuck(scenario, floor)) for s, floor in floors.items()
    ]
    if not (ranking := list(by_strategy.values())):
        reason = _stuck(scenario, min(floors.values()))
        raise _OutOfReachError(f"blocking = {blocking:g} is out of reach: {reason}")

    best = ranking[0]
    findings = long_waits(best.design) + input_findings(scenario)
    findings += missing_prices(scenario) if bills.purchase_price(scenario) else []
    findings += in_each_phase(capacity_findings, best.design)
    findings += [
        found(
            Note.PHASE_MISSES_TARGET,
            best.design.label,
            phase=phase.name,
            blocking_probability=phase.blocking_probability,
        )
        for phase in best.design.phases
        if phase.blocking_probability > blocking
    ]
    richest = max(ranking, key=lambda p: p.design.goodput_gpus / p.cluster_gpus)
    if richest is not best:
        findings.append(
            found(
                Note.MORE_GOODPUT_PER_RACK,
                richest.design.label,
                richest.design.goodput_gpus * best.cluster_gpus / richest.cluster_gpus
                - best.design.goodput_gpus,
                racks_per_zone=cluster_at(scenario, richest.racks_per_zone).racks_per_zone,
                goodput_gpus=richest.design.goodput_gpus,
                chosen_goodput_gpus=best.design.goodput_gpus,
            )
        )
    if best.design.job_gpus != job_gpus and scenario.recovery.needs.trains:
        findings.append(
            found(Note.JOB_ROUNDED_UP, best.design.label, job_gpus=best.design.job_gpus)
        )
    return SpareCount(
        scenario=resized(scenario, best.racks_per_zone),
        model=scenario.model,
        job_gpus=job_gpus,
        blocking_target=blocking,
        racks_per_zone=best.racks_per_zone,
        design=best.design,
        ranking=tuple(ranking),
        excluded=tuple(excluded),
        findings=(*findings, *doubts([p.design for p in ranking])),
    )


def _stuck(scenario: Scenario, floor: float) -> str:
    lacking = "too few crews or parts" if scenario.repair.stock else "too few crews"
    return (
        f"however many racks are added, the job is blocked {100 * floor:.3g}% of the time, since "
        f"spares cover neither a whole zone's outage, nor {lacking}, nor replicas in recovery"
    )


def _provide(scenario: Scenario, layout: Layout, job_gpus: int, target: float) -> Provision:
    racks, design = racks_for(scenario, layout, job_gpus, target)
    gpus = cluster_at(scenario, racks).gpus
    return Provision(
        racks_per_zone=racks, cluster_gpus=gpus, idle_gpus=gpus - design.job_gpus, design=design
    )
