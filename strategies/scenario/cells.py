"""Many variations of one scenario, such as the cells of a map or the samples of a study."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from strategies.arrays import Floats
from strategies.errors import InputError
from strategies.scenario import keys, paths
from strategies.scenario.loading import load_scenario
from strategies.scenario.schema import Scenario
from strategies.scenario.units import parse_duration

MAX_DISTINCT_COUNTS = 20_000

Values = Mapping[str, Floats]
"""An array of values for each of some keys. The arrays broadcast against each other."""


@dataclass(frozen=True)
class Cells:
    """A scenario, and arrays that take the place of some of its numbers.

    The arrays are not checked against the scenario's rules: call `check_ranges` on their ends.
    With no arrays, there is one cell.
    """

    scenario: Scenario
    values: Values = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(*(array.shape for array in self.values.values()))

    def get(self, key: str) -> Floats | None:
        """A key's value in each cell, or None if it holds no number."""
        if key in self.values:
            return self.values[key]
        node: Any = self.scenario
        for part in paths.split(key):
            if node is not None:
                node = node[part] if isinstance(part, int) else node.in_force(part)
        return None if node is None or isinstance(node, str) else np.asarray(node, np.float64)

    def number(self, key: str, default: Floats | float = np.nan) -> Floats:
        """A key's value in each cell, or `default` if it holds no number."""
        value = self.get(key)
        return np.asarray(default, np.float64) if value is None else value

    def by_counts(self) -> Iterator[tuple[Any, Cells]]:
        """Split the cells into sets that agree on every count, each with its index among all.

        Formulas take arrays of rates and times, but a count such as `cluster.zones` changes the
        chains themselves. Each of its values therefore gets a scenario of its own.
        """
        known = keys.numeric_keys(self.scenario) if self.values else {}
        counts = [name for name in self.values if not known[name].kind.smooth]
        if not counts:
            yield ..., self
            return
        full = {name: np.broadcast_to(array, self.shape) for name, array in self.values.items()}
        table = np.stack([full.pop(name).ravel() for name in counts], axis=1)
        distinct, group, sizes = np.unique(table, axis=0, return_inverse=True, return_counts=True)
        if len(distinct) > MAX_DISTINCT_COUNTS:
            raise InputError(
                f"{' and '.join(counts)}: {len(distinct):,} distinct values, and the limit is "
                f"{MAX_DISTINCT_COUNTS:,}; use fewer points"
            )
        members = np.split(np.argsort(group.ravel(), kind="stable"), np.cumsum(sizes)[:-1])
        for point, positions in zip(distinct, members, strict=True):
            where = np.unravel_index(positions, self.shape)
            scenario = with_values(self.scenario, dict(zip(counts, point, strict=True)))
            yield where, Cells(scenario, {name: array[where] for name, array in full.items()})

    def in_batches(self, most: int) -> Iterator[tuple[Any, Cells]]:
        """As `by_counts`, with each set cut into lists of at most this many cells."""
        places = np.arange(math.prod(self.shape)).reshape(self.shape)
        for at, part in self.by_counts():
            positions = places[at].ravel()
            if len(positions) <= most or not part.values:
                yield at, part
                continue
            flat = {key: np.broadcast_to(v, part.shape).ravel() for key, v in part.values.items()}
            for start in range(0, len(positions), most):
                some = slice(start, start + most)
                batch = Cells(part.scenario, {key: array[some] for key, array in flat.items()})
                yield np.unravel_index(positions[some], self.shape), batch


def with_values(scenario: Scenario, values: Mapping[str, float]) -> Scenario:
    """A checked scenario in which some keys have other values."""
    found = ((keys.numeric_key(scenario, name), value) for name, value in values.items())
    changes = {key.name: key.kind.write(value) for key, value in found}
    return load_scenario(scenario, following_mttr(scenario, changes))


def following_mttr(scenario: Scenario, changes: Mapping[str, object]) -> dict[str, object]:
    """A study's changes, and the hands-on time too where they take the MTTR below it."""
    hands_on = changes.get("repair.hands_on", scenario.repair.hands_on)
    try:
        hands_on_h = hands_on if isinstance(hands_on, float) else parse_duration(hands_on)
        too_long = hands_on_h > parse_duration(changes.get("repair.mttr"))
    except InputError:  # One of the two is not given, or `load_scenario` will say what is wrong.
        too_long = False
    return {**changes, "repair.hands_on": changes["repair.mttr"]} if too_long else dict(changes)


def check_ranges(scenario: Scenario, ranges: Mapping[str, tuple[float, float]]) -> None:
    """Raise `InputError` if a combination of the ranges' ends breaks the scenario's rules."""
    names = list(ranges)
    if len(names) <= 4:
        corners = list(product(*ranges.values()))
    else:
        # Trying all 2ⁿ corners would be slow. A rule compares only a few keys, so it is likeliest
        # to break where one key is at one end and all the others are at their opposite ends.
        corners = [
            tuple(ranges[name][side if name == odd else 1 - side] for name in names)
            for odd in (*names, None)
            for side in (0, 1)
        ]
    for corner in corners:
        with_values(scenario, dict(zip(names, corner, strict=True)))
