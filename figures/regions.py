"""Maps of which option wins where."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray
from scipy import ndimage

from figures import style

Floats = NDArray[np.float64]

_FILL = 0.42
_COARSE = 64
"""A map with fewer cells than this along an axis is painted cell by cell, under its outlines."""
_SLIVER = 0.003
"""A region with a smaller share of the map is named only in the legend."""
_LABEL_ROOM = np.array([0.085, 0.04])
"""Half the width and height kept free around a label, as shares of a panel."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Scale:
    """One axis: the values of its cells, and a value to mark."""

    label: str
    values: Floats
    log: bool
    mark: float | None

    def share(self, value: Floats) -> Floats:
        """How far along the axis a value lies."""
        at, ends = (np.log(v) if self.log else v for v in (value, self.values[[0, -1]]))
        result: Floats = (at - ends[0]) / (ends[1] - ends[0])
        return result


@dataclass(frozen=True, slots=True, kw_only=True)
class Panel:
    """One map, as arrays with a row for each y value.

    `winner` indexes the names, with −1 where nothing wins. `height` is drawn as contours, which
    `height_label` labels. `narrow` marks the cells to hatch, where the winner's lead is small.
    """

    title: str
    winner: NDArray[np.int64]
    height: Floats
    narrow: NDArray[np.bool_]
    height_label: Callable[[float], str]


@style.styled
def region_figure(
    panels: Sequence[Panel],
    x: Scale,
    y: Scale,
    *,
    names: Sequence[str],
    colours: Sequence[str],
    title: str,
    subtitle: str,
    keys: tuple[str, str, str],
) -> Figure:
    """One panel, or four. `keys` explain the hatching, the contours and the marked point.

    With no title the figure is small and has no heading.
    """
    side = 2 if len(panels) > 1 else 1
    size = (11.5, 9.0) if side == 2 else (8.5, 6.0) if title else (6.4, 5.0)
    figure = style.sheet(title, subtitle if title else "", *size)
    marked = False
    for axes, panel in zip(figure.subplots(side, side, squeeze=False).flat, panels, strict=True):
        marked = _draw(axes, panel, x, y, names, colours)
    winners = np.unique([panel.winner for panel in panels])
    handles: list[Artist] = [
        Patch(color=style.tint(colours[n], _FILL), label=names[n]) for n in winners if n >= 0
    ]
    if winners[0] < 0:
        handles.append(Patch(facecolor="white", edgecolor=style.MUTED, label="nothing can run"))
    if any(panel.narrow.any() for panel in panels):
        handles.append(Patch(facecolor="#aab0b8", edgecolor="white", hatch="////", label=keys[0]))
    handles.append(Line2D([], [], color=style.INK, linewidth=0.6, alpha=0.6, label=keys[1]))
    if marked:
        handles.append(Line2D([], [], color=style.INK, marker="*", ms=11, ls="", label=keys[2]))
    columns = min(len(handles), 7 if side == 2 else 5 if title else 3)
    rows = math.ceil(len(handles) / columns)
    columns = math.ceil(len(handles) / rows)  # This makes the legend's rows about equally long.
    figure.legend(handles=handles, loc="outside lower center", ncols=columns)
    return figure


