"""A report's maps, and the sentence that a reader can look up at each round point."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from strategies.arrays import Floats
from strategies.report import words
from strategies.report.page.parts import picture
from strategies.report.views import regions
from strategies.search.axes import Axis
from strategies.search.winners import Winners
from strategies.studies.review_maps import ReviewMaps

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TABS = {"cett": "CETT alone", "llm": "+ LLM scale", "hardware": "+ hardware scale"}


def maps(found: ReviewMaps) -> dict[str, Any]:
    """What the template and the script need. The last stage is the full answer."""
    result = found.regions
    stages = [
        _panel(regions.draw(replace(result, stages=(stage,)), bare=True))
        | {
            "name": stage.stage,
            "caption": regions.simplification(stage),
            "tab": _TABS.get(stage.stage, "Full answer"),
            "finding": f"By {words.mid_sentence(regions.objective(result, stage))}, "
            f"{regions.finding(stage)}.",
        }
        for stage in result.stages
    ]
    held = _panel(regions.draw_given_up(result, bare=True))
    readouts = {
        f"map-{stage.stage}": _winners(won, found, full=stage is result.stages[-1])
        for stage, won in zip(result.stages, found.at_round_values, strict=True)
    }
    return {
        "stages": stages,
        "held": held
        | {"caption": "", "finding": f"{regions.given_up_finding(result).rstrip('.')}."},
        "axes": [_axis(result.x, found.x_values), _axis(result.y, found.y_values)],
        "readouts": readouts | {"map-held": _given_up(found)},
    }


def _panel(figure: Figure) -> dict[str, Any]:
    drawn, box = picture(figure), figure.axes[0].get_position()
    shares = (box.x0, 1 - box.y1, box.width, box.height)
    return {"picture": drawn, "box": [f"{share:.3%}" for share in shares]}


def _axis(axis: Axis, values: Floats) -> dict[str, Any]:
    return {
        "name": words.key_name(axis.key),
        "values": values.tolist(),
        "texts": [axis.kind.show(value) for value in values],
        "places": (np.log(values / axis.low) / np.log(axis.high / axis.low)).round(5).tolist(),
        "own": int(np.abs(np.log(values / (axis.current or values[0]))).argmin()),
    }


def _winners(won: Winners, found: ReviewMaps, full: bool) -> list[str]:
    scenario = found.regions.scenario
    where = " in the largest zone" * scenario.cluster.unequal
    where += " in the longest phase" * bool(scenario.failures.phase)

    def said(at: tuple[int, ...]) -> str:
        if won.winner[at] < 0:
            return "Nothing can run here."
        spares = words.count(int(won.reserved_blocks[at]), "spare block")
        gives = f"goodput {won.value_gpus[at]:,.0f} GPUs" if full else f"CETT {won.cett[at]:.1%}"
        margin = won.margin[at]
        lead = "no rival" if margin == np.inf else f"lead {words.lead(1 + margin, 1)}"
        label = won.strategies[won.winner[at]].label
        return f"{label} is the best, with {spares}{where}: {gives}, {lead}."

    return list(map(said, np.ndindex(won.winner.shape)))


def _given_up(found: ReviewMaps) -> list[str]:
    pairs = zip(found.held_value_gpus.flat, found.at_round_values[-1].value_gpus.flat, strict=True)
    return [
        f"This design gives {held:,.0f} GPUs, and gives up {max(1 - held / most, 0):.1%}."
        if most
        else "Nothing can run here."
        for held, most in pairs
    ]
