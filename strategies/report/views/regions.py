"""Operating-region maps."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from strategies.report import export, words
from strategies.report.document import Document, Table
from strategies.scenario.candidates import has_degraded
from strategies.scenario.strategy_id import id_of
from strategies.search.regions import NARROW_MARGIN, Region, RegionMap, StageMap

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_OBJECTIVES = {
    "cett": "CETT alone",
    "llm": "CETT × LLM scale",
    "hardware": "CETT × LLM scale × hardware scale",
    "placement": "Goodput with placement",
}


def _name(region: Region) -> str:
    return id_of(region).label


def finding(stage: StageMap) -> str:
    if not stage.regions:
        return "Nothing can run anywhere on this map"
    first, *rest = stage.regions
    if first.share == 1:
        return f"{_name(first)} wins everywhere on the map"
    runner = f", and {_name(rest[0])} {rest[0].share:.0%}" if rest and rest[0].share > 0.005 else ""
    return f"{_name(first)} wins {min(first.share, 0.99):.0%} of the map{runner}"


def objective(result: RegionMap, stage: StageMap) -> str:
    if stage.stage == "placement" and _counts_backfill(result):
        return "Value with backfill"
    unplaced = stage.stage == "placement" and result.scenario.placement is None
    return "Goodput (no placement rule)" if unplaced else _OBJECTIVES[stage.stage]


def _headline(result: RegionMap) -> str:
    stage = result.stages[-1]
    return f"By {words.mid_sentence(objective(result, stage))}, {finding(stage)}"


def describe(result: RegionMap) -> Document:
    spans = " by ".join(
        f"{words.key_name(a.key)} {a.kind.show(a.low)} to {a.kind.show(a.high)}"
        for a in (result.x, result.y)
    )
    rows = [
        [stage.stage if n == 0 else "", _name(region), words.share(region.share)]
        for stage in result.stages
        for n, region in enumerate(stage.regions)
    ]
    narrow = words.share(share) if (share := result.stages[-1].narrow_share) else "none"
    return Document(
        headline=f"{_headline(result)}.",
        blocks=[
            Table(f"{words.context(result.scenario)} {spans}.", ["Stage", "Winner", "Cells"], rows),
            f"The lead is under {NARROW_MARGIN:.1%} in {narrow} of the cells"
            + (" of the last stage." if len(result.stages) > 1 else "."),
        ],
    )


def records(result: RegionMap) -> list[dict[str, Any]]:
    return [
        {"stage": stage.stage, **export.flat(region)}
        for stage in result.stages
        for region in stage.regions
    ]


def _counts_backfill(result: RegionMap) -> bool:
    on_an_axis = "spares.backfill_value" in (result.x.key, result.y.key)
    return (
        bool(result.scenario.backfill_value or on_an_axis)
        and result.stages[-1].stage == "placement"
    )


def cells_csv(result: RegionMap) -> str:
    """A row for each cell. With several stages, a last column says which."""
    several = len(result.stages) > 1
    header = ["x", "y", "block_gpus", "spare_gpus", "reserved_blocks", "cett", "goodput_gpus"]
    valued, degraded = _counts_backfill(result), has_degraded(result.scenario)
    x, y = (axis.ravel().tolist() for axis in np.meshgrid(result.x_values, result.y_values))

    def rows() -> Iterator[list[Any]]:
        for stage in result.stages:
            c = stage.cells
            arrays = (c.winner, c.reserved_blocks, c.cett, c.goodput_gpus, c.margin)
            extra = (c.value_gpus,) * valued
            for at_x, at_y, winner, reserved, *numbers in zip(
                x, y, *(array.ravel().tolist() for array in arrays + extra), strict=True
            ):
                design = (*c.strategies[winner][:2], reserved) if winner >= 0 else (None,) * 3
                missing = [c.strategies[winner].degraded_gpus if winner >= 0 else None]
                yield [at_x, at_y, *design, *numbers, *missing * degraded, *[stage.stage] * several]

    return export.csv_text(
        [
            *header,
            "margin",
            *["value_gpus"] * valued,
            *["degraded_gpus"] * degraded,
            *["stage"] * several,
        ],
        rows(),
    )


def draw(result: RegionMap, *, bare: bool = False) -> Figure:
    """A bare figure is smaller and has no heading, for a page that gives its own."""
    from figures import style
    from figures.regions import Panel, Scale, region_figure

    scales = []
    for axis, values in ((result.x, result.x_values), (result.y, result.y_values)):
        name, factor = words.axis_label(axis.key, axis.kind, axis.high)
        mark = None if axis.current is None else axis.current * factor
        scales.append(Scale(label=name, values=values * factor, log=axis.log, mark=mark))
    strategies = list(dict.fromkeys(s for stage in result.stages for s in stage.cells.strategies))
    several = len(result.stages) > 1
    panels = [
        Panel(
            title=f"{n}. {objective(result, stage)}" if several else "",
            winner=np.array([*map(strategies.index, stage.cells.strategies), -1])[
                stage.cells.winner
            ],
            height=stage.cells.cett if stage.stage == "cett" else stage.cells.goodput_gpus,
            height_label=style.percent if stage.stage == "cett" else style.number,
            narrow=stage.cells.margin < NARROW_MARGIN,
        )
        for n, stage in enumerate(result.stages, 1)
    ]
    height = "CETT" if result.stages[-1].stage == "cett" else "goodput (GPUs)"
    return region_figure(
        panels,
        *scales,
        names=[strategy.label for strategy in strategies],
        colours=[words.colour(result.scenario, strategy) for strategy in strategies],
        title="" if bare else _headline(result),
        subtitle=f"{words.context(result.scenario)} {words.NOTATION} Spares are "
        "optimised per cell.",
        keys=(
            f"lead under {NARROW_MARGIN:.1%}",
            "CETT or goodput (GPUs)" if several else height,
            "this scenario",
        ),
    )
