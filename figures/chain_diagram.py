"""States in rows, with forward arrows above each row and backward arrows below it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch

from figures import style

_RADIUS = 0.2
_ROW_GAP = 1.1
_ROW_NAME_WIDTH = 0.4


@style.styled
def chain_figure(
    states: Sequence[str],
    arrows: Sequence[tuple[int, int, str]],
    *,
    marked: Sequence[int],
    title: str,
    subtitle: str,
    rows: Sequence[str] = (),
) -> Figure:
    """Draw a chain. `arrows` are (from, to, label), with labels in matplotlib's mathematics.

    The states fill one row, or else equal rows with the names in `rows`, from the top.
    """
    columns = len(states) // max(len(rows), 1)
    places = [(n % columns, -_ROW_GAP * (n // columns)) for n in range(len(states))]
    steps = [places[target][0] - places[source][0] for source, target, _ in arrows]
    bends = [0.14 if abs(step) <= 1 else 0.3 * abs(step) for step in steps]
    heights = np.sign(steps) * bends
    top, bottom = max(heights) + 0.25, places[-1][1] + min(0, *heights) - 0.25
    margin = _ROW_NAME_WIDTH if rows else 0
    unit = min(2.0, 22 / columns)
    figure = style.sheet(
        title, subtitle, max(7.5, unit * (columns + margin)), unit * (top - bottom)
    )
    axes = figure.subplots()
    axes.set(xlim=(-0.5 - margin, columns - 0.5), ylim=(bottom, top), aspect="equal")
    axes.axis("off")
    for row, name in enumerate(rows):
        axes.text(-0.33, -_ROW_GAP * row, name, ha="right", va="center", size=12, weight="bold")
    circles = []
    for position, (name, place) in enumerate(zip(states, places, strict=True)):
        fill = style.tint(style.PALETTE[4 if position in marked else 0], 0.7)
        circles.append(Circle(place, _RADIUS, fc=fill, ec=style.INK, zorder=3))
        axes.add_patch(circles[-1])
        axes.text(*place, name, ha="center", va="center", size=12 if len(name) < 5 else 10)
    for (source, target, label), bend in zip(arrows, bends, strict=True):
        _arrow(axes, circles[source], circles[target], bend, label)
    return figure


def _arrow(axes: Axes, source: Circle, target: Circle, bend: float, label: str) -> None:
    """An arrow that bows to its left by `bend`, with its label on the outside of the bow."""
    start, end = np.array(source.center, float), np.array(target.center, float)
    length = np.hypot(*(end - start))
    across, up = np.array([start[1] - end[1], end[0] - start[0]]) / length
    axes.add_patch(
        FancyArrowPatch(
            tuple(start),
            tuple(end),
            connectionstyle=f"arc3,rad={-2 * bend / length}",
            patchA=source,
            patchB=target,
            arrowstyle="-|>",
            mutation_scale=14,
            color=style.MUTED,
        )
    )
    x, y = (start + end) / 2 + (bend + 0.02) * np.array([across, up])
    axes.text(
        x,
        y,
        f"${label}$",
        parse_math=True,
        ha=("right", "center", "left")[round(across) + 1],
        va=("top", "center", "bottom")[round(up) + 1],
        size=12,
    )
