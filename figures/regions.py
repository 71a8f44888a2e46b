"""Maps of which option wins where, and of how much one option loses."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator
from numpy.typing import NDArray
from scipy import ndimage

from figures import style
from figures.fills import Fill, distinct_fills
from figures.map_labels import STAR_POINTS, Floats, Labels, Mask

_LOSS_COLOURS = ("#f4f6f8", "#fee9c4", "#fdcf94", "#fca86c", "#f0784f", "#cf4a3c", "#96303f")
"""One for each band between the levels. Each is darker than the last, so they need no hue."""
_EMPTY = Fill("white")
_KEY_SPACING: Any = {"handlelength": 1.6, "handleheight": 1, "columnspacing": 1.2}
_COARSE = 64
"""A map with fewer cells than this along an axis is painted cell by cell."""
_PIXELS = 200
"""Labels are placed on a raster of this many pixels each way."""
_VISIBLE = 100
"""A piece of this many square points gets a label, as does each option's largest piece."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Scale:
    """One axis: the values of its cells, and a value to mark."""

    label: str
    values: Floats
    log: bool
    mark: float | None
    whole: bool = False
    """Whether it counts things, so that its ticks are at whole numbers."""

    def share(self, value: Floats | float) -> Floats:
        """How far along the axis a value lies."""
        at, low, high = (np.log(v) if self.log else v for v in (value, *self.values[[0, -1]]))
        return np.asarray((at - low) / (high - low))

    @property
    def middles(self) -> Floats:
        return self.share(self.values)

    @property
    def borders(self) -> Floats:
        """Where each cell ends and the next begins."""
        return (self.middles[1:] + self.middles[:-1]) / 2

    @property
    def marked(self) -> float | None:
        """How far along the axis the mark lies, if it is on it."""
        if self.mark is None or not self.values[0] <= self.mark <= self.values[-1]:
            return None
        return float(self.share(self.mark))


@dataclass(frozen=True, slots=True, kw_only=True)
class Panel:
    """A map of regions, as arrays with a row for each y value.

    `winner` indexes the names, with −1 where nothing wins. `height` is drawn as contours, which
    `height_label` labels. `at_mark` is the winner at the marked point itself. It is written there
    if it is not that of the cell underneath.
    """

    title: str
    winner: NDArray[np.int64]
    height: Floats
    height_label: Callable[[float], str]
    at_mark: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class LossPanel:
    """A map of the share that is lost, with a row for each y value.

    It has contours at six rising `levels`, and `key` names its scale.
    """

    title: str
    loss: Floats
    levels: Sequence[float]
    key: str


@style.styled
def region_figure(
    panels: Sequence[Panel | LossPanel],
    x: Scale,
    y: Scale,
    *,
    names: Sequence[str] = (),
    colours: Sequence[str] = (),
    title: str,
    subtitle: str,
    keys: tuple[str, str],
) -> Figure:
    """Up to six panels. `keys` explain the contours of height and the marked point.

    With no title the figure has no heading, and is small enough to be read on a phone. Where two
    colours are too alike, the option that is named first keeps its own.
    """
    columns = len(panels) if len(panels) < 3 else math.ceil(len(panels) / 2)
    rows = math.ceil(len(panels) / columns)
    width = 5.75 * columns if columns > 1 else 8.5 if title else 5.5
    winners = {int(n) for p in panels if isinstance(p, Panel) for n in np.unique(p.winner)}
    shown = sorted(winners - {-1})
    fills = dict(zip(shown, distinct_fills([colours[n] for n in shown]), strict=True))
    handles = _handles(fills, names, -1 in winners)
    if winners:
        handles.append(Line2D([], [], color=style.INK, lw=0.7, ls=":", label=keys[0]))
    if x.marked is not None and y.marked is not None:
        handles.append(Line2D([], [], color=style.INK, marker="*", ms=11, ls="", label=keys[1]))
    key_rows = _rows_of_key(handles, width)
    height = (5.6 if columns == 1 and title else 4.4 * rows) + 0.22 * key_rows
    figure = style.sheet(title, subtitle if title else "", width, height + 0.5 * (not winners))
    plots = [figure.add_subplot(rows, columns, n + 1) for n in range(len(panels))]
    for axes, panel in zip(plots, panels, strict=True):
        _frame(axes, panel.title, x, y)
        if isinstance(panel, LossPanel):
            _loss_scale(figure, axes, panel, below=not winners)
    if handles:
        across = math.ceil(len(handles) / key_rows)
        figure.legend(handles=handles, loc="outside lower center", ncols=across, **_KEY_SPACING)
    _fix_layout(figure, plots)
    for axes, panel in zip(plots, panels, strict=True):
        labels = Labels(axes, _PIXELS)
        if isinstance(panel, LossPanel):
            _draw_loss(labels, panel, x, y)
        else:
            _draw_regions(labels, panel, x, y, names, fills, 8.5 if title else 10)
    return figure


