"""What could go wrong for a design that is held fixed, ranked by the goodput that it would cost."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from strategies.scenario import keys
from strategies.scenario.cells import Cells
from strategies.scenario.loading import load_scenario
from strategies.scenario.schema import Scenario
from strategies.search.best import best
from strategies.search.cliff import with_half_the_mtbf
from strategies.search.design import Design, layout_of, schedule_of
from strategies.search.layouts import Layout, all_layouts
from strategies.search.typical_storm import TYPICAL
from strategies.search.winners import held_log_value, winners
from strategies.studies.sensitivity import Sensitivity, Swing

_OUTSIDE_ONE_S_CONTROL = ("failures", "repair", "recovery", "spares.swap")
_CHOSEN = ("checkpoint_period", "least_share")


@dataclass(frozen=True, slots=True, kw_only=True)
class Risk:
    """An event, and the goodput with any backfill that it would take."""

    kind: Literal["input", "hardware", "storm"]
    """One input at the worse end of its range; trays and racks failing twice as often; or a
    typical storm, in a scenario that has none."""
    lost_gpus: float
    best_gpus: float
    """What the best design for that case would have."""
    key: str | None = None
    value: float | None = None
    stated: bool = False
    """Whether that value is the end of a range that the user gave."""


def risks(moved: Sensitivity) -> list[Risk]:
    """The risks to the design of a sensitivity study, costliest first."""
    scenario, design = moved.scenario, moved.design
    found = [_of_input(design, swing) for swing in moved.tornado if _is_risk(scenario, swing)]
    inputs = layout_of(design).zone.inputs
    if inputs.tray_rate.any() or inputs.domains[0].rate.any():
        found.append(_of_hardware(scenario, design))
    if scenario.model != "paper" and not inputs.storm and inputs.tray_rate.any():
        stormy = Cells(load_scenario(scenario, {"failures.storm": TYPICAL}))
        held, most = np.exp(held_log_value(stormy, design)), winners(stormy).value_gpus
        found.append(Risk(kind="storm", **_losses(design, held.item(), most.item())))
    return sorted((risk for risk in found if risk.lost_gpus > 0), key=lambda r: -r.lost_gpus)


def _is_risk(scenario: Scenario, swing: Swing) -> bool:
    """Any range that the user gave is one. Of the rest, what the user chooses is not, and the
    trays' and racks' MTBFs count together."""
    if swing.stated:
        return True
    of_hardware = swing.key.startswith(("failures.tray", "failures.rack")) and "mtbf" in swing.key
    chosen = any(name in swing.key for name in _CHOSEN)
    chosen |= not keys.numeric_key(scenario, swing.key).kind.smooth
    return swing.key.startswith(_OUTSIDE_ONE_S_CONTROL) and not (of_hardware or chosen)


def _of_input(design: Design, swing: Swing) -> Risk:
    end = int(np.argmin(swing.held_goodput_gpus))
    return Risk(
        kind="input",
        **_losses(design, swing.held_goodput_gpus[end], swing.reoptimized_goodput_gpus[end]),
        key=swing.key,
        value=(swing.low, swing.high)[end],
        stated=swing.stated,
    )


def _of_hardware(scenario: Scenario, design: Design) -> Risk:
    def most(layout: Layout) -> float:
        return float(np.exp(best([with_half_the_mtbf(layout)]).log_score))

    held = np.exp(with_half_the_mtbf(layout_of(design)).log_value(schedule_of(design))).item()
    return Risk(
        kind="hardware", **_losses(design, held, max(map(most, all_layouts(Cells(scenario)))))
    )


def _losses(design: Design, held: float, redesigned: float) -> dict[str, Any]:
    return {
        "lost_gpus": design.value_gpus - held,
        "best_gpus": max(redesigned, held),
    }
