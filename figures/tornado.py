"""Spans on either side of a base value, widest first."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from figures import style


@style.styled
def tornado_figure(
    rows: Sequence[str],
    panels: Mapping[str, Sequence[tuple[float, float]]],
    *,
    base: float,
    x_label: str,
    title: str,
    subtitle: str,
) -> Figure:
    """Each panel has, for each row, the outcome at the low end and at the high end of an input."""
    figure = style.sheet(title, subtitle, 12, 1.6 + 0.48 * len(rows))
    every = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    colours = ("#B2573A", "#3A6EA5")
    for axes, (name, outcomes) in zip(every, panels.items(), strict=True):
        for side, colour in enumerate(colours):
            changes = [pair[side] - base for pair in outcomes]
            places = [row + 0.38 * side - 0.19 for row in range(len(rows))]
            bars = axes.barh(places, changes, 0.36, left=base, color=colour)
            texts = [f"{c / base:+.1%}" if abs(c) >= 5e-4 * base else "" for c in changes]
            axes.bar_label(bars, texts, padding=3, size=8.5)
        axes.axvline(base, color=style.INK, lw=0.9)
        axes.use_sticky_edges = False
        axes.margins(x=0.17)
        axes.set(xlabel=x_label, ylim=(len(rows) - 0.5, -0.5))
        axes.set_title(name)
        axes.grid(axis="x")
        axes.locator_params(axis="x", nbins=5)
        style.ticks(axes.xaxis, lambda value: style.number(value) if value >= 0 else "")
    every[0].set_yticks(range(len(rows)), rows)
    names = ("Input at its low end", "Input at its high end")
    handles = [Patch(color=colour, label=name) for colour, name in zip(colours, names, strict=True)]
    figure.legend(handles=handles, loc="outside lower center", ncols=2)
    return figure
