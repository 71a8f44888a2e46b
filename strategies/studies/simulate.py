"""A design put through the simulator, beside what the analytic model says of it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from strategies.errors import InputError
from strategies.findings import Doubt, Finding, Note, found
from strategies.model.restarts import plain_restart_h
from strategies.result import IN_JSON_IF_USED, NOT_IN_JSON, Diagnosed
from strategies.scenario.loading import ScenarioSource, load_scenario
from strategies.scenario.schema import Scenario, Shapes
from strategies.scenario.units import HOURS_PER_YEAR, short_duration
from strategies.search.design import (
    IDLE_LOSSES,
    Design,
    held_by,
    held_share,
    layout_of,
    longest_phase,
    reserve_of,
    steady_states,
)
from strategies.search.diagnostics import extended_restarts, input_findings
from strategies.search.plans.settle import follows_plan
from strategies.search.ranking import pick
from strategies.simulation import campaign
from strategies.simulation.campaign import Progress
from strategies.simulation.evidence import thin_evidence
from strategies.simulation.process import Process
from strategies.simulation.repair_stages import SimulatedRepair, crew_utilisation, repair_of
from strategies.simulation.run_length import RunLength, time_jobs
from strategies.simulation.schemes import job_type
from strategies.studies.foreseen import NEVER_RUNS, lacks, never_runs, shape_findings
from strategies.studies.simulated_phases import Measured, SimulatedPhase, phases_of

DEFAULT_PRECISION = 0.001
DEFAULT_RUNS = 1000
MAX_RUNS = 1_000_000

_ROUNDING = 1e-12


@dataclass(frozen=True, kw_only=True)
class Simulation(Diagnosed):
    """A design's simulated figures, as `simulate` returns them.

    Attributes
    ----------
    scenario, model, design, analytic_cett
        The resolved `Scenario`, the analytic model, and the `Design` and CETT by that model.
    seed, hours, replications, warm_up_h
        The seed, the hours measured over all replications, their number, and each one's warm-up.
    interrupted, failures
        Whether Ctrl-C cut the run short, and the number of failures that it saw.
    cett, cett_interval
        The simulated CETT, and its 95% confidence interval.
    goodput_gpus, blocking_probability, interruptions_per_h, crew_utilisation, losses
        As in a `Design`, but simulated. With `[simulation.resize]` the losses gain `resizing`, and
        every block outside the job counts among `spare_blocks`. `crew_utilisation` is a mean over
        all zones, whatever their sizes.
    repair
        With hands-on time, working hours or a stock, a `SimulatedRepair`: a ticket's hours in each
        stage, and the state of the shelf, in the longest phase. Otherwise None.
    backfill_gpus
        As in a `Design`, from the reserve at random moments; None if it is not measured.
    run_length
        A `RunLength` if `work_h` was given, or else None.
    phases
        A `SimulatedPhase` for each `[[failures.phase]]`. If there are any, the CETT, the goodput,
        the losses and `blocking_probability` above are means over the cluster's life.
    findings, notes, warnings, assumptions
        Each `Finding` about the result, the same in words, and what the numbers rest on.

    Examples
    --------
    >>> import strategies
    >>> result = strategies.simulate("paper", hours=20_000)
    >>> round(result.cett, 1), round(result.analytic_cett, 3)
    (0.7, 0.685)
    """

    _view = "simulation"
    scenario: Scenario
    model: str
    design: Design
    seed: int
    hours: float
    replications: int
    warm_up_h: float
    interrupted: bool
    failures: int
    cett: float
    cett_interval: tuple[float, float]
    analytic_cett: float
    goodput_gpus: float
    blocking_probability: float
    interruptions_per_h: float
    crew_utilisation: float | None
    losses: Mapping[str, float]
    run_length: RunLength | None
    repair: SimulatedRepair | None = None
    backfill_gpus: float | None = None
    phases: tuple[SimulatedPhase, ...] = field(default=(), metadata=IN_JSON_IF_USED)
    _process: Process = field(repr=False, compare=False, metadata=NOT_IN_JSON)


@follows_plan
def simulate(
    scenario: ScenarioSource,
    *,
    block_gpus: int | None = None,
    spare_gpus: int | None = None,
    degraded_gpus: int | None = None,
    reserved_blocks: int | Sequence[int] | None = None,
    group_gpus: int | None = None,
    seed: int = 0,
    hours: float | None = None,
    precision: float | None = None,
    work_h: float | None = None,
    runs: int | None = None,
    executor: Executor | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Simulation:
    """Simulate a design. After Ctrl-C it returns what it has, marked `interrupted`.

    Parameters
    ----------
    scenario
        A `Scenario`, a file's path, a preset's name or a dictionary of tables.
    block_gpus, spare_gpus, degraded_gpus, reserved_blocks, group_gpus
        The design, as for `evaluate`. Whatever is left out is chosen for the most goodput.
    seed
        The same seed gives the same result, whatever the `executor`.
    hours, precision
        Run for this long over all replications, or until the 95% interval of CETT is within ± this
        much. Give at most one; the default is a precision of 0.001.
    work_h, runs
        Also time `runs` jobs (1,000) that each need `work_h` hours of undisturbed computing.
    executor, workers
        What runs the replications, or else how many threads do. The default is one for each core.
    progress
        Called as the work advances, with the step's name, the number done and the total.

    Examples
    --------
    >>> import strategies
    >>> result = strategies.simulate("paper", hours=20_000, work_h=100, runs=20)
    >>> result.run_length.finish["p50"].hours > 100
    True
    """
    scenario = load_scenario(scenario)
    _check_request(seed, hours, precision, work_h, runs)
    design, cautions = pick(
        scenario, block_gpus, spare_gpus, reserved_blocks, group_gpus, degraded_gpus=degraded_gpus
    )
    return simulation_of(
        scenario,
        design,
        cautions,
        seed=seed,
        hours=hours,
        precision=precision,
        work_h=work_h,
        runs=runs,
        executor=executor,
        workers=workers,
        progress=progress,
    )


def simulation_of(
    scenario: Scenario,
    design: Design,
    cautions: Sequence[Finding] = (),
    *,
    seed: int,
    hours: float | None,
    precision: float | None = None,
    work_h: float | None = None,
    runs: int | None = None,
    executor: Executor | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Simulation:
    """`simulate` for a design that has been worked out, which may have a reserve for each phase."""
    # A job that never runs is slow to confirm, so that takes a given time or a changed process.
    if design.cett < NEVER_RUNS and hours is None and scenario.simulation is None:
        raise never_runs(design)
    if workers is not None and (executor is not None or workers < 1):
        raise InputError(f"workers = {workers}: use 1 or more, and leave out executor")
    parts: list[Measured] = []
    with campaign.workers(executor, workers) as pool:
        for index, (share, steady) in enumerate(steady_states(design)):
            process = process_of(scenario, steady)
            estimate = campaign.estimate(
                process,
                seed=seed + (index << 32),
                hours=hours and hours * share,
                half_width=(precision or DEFAULT_PRECISION) / held_share(steady),
                executor=pool,
                progress=progress,
            )
            parts.append(Measured(share, steady, process, estimate))
            if estimate.interrupted and index < len(design.phases) - 1:
                raise KeyboardInterrupt  # A life with phases left out has no mean.
        longest, length = max(parts, key=lambda part: part.share), None
        if all(part.estimate.means["kept"] <= 0 for part in parts):
            raise never_runs(design)
        if work_h is not None and not estimate.interrupted:
            if longest.estimate.means["kept"] <= 0:
                raise never_runs(longest.design)
            count = runs or DEFAULT_RUNS
            length = time_jobs(
                longest.process, longest.estimate, work_h, count, seed, pool, progress
            )

    cett = sum(part.weight * part.estimate.means["kept"] for part in parts)
    spread = math.hypot(*(part.weight * part.estimate.half_width for part in parts))
    losses = [(part.share, loss_shares(part.design, part.estimate.means)) for part in parts]
    means = longest.estimate.means
    open_share = 1 if job_type(process).struck_while_blocked else 1 - means["blocked"]
    open_share -= means.get("resizing_h", 0)
    named = longest_phase(design)
    idle = sum(part.share * part.estimate.means.get("idle_blocks", 0) for part in parts)
    return Simulation(
        scenario=scenario,
        model=scenario.model,
        design=design,
        seed=seed,
        hours=sum(part.hours for part in parts),
        replications=sum(part.estimate.count for part in parts),
        warm_up_h=longest.process.warm_up_h,
        interrupted=any(part.estimate.interrupted for part in parts),
        failures=round(sum(part.estimate.means["failures"] * part.hours for part in parts)),
        cett=cett,
        cett_interval=(max(cett - spread, 0.0), cett + spread),
        analytic_cett=design.cett,
        goodput_gpus=layout_of(design).peak_goodput.item() * cett,
        blocking_probability=sum(part.share * part.estimate.means["blocked"] for part in parts),
        interruptions_per_h=means["interruptions"] / open_share if open_share > 0 else math.nan,
        crew_utilisation=crew_utilisation(longest.process, means),
        losses={name: sum(share * lost[name] for share, lost in losses) for name in losses[0][1]},
        run_length=length,
        backfill_gpus=idle * design.strategy.working_gpus if process.samples_reserve else None,
        repair=repair_of(longest.process, means),
        phases=phases_of(design, parts),
        findings=(
            *lacks(scenario, design),
            *extended_restarts([design]),
            *shape_findings(scenario),
            *_resize_findings(scenario, parts),
            *([found(Note.LONGEST_PHASE_ONLY, phase=named.name)] if named else []),
            *(
                f
                for f in input_findings(scenario)
                if f.cause in (Note.PLACEHOLDERS, Doubt.SHORT_PHASE, Doubt.CAVEAT)
            ),
            *cautions,
            *(
                replace(finding, where=where)
                for part, where in zip_longest(parts, [f"In {p.name}" for p in design.phases])
                for finding in thin_evidence(part.process, part.estimate)
            ),
        ),
        _process=longest.process,
    )


def process_of(scenario: Scenario, design: Design) -> Process:
    """The design as the simulator takes it. A job of a fixed size has groups of one block."""
    design = max(steady_states(design), key=lambda state: state[0])[1]  # The longest phase.
    zone, shapes = layout_of(design).zone, scenario.simulation or Shapes()
    least = int(zone.blocks_by_zone.min())
    if shapes.resize and shapes.resize.headroom > (most := least - zone.group_blocks):
        raise InputError(
            f"simulation.resize.headroom = {shapes.resize.headroom}: with {design.label}, a zone "
            f"has {least:,} blocks and the job needs at least {zone.group_blocks:,}; use "
            f"{most:,} or fewer"
        )
    costs, drain = zone.inputs.checkpoints, zone.inputs.drain
    if drain and drain.lasts_h <= (written_h := (costs.save_h + costs.lag_h).item()):
        raise InputError(
            f"maintenance.lasts = {short_duration(drain.lasts_h.item())}: the save for one move "
            f"takes {short_duration(written_h)} to be written, and must be done before the next; "
            "use a longer time"
        )
    restart_h = plain_restart_h(zone, held_by(design))
    return Process(
        inputs=replace(zone.inputs, checkpoints=replace(costs, restart_h=restart_h), restarts=None),
        shapes=shapes,
        trays=zone.trays,
        spare_trays=zone.spare_trays,
        degraded=zone.degraded,
        reserved_blocks=reserve_of(design),
        group_blocks=zone.group_blocks if zone.inputs.needs.runs_in_groups or shapes.resize else 1,
        period_h=design.checkpoint_period_h,
        samples_reserve=design.backfill_gpus is not None and not shapes.resize,
    )


def loss_shares(design: Design, per_hour: Mapping[str, float]) -> dict[str, float]:
    """A job's tally as shares of all GPU time. What it does not account for is lost work.

    At a fixed size, idle spares are a matter of counting, and need no tally. Any other loss that
    the job does not tally is left out, and is never filled in from the model.
    """
    tallied = (*design.losses, "maintenance")
    timed = {name: share for name, share in per_hour.items() if name in tallied}
    held, size = held_share(design), per_hour.get("size", 1.0)
    shares = {name: design.losses[name] for name in IDLE_LOSSES}
    if "resizing" in per_hour:
        timed |= {"blocked": per_hour["waiting"], "resizing": per_hour["resizing"]}
        idle = max(0.0, 1 - shares["spare_trays"] - held * size)
        shares |= {"spare_blocks": idle, "stranded_blocks": 0.0}
    if "lost_work" in design.losses:
        timed["lost_work"] = max(0.0, size - per_hour["kept"] - sum(timed.values()))
    names = (*design.losses, "maintenance", "resizing")
    shares |= {name: held * timed[name] for name in names if name in timed}
    return _with_drained_blocks(design, shares, held * size) if "maintenance" in timed else shares


def _with_drained_blocks(design: Design, shares: dict[str, float], held: float) -> dict[str, float]:
    """Count the drained blocks as `maintenance`, as far as they fit in those outside the job."""
    zone = layout_of(design).zone
    in_blocks = 1 - shares["spare_trays"]
    reserve = max(0.0, in_blocks - held)
    drained = min(reserve, in_blocks * zone.zones * zone.drained_blocks / zone.site_blocks)
    stranded = min(shares["stranded_blocks"], reserve - drained)
    spare = reserve - drained - stranded
    return shares | {
        "spare_blocks": spare if spare > _ROUNDING else 0.0,
        "stranded_blocks": stranded,
        "maintenance": shares["maintenance"] + drained,
    }


def _check_request(
    seed: int, hours: float | None, precision: float | None, work_h: float | None, count: int | None
) -> None:
    if hours is not None and precision is not None:
        raise InputError("hours and precision: give only one")
    if seed < 0:
        raise InputError(f"seed = {seed}: use 0 or more")
    for name, value in (("hours", hours), ("precision", precision), ("work", work_h)):
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"{name} = {value}: must be a finite number above zero")
    if count is not None and (work_h is None or not 1 <= count <= MAX_RUNS):
        raise InputError(f"runs = {count}: use 1 to {MAX_RUNS:,}, together with an amount of work")


def _resize_findings(scenario: Scenario, parts: list[Measured]) -> list[Finding]:
    if not (scenario.simulation and (rule := scenario.simulation.resize)):
        return []
    sizes = (part.share * part.design.job_gpus * part.estimate.means["size"] for part in parts)
    resizes = sum(part.share * part.estimate.means["resizes"] for part in parts)
    return [
        found(
            Note.RESIZED,
            rule=dict(rule),
            job_gpus=parts[0].design.job_gpus,
            mean_job_gpus=sum(sizes),
            resizes_per_year=resizes * HOURS_PER_YEAR,
        )
    ]
