"""The map as a picture for the page, with the places on it that a pointer can choose."""

from __future__ import annotations

import base64
import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import strategies
from strategies.explore import stops
from strategies.explore.answers import Tables, optimized, unlisted
from strategies.report import words
from strategies.report.document import clean
from strategies.report.views import regions
from strategies.scenario.cells import following_mttr
from strategies.search.axes import parse_axis, without_parts
from strategies.search.plans.settle import settled
from strategies.search.regions import default_points

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COARSE_POINTS = (4, 10, 32)
_FEW_POINTS = 64
_WORTH_SHOWING_S = 1.0
"""A coarse map that took this long is shown, since the next will take several times as long."""
_STOPS = 121


@dataclass(frozen=True, kw_only=True)
class MapOf:
    """A map to make. With `held`, it has what the best design of that scenario gives up."""

    tables: Tables
    x: str
    y: str
    exact: bool = False
    held: Tables | None = None

    def result(self, points: int | None = None) -> strategies.RegionMap:
        options: dict[str, Any] = {"tolerance": 0} if self.exact else {}
        design = optimized(self.held).best if self.held else None
        return strategies.map_regions(
            self.tables, x=self.x, y=self.y, points=points, design=design, **options
        )


def picture(wanted: MapOf, finer_than: int = 0) -> dict[str, Any]:
    """The map of `sparing map`; or, if that is slow, a coarser one whose `coarse` is its points."""
    scenario = settled(strategies.load_scenario(wanted.tables))
    axes = [parse_axis(scenario, text) for text in (wanted.x, wanted.y)]
    base, _ = without_parts(scenario, [axis.key for axis in axes])
    usual = default_points(base, axes[0], axes[1], 1)
    for points in (n for n in _COARSE_POINTS if finer_than < n <= usual / 2):
        started = time.monotonic()
        result = wanted.result(points)
        # The first may be slow only because it loads compiled code, unless the repairs are slow.
        telling = points > _COARSE_POINTS[0] or usual <= _FEW_POINTS
        if telling and time.monotonic() - started > _WORTH_SHOWING_S:
            return {**_drawn(result), "coarse": points}
    return {**_drawn(wanted.result()), "coarse": None}


def _drawn(result: strategies.RegionMap) -> dict[str, Any]:
    from figures.style import render

    # The page moves its own mark over the picture, so neither that nor the words fix the point.
    unmarked = replace(result, x=replace(result.x, current=None), y=replace(result.y, current=None))
    stage = replace(result.stages[-1], own_winner=None)
    if result.design:
        figure, finding = (
            regions.draw_given_up(unmarked, bare=True),
            regions.given_up_finding(result),
        )
    else:
        figure = regions.draw(unmarked, bare=True)
        finding = f"{regions.finding(stage)}. {regions.simplification(stage)}".removesuffix(".")
    image = base64.b64encode(render(figure, "png")).decode()
    plot = figure.axes[0]
    box = plot.get_position()
    return {
        "finding": f"{clean(finding)}.",
        "image": f"data:image/png;base64,{image}",
        "box": {"left": box.x0, "bottom": box.y0, "width": box.width, "height": box.height},
        "x": _axis(result, plot, 0),
        "y": _axis(result, plot, 1),
        "warnings": [*map(clean, result.warnings)],
        "notes": unlisted(result.notes, result.findings),
    }


def _axis(result: strategies.RegionMap, plot: Axes, side: int) -> dict[str, Any]:
    """An axis's stops, each with its share of the way along and the inputs that it sets."""
    axis = (result.x, result.y)[side]
    _, factor = words.axis_label(axis.key, axis.kind, axis.high)
    to_shares = plot.transData - plot.transAxes
    return {
        "key": axis.key,
        "span": f"{axis.kind.write(axis.low)}:{axis.kind.write(axis.high)}",
        "shown": f"{axis.kind.show(axis.low)} : {axis.kind.show(axis.high)}",
        "stops": [
            {
                "value": stop.value,
                "at": float(to_shares.transform([stop.value * factor] * 2)[side]),
                "text": stop.text,
                "sets": following_mttr(result.scenario, {axis.key: stop.text}),
            }
            for stop in stops.along(axis, _STOPS)
        ],
    }
