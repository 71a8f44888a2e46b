"""Findings about a design and about its inputs. `validity` has those that are warnings."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from strategies.findings import Doubt, Finding, Note, found
from strategies.model.supply.repair_times import crew_load
from strategies.scenario.candidates import candidates
from strategies.scenario.inputs import Inputs
from strategies.scenario.schema import Scenario, StrategyId
from strategies.search.best import best
from strategies.search.cliff import limited_by_crews
from strategies.search.design import Design, in_each_phase, layout_of, schedule_of
from strategies.search.validity import doubts

NOTICEABLE = 0.01
"""The share of goodput that a cause must take before it is worth a reader's attention."""
_REPAIRS_TO_SETTLE = 10


def diagnose(scenario: Scenario, designs: Sequence[Design]) -> list[Finding]:
    """Everything to say about some designs, the first of which is the one recommended."""
    first = designs[0]
    return [
        *([found(Note.JOB_HARDLY_RUNS, first.label, cett=first.cett)] if first.cett < 1e-6 else []),
        *in_each_phase(job_too_large, first),
        *(finding for design in designs for finding in in_each_phase(too_few_spares, design)),
        *narrow_search(scenario, [first.strategy]),
        *too_few_crews(first),
        *input_findings(scenario),
        *doubts(designs),
    ]


def job_too_large(design: Design) -> list[Finding]:
    """Blocks left idle although they are up, because a larger job would be interrupted more.

    The size is what the larger job would add if it were interrupted no more than this one is.
    """
    layout, idle = layout_of(design), design.spares_needed
    if not idle:
        return []
    larger, smaller = (layout.log_goodput(r, never_short=True) for r in (idle - 1, idle))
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


def too_few_spares(design: Design) -> list[Finding]:
    """A reserve below the need. The size is the goodput that the needed reserve would add.

    A larger reserve is also a smaller job, which is interrupted less and asks less of the crews.
    Spares are blamed only if adding them, with the job as it is, would give most of that gain.
    """
    layout, reserved = layout_of(design), design.reserved_blocks
    if reserved >= design.spares_needed:
        return []
    size = np.exp(layout.log_goodput(design.spares_needed)).item() - design.goodput_gpus
    shortage = np.exp(layout.log_goodput(reserved, never_short=True)).item() - design.goodput_gpus
    if not shortage > size / 2 > 0 or limited_by_crews(layout, reserved, size):
        return []
    finding = found(
        Note.TOO_FEW_SPARES,
        design.label,
        size,
        reserved_blocks=reserved,
        spares_needed=design.spares_needed,
        group_gpus=design.group_gpus,
        by_placement=bool(design.group_gpus and reserved == best([layout]).reserved_blocks),
    )
    return [finding]


def too_few_crews(design: Design) -> list[Finding]:
    """Waiting for crews, if it is noticeable. The size is what unlimited crews would add.

    With more crews the job could also be larger, so both sides have their best reserve.
    """
    layout = layout_of(design)
    if layout.zone.inputs.crews is None:
        return []
    unlimited = layout.with_inputs(layout.zone.inputs.with_crews(None))
    reserved = schedule_of(design)
    before, after = (np.exp(best([each]).log_score).item() for each in (layout, unlimited))
    held = np.exp(unlimited.log_goodput(reserved)).item()
    if held - design.goodput_gpus > after - before:
        before, after = design.goodput_gpus, held
    if not after - before > NOTICEABLE * after:
        return []
    loads = [(crew_load(phase.zone), phase.zone.inputs.crews or 0) for _, phase in layout.phases]
    wanted, crews = max(
        ((load.wanted, crews) for load, crews in loads if load), key=lambda pair: pair[0] / pair[1]
    )
    finding = found(
        Note.TOO_FEW_CREWS,
        design.label,
        after - before,
        share_of_goodput=1 - before / after,
        crews=crews,
        crews_wanted=wanted,
    )
    return [finding]


def short_phases(scenario: Scenario) -> list[Finding]:
    """Phases too short to be the steady states that they are taken for."""
    inputs = Inputs.of(scenario)
    repair_h = scenario.repair.mttr
    return [
        found(Doubt.SHORT_PHASE, phase=phase.name, repairs=phase.lasts_h.item() / repair_h)
        for phase in inputs.phases
        if len(inputs.phases) > 1 and phase.lasts_h.item() < _REPAIRS_TO_SETTLE * repair_h
    ]


def narrow_search(scenario: Scenario, winners: Sequence[StrategyId]) -> list[Finding]:
    """A winner that has the most spare trays that a `[search]` tried."""
    if scenario.strategy:
        return []
    tried, tray = candidates(scenario), scenario.cluster.gpus_per_tray
    return [
        found(Note.SEARCH_TOO_NARROW, winner.label)
        for winner in winners
        if winner.spare_gpus and winner.working_gpus > tray
        if all(
            s.spare_gpus <= winner.spare_gpus for s in tried if s.block_gpus == winner.block_gpus
        )
    ][:1]


def input_findings(scenario: Scenario) -> list[Finding]:
    """What the scenario leaves out or only guesses."""
    guessed = list(scenario.placeholders)
    placeholders = [found(Note.PLACEHOLDERS, keys=guessed)] if guessed else []
    return [*_scale_findings(scenario), *placeholders, *short_phases(scenario), *caveats(scenario)]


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