def _handles(fills: Mapping[int, Fill], names: Sequence[str], empty: bool) -> list[Artist]:
    named = [(names[n], fill) for n, fill in fills.items()]
    return [
        Patch(fc=fill.colour, ec=style.INK, lw=0.5, hatch=fill.pattern, label=name)
        for name, fill in named + [("nothing can run", _EMPTY)] * empty
    ]


def _rows_of_key(handles: Sequence[Artist], width: float) -> int:
    """The fewest rows in which the legend fits a width in inches. It is filled column by column."""
    inches = np.array([0.52 + 0.078 * len(str(handle.get_label())) for handle in handles])
    for rows in range(1, len(handles)):
        columns = np.array_split(inches, math.ceil(len(handles) / rows))
        if sum(column.max() for column in columns) <= width - 0.1:
            return rows
    return len(handles)


def _frame(axes: Axes, title: str, x: Scale, y: Scale) -> None:
    axes.set(xscale="log" if x.log else "linear", yscale="log" if y.log else "linear")
    axes.set(xlim=x.values[[0, -1]], ylim=y.values[[0, -1]], xlabel=x.label, ylabel=y.label)
    axes.set_title(title)
    axes.spines[:].set_visible(True)
    style.ticks(axes.xaxis)
    style.ticks(axes.yaxis)
    for axis, scale in ((axes.xaxis, x), (axes.yaxis, y)):
        if scale.whole and isinstance(locator := axis.get_major_locator(), MaxNLocator):
            locator.set_params(integer=True)
    if x.marked is not None and y.marked is not None:
        look: Any = {"color": style.INK, "mec": "white", "mew": 1.2, "clip_on": False, "zorder": 6}
        axes.plot(x.marked, y.marked, "*", ms=STAR_POINTS, transform=axes.transAxes, **look)


def _fix_layout(figure: Figure, plots: Sequence[Axes]) -> None:
    """Lay the figure out once and for all, with fewer ticks on an axis whose labels would touch."""
    engine = figure.get_layout_engine()
    assert engine is not None
    engine.execute(figure)
    for axes in plots:
        boxes = [label.get_window_extent().padded(3) for label in axes.get_xticklabels()]
        if any(left.overlaps(right) for left, right in pairwise(boxes)):
            decades = np.ptp(np.log10(axes.get_xlim())) if axes.get_xscale() == "log" else 0
            fewer = LogLocator(subs=(1, 3) if decades < 2.8 else (1,), numticks=5)
            axes.xaxis.set_major_locator(fewer if decades >= 0.8 else MaxNLocator(4))
    engine.execute(figure)
    figure.set_layout_engine("none")


def _star(labels: Labels, x: Scale, y: Scale) -> tuple[int, int] | None:
    return None if x.marked is None or y.marked is None else labels.keep_clear(x.marked, y.marked)


def _draw_regions(
    labels: Labels,
    panel: Panel,
    x: Scale,
    y: Scale,
    names: Sequence[str],
    fills: Mapping[int, Fill],
    small_points: float,
) -> None:
    labels.axes.set_facecolor(style.MUTED)  # It shows, as a boundary, where three regions meet.
    for index, fill in {-1: _EMPTY, **fills}.items():
        if (won := panel.winner == index).any():
            _paint(labels.axes, won, x, y, fill)
    pixels = (np.arange(_PIXELS) + 0.5) / _PIXELS
    raster = panel.winner[np.ix_(*(np.searchsorted(s.borders, pixels) for s in (y, x)))]
    labels.busy += ndimage.maximum_filter(raster, 3) != ndimage.minimum_filter(raster, 3)
    star = _star(labels, x, y)
    pieces = _pieces(raster, _VISIBLE / labels.pitch.prod())
    cramped = [(n, piece) for n, piece in pieces if not labels.inside(names[n], piece)]
    for _, piece in cramped:
        labels.busy += piece
    if star and panel.at_mark is not None and panel.at_mark != raster[star]:
        spot = np.zeros(raster.shape, dtype=bool)
        spot[star] = True
        labels.point_at(f"{names[panel.at_mark]} at this point", spot)
    for index, piece in cramped:
        labels.beside(names[index], piece)
    low, high = np.quantile(panel.height, [0.02, 0.99])
    if high - low > 1e-6 * high:
        round_values = MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(low, high)
        levels = [float(v) for v in round_values if low < v < high]
        texts = {level: panel.height_label(level) for level in levels}
        _contours(labels, panel.height, x, y, texts, small_points, linestyles=":", alpha=0.7)


