"""States in a row, with forward arrows above and backward arrows below."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch

from figures import style

_RADIUS = 0.2


@style.styled
def chain_figure(
    states: Sequence[str],
    arrows: Sequence[tuple[int, int, str]],
    *,
    marked: Sequence[int],
    title: str,
    subtitle: str,
) -> Figure:
    """`arrows` are (from, to, label), with labels in matplotlib's mathematics."""
    bends = [0.14 if abs(b - a) == 1 else 0.3 * abs(b - a) for a, b, _ in arrows]
    heights = [bend if b > a else -bend for bend, (a, b, _) in zip(bends, arrows, strict=True)]
    top, bottom = max(heights) + 0.25, min(0, *heights) - 0.25
    unit = min(2.0, 22 / len(states))
    figure = style.sheet(title, subtitle, max(7.5, unit * len(states)), unit * (top - bottom))
    axes = figure.subplots()
    axes.set(xlim=(-0.5, len(states) - 0.5), ylim=(bottom, top), aspect="equal")
    axes.axis("off")
    circles = []
    for position, name in enumerate(states):
        fill = style.tint(style.PALETTE[4 if position in marked else 0], 0.7)
        circles.append(Circle((position, 0), _RADIUS, fc=fill, ec=style.INK, zorder=3))
        axes.add_patch(circles[-1])
        axes.text(position, 0, name, ha="center", va="center", size=12 if len(name) < 5 else 10)
    for (source, target, label), bend in zip(arrows, bends, strict=True):
        way = np.sign(target - source)
        axes.add_patch(
            FancyArrowPatch(
                (source, 0),
                (target, 0),
                connectionstyle=f"arc3,rad={-2 * bend / abs(target - source)}",
                patchA=circles[source],
                patchB=circles[target],
                arrowstyle="-|>",
                mutation_scale=14,
                color=style.MUTED,
            )
        )
        axes.text(
            (source + target) / 2,
            way * (bend + 0.02),
            f"${label}$",
            parse_math=True,
            ha="center",
            va="bottom" if way > 0 else "top",
            size=12,
        )
    return figure
