"""The supply of blocks: the distribution of the number down in a zone, in each cell."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.supply import sparse
from strategies.model.supply.conditions import Conditions, together
from strategies.model.supply.levels import Level, Levels, levels_of
from strategies.model.supply.storm import equivalent_tray_rate, storm_conditions
from strategies.model.zone import Zone

Solver = Literal["sparse", "closed-form"]

_CHUNK_ENTRIES = 2_000_000
_FULL_TAILS, _SHORT_TAILS = 1e-305, 1e-32
"""Chances below these, as shares of the likeliest, are left out. Large tables take the second."""
_FULL_TAIL_ENTRIES = 100_000


class Supply:
    """How many of a zone's blocks are down. Nothing is solved until it is asked for.

    Arrays have a row for each cell, so a grid of cells must first be split by `chunks`. The sparse
    solver suits a few cells; the closed forms are compiled, and take any number.

    Where rates change, `down` is for the mean rates and for repairs that wait only for crews, and
    `by_phase` and `by_condition` give the steady states that take its place. Where zones differ in
    size, `down` is the largest zone's, and `by_size` has a supply for each size.
    """

    def __init__(self, zone: Zone, solver: Solver = "closed-form") -> None:
        self.zone, self.solver = zone, solver

    @cached_property
    def by_size(self) -> dict[int, Supply]:
        """The supply of each size of zone, by its racks, largest first; none if zones are equal."""
        sizes = set(self.zone.inputs.cluster.zone_racks) if self.zone.unequal else ()
        zones = (replace(self.zone, own_racks=racks) for racks in sorted(sizes, reverse=True))
        return {zone.racks: Supply(zone, self.solver) for zone in zones}

    @property
    def each(self) -> tuple[Supply, ...]:
        """The supply of every zone, in order."""
        return tuple(self.by_size.get(n, self) for n in self.zone.inputs.cluster.zone_racks)

    @cached_property
    def _solved(self) -> Levels:
        return levels_of(self.zone)

    @cached_property
    def levels(self) -> tuple[Level, ...]:
        """The causes that take blocks down, for workloads that need their rates."""
        return self.by_size[self.zone.racks].levels if self.by_size else self._solved.all

    @cached_property
    def down(self) -> Floats:
        """P(n blocks down) for n from 0 along each row. Columns of zeros at the end are cut off."""
        if self.by_size:
            return self.by_size[self.zone.racks].down
        cells, solve = self.zone.inputs.size, sparse.distributions
        if (
            cells > 1 and cells * self.zone.blocks > 10 * _CHUNK_ENTRIES
        ):  # A large zone's conditions.
            parts = [chunk.down for chunk in self.chunks()]
            width = max(part.shape[1] for part in parts)
            return np.vstack([np.pad(part, [(0, 0), (0, width - part.shape[1])]) for part in parts])
        small = cells == 1 or cells * self.zone.blocks <= _FULL_TAIL_ENTRIES
        if self.solver == "closed-form":
            from strategies.model.supply import product_form

            solve = product_form.distributions
        small = small and self.zone.inputs.mean_tray_rate is None
        table = solve(self._solved, cells, _FULL_TAILS if small else _SHORT_TAILS)
        return np.ascontiguousarray(table[:, : np.flatnonzero(table.any(axis=0))[-1] + 1])

    @cached_property
    def mean_down(self) -> Floats:
        """`down`, averaged over any conditions."""
        if not self.zone.has_conditions:
            return self.down
        conditions, each = self.by_condition
        return conditions.mean(
            np.broadcast_to(each.down, (len(conditions.cell), each.down.shape[1]))
        )

    @cached_property
    def _tails(self) -> tuple[Floats, Floats]:
        """P(at most n down) and P(more than n). Each is summed from its own end, for its digits."""
        above = np.zeros(self.down.shape)
        np.cumsum(self.down[:, :0:-1], axis=1, out=above[:, ::-1][:, 1:])
        return np.cumsum(self.down, axis=1), above

    def log_covered(self, reserves: Ints, cells: Ints | None = None) -> Floats:
        """ln P(a zone has no more blocks down than its reserve), with a column for each reserve.

        The reserves may have a row for each cell.
        """
        if cells is None and reserves.ndim > 1:
            cells = np.arange(len(self.down))
        rows = slice(None) if cells is None else cells[:, None]
        columns = np.minimum(reserves, self.down.shape[1] - 1)
        below, above = (tail[rows, columns] for tail in self._tails)
        with np.errstate(divide="ignore"):
            return np.where(above < 0.5, np.log1p(-np.minimum(above, 0.5)), np.log(below))

    def log_all_covered(self, reserves: Ints) -> Floats:
        """ln P(no zone has more blocks down than its reserve), in a steady state."""
        if (each := self.zone.by_zone(reserves)) is None:
            return self.zone.zones * self.log_covered(reserves)
        return np.asarray(sum(own.log_covered(each[..., n]) for n, own in enumerate(self.each)))

    @cached_property
    def throughput(self) -> Floats:
        """The speed of degraded blocks, with the shape of the cells; 1 for any others."""
        if not self.zone.degraded:
            return np.ones(())
        from strategies.model.degraded import throughput

        return np.broadcast_to(throughput(self.zone)[..., 0], self.zone.inputs.shape)

    @cached_property
    def by_phase(self) -> tuple[Supply, ...]:
        """The supply in each phase of the cluster's life; none if the life has no phases."""
        inputs = self.zone.inputs
        zones = (replace(self.zone, inputs=inputs.in_phase(phase)) for phase in inputs.phases)
        return tuple(Supply(zone, self.solver) for zone in zones)

    @cached_property
    def by_condition(self) -> tuple[Conditions, Supply]:
        """The conditions of a zone that has any, and a supply with a cell for each."""
        if self.by_size:
            return self.joined({racks: own.by_condition for racks, own in self.by_size.items()})
        if self.zone.follows_history or self.zone.inputs.stock:
            from strategies.model.supply.pipeline.solve import solve

            solution = solve(self.zone)
            return self.in_conditions(solution.conditions, solution.levels)
        conditions = storm_conditions(self.zone)
        zone = self.zone.take(conditions.cell)
        rate = equivalent_tray_rate(zone, conditions.chance_out)
        equivalent = Supply(replace(zone, inputs=zone.inputs.while_at(rate)), self.solver)
        return conditions, _View(equivalent, _as_met(zone, conditions), None)

    def joined(self, by_size: dict[int, tuple[Conditions, Supply]]) -> tuple[Conditions, Supply]:
        """The conditions of the whole site, and its supply in each, from those of each size."""
        conditions, rows = together([own for own, _ in by_size.values()])
        site = Supply(_as_met(self.zone.take(conditions.cell), conditions), self.solver)
        site.by_size = {
            racks: _View(each, replace(site.zone, own_racks=racks), own_rows)
            for (racks, (_, each)), own_rows in zip(by_size.items(), rows, strict=True)
        }
        return conditions, site

    def in_conditions(
        self, conditions: Conditions, levels_in: Callable[[Ints], Levels]
    ) -> tuple[Conditions, Supply]:
        """Some conditions of these cells, and a supply that has the given levels in each.

        Their chains are too many for the sparse solver, which would take seconds for each design.
        """
        zone = _as_met(self.zone.take(conditions.cell), conditions)
        return conditions, _Given(zone, "closed-form", levels_in, np.arange(len(conditions.cell)))

    def chunks(self) -> Iterator[Supply]:
        """All the cells in flat order, as lists that are short enough to hold in memory."""
        inputs = self.zone.inputs
        blocks = sum(self.by_size) * self.zone.blocks_per_rack or self.zone.blocks
        most = max(1, _CHUNK_ENTRIES // blocks // conditions_per_cell(self.zone))
        if len(inputs.shape) <= 1 and inputs.size <= most:
            yield self
            return
        for start in range(0, inputs.size, most):
            yield self._apart(np.arange(start, min(start + most, inputs.size)))

    def _apart(self, cells: Ints) -> Supply:
        """Some of the cells, to be solved on their own."""
        return Supply(self.zone.take(cells), self.solver)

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
        ample.by_size = {racks: own.never_short() for racks, own in self.by_size.items()}
        if self.zone.has_conditions:
            conditions, each = self.by_condition
            ample.by_condition = conditions, each.never_short()
        return ample


def conditions_per_cell(zone: Zone) -> int:
    """About how many conditions a cell has, for judging how many cells fit in memory."""
    if not zone.has_conditions:
        return 1
    return 150 if zone.follows_history or zone.inputs.stock else 40


def _as_met(zone: Zone, conditions: Conditions) -> Zone:
    """A zone that has a cell for each condition, with the rate at which trays then interrupt."""
    inputs, rate = zone.inputs, zone.inputs.tray_rate
    calm, stormy = inputs.storm.tray_rates(rate) if inputs.storm else (rate, rate)
    return replace(zone, inputs=inputs.while_at(np.where(conditions.regime[:, None], stormy, calm)))


class _Given(Supply):
    """A supply whose levels do not follow from its zone's inputs, but are given for its `rows`."""

    def __init__(
        self, zone: Zone, solver: Solver, levels_in: Callable[[Ints], Levels], rows: Ints
    ) -> None:
        super().__init__(zone, solver)
        self._levels_in, self._rows = levels_in, rows

    @cached_property
    def _solved(self) -> Levels:
        return self._levels_in(self._rows)

    def _apart(self, cells: Ints) -> Supply:
        return _Given(self.zone.take(cells), self.solver, self._levels_in, self._rows[cells])


class _View(Supply):
    """Some or all of the cells of another supply, whose solution it shares."""

    def __init__(self, whole: Supply, zone: Zone, cells: Ints | None) -> None:
        super().__init__(zone, whole.solver)
        self._whole, self._cells = whole, cells

    @cached_property
    def by_size(self) -> dict[int, Supply]:
        return {
            racks: _View(own, replace(self.zone, own_racks=racks), self._cells)
            for racks, own in self._whole.by_size.items()
        }

    @cached_property
    def mean_down(self) -> Floats:
        return self._whole.mean_down if self._cells is None else self._whole.mean_down[self._cells]

    @cached_property
    def levels(self) -> tuple[Level, ...]:
        cells = self._cells
        return tuple(level if cells is None else level.take(cells) for level in self._whole.levels)

    @cached_property
    def down(self) -> Floats:
        return self._whole.down if self._cells is None else self._whole.down[self._cells]

    @cached_property
    def by_phase(self) -> tuple[Supply, ...]:
        phases = (supply.in_groups(self.zone.group_blocks) for supply in self._whole.by_phase)
        return tuple(phases) if self._cells is None else super().by_phase

    @cached_property
    def by_condition(self) -> tuple[Conditions, Supply]:
        conditions, each = self._whole.by_condition
        if self._cells is not None:
            conditions, rows = conditions.take(self._cells)
            each = each.take(rows)
        return conditions, each.in_groups(self.zone.group_blocks)

    def log_covered(self, reserves: Ints, cells: Ints | None = None) -> Floats:
        if self._cells is not None:
            cells = self._cells if cells is None else self._cells[cells]
        return self._whole.log_covered(reserves, cells)
