"""The supply of blocks: the distribution of the number down in a zone, in each cell."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.supply import sparse
from strategies.model.supply.levels import Level, Levels, levels_of
from strategies.model.zone import Zone

Solver = Literal["sparse", "closed-form"]

_CHUNK_ENTRIES = 2_000_000
_FULL_TAIL_ENTRIES, _CUTOFF = 100_000, 1e-32
"""A table of more entries than this leaves out chances below the cutoff times the likeliest."""


class Supply:
    """How many of a zone's blocks are down. Nothing is solved until it is asked for.

    Arrays have a row for each cell, so a grid of cells must first be split by `chunks`. The sparse
    solver takes a single cell; the closed forms are compiled, and take any number.
    """

    def __init__(self, zone: Zone, solver: Solver = "closed-form") -> None:
        self.zone, self.solver = zone, solver

    @cached_property
    def _solved(self) -> Levels:
        return levels_of(self.zone)

    @cached_property
    def levels(self) -> tuple[Level, ...]:
        """The causes that take blocks down, for workloads that need their rates."""
        return self._solved.all

    @cached_property
    def down(self) -> Floats:
        """P(n blocks down) for n from 0 along each row. Columns of zeros at the end are cut off."""
        if self.solver == "sparse":
            table = sparse.distribution(self._solved)[None]
        else:
            from strategies.model.supply.product_form import FULL_TAILS, distributions

            cells = self.zone.inputs.size
            small = cells == 1 or cells * self.zone.blocks <= _FULL_TAIL_ENTRIES
            table = distributions(self._solved, cells, FULL_TAILS if small else _CUTOFF)
        return np.ascontiguousarray(table[:, : np.flatnonzero(table.any(axis=0))[-1] + 1])

    @cached_property
    def _log_cdf(self) -> Floats:
        """Summed from whichever tail is smaller, so that both keep their digits."""
        below, above = np.cumsum(self.down, axis=1), np.zeros_like(self.down)
        above[:, :-1] = np.cumsum(self.down[:, :0:-1], axis=1)[:, ::-1]
        with np.errstate(divide="ignore"):
            return np.where(above < 0.5, np.log1p(-np.minimum(above, 0.5)), np.log(below))

    def log_covered(self, reserves: Ints, cells: Ints | None = None) -> Floats:
        """ln P(a zone has no more blocks down than its reserve), with a column for each reserve."""
        columns = np.minimum(reserves, self._log_cdf.shape[1] - 1)
        return self._log_cdf[slice(None) if cells is None else cells[:, None], columns]

    def chunks(self) -> Iterator[Supply]:
        """All the cells in flat order, as lists that are short enough to hold in memory."""
        inputs, most = self.zone.inputs, max(1, _CHUNK_ENTRIES // self.zone.blocks)
        if len(inputs.shape) <= 1 and inputs.size <= most:
            yield self
            return
        for start in range(0, inputs.size, most):
            cells = np.arange(start, min(start + most, inputs.size))
            yield Supply(self.zone.take(cells), self.solver)

    def take(self, cells: Ints) -> Supply:
        """The supply in some of a list of cells, given in rising order."""
        return (
            self
            if len(cells) == self.zone.inputs.size
            else _View(self, self.zone.take(cells), cells)
        )

    def in_groups(self, group_blocks: int) -> Supply:
        """The same supply, for a job that is placed in groups of this many blocks."""
        return _View(self, replace(self.zone, group_blocks=group_blocks), None)

    def never_short(self) -> Supply:
        """What a job with unlimited spares would meet: the same faults, but no block down."""
        ample = Supply(self.zone, self.solver)
        ample.levels, ample.down = (), np.ones((self.zone.inputs.size, 1))
        return ample


class _View(Supply):
    """Some or all of the cells of another supply, whose solution it shares."""

    def __init__(self, whole: Supply, zone: Zone, cells: Ints | None) -> None:
        super().__init__(zone, whole.solver)
        self._whole, self._cells = whole, cells

    @cached_property
    def levels(self) -> tuple[Level, ...]:
        cells = self._cells
        return tuple(level if cells is None else level.take(cells) for level in self._whole.levels)

    @cached_property
    def down(self) -> Floats:
        return self._whole.down if self._cells is None else self._whole.down[self._cells]

    def log_covered(self, reserves: Ints, cells: Ints | None = None) -> Floats:
        if self._cells is not None:
            cells = self._cells if cells is None else self._cells[cells]
        return self._whole.log_covered(reserves, cells)
