"""Moving one input at a time, for many inputs in a single evaluation."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from strategies.arrays import Floats
from strategies.errors import InputError
from strategies.scenario.cells import Cells, with_values
from strategies.scenario.schema import Scenario

REACH = 100.0
"""How many times larger and smaller an input is tried."""
_ZOOM_POINTS = 4

Verdict = Callable[[Cells], NDArray[np.bool_]]


@dataclass(frozen=True, slots=True)
class Direction:
    """Keys, with their present values, that are all multiplied by one factor."""

    name: str
    values: dict[str, float]


@dataclass(frozen=True, slots=True)
class Scan:
    """Each way from a value is tried at `points` factors, and a change is then zoomed in on."""

    points: int
    zooms: int

    @property
    def step(self) -> float:
        """The largest ratio of one factor to the one before."""
        return float(REACH ** (1 / self.points))

    @property
    def precision(self) -> float:
        """The largest relative error of a factor that is found."""
        return float(self.step ** (1 / _ZOOM_POINTS**self.zooms) - 1)


FINE = Scan(points=96, zooms=10)
"""Steps of 5%, and factors to about one part in ten million."""


def moved(scenario: Scenario, directions: Sequence[Direction], factors: Floats) -> Cells:
    """Cells in which row i moves direction i by each of its factors, and nothing else."""
    values: dict[str, Floats] = {}
    for row, direction in enumerate(directions):
        for key, value in direction.values.items():
            values.setdefault(key, np.full(factors.shape, value))[row] = value * factors[row]
    return Cells(scenario, values)


def allowed(scenario: Scenario, direction: Direction, factor: float) -> float:
    """The factor, or as far towards it as the scenario's rules allow."""

    def fits(trial: float) -> bool:
        try:
            with_values(scenario, {k: v * trial for k, v in direction.values.items()})
        except InputError:
            return False
        return True

    if fits(factor):
        return factor
    near, far = 1.0, factor
    for _ in range(20):
        middle = math.sqrt(near * far)
        near, far = (middle, far) if fits(middle) else (near, middle)
    return near


def first_change(
    scenario: Scenario, directions: Sequence[Direction], changed: Verdict, scan: Scan = FINE
) -> list[tuple[Direction, float]]:
    """For each direction, down and up, the factor nearest to 1 at which `changed` is true.

    The scan brackets the change, and each zoom cuts the bracket in four. Where nothing changes
    within `REACH`, there is no entry.
    """
    rays = [(d, allowed(scenario, d, end)) for d in directions for end in (1 / REACH, REACH)]
    if not rays:
        return []
    moving = [direction for direction, _ in rays]
    near, far = np.zeros(len(rays)), np.log([end for _, end in rays])
    for points in (scan.points, *[_ZOOM_POINTS] * scan.zooms):
        steps = np.linspace(near, far, points + 1, axis=1)
        hit = changed(moved(scenario, moving, np.exp(steps[:, 1:])))
        rows = np.flatnonzero(hit.any(axis=1))
        if not len(rows):
            return []
        first = hit[rows].argmax(axis=1)
        moving, near, far = [moving[r] for r in rows], steps[rows, first], steps[rows, first + 1]
    return list(zip(moving, np.exp(far).tolist(), strict=True))
