"""What a simulation's result, or its refusal, says from the model and not from the run."""

from __future__ import annotations

from dataclasses import replace

from strategies.errors import InputError
from strategies.findings import Doubt, Finding, Note, found
from strategies.scenario.reserves import written
from strategies.scenario.schema import Scenario
from strategies.search.design import Design, in_each_phase, reserve_of
from strategies.search.diagnostics import too_few_spares
from strategies.search.waits import long_waits

NEVER_RUNS = 1e-9
_MOSTLY = 0.5
_REMEDIES: dict[Note | Doubt, str] = {
    Note.TOO_FEW_CREWS: "raise repair.crews",
    Note.TOO_LITTLE_STOCK: "raise repair.stock.trays",
}


def never_runs(design: Design) -> InputError:
    """The refusal of a design that keeps no work."""
    remedy = "Shorten the checkpoint period"
    if design.blocking_probability > _MOSTLY:
        waits = (finding.cause for finding in long_waits(design))
        remedy = ", ".join(
            ["Reserve more blocks", *dict.fromkeys(map(_REMEDIES.__getitem__, waits))]
        )
    return InputError(
        f"the job never gets to save any work: by the model, {design.label} with "
        f"a reserve of {written(reserve_of(design))} is blocked "
        f"{design.blocking_probability:.1%} of the time and interrupted "
        f"{design.interruptions_per_h:.3g} times an hour. {remedy}, or simulate a longer "
        "time with --hours"
    )


def lacks(scenario: Scenario, design: Design) -> list[Finding]:
    """What the design is short of. A job that operators resize does not live on its reserve."""
    resized = scenario.simulation and scenario.simulation.resize
    spares = [] if resized else in_each_phase(too_few_spares, design)
    return [_by_the_model(finding) for finding in (*spares, *long_waits(design))]


def _by_the_model(finding: Finding) -> Finding:
    """A finding whose figures are not simulated, marked so."""
    where = f"{finding.where}, by the model" if finding.where else "By the model"
    return replace(finding, where=where)


def shape_findings(scenario: Scenario) -> list[Finding]:
    if scenario.simulation is None or not scenario.simulation.given:
        return []
    life = scenario.simulation.tray_lifetime
    falling = [found(Note.FALLING_HAZARD, k=life.k)] if life and life.k and life.k < 1 else []
    return [found(Note.SHAPES_NOT_MODELLED), *falling]
