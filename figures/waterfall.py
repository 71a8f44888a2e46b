"""A whole, less each of its losses, down to what is left."""

from __future__ import annotations

from collections.abc import Mapping

from matplotlib.figure import Figure

from figures import curves, style


@style.styled
def waterfall_figure(
    losses: Mapping[str, float],
    *,
    left_label: str,
    colour: str,
    x_label: str,
    beside: curves.Chart,
    title: str,
    subtitle: str,
    below: curves.Chart | None = None,
) -> Figure:
    """Shares of 1 as a waterfall, with a chart beside it and perhaps a wide one below both."""
    figure = style.sheet(title, subtitle, 12, 9.2 if below else 5)
    if below:
        grid = figure.add_gridspec(2, 2, height_ratios=(6, 5))
        axes, second, third = (
            figure.add_subplot(at) for at in (grid[0, 0], grid[0, 1], grid[1, :])
        )
        curves.draw(third, below)
    else:
        axes, second = figure.subplots(1, 2)
    left = 1.0
    for row, share in enumerate(losses.values()):
        left -= share
        axes.barh(row, share, left=left, color="#8a93a0", height=0.65)
        text = f"{share:.2%}" if share >= 5e-5 or not share else "<0.01%"
        side = -1 if left > 0.2 else 1
        axes.annotate(
            text,
            (left if side < 0 else left + share, row),
            (4 * side, 0),
            textcoords="offset points",
            ha="right" if side < 0 else "left",
            va="center",
        )
    axes.barh(len(losses), left, color=colour, height=0.65)
    axes.annotate(
        f"{max(left, 0):.2%}",
        (left, len(losses)),
        (4, 0),
        textcoords="offset points",
        va="center",
        weight="bold",
    )
    axes.set_yticks(range(len(losses) + 1), [*losses, left_label])
    axes.set(xlim=(0, 1), xlabel=x_label)
    axes.invert_yaxis()
    axes.grid(axis="x")
    style.ticks(axes.xaxis, style.percent)
    curves.draw(second, beside)
    return figure
