"""Findings about a design and about its inputs. `validity` has those that are warnings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from strategies.findings import Doubt, Finding, Note, found
from strategies.model.restarts import restarting_gpus
from strategies.scenario.candidates import candidates
from strategies.scenario.cells import Cells, following_mttr
from strategies.scenario.inputs import Inputs
from strategies.scenario.reserves import reserve_from
from strategies.scenario.schema import Scenario
from strategies.scenario.strategy_id import StrategyId
from strategies.search.best import best
from strategies.search.capacity import capacity_findings
from strategies.search.cliff import limited_by_crews
from strategies.search.design import (
    Design,
    held_by,
    in_each_phase,
    layout_of,
    needed_by,
    reserve_of,
    schedule_of,
    steady_states,
)
from strategies.search.unequal.reserves import is_exact
from strategies.search.validity import doubts
from strategies.search.waits import long_waits, waits_behind

LEAST_USEFUL_CETT = 1e-3
"""Below this, a job is said to hardly run."""
_REPAIRS_TO_SETTLE = 10
_LEAD_TIMES_TO_SETTLE = 5
"""Orders settle as e^(−t / lead time), so they are then within 1% of their steady number."""


def diagnose(scenario: Scenario, designs: Sequence[Design]) -> list[Finding]:
    """Everything to say about some designs, the first of which is the one recommended."""
    first = designs[0]
    drained = in_each_phase(drain_exceeds_reserve, first)
    capacity = in_each_phase(capacity_findings, first)
    hardly_runs = first.cett < LEAST_USEFUL_CETT and not (drained or capacity or _could_run(first))
    return [
        *drained,
        *capacity,
        *([found(Note.JOB_HARDLY_RUNS, first.label, cett=first.cett)] if hardly_runs else []),
        *in_each_phase(job_too_large, first),
        *backfill_shrinks_job(first),
        *(finding for design in designs for finding in in_each_phase(too_few_spares, design)),
        *narrow_search(scenario, [first.strategy]),
        *local_search(first),
        *long_waits(first),
        *extended_restarts(designs),
        *input_findings(scenario),
        *doubts(designs),
    ]


def _could_run(design: Design) -> bool:
    """Whether a job that hardly runs only lacks spares, so that its inputs are not in question."""
    layout = layout_of(design)
    most = np.exp(best([layout.for_goodput]).log_score).item()
    useful = most >= LEAST_USEFUL_CETT * layout.peak_goodput.item()
    return bool(useful and in_each_phase(too_few_spares, design))


def local_search(design: Design, *, over_samples: bool = False) -> list[Finding]:
    """The note for reserves that are not proved the best."""
    zones = [phase.zone for _, phase in layout_of(design).phases]
    proved = not zones[0].unequal or (all(map(is_exact, zones)) and not over_samples)
    return [] if proved else [found(Note.LOCAL_SEARCH)]


def job_too_large(design: Design) -> list[Finding]:
    """Blocks left idle although they are up, because a larger job would be interrupted more.

    The size is what the larger job would add if it were interrupted no more than this one is.
    """
    layout, idle = layout_of(design), design.spares_needed
    if not idle:
        return []
    needed = needed_by(design)
    fewer = reserve_from(np.maximum(np.atleast_1d(needed) - 1, 0))
    larger, smaller = (layout.log_goodput(r, never_short=True) for r in (fewer, needed))
    if not smaller > larger:
        return []
    covered = layout.supply.log_covered(np.arange(idle))
    if layout.zone.has_conditions:
        conditions, each = layout.supply.by_condition
        covered = conditions.log_mean(each.log_covered(np.arange(idle)))
    covering = int(np.searchsorted(covered[0], -1e-4))
    size = design.goodput_gpus * (idle - covering) / (design.blocks_per_zone - idle)
    evidence = {"idle_blocks": idle, "blocks_per_zone": design.blocks_per_zone}
    return [found(Note.JOB_TOO_LARGE, design.label, size, **evidence)] if size else []


def backfill_shrinks_job(design: Design) -> list[Finding]:
    """A reserve that is chosen for its backfill. The size is the goodput that is given up."""
    layout = layout_of(design)
    if layout.backfill_value is None:
        return []
    own, chosen = best([layout.for_goodput]), best([layout])
    given_up = np.exp(own.log_score).item() - design.goodput_gpus
    if chosen.of([layout])[1] != schedule_of(design) or given_up < 0.02 * design.goodput_gpus:
        return []
    longest = np.argmax([share for share, _ in steady_states(design)])
    held = layout.zone.held(np.array([own.of([layout])[1][longest]]))
    job_gpus = round(held.blocks.item()) * design.strategy.working_gpus
    evidence = {"job_gpus": design.job_gpus, "larger_job_gpus": job_gpus}
    return [
        found(Note.BACKFILL_SHRINKS_JOB, design.label, given_up, given_up_gpus=given_up, **evidence)
    ]


def backfill_counted(
    scenario: Scenario, what: str = "Goodput", *, varied: bool = False
) -> list[Finding]:
    """The note for a result whose goodput, or `what` else, includes the worth of backfill."""
    return [found(Note.BACKFILL_COUNTED, what=what)] if scenario.backfill_value or varied else []


def too_few_spares(design: Design) -> list[Finding]:
    """A reserve below the need. The size is the goodput that the needed reserve would add.

    A larger reserve is also a smaller job, which is interrupted less and asks less of the crews.
    Spares are blamed only if adding them, with the job as it is, would give most of that gain.
    """
    layout, reserved, needed = layout_of(design), reserve_of(design), needed_by(design)
    if (enough := reserve_from(np.atleast_1d(np.maximum(reserved, needed)))) == reserved:
        return []
    size = np.exp(layout.log_goodput(enough)).item() - design.goodput_gpus
    shortage = np.exp(layout.log_goodput(reserved, never_short=True)).item() - design.goodput_gpus
    if not shortage > size / 2 > 0 or limited_by_crews(layout, reserved, size):
        return []
    finding = found(
        Note.TOO_FEW_SPARES,
        design.label,
        size,
        reserved_blocks=reserved,
        spares_needed=needed,
        group_gpus=design.group_gpus,
        by_placement=bool(design.group_gpus and [reserved] == best([layout]).of([layout])[1]),
        waits_for=waits_behind(layout, reserved, shortage),
    )
    return [finding]


def drain_exceeds_reserve(design: Design) -> list[Finding]:
    """A reserve that the maintenance drain alone more than uses up."""
    layout = layout_of(design)
    if np.min(reserve_of(design)) >= (drained := layout.zone.drained_blocks):
        return []
    finding = found(
        Note.DRAIN_EXCEEDS_RESERVE,
        design.label,
        reserved_blocks=reserve_of(design),
        drained_blocks=drained,
        never_runs=design.cett == 0,
        is_best_reserve=[reserve_of(design)] == best([layout]).of([layout])[1],
    )
    return [finding]


def extended_restarts(designs: Sequence[Design]) -> list[Finding]:
    """The largest job of some designs, if it is beyond the table of restart times."""
    if (table := layout_of(designs[0]).zone.inputs.restarts) is None:
        return []
    states = [steady for design in designs for _, steady in steady_states(design)]
    jobs = [(layout_of(d).zone, held_by(d)) for d in states]
    job = max(jobs, key=lambda job: restarting_gpus(*job).item())
    if (gpus := round(restarting_gpus(*job).item())) <= table.gpus[-1]:
        return []
    restart_h = (table.factor * table.hours[0] + table.beyond_least_h(np.array(gpus))).item()
    return [
        found(Doubt.RESTART_EXTENDED, gpus=gpus, table_gpus=table.gpus[-1], minutes=60 * restart_h)
    ]


def short_phases(scenario: Scenario) -> list[Finding]:
    """Phases too short to be the steady states that they are taken for."""
    inputs, stock, findings = Inputs.of(scenario), scenario.repair.stock, []
    for phase in inputs.phases if len(inputs.phases) > 1 else ():
        lasts_h = phase.lasts_h.item()
        evidence = {"phase": phase.name, "repairs": lasts_h / scenario.repair.mttr}
        if stock and stock.share and lasts_h < _LEAD_TIMES_TO_SETTLE * stock.lead_time:
            lead_times = lasts_h / stock.lead_time
            findings.append(found(Doubt.SHORT_PHASE, None, None, **evidence, lead_times=lead_times))
        elif lasts_h < _REPAIRS_TO_SETTLE * scenario.repair.mttr:
            findings.append(found(Doubt.SHORT_PHASE, None, None, **evidence))
    return findings


def hands_on_clipped(cells: Cells, among: str) -> list[Finding]:
    """Cells whose MTTR is below their hands-on time. `among` is what a reader calls the cells."""
    if (hands_on_h := cells.get("repair.hands_on")) is None:
        return []
    share = float(np.mean(hands_on_h > cells.number("repair.mttr") * (1 + 1e-9)))
    return [found(Note.HANDS_ON_CLIPPED, share=share, among=among)] if share else []


def hands_on_cut(scenario: Scenario, changes: Mapping[str, object]) -> list[Finding]:
    """The same for one set of changes, such as a what-if or an upgrade."""
    cut = following_mttr(scenario, changes) != changes
    return [found(Note.HANDS_ON_CLIPPED, share=1.0, among=None)] if cut else []


def narrow_search(scenario: Scenario, winners: Sequence[StrategyId]) -> list[Finding]:
    """A winner that has the most spare trays that a `[search]` tried."""
    if scenario.strategy:
        return []
    tried, tray = candidates(scenario), scenario.cluster.gpus_per_tray
    return [
        found(Note.SEARCH_TOO_NARROW, winner.label)
        for winner in winners
        if winner.spare_gpus and winner.working_gpus > tray
        if any(s.id == winner for s in tried)
        if all(
            s.spare_gpus <= winner.spare_gpus for s in tried if s.block_gpus == winner.block_gpus
        )
    ][:1]


def input_findings(scenario: Scenario) -> list[Finding]:
    """What the scenario leaves out or only guesses."""
    guessed = list(scenario.placeholders)
    placeholders = [found(Note.PLACEHOLDERS, keys=guessed)] if guessed else []
    findings = [*_scale_findings(scenario), *placeholders, *short_phases(scenario)]
    return findings + unused_keys(scenario) + caveats(scenario)


def unused_keys(scenario: Scenario) -> list[Finding]:
    """Keys of `[repair]` that other keys leave with no effect on goodput."""
    phases, parts, findings = scenario.failures.phase, scenario.failures.rack_part, []
    if phases and all(phase.crews for phase in phases):
        findings.append(found(Note.UNUSED_CREWS))
    if scenario.repair.crews and (automatic := scenario.repair.automatic) and automatic.share == 1:
        findings.append(found(Note.IDLE_CREWS))
    if scenario.repair.rack_mttr and parts and all(part.stops_its_rack for part in parts):
        findings.append(found(Note.UNUSED_RACK_MTTR))
    return findings


def caveats(scenario: Scenario) -> list[Finding]:
    """The warnings that the scenario carries with it."""
    return [found(Doubt.CAVEAT, text=text) for text in scenario.caveats if text.strip()]


def _scale_findings(scenario: Scenario) -> list[Finding]:
    strategies, formulas = candidates(scenario), scenario.performance
    if formulas is None and not any(s.llm_scale or s.hardware_scale for s in strategies):
        return [found(Note.NO_SCALES)]
    missing = [s for s in strategies if s.llm_scale is None]
    if missing and not (formulas and formulas.llm):
        return [found(Note.NO_LLM_SCALE, missing=len(missing), strategies=len(strategies))]
    if formulas and formulas.llm and not missing:
        return [found(Note.UNUSED_FORMULA, table="performance.llm")]
    if formulas and formulas.hardware and all(s.hardware_scale for s in strategies):
        return [found(Note.UNUSED_FORMULA, table="performance.hardware")]
    return []
