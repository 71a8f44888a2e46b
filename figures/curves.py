"""Line and step charts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from figures import style

Look = Literal["line", "dashed", "segment", "step", "dashed step", "dots", "star", "above", "area"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Series:
    label: str
    x: ArrayLike
    y: ArrayLike
    colour: str
    look: Look = "line"


@dataclass(frozen=True, slots=True)
class Chart:
    """Series on one pair of axes. Rules are labelled lines at a value of x or of y.

    Bands and sections each have a start, an end and a label. Bands are shaded. Sections follow one
    another along the whole x axis, and their labels take the place of its numbers. Strips
    lie above the axes, and each has a label and the starts and ends of the stretches that it marks.
    """

    series: Sequence[Series]
    x_label: str
    y_label: str
    title: str = ""
    x_log: bool = False
    y_log: bool = False
    y_ticks: Callable[[float], str] = style.number
    y_limits: tuple[float | None, float | None] = (None, None)
    x_rules: Sequence[tuple[float, str]] = ()
    y_rules: Sequence[tuple[float, str]] = ()
    whole_x: bool = False
    x_bands: Sequence[tuple[float, float, str]] = ()
    x_sections: Sequence[tuple[float, float, str]] = ()
    strips: Sequence[tuple[str, Sequence[tuple[float, float]]]] = ()


_LOOKS: dict[str, dict[str, Any]] = {
    "line": {"lw": 1.9},
    "dashed": {"lw": 1.6, "ls": "--"},
    "segment": {"lw": 2.6, "marker": "o", "markevery": [1], "ms": 7},
    "step": {"lw": 1.6, "drawstyle": "steps-post"},
    "dashed step": {"lw": 1.6, "ls": "--", "drawstyle": "steps-post"},
    "dots": {"ls": "", "marker": "o", "ms": 5.5, "mec": "white", "mew": 0.6},
    "star": {"ls": "", "marker": "*", "ms": 15, "mec": "white", "zorder": 5, "clip_on": False},
    "above": {"ls": "", "marker": "^", "ms": 7, "clip_on": False},
}
_RULES = (":", "--", "-.", (0, (5, 1, 1, 1, 1, 1)))


@style.styled
def curve_figure(charts: Sequence[Chart], *, title: str, subtitle: str) -> Figure:
    """Charts side by side."""
    figure = style.sheet(title, subtitle, 8.5 if len(charts) == 1 else 12, 5)
    for axes, chart in zip(figure.subplots(1, len(charts), squeeze=False)[0], charts, strict=True):
        draw(axes, chart)
    return figure


def draw(axes: Axes, chart: Chart) -> None:
    """The legend goes below the axes, where it can cover nothing."""
    for series in chart.series:
        if series.look == "area":
            axes.fill_between(
                series.x, series.y, step="post", color=series.colour, lw=0, label=series.label
            )
        else:
            look = _LOOKS[series.look]
            axes.plot(series.x, series.y, color=series.colour, label=series.label, **look)
    named: set[str] = set()
    for start, end, label in chart.x_bands:  # An underscore keeps a repeat off the legend.
        shown = "_" * (label in named) + label
        axes.axvspan(start, end, color=style.FAINT, lw=0, zorder=0, label=shown)
        named.add(label)
    rules = [(axes.axvline, *rule) for rule in chart.x_rules]
    for n, (line, value, label) in enumerate(
        [*rules, *((axes.axhline, *r) for r in chart.y_rules)]
    ):
        line(value, color=style.INK, lw=1.1, ls=_RULES[n % len(_RULES)], label=label)
    axes.set(xscale="log" if chart.x_log else "linear", yscale="log" if chart.y_log else "linear")
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label, ylim=chart.y_limits)
    axes.set_title(chart.title)
    axes.grid(axis="y")
    if chart.whole_x and not chart.x_log:
        axes.locator_params(axis="x", integer=True)
    style.ticks(axes.xaxis)
    style.ticks(axes.yaxis, chart.y_ticks)
    if chart.x_sections:
        starts, ends, names = zip(*chart.x_sections, strict=True)
        axes.set_xticks([*starts, ends[-1]], [""] * (len(starts) + 1))
        middles = [(start + end) / 2 for start, end in zip(starts, ends, strict=True)]
        axes.set_xticks(middles, names, minor=True)
        axes.tick_params(axis="x", which="minor", length=0)
        axes.set_xlim(starts[0], ends[-1])
    if chart.strips:
        _draw_strips(axes, chart.strips)
    labels = axes.get_legend_handles_labels()[1]
    if labels:
        room = 80 if len(axes.figure.axes) == 1 else 60 if axes.get_position().width > 0.27 else 40
        columns = max(1, min(len(labels), room // (max(map(len, labels)) + 7)))
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=columns)


def _draw_strips(axes: Axes, strips: Sequence[tuple[str, Sequence[tuple[float, float]]]]) -> None:
    above = axes.inset_axes((0, 1.02, 1, 0.055 * len(strips)), sharex=axes)
    for row, (_, spans) in enumerate(strips):
        bars = [(start, end - start) for start, end in spans]
        above.broken_barh(bars, (row - 0.3, 0.6), color=style.MUTED, lw=0)
    above.set_yticks(range(len(strips)), [label for label, _ in strips], size=9)
    above.set_ylim(len(strips) - 0.5, -0.5)
    above.tick_params(which="both", length=0, labelbottom=False)
    above.spines[:].set_visible(False)