def _draw(
    axes: Axes, panel: Panel, x: Scale, y: Scale, names: Sequence[str], colours: Sequence[str]
) -> bool:
    axes.set(xscale="log" if x.log else "linear", yscale="log" if y.log else "linear")
    axes.set(xlim=x.values[[0, -1]], ylim=y.values[[0, -1]], xlabel=x.label, ylabel=y.label)
    axes.set_title(panel.title)
    style.ticks(axes.xaxis)
    style.ticks(axes.yaxis)
    winners = [int(n) for n in np.unique(panel.winner) if n >= 0]
    if min(panel.winner.shape) < _COARSE:  # Outlines alone leave gaps where three regions meet.
        fills = ListedColormap(["white", *(style.tint(colour, _FILL) for colour in colours)])
        edges = (np.r_[v[0], (v[1:] + v[:-1]) / 2, v[-1]] for v in (x.values, y.values))
        axes.pcolormesh(*edges, panel.winner, cmap=fills, vmin=-1.5, vmax=len(colours) - 0.5)
    for index in winners:
        won = (panel.winner == index).astype(float)
        axes.contourf(x.values, y.values, won, [0.5, 2], colors=[style.tint(colours[index], _FILL)])
        if not won.all():
            axes.contour(
                x.values,
                y.values,
                won,
                [0.5],
                colors="white",
                linewidths=1.4 if len(winners) < 7 else 0.5,
            )
    if panel.narrow.any():
        hatch = axes.contourf(
            x.values,
            y.values,
            panel.narrow.astype(float),
            [0.5, 2],
            colors="none",
            hatches=["////"],
        )
        hatch.set(edgecolor="white", linewidth=0)

    taken: list[Floats] = []
    if x.mark and y.mark:
        spot = np.array([x.share(np.array(x.mark)), y.share(np.array(y.mark))])
        if ((spot >= 0) & (spot <= 1)).all():
            axes.plot(x.mark, y.mark, "*", ms=16, color=style.INK, mec="white", clip_on=False)
            taken.append(spot)
    marked = bool(taken)
    for index in sorted(winners, key=lambda n: int((panel.winner == n).sum())):
        if (won := panel.winner == index).mean() >= _SLIVER * max(1, len(winners) - 5):
            _label_region(axes, won, x, y, names[index], taken)
    _contours(axes, panel, x, y, taken)
    return marked


def _clearance(spots: Floats, taken: list[Floats]) -> Floats:
    """How far each spot is from the nearest label or edge, in label sizes; above 1 is clear."""
    room: Floats = (np.minimum(spots, 1 - spots) / _LABEL_ROOM).min(axis=-1)
    for other in taken:
        room = np.minimum(room, (np.abs(spots - other) / (1.7 * _LABEL_ROOM)).max(axis=-1))
    return room


def _label_region(
    axes: Axes, won: NDArray[np.bool_], x: Scale, y: Scale, name: str, taken: list[Floats]
) -> None:
    """Label a region deep inside it, or with a pointer from nearby if it is too thin."""
    spots = np.stack(np.meshgrid(x.share(x.values), y.share(y.values)), axis=-1)
    sampling = (1 / len(y.values), 1 / len(x.values))
    depth = np.asarray(ndimage.distance_transform_edt(np.pad(won, 1), sampling))[1:-1, 1:-1]
    clear = _clearance(spots, taken) >= 1
    heart = spot = spots.reshape(-1, 2)[depth.argmax()]
    roomy = (depth * clear).max() > 0.035
    if roomy:
        spot = spots.reshape(-1, 2)[(depth * clear).argmax()]
    elif clear.any():
        spot = spots[clear][np.abs(np.hypot(*(spots[clear] - heart).T) - 0.12).argmin()]
    axes.annotate(
        name,
        tuple(spot if roomy else heart),
        tuple(spot),
        xycoords="axes fraction",
        ha="center",
        va="center",
        weight="bold",
        bbox={"boxstyle": "round,pad=0.25", "fc": "white", "ec": "none", "alpha": 0.9},
        arrowprops=None if roomy else {"arrowstyle": "-", "color": style.INK, "shrinkB": 0},
    ).set_in_layout(False)
    taken.append(spot)


def _contours(axes: Axes, panel: Panel, x: Scale, y: Scale, taken: list[Floats]) -> None:
    low, high = np.quantile(panel.height, [0.02, 0.99])
    if not high - low > 1e-6 * high:
        return
    levels = [v for v in MaxNLocator(7).tick_values(low, high) if low < v < high]
    lines = axes.contour(
        x.values, y.values, panel.height, levels, colors=style.INK, linewidths=0.6, alpha=0.55
    )
    for level, path in zip(levels, lines.get_paths(), strict=True):
        points = np.asarray(path.vertices)
        spots = np.stack([x.share(points[:, 0]), y.share(points[:, 1])], axis=-1)
        room = _clearance(spots, taken)
        if len(room) and room.max() > 0.6:
            best = np.minimum(room, 1.3).argmax()
            axes.annotate(
                panel.height_label(float(level)),
                tuple(points[best]),
                ha="center",
                va="center",
                size=8,
                bbox={"boxstyle": "round,pad=0.12", "fc": "white", "ec": "none", "alpha": 0.65},
            ).set_in_layout(False)
            taken.append(spots[best])