def _paint(axes: Axes, won: Mask, x: Scale, y: Scale, fill: Fill) -> None:
    """Fill and outline some cells. The outline follows the cells' edges if there are few."""
    if min(won.shape) < _COARSE:
        across, up = (np.r_[0, np.add.outer(s.borders, [-1e-6, 1e-6]).ravel(), 1] for s in (x, y))
        field = won.repeat(2, axis=0).repeat(2, axis=1).astype(np.float64)
    else:  # Blurring smooths the outline, and clipping keeps each cell on its own side of it.
        across, up = x.middles, y.middles
        blurred = ndimage.gaussian_filter(won.astype(np.float64), 1.2, mode="nearest")
        field = np.where(won, np.maximum(blurred, 0.55), np.minimum(blurred, 0.45))
    place: Any = {"transform": axes.transAxes}
    axes.contourf(
        across, up, field, [0.5, 2], colors=[fill.colour], hatches=[fill.pattern or None], **place
    )
    if not won.all():
        axes.contour(across, up, field, [0.5], colors=style.INK, linewidths=0.7, **place)


def _pieces(raster: NDArray[np.int64], least_pixels: float) -> list[tuple[int, Mask]]:
    """The connected pieces that get a label, each with its option, smallest first."""
    found = []
    for index in np.unique(raster[raster >= 0]).tolist():
        numbered, _ = ndimage.label(raster == index, np.ones((3, 3)))
        sizes = np.bincount(numbered.ravel())[1:]
        labelled = {int(sizes.argmax()), *np.flatnonzero(sizes >= least_pixels).tolist()}
        found += [(index, numbered == n + 1) for n in sorted(labelled)]
    return sorted(found, key=lambda entry: int(entry[1].sum()))


def _contours(
    labels: Labels,
    height: Floats,
    x: Scale,
    y: Scale,
    texts: Mapping[float, str],
    points: float,
    **look: Any,
) -> None:
    """Draw a line at each level, and label its longest part and any other long one."""
    axes = labels.axes
    look |= {"colors": style.INK, "linewidths": 0.7, "transform": axes.transAxes}
    drawn = axes.contour(x.middles, y.middles, height, list(texts), **look)
    lines = [[labels.note_line(part) for part in parts if len(part) > 1] for parts in drawn.allsegs]
    for text, parts in zip(texts.values(), lines, strict=True):
        done = False
        for part in sorted(parts, key=lambda part: -int(part.sum())):
            if not done or part.sum() > _PIXELS / 2:
                done |= labels.along(text, part, points)


def _loss_scale(figure: Figure, axes: Axes, panel: LossPanel, *, below: bool) -> None:
    edges = [0, *panel.levels, 1]
    bands = BoundaryNorm(edges, len(_LOSS_COLOURS))
    figure.colorbar(
        ScalarMappable(bands, ListedColormap(_LOSS_COLOURS)),
        ax=axes,
        location="bottom" if below else "right",
        aspect=35,
        pad=0.02,
        label=panel.key,
    ).set_ticks(edges, labels=[style.percent(edge) for edge in edges])


def _draw_loss(labels: Labels, panel: LossPanel, x: Scale, y: Scale) -> None:
    """The levels are about evenly spaced in the logarithm, so cells are interpolated in it too."""

    def stretched(share: Floats | float) -> Floats:
        return np.asarray(np.log(share + panel.levels[0]))

    axes, height = labels.axes, stretched(panel.loss)
    edges = stretched(np.array([-panel.levels[0] / 2, *panel.levels, 2]))
    axes.contourf(
        x.middles, y.middles, height, edges, colors=_LOSS_COLOURS, transform=axes.transAxes
    )
    _star(labels, x, y)
    crossed = [level for level in panel.levels if panel.loss.min() < level < panel.loss.max()]
    if texts := {float(stretched(level)): style.percent(level) for level in crossed}:
        _contours(labels, height, x, y, texts, 10, linestyles="-")
