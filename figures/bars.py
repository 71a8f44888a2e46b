"""Horizontal bars: stacked shares, and spans on either side of a base value."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from figures import style

_PARTS = (
    *("#c5cad1", "#332288", "#88CCEE", "#44AA99", "#882255", "#DDCC77"),
    *("#CC6677", "#117733", "#999933", "#AA4499", "#6699CC", "#EE8866", "#BBCC33"),
)


@style.styled
def stacked_figure(
    rows: Sequence[str],
    parts: Mapping[str, Sequence[float]],
    *,
    totals: Sequence[str],
    totals_label: str,
    x_label: str,
    title: str,
    subtitle: str,
) -> Figure:
    """For each row, shares that sum to 1, with a text at its end."""
    figure = style.sheet(title, subtitle, 10, 1.5 + 0.5 * len(rows))
    axes = figure.subplots()
    places, left = np.arange(len(rows)), np.zeros(len(rows))
    for n, (name, shares) in enumerate(parts.items()):
        colour = _PARTS[n % len(_PARTS)]
        if max(shares) >= 5e-4:
            bars = axes.barh(places, shares, left=left, color=colour, height=0.68, label=name)
            dark = colour in ("#332288", "#882255", "#117733", "#AA4499")
            texts = [f"{share:.0%}" if share > 0.045 else "" for share in shares]
            axes.bar_label(bars, texts, label_type="center", color="white" if dark else style.INK)
        left = left + shares
    axes.set(xlim=(0, 1), ylim=(len(rows) - 0.5, -0.5), xlabel=x_label)
    axes.set_yticks(places, rows)
    ends = axes.secondary_yaxis("right")
    ends.set_yticks(places, totals, weight="bold")
    ends.tick_params(length=0)
    ends.spines["right"].set_visible(False)
    axes.annotate(
        totals_label, (1, 1), (4, 2), xycoords="axes fraction", textcoords="offset points"
    )
    style.ticks(axes.xaxis, style.percent)
    figure.legend(loc="outside lower center", ncols=5)
    return figure
