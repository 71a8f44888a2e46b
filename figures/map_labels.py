"""Labels on a map, placed so that none covers another or leaves the plot."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from numpy.typing import NDArray
from scipy import ndimage

from figures import style

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Pixel = tuple[int, int]

_NAME_POINTS = 10
_MARGIN_POINTS = 9
"""What a label's frame and the gap around it add to the width and height of its text."""
STAR_POINTS = 17
_LEADER_POINTS = 13
"""The length at which a leader line reads best."""


class Labels:
    """Keeps track of the free room on a plot, as a square raster whose first row is the lowest.

    The figure must have its final layout, since the room that a text takes is worked out in points.
    """

    def __init__(self, axes: Axes, pixels: int) -> None:
        self.axes, self.pixels = axes, pixels
        self.pitch = np.array([axes.bbox.height, axes.bbox.width]) * 72 / axes.figure.dpi / pixels
        """The height and width of a pixel, in points."""
        self.taken = np.zeros((pixels, pixels), dtype=bool)
        self.busy = np.zeros((pixels, pixels))
        """Lines and small areas, which a label should cover as little as it can."""

    def keep_clear(self, x: float, y: float) -> Pixel:
        """Leave room for the star, at a point given in shares of the plot's width and height."""
        row, column = self._pixels_of(np.array([[x, y]]))
        self.taken[self._box(at := (row[0], column[0]), self._odd(np.full(2, STAR_POINTS)))] = True
        return at

    def inside(self, name: str, piece: Mask) -> bool:
        """Write a name deep inside a piece of the map, on its side if need be, if it has room."""
        for turned in (False, True):
            extent = _extent(name, _NAME_POINTS, "bold")[:: -1 if turned else 1]
            size, snug = self._odd(extent), self._odd(extent - _MARGIN_POINTS / 2)
            fits = self._free(size) & ndimage.minimum_filter(piece, snug, mode="constant")
            if fits.any():
                at = _largest(self._depth(piece & ~self.taken) * fits)
                self._write(name, at, size, weight="bold", size=_NAME_POINTS, rotation=90 * turned)
                return True
        return False

    def beside(self, name: str, piece: Mask) -> bool:
        """Write a name near a piece of the map, with a leader line that ends in a dot on it."""
        if not (open_part := piece & ~self.taken).any():
            return False
        depth = self._depth(open_part)
        return self.point_at(name, depth >= 0.7 * depth.max(), dot=True)

    def point_at(self, name: str, targets: Mask, *, dot: bool = False) -> bool:
        """Write a name with a line to the nearest of some pixels that crosses no other label."""
        size = self._odd(_extent(name, _NAME_POINTS, "bold"))
        nearest = np.asarray(
            ndimage.distance_transform_edt(
                ~targets, tuple(self.pitch), return_distances=False, return_indices=True
            )
        )
        apart = np.abs(nearest - np.indices(targets.shape)) - np.reshape(size, (2, 1, 1)) / 2
        length = np.hypot(*(np.maximum(apart, 0) * self.pitch[:, None, None]))
        cost = np.abs(length - _LEADER_POINTS) + 200 * ndimage.uniform_filter(self.busy, size)
        cost[~self._free(size) | (length < _LEADER_POINTS / 2)] = np.inf
        for place in np.argsort(cost, axis=None)[: np.isfinite(cost).sum() : 5][:400]:
            at = divmod(int(place), self.pixels)
            end = tuple(nearest[:, at[0], at[1]])
            line = np.linspace(at, end, self.pixels).round().astype(int)
            clear_of_star = np.hypot(*((line - end) * self.pitch).T) > STAR_POINTS * 0.8
            if self.taken[tuple(line[dot | clear_of_star].T)].any():
                continue
            self._write(name, at, size, to=end, weight="bold", size=_NAME_POINTS)
            self.taken[tuple(line.T)] = True
            self.taken[self._box(end, self._odd(np.full(2, 5)))] = True
            if dot:
                look: Any = {"color": style.INK, "mec": "white", "mew": 0.5, "zorder": 5}
                self.axes.plot(*self._shares(end), "o", ms=4, transform=self.axes.transAxes, **look)
            return True
        return False

    def note_line(self, vertices: Floats) -> Mask:
        """Count a line among what labels should not cover, and return its pixels."""
        steps = np.linspace(vertices[:-1], vertices[1:], 2 + 2000 // len(vertices)).reshape(-1, 2)
        line = np.zeros_like(self.taken)
        line[self._pixels_of(steps)] = True
        self.busy += line
        return line

    def along(self, text: str, line: Mask, points: float) -> bool:
        """Write a text on a line, where it covers the least of other lines."""
        size = self._odd(_extent(text, points, "normal"))
        if not (fits := line & self._free(size)).any():
            return False
        room = np.minimum(self._depth(~self.taken), 30)
        crowding = ndimage.uniform_filter(self.busy - line, size)
        self._write(
            text, _largest(np.where(fits, room - 900 * crowding, -np.inf)), size, size=points
        )
        return True

    def _write(
        self, text: str, at: Pixel, room: Pixel, /, to: Pixel | None = None, **font: Any
    ) -> None:
        named = "weight" in font
        frame = {"boxstyle": f"round,pad={0.22 if named else 0.12}", "fc": "white", "lw": 0.6}
        leader = {"arrowstyle": "-", "color": style.INK, "lw": 0.9, "shrinkA": 0, "shrinkB": 0}
        self.axes.annotate(
            text,
            self._shares(to or at),
            self._shares(at),
            xycoords="axes fraction",
            ha="center",
            va="center",
            zorder=5,
            bbox=frame | {"ec": style.INK if to else "none", "alpha": 1 if named else 0.8},
            arrowprops=leader if to else None,
            **font,
        ).set_in_layout(False)
        self.taken[self._box(at, room)] = True

    def _odd(self, points: Floats) -> Pixel:
        """A height and a width as odd numbers of pixels, so that the box has a middle."""
        height, width = (math.ceil(n) | 1 for n in points / self.pitch)
        return height, width

    def _free(self, size: Pixel) -> Mask:
        """Where the middle of a box of this size may go."""
        return ~ndimage.maximum_filter(self.taken, size, mode="constant", cval=1)

    def _depth(self, area: Mask) -> Floats:
        """The distance from each pixel to the area's edge, in points."""
        depth = ndimage.distance_transform_edt(np.pad(area, 1), tuple(self.pitch))
        return np.asarray(depth, np.float64)[1:-1, 1:-1]

    def _box(self, at: Pixel, size: Pixel) -> tuple[slice, ...]:
        return tuple(
            slice(max(middle - n // 2, 0), middle + n // 2 + 1)
            for middle, n in zip(at, size, strict=True)
        )

    def _shares(self, at: Pixel) -> tuple[float, float]:
        return (at[1] + 0.5) / self.pixels, (at[0] + 0.5) / self.pixels

    def _pixels_of(self, shares: Floats) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        columns, rows = np.clip(shares * self.pixels, 0, self.pixels - 1).astype(np.int64).T
        return rows, columns


def _extent(text: str, points: float, weight: str) -> Floats:
    """The height and width that a label takes, in points."""
    font = FontProperties(size=points, weight=weight)
    width = text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
    margin = _MARGIN_POINTS * (1 if weight == "bold" else 0.7)
    return np.array([points + margin, width + margin])


def _largest(values: Floats) -> Pixel:
    """The middle one of the pixels that have the largest value."""
    ties = np.flatnonzero(values >= values.max() - 1e-9)
    return divmod(int(ties[len(ties) // 2]), int(values.shape[1]))
