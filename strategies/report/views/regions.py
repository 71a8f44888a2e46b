"""Operating-region maps."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from strategies.arrays import Floats
from strategies.errors import InputError
from strategies.report import export, words
from strategies.report.document import Document, Table
from strategies.scenario.candidates import has_degraded
from strategies.scenario.fields import Kind
from strategies.scenario.strategy_id import id_of
from strategies.search.axes import Axis
from strategies.search.design import Design
from strategies.search.regions import NARROW_MARGIN, Region, RegionMap, StageMap

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from figures.regions import LossPanel, Scale

_LEVELS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
"""The shares given up at which the text counts cells and the figure draws contours."""
_STAR = "this scenario"
_COARSE = 40
_OBJECTIVES = {
    "cett": "CETT alone",
    "llm": "CETT × LLM scale",
    "hardware": "CETT × LLM scale × hardware scale",
    "placement": "Goodput with placement",
}


def _name(region: Region) -> str:
    return id_of(region).label


def _percent(share: float) -> str:
    """A share to two figures, never rounded to nothing or to the whole."""
    if 0.995 <= share < 1:
        return "over 99%"
    return "under 0.01%" if 0 < share < 1e-4 else f"{float(f'{100 * share:.2g}'):g}%"


def _tolerance(stage: StageMap) -> str:
    return f"{100 * stage.tolerance:.6g}%"


def finding(stage: StageMap) -> str:
    """What a map shows. It says "wins" only if the strategies shown are the exact winners."""
    if not stage.shown:
        return "Nothing can run anywhere on this map"
    first, *rest = stage.shown
    near = f"within {_tolerance(stage)} of the best"
    if first.share == 1:
        return f"{_name(first)} {f'is {near}' if stage.shortfall else 'wins'} everywhere on the map"
    part = f"{min(first.share, 0.99):.0%} of the map"
    if rest and rest[0].share > 0.005:
        part += f", and {_name(rest[0])} {rest[0].share:.0%}"
    if not stage.shortfall:
        return f"{_name(first)} wins {part}"
    if not rest:
        return f"{_name(first)} is {near} wherever anything can run, which is {part}"
    return f"{len(stage.shown)} strategies are enough to stay {near}: {_name(first)} takes {part}"


def simplification(*stages: StageMap) -> str:
    """A sentence on how far the strategies shown are from the exact winners."""
    if not (tolerance := _tolerance(stages[0]) if stages[0].tolerance else None):
        return "The exact winners are shown."
    if not (shortfall := max(stage.shortfall for stage in stages)):
        return f"The exact winners are shown: a tolerance of {tolerance} leaves none of them out."
    kept = any(
        s.shortfall and len(s.shown) > 1 and s.own_winner in [*map(id_of, s.shown)] for s in stages
    )
    return (
        f"The fewest strategies that stay within {tolerance} of the best are shown"
        f"{', with the winner at this scenario among them' * kept}; "
        f"the largest shortfall is {_percent(shortfall)}."
    )


def _held(result: RegionMap) -> tuple[Design, Floats]:
    if result.design is None or result.given_up is None:
        raise InputError("this map holds no design; give map_regions one as design")
    return result.design, result.given_up


def _design_name(design: Design) -> str:
    return f"{design.label} with {words.spares_of(design)} per zone"


def given_up_finding(result: RegionMap) -> str:
    """How robust the design is: on how much of the map it loses little, and the most it loses."""
    design, lost = _held(result)
    name, least, most = _design_name(design), float(lost.min()), float(lost.max())
    if not most:
        return f"{name} gives up nothing anywhere on the map"
    if most < _LEVELS[0]:
        return f"{name} gives up {'at most ' * (most >= 1e-4)}{_percent(most)} anywhere on the map"
    level = next((level for level in _LEVELS if least < level), None)
    if level is None or most < level:
        ends = " to ".join(dict.fromkeys(map(_percent, (least, most))))
        return f"{name} gives up {ends} across the map"
    return (
        f"{name} gives up less than {level:.0%} on {_percent(float((lost < level).mean()))} of "
        f"the map, and {_percent(most)} at worst"
    )


def objective(result: RegionMap, stage: StageMap) -> str:
    if stage.stage == "placement" and _counts_backfill(result):
        return "Value with backfill"
    unplaced = stage.stage == "placement" and result.scenario.placement is None
    return "Goodput (no placement rule)" if unplaced else _OBJECTIVES[stage.stage]


def _stage_name(result: RegionMap, stage: StageMap) -> str:
    unplaced = stage.stage == "placement" and result.scenario.placement is None
    return "goodput" if unplaced else stage.stage


def _headline(result: RegionMap) -> str:
    stage = result.stages[-1]
    return f"By {words.mid_sentence(objective(result, stage))}, {finding(stage)}"


def describe(result: RegionMap) -> Document:
    spans = " by ".join(
        f"{words.key_name(a.key)} {a.kind.show(a.low)} to {a.kind.show(a.high)}"
        for a in (result.x, result.y)
    )
    rows = [
        [_stage_name(result, stage) if n == 0 else "", _name(region), words.share(region.share)]
        for stage in result.stages
        for n, region in enumerate(stage.shown)
    ]
    last, exact = result.stages[-1], not any(stage.shortfall for stage in result.stages)
    narrow = words.share(last.narrow_share) if last.narrow_share else "none"
    header = ["Stage", "Winner" if exact else "Strategy", "Cells"]
    blocks: list[Table | str] = [
        Table(f"{words.context(result.scenario)} {spans}.", header, rows),
        f"{simplification(*result.stages)} The winner's lead is under {NARROW_MARGIN:.1%} in "
        f"{narrow} of the cells{' of the last stage' * (len(result.stages) > 1)}.",
    ]
    if result.design is None:
        return Document(headline=f"{_headline(result)}.", blocks=blocks)
    return Document(
        headline=f"{_headline(result)}. {given_up_finding(result)}.",
        blocks=[*blocks, *_given_up_blocks(result)],
    )


def _given_up_blocks(result: RegionMap) -> list[Table | str]:
    design, lost = _held(result)
    levels = [n for before, n in pairwise((0, *_LEVELS)) if before <= lost.max()]
    row, column = np.unravel_index(lost.argmax(), lost.shape)
    worst = " and ".join(
        f"{words.mid_sentence(words.key_name(axis.key))} {axis.kind.show(value)}"
        for axis, value in ((result.x, result.x_values[column]), (result.y, result.y_values[row]))
    )
    table = Table(
        f"What is given up against each cell's best design by "
        f"{words.design_phrase(design, result.scenario)}, with the job's size held fixed.",
        ["Gives up less than", "Cells"],
        [[f"{level:.0%}", words.share(float((lost < level).mean()))] for level in levels],
    )
    return [table, *[f"It gives up the most at {worst}."] * bool(lost.max())]


def data(result: RegionMap) -> dict[str, Any]:
    """With a design, the JSON has what it gives up in each cell, and the values along the axes."""
    grid = () if result.design is None else ("x_values", "y_values", "given_up")
    return {**export.plain(result), **{name: getattr(result, name) for name in grid}}


def records(result: RegionMap) -> list[dict[str, Any]]:
    """The exact winners. With a design, each has the most that it gives up where that one wins."""
    rows = []
    for stage in result.stages:
        for region in stage.regions:
            rows.append({"stage": stage.stage, **export.flat(region)})
            if result.given_up is not None and stage.stage == "placement":
                won = stage.cells.winner == stage.cells.strategies.index(id_of(region))
                rows[-1]["most_given_up"] = float(result.given_up[won].max())
    return rows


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
            columns: list[Any] = [a.ravel().tolist() for a in arrays + (c.value_gpus,) * valued]
            if (lost := result.given_up) is not None:
                whole = stage.stage == "placement"
                columns.append(lost.ravel().tolist() if whole else [None] * lost.size)
            for at_x, at_y, winner, reserved, *numbers in zip(x, y, *columns, strict=True):
                design = (*c.strategies[winner][:2], reserved) if winner >= 0 else (None,) * 3
                missing = [c.strategies[winner].degraded_gpus if winner >= 0 else None]
                yield [at_x, at_y, *design, *numbers, *missing * degraded, *[stage.stage] * several]

    return export.csv_text(
        [
            *header,
            "margin",
            *["value_gpus"] * valued,
            *["given_up"] * (result.given_up is not None),
            *["degraded_gpus"] * degraded,
            *["stage"] * several,
        ],
        rows(),
    )


def draw(result: RegionMap, *, bare: bool = False) -> Figure:
    """A panel for each stage, and one for what any design gives up.

    A bare figure is for a page that gives its own heading. It is smaller, and has only the stages.
    """
    from figures import style
    from figures.regions import Panel, region_figure

    stages, held = result.stages, result.design is not None and not bare
    # Those named first keep the colours that they have in other figures.
    order = [s.own_winner for s in stages[::-1]] + [id_of(r) for s in stages[::-1] for r in s.shown]
    named = {strategy: n for n, strategy in enumerate(dict.fromkeys(filter(None, order)))}
    panels: list[Panel | LossPanel] = [
        Panel(
            title=f"{n}. {objective(result, stage)}" if len(stages) > 1 or held else "",
            winner=np.array([*(named.get(s, -1) for s in stage.cells.strategies), -1])[
                stage.shown_cells
            ],
            height=stage.cells.cett if stage.stage == "cett" else stage.cells.goodput_gpus,
            height_label=style.percent if stage.stage == "cett" else style.number,
            at_mark=named[stage.own_winner] if stage.own_winner else None,
        )
        for n, stage in enumerate(stages, 1)
    ]
    title = _headline(result)
    subtitle = f"{words.context(result.scenario)} {words.NOTATION} Spares are optimised per cell."
    if held:
        panels.append(_loss_panel(result, f"{len(stages) + 1}. What one design gives up"))
        title = given_up_finding(result)
        subtitle = f"{subtitle[:-1]}, but the last panel holds one strategy and job size fixed."
    if max(across := len(result.x_values), up := len(result.y_values)) < _COARSE:
        subtitle += f" It is solved at only {across} × {up} points, so the borders are rough."
    height = "CETT" if stages[-1].stage == "cett" else "goodput (GPUs)"
    return region_figure(
        panels,
        *_scales(result),
        names=[strategy.label for strategy in named],
        colours=[words.colour(result.scenario, strategy) for strategy in named],
        title="" if bare else title,
        subtitle=f"{subtitle} {simplification(*stages)}",
        keys=("CETT or goodput (GPUs)" if len(stages) > 1 else height, _STAR),
    )


def draw_given_up(result: RegionMap, *, bare: bool = False) -> Figure:
    """What the design gives up, as a figure of its own. A bare one is as for `draw`."""
    from figures.regions import region_figure

    return region_figure(
        [_loss_panel(result, "")],
        *_scales(result),
        title="" if bare else given_up_finding(result),
        subtitle=f"{words.context(result.scenario)} {words.NOTATION} The strategy and the job's "
        "size are held fixed, and compared with each cell's best design.",
        keys=("", _STAR),
    )


def _loss_panel(result: RegionMap, title: str) -> LossPanel:
    from figures.regions import LossPanel

    worth = "value with backfill" if _counts_backfill(result) else "goodput"
    key = f"Share of the best {worth} given up"
    return LossPanel(title=title, loss=_held(result)[1], levels=_LEVELS, key=key)


def _scales(result: RegionMap) -> tuple[Scale, Scale]:
    from figures.regions import Scale

    def scale(axis: Axis, values: Floats) -> Scale:
        name, factor = words.axis_label(axis.key, axis.kind, axis.high)
        mark = None if axis.current is None else axis.current * factor
        whole = axis.kind is Kind.COUNT
        return Scale(label=name, values=values * factor, log=axis.log, mark=mark, whole=whole)

    return scale(result.x, result.x_values), scale(result.y, result.y_values)
