"""What a scenario's designs give when the simulator is driven by recorded outages."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.errors import InputError
from strategies.findings import Doubt, Finding, Note, found
from strategies.ledger.records import Ledger
from strategies.result import IN_JSON_IF_USED, NOT_IN_JSON, Diagnosed
from strategies.scenario.candidates import has_degraded
from strategies.scenario.loading import load_scenario
from strategies.scenario.reserves import listed
from strategies.scenario.schema import Resize, Scenario, Shapes
from strategies.search.design import Design, held_share, layout_of, longest_phase, reserve_of
from strategies.search.diagnostics import diagnose
from strategies.search.plans.settle import settled, with_choices
from strategies.search.ranking import pick
from strategies.search.unequal.lattice import moved_with_largest
from strategies.search.work_out import work_out
from strategies.simulation.campaign import Estimate
from strategies.simulation.process import Process
from strategies.studies.records.fit import Fit, fit
from strategies.studies.records.fitted_scenario import base_changes, fitted_scenario
from strategies.studies.records.hindsight import Tried, best_in_hindsight
from strategies.studies.records.record_copies import Copies
from strategies.studies.simulate import loss_shares, process_of

DEFAULT_LEAST_SHARE = 0.5
_MOST_MISFIT = 0.02
_CURVE_POINTS = 14

Named = tuple[int | None, int | None, int | Sequence[int] | None, int | None]
"""The block GPUs, spare GPUs, reserved blocks and group GPUs that the user asked for."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    """What one design, run in one way, gave over the record.

    Attributes
    ----------
    design : Design
        The design, with the fitted model's figures for it under the scenario's own scheme.
    cett, cett_interval
        The CETT, and a 95% interval for the chance placement of units in the cluster.
    goodput_gpus, blocking_probability
        As in a `Design`.
    """

    design: Design
    cett: float
    cett_interval: tuple[float, float]
    goodput_gpus: float
    blocking_probability: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcomes:
    """The designs and the ways of running them, over one arrangement of the record's copies.

    Attributes
    ----------
    planned : Outcome
        The design under the scenario's own recovery scheme, with no resizing.
    fixed, resized, elastic : Outcome
        The same design as a synchronous job of a fixed size, as one that operators resize, and as
        an elastic job. `resized` is None if a zone is too small for the default headroom.
    elastic_without_spares : Outcome
        The elastic job again, on every whole group that the cluster holds.
    as_written : Outcome or None
        The design that `optimize` gives for the scenario's own rates, if that is another one.
    best : Outcome
        The design with the most goodput in hindsight, under the scenario's own scheme.
    """

    planned: Outcome
    fixed: Outcome
    resized: Outcome | None
    elastic: Outcome
    elastic_without_spares: Outcome
    as_written: Outcome | None
    best: Outcome


@dataclass(frozen=True, slots=True, kw_only=True)
class History:
    """A design over the recorded outages.

    Attributes
    ----------
    scenario : Scenario
        The scenario as `fit --write` would make it from this record, at its central values.
    design : Design
        The design that was tested, with the model's figures for that scenario.
    cett, cett_interval, blocking_probability, losses
        What the design gave, with any copies shifted in time. The interval covers the chance
        placement of units in the cluster, and not the chance of another year.
    copies : int
        How many copies of the record it took to fill the cluster.
    outcomes : Outcomes
        Other designs and other ways to run, with any copies shifted in time.
    in_step : Outcomes or None
        The same with all copies in step, if there are several.
    model_between_bounds : bool or None
        Whether the model's CETT lies between those with copies shifted and in step.
    as_written_model_cett : float or None
        What the scenario's own rates promise for the design in `outcomes.as_written`.
    as_written_phase : str or None
        The phase that this design and its promise are for, which is the scenario's longest.
    resize, least_share
        The keys of `[simulation.resize]` and the elastic job's least share, as they were used.
    findings : tuple of Finding
        What was found about the design, and about the model against the record.
    warnings : tuple of str
        Reasons to doubt the model's figures for the design.
    """

    scenario: Scenario
    design: Design
    cett: float
    cett_interval: tuple[float, float]
    blocking_probability: float
    losses: Mapping[str, float]
    copies: int
    outcomes: Outcomes
    in_step: Outcomes | None
    model_between_bounds: bool | None
    as_written_model_cett: float | None
    as_written_phase: str | None = field(default=None, metadata=IN_JSON_IF_USED)
    resize: Mapping[str, float]
    least_share: float
    findings: tuple[Finding, ...]
    warnings: tuple[str, ...]
    _copies: Copies = field(repr=False, compare=False, metadata=NOT_IN_JSON)


def drive(
    ledger: Ledger, base: Scenario, named: Named, seed: int, begin: Callable[[str], None]
) -> tuple[History, list[str]]:
    """Run the job over the record; also return what was assumed. `begin` hears of each step."""
    if has_degraded(base):
        raise InputError(
            "degraded_gpus: a replay cannot run degraded blocks; remove those strategies, or use "
            "`sparing fit --write` and then `sparing simulate`"
        )
    begin("Fitting the record")
    asked, notes = _fitted(fit(ledger), base)
    scenario = settled(asked)
    if scenario.backfill_value:
        notes.append(
            "The design was chosen with its backfill, but a replay measures the job's own goodput "
            "alone. The best in hindsight may therefore be worth less in all."
        )
    begin("Choosing the design")
    design, cautions = pick(scenario, *named)
    process_of(scenario, design)  # This refuses a headroom that was given and does not fit.
    is_named = any(value is not None for value in named)
    written, own = (None, None) if is_named else _as_written(base, scenario, design)
    phase = longest_phase(own) if own else None
    copies, in_step = Copies(ledger, scenario, seed), None
    # A copy of `copies` holds the events, so that they are freed and never kept in the result.
    outcomes, planned = _outcomes(replace(copies), design, written, begin)
    if copies.count > 1:
        in_step, _ = _outcomes(replace(copies, in_step=True), design, written, begin)
    bounds = [each.planned.cett for each in (outcomes, in_step) if each]
    against_record = (*_interruptions(design, planned), *_misfit(design, bounds))
    diagnosed = with_choices(asked, scenario, diagnose(scenario, [design]))
    said = Diagnosed(findings=(*against_record, *cautions, *diagnosed))
    history = History(
        scenario=scenario,
        design=design,
        cett=outcomes.planned.cett,
        cett_interval=outcomes.planned.cett_interval,
        blocking_probability=outcomes.planned.blocking_probability,
        losses=loss_shares(design, planned.means),
        copies=copies.count,
        outcomes=outcomes,
        in_step=in_step,
        model_between_bounds=min(bounds) <= design.cett <= max(bounds) if in_step else None,
        as_written_model_cett=(phase or own).cett if own else None,
        as_written_phase=phase.name if phase else None,
        resize=dict(_resize(scenario)),
        least_share=scenario.recovery.least_share or DEFAULT_LEAST_SHARE,
        findings=said.findings,
        warnings=tuple(_warnings(ledger, said.warnings)),
        _copies=copies,
    )
    return history, [*_assumed(copies, design), *notes, *said.notes]


def cett_by_reserve(history: History) -> tuple[Ints, Floats, list[Floats]]:
    """Reserves around the design's, the model's CETT with each, and the record's for each bound."""
    layout, own = layout_of(history.design), history.design.reserved_blocks
    bounds = [each for each in (history.outcomes, history.in_step) if each]
    alike = [o.best.design for o in bounds if o.best.design.strategy == layout.strategy]
    marked = np.array([own, *(design.reserved_blocks for design in alike)])
    every = layout.zone.reserves
    near = every[every <= 1.5 * marked.max() + 4 * layout.zone.group_blocks]
    reserves = np.union1d(near[:: 1 + len(near) // _CURVE_POINTS], marked[np.isin(marked, every)])
    everywhere = moved_with_largest(layout.zone, reserve_of(history.design), reserves)
    designs, curves = [work_out(layout, reserved) for reserved in listed(everywhere)], []
    for in_step in (False, True)[: len(bounds)]:
        copies = replace(history._copies, in_step=in_step)
        runs = ((d, copies.run(_planned(history.scenario, d))) for d in designs)
        curves.append(np.array([_outcome(*run).cett for run in runs]))
    return reserves, np.array([design.cett for design in designs]), curves


def _fitted(result: Fit, base: Scenario) -> tuple[Scenario, list[str]]:
    """The scenario that the record stands for, with no ranges, and how it differs from `base`."""
    if result.mtbf_h and result.mttr_h:
        scenario = fitted_scenario(result, base)
        return scenario.model_copy(update={"ranges": {}}), base_changes(result, base)
    # There is too little to fit. Repairs either took no time, or outlasted the window.
    mttr_h = result.ledger.window_hours if result.open_repairs else 1e-6
    failures = {"tray_mtbf": f"{result.mtbf_h!r} h" if result.mtbf_h else "never"}
    failures |= {"rack_mtbf": "never", "job_mtbf": base.to_dict()["failures"]["job_mtbf"]}
    repair = {"mttr": f"{mttr_h!r} h", "discipline": "independent"}
    if result.racks and result.racks.mtbf_h:
        failures["rack_mtbf"] = f"{result.racks.mtbf_h!r} h"
        repair["mttr"] = f"{result.racks.mttr_h or mttr_h!r} h"
    note = "No unit's repair both ended and took time, so the model's figures rest on no fit."
    return load_scenario(base, {"failures": failures, "repair": repair}), [note]


def _as_written(
    base: Scenario, scenario: Scenario, tested: Design
) -> tuple[Design | None, Design | None]:
    """The scenario's own best design, at the fitted rates and at its own, unless it is `tested`."""
    own, _ = pick(settled(base))
    named = own.block_gpus, own.spare_gpus, reserve_of(own), own.group_gpus
    if named == (*tested.strategy, reserve_of(tested), tested.group_gpus):
        return None, None
    return pick(scenario, *named)[0], own


def _outcomes(
    copies: Copies, design: Design, written: Design | None, begin: Callable[[str], None]
) -> tuple[Outcomes, Estimate]:
    """Every outcome, and the totals of the design as it was planned."""
    scenario, layout = copies.scenario, layout_of(design)
    zone, rule = layout.zone, _resize(scenario)
    how = " with copies in step" if copies.in_step else ""
    begin(f"Replaying the design{how}")
    known = [Tried(d, copies.run(_planned(scenario, d))) for d in (design, written) if d]

    def run(design: Design, scheme: str, resize: Resize | None = None) -> Outcome:
        process = _planned(scenario, design)
        least = np.array([scenario.recovery.least_share or DEFAULT_LEAST_SHARE])
        inputs = replace(process.inputs, scheme=scheme, scheme_settings={"least_share": least})
        group_blocks = zone.group_blocks if inputs.needs.runs_in_groups or resize else 1
        shapes = Shapes(resize=resize)
        changed = replace(process, inputs=inputs, shapes=shapes, group_blocks=group_blocks)
        return _outcome(design, copies.run(changed))

    fixed, elastic = run(design, "synchronous"), run(design, "elastic")
    fits = rule.headroom + zone.group_blocks <= zone.blocks_by_zone.min()
    resized = run(design, "synchronous", rule) if fits else None
    without_spares = run(
        work_out(layout, listed(zone.blocks_by_zone[None] % zone.group_blocks)[0]), "elastic"
    )
    begin(f"Searching for the best design{how}")
    best = best_in_hindsight(copies, known, lambda design: _planned(scenario, design))
    outcomes = Outcomes(
        planned=_outcome(*known[0]),
        fixed=fixed,
        resized=resized,
        elastic=elastic,
        elastic_without_spares=without_spares,
        as_written=_outcome(*known[1]) if written else None,
        best=_outcome(*best),
    )
    return outcomes, known[0].estimate


def _planned(scenario: Scenario, design: Design) -> Process:
    return process_of(scenario.model_copy(update={"simulation": None}), design)


def _resize(scenario: Scenario) -> Resize:
    return (scenario.simulation.resize if scenario.simulation else None) or Resize()


def _outcome(design: Design, found: Estimate) -> Outcome:
    cett, spread = (held_share(design) * v for v in (found.means["kept"], found.half_width))
    return Outcome(
        design=design,
        cett=cett,
        cett_interval=(max(cett - spread, 0.0), cett + spread),
        goodput_gpus=layout_of(design).peak_goodput.item() * cett,
        blocking_probability=found.means["blocked"],
    )


def _warnings(ledger: Ledger, about_design: Sequence[str]) -> list[str]:
    """A fitted scenario repeats the ledger's warnings and advises a replay; drop both."""
    new = (said for said in about_design if not any(known in said for known in ledger.warnings))
    return [re.sub(r" Check [^.]* with `sparing replay`\.", "", said) for said in new]


def _misfit(design: Design, replayed: Sequence[float]) -> list[Finding]:
    """A warning if the model's CETT is far from the replayed one, or outside both bounds."""
    gap = design.cett - float(np.clip(design.cett, min(replayed), max(replayed)))
    if abs(gap) <= _MOST_MISFIT:
        return []
    size = abs(gap) * layout_of(design).peak_goodput.item()
    return [
        found(Doubt.MODEL_MISSES_RECORD, design.label, size, cett_gap=gap, bounds=len(replayed))
    ]


def _interruptions(design: Design, replayed: Estimate) -> list[Finding]:
    """A note if the job met far fewer interruptions than the model expects."""
    running, expected = 1 - replayed.means["blocked"], design.interruptions_per_h
    if running <= 0 or (rate := replayed.means["interruptions"] / running) >= 0.9 * expected:
        return []
    return [
        found(Note.FEWER_INTERRUPTIONS, design.label, recorded_per_h=rate, model_per_h=expected)
    ]


def _assumed(copies: Copies, design: Design) -> list[str]:
    fleet = copies.ledger.trays
    notes = [
        "The recorded outages take the place of the scenario's hardware failures and repairs, and "
        "the model is fitted to them as by `sparing fit --write`. A unit is a tray, and planned "
        "time is not replayed."
    ]
    if layout_of(design).zone.inputs.drain:
        notes.append(
            "The scenario's own [maintenance] drains racks on top of the recorded outages."
        )
    if copies.count > 1:
        notes.append(
            f"The cluster is larger than the record, so it holds {copies.count:,} copies. Shifted "
            "in time, a burst strikes only one copy. In step, every outage is in all of them at "
            "once, even one that was mere chance, and the job is interrupted as if they were "
            "shifted."
        )
        earlier = len(fleet.outages) - len(fleet.failures)
        if earlier > 0.02 * len(fleet.failures):
            notes.append(
                f"Outages that began before the window ({earlier:,} of {len(fleet.outages):,}) "
                "begin anew in each shifted copy, so those figures are somewhat low."
            )
    elif copies.trays < fleet.units:
        notes.append(
            f"The cluster is smaller than the record, so each layout takes {copies.trays:,} of "
            f"its {fleet.units:,} units at random."
        )
    in_service = fleet.size.integral(np.array([0, fleet.hours])).item() / fleet.hours / fleet.units
    if in_service < 0.98:
        notes.append(
            f"The units were in service for {in_service:.0%} of the window. For the rest they are "
            "replayed as up, so the replayed figures are too high."
        )
    if design.spare_gpus:
        notes.append(
            "In the record each tray returns on its own, so a block with too many failed trays is "
            "back as soon as enough of them are. The model gives such a block a whole new repair."
        )
    return notes
