"""What a reader must be told beside the numbers.

Notes are findings. Warnings say that a number may not be trustworthy. Assumptions always hold.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from strategies.model.crews import crew_load, running_blocks_wait
from strategies.model.factors import factors
from strategies.model.schemes import scheme_of
from strategies.model.schemes.synchronous import SCHEME as SYNCHRONOUS
from strategies.model.zone import Zone
from strategies.scenario.candidates import candidates, label
from strategies.scenario.schema import Scenario
from strategies.search.design import Design, layout_of

MOST_BLOCKED = 0.5
MOST_DOMAIN_SHARE = 0.2
MOST_CREW_UTILISATION = 0.8
CENTRAL_VALUES = "Ranges are taken at their central values; `--choose` weighs all of each range."
UNVALIDATED = "The model is not validated there; check with `sparing simulate`."

_MODELS = {
    "paper": (
        "The paper's model: blocks fail independently even within a rack, and nothing fails "
        "during a save or a recovery. `--model refined` drops these shortcuts."
    ),
    "refined": "The refined model: a rack fails as a whole, and failures strike at any moment.",
}


def notes(scenario: Scenario, designs: Sequence[Design]) -> tuple[str, ...]:
    """Findings about some designs, the first of which is the one recommended."""
    best, found = designs[0], []
    if best.cett < 1e-6:
        found.append("The job can hardly run at all: check the units of the MTBFs and the times.")
    if _too_large(best):
        found.append(
            "A smaller job does more: a larger one would lose more to its extra interruptions than "
            f"it gains. {best.label} does best with {best.spares_needed:,} of a zone's "
            f"{best.blocks_per_zone:,} blocks idle, more than failures alone call for."
        )
    short = [d for d in designs if d.reserved_blocks < d.spares_needed]
    if short and scenario.recovery.scheme == "synchronous":
        cause = "Placement leaves" if short[0].group_gpus else "This design has"
        counts = _some(short, lambda d: f"{d.label} has {d.reserved_blocks} of {d.spares_needed}")
        found.append(f"{cause} fewer spare blocks than needed: {counts}.")
    if scenario.recovery.scheme != "synchronous":
        found.append("Spares needed are a synchronous job's; this scheme may do best with fewer.")
    found += search_edge_notes(scenario, [(best.block_gpus, best.spare_gpus)])
    found += crew_notes(best)
    found += input_notes(scenario)
    return tuple(found)


def search_edge_notes(scenario: Scenario, winners: Sequence[tuple[int, int]]) -> list[str]:
    """Say so if a winner has the most spare trays that a search tried."""
    tried, tray = candidates(scenario), scenario.cluster.gpus_per_tray
    capped = [
        label(block, spare)
        for block, spare in winners
        if 0 < spare < block - tray
        and all(s.spare_gpus <= spare for s in tried if s.block_gpus == block)
    ]
    if scenario.strategy or not capped:
        return []
    return [
        (
            f"{capped[0]} has the most spare trays that were tried; raise "
            "search.spare_gpus to try more."
        )
    ]


def input_notes(scenario: Scenario) -> list[str]:
    """What the scenario leaves out or only guesses."""
    guessed = ", ".join(scenario.placeholders)
    return _scale_notes(scenario) + (
        [f"These hold placeholders, not data: {guessed}."] if guessed else []
    )


def _scale_notes(scenario: Scenario) -> list[str]:
    """Say so if throughput scales are missing, for all strategies or for some."""
    strategies, formulas = candidates(scenario), scenario.performance
    if formulas is None and not any(s.llm_scale or s.hardware_scale for s in strategies):
        return [
            "No throughput scales were given, so every strategy's is 1. That favours small "
            "blocks; set llm_scale and hardware_scale, or [performance]."
        ]
    missing = [s for s in strategies if s.llm_scale is None]
    if missing and not (formulas and formulas.llm):
        which = "any strategy" if len(missing) == len(strategies) else "some strategies"
        return [f"No LLM scale was given for {which}, so 1 is used there."]
    if formulas and formulas.llm and not missing:
        return ["[performance.llm] is not used, since every strategy gives its own LLM scale."]
    if formulas and formulas.hardware and all(s.hardware_scale for s in strategies):
        return ["[performance.hardware] is not used, since every strategy gives its own scale."]
    return []


def warnings(scenario: Scenario, designs: Sequence[Design]) -> tuple[str, ...]:
    """Name the designs that lie outside the range in which the model has been validated."""
    affected: dict[str, list[Design]] = {}
    for design in designs:
        for reason in outside_validated_range(design):
            affected.setdefault(reason, []).append(design)
    return tuple(
        f"For {_some(listed, lambda d: d.label)}, {reason}. {UNVALIDATED}"
        for reason, listed in affected.items()
    )


def outside_validated_range(design: Design) -> list[str]:
    """The ways in which a design lies outside the range of docs/validation.md."""
    zone = layout_of(design).zone
    inputs = zone.inputs
    scattered = zone.blocks_per_rack > 1 or len(zone.inner_domains) > 1
    approximate = scattered or inputs.scheme != "synchronous" or inputs.model == "paper"
    queued = running_blocks_wait(zone)
    checks = {
        "the job is blocked more than half the time": (
            (approximate or queued) and design.blocking_probability > MOST_BLOCKED
        ),
        "racks and larger domains cause over a fifth of the interruptions": (
            approximate and domain_share(design) > MOST_DOMAIN_SHARE
        ),
        "the crews are more than 80% busy": (
            (design.crew_utilisation or 0) > MOST_CREW_UTILISATION
        ),
        "a visit for each tray is only roughly modelled with crews or automatic repairs": (
            zone.spare_trays > 1
            and inputs.discipline != "batch"
            and (queued or inputs.automatic_share.any())
        ),
    }
    return [reason for reason, applies in checks.items() if applies]


def domain_share(design: Design) -> float:
    """The share of interruptions that racks and larger domains cause."""
    zone = layout_of(design).zone
    never = np.zeros(1)
    alone = replace(zone, inputs=replace(zone.inputs, tray_rate=never, job_rate=never))
    working = np.array([zone.blocks - design.reserved_blocks], dtype=np.float64)
    rate = factors(zone).interruption_rate(alone, working).item()
    return rate / design.interruptions_per_h if rate else 0.0


def assumptions(scenario: Scenario, design: Design) -> tuple[str, ...]:
    """What the numbers rest on."""
    crews = scenario.repair.crews
    queue = f"tray tickets queue for {crews:,} crews a zone" if crews else "no repair waits"
    found = [
        _MODELS[scenario.model],
        f"Failures are independent and at constant rates, idle spares fail too, and {queue}.",
        scheme_of(layout_of(design).zone).assumption,
    ]
    if scenario.repair.automatic and scenario.repair.rack_mttr is None:
        found.append("Racks are never repaired automatically: they take repair.mttr, a ticket's.")
    if scenario.simulation:
        found.append("Times are exponential here; only `sparing simulate` uses [simulation].")
    formulas = scenario.performance
    if formulas and formulas.llm and formulas.llm.measured:
        found.append("LLM scales between measured sizes are interpolated in the log of the size.")
    if formulas and (formulas.hardware or (formulas.llm and not formulas.llm.measured)):
        found.append(
            "The [performance] formulas and their default constants are our fit to the published "
            "example, not measurements of your model."
        )
    return tuple(found)


def _too_large(design: Design) -> bool:
    """Whether the last spare block would pay even if the job were never blocked."""
    if design.spares_needed == 0:
        return False
    zone: Zone = layout_of(design).zone
    around = np.array([design.spares_needed - 1, design.spares_needed])
    larger, smaller = SYNCHRONOUS.log_ceiling(zone, around)
    return bool(smaller > larger)


def crew_notes(design: Design) -> list[str]:
    zone = layout_of(design).zone
    load, crews = crew_load(zone), zone.inputs.crews
    if load is None or crews is None or load.wanted < crews:
        return []
    return [
        f"The crews cannot keep up: failures in {design.label} bring work for {load.wanted:,.1f} "
        f"crews a zone and there are {crews:,}, so trays pile up until fewer are left to fail. "
        "Raise repair.crews."
    ]


def _some(designs: Sequence[Design], words: Callable[[Design], str]) -> str:
    more = f" and {len(designs) - 4} more" if len(designs) > 4 else ""
    return ", ".join(map(words, designs[:4])) + more
