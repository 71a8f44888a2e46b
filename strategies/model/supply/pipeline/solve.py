"""The conditions of a zone that has a repair pipeline, and the levels that hold in each."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.period import TINY
from strategies.model.supply.conditions import Conditions
from strategies.model.supply.levels import Level, Levels, domain_levels, levels_of
from strategies.model.supply.pipeline import (
    cell,
    courses,
    joining,
    late_queue,
    late_week,
    outages,
    steady,
    stock,
    storm_queue,
    swamped,
)
from strategies.model.supply.pipeline.correction import corrected_backlog
from strategies.model.supply.pipeline.orders import Shelf
from strategies.model.supply.pipeline.outages import EXCESS, FLOW, OUT, QUEUED, STORM, WEIGHT
from strategies.model.zone import Zone

_RAREST, _FEW_RETURNS = 1e-32, 1e-3


@dataclass(frozen=True, kw_only=True)
class Solution:
    """The tables of `outages` of a list of cells, side by side."""

    zone: Zone
    cell: Ints
    table: Floats
    steady_out: Floats | None
    """Where the stock is all that changes: each cell's chance of being out with no backlog,
    apart from any that its table has as `QUEUED`."""

    @property
    def conditions(self) -> Conditions:
        return Conditions(
            cell=self.cell,
            weight=self.table[WEIGHT, :, None],
            regime=self.table[STORM].astype(np.int64),
            chance_out=self.table[OUT, :, None],
        )

    def levels(self, rows: Ints) -> Levels:
        """What takes blocks down in some of the conditions."""
        cells, blocks = self.cell[rows], self.zone.blocks
        out, queued, excess, flow = self.table[:, rows, None][[OUT, QUEUED, EXCESS, FLOW]]
        out = np.minimum(out, 1 - 1e-12)
        # A job in groups also stops when a block comes back, which is mostly after a storm. The
        # conditions are too coarse for a morning's rush, so with working hours returns stay even.
        if self.zone.inputs.needs.runs_in_groups and not self.zone.inputs.week:
            flow = np.maximum(flow + self.table[outages.CLEARING, rows, None], _FEW_RETURNS * flow)
        repair_h = np.maximum(out, TINY**2) / np.maximum(flow, TINY**2)

        def level(chance: Floats) -> Level:
            return Level(count=blocks, rate=chance / (1 - chance) / repair_h, mttr_h=repair_h)

        if self.steady_out is not None:  # The steady chains stay whole, and late parts add a level.
            at_hand, before = levels_of(self.zone).take(cells), self.steady_out[cells, None]
            even = (out - queued) / np.maximum(1 - queued, 1e-12)
            late = np.clip((even - before) / (1 - before), 0, 1 - 1e-12)
            last = len(at_hand.chains) - (at_hand.queued is None)
            others, tickets = at_hand.chains[:last], at_hand.chains[last:]
            if late_queue.applies(self.zone):  # A block that waits for a part raises no ticket.
                tickets = tuple(replace(each, rate=each.rate * (1 - late)) for each in tickets)
            return replace(at_hand, chains=(*others, level(late), *tickets))
        domains = tuple(domain.take(cells) for domain in domain_levels(self.zone))
        shape = self.table[outages.SHAPE, rows].astype(np.int64)
        if not (excess.any() or shape.any()):
            return Levels(chains=(*domains, level(out)))
        queued = np.minimum(queued, out)
        even = (out - queued) / (1 - queued)
        uneven = outages.beta_binomial(
            blocks, queued.ravel(), (excess / (1 - even) ** 2).ravel(), _RAREST
        )
        for index in np.unique(cells[shape > 0]):
            shapes = courses.course_of(*cell.repairs_of(self.zone.take(index[None]))).shapes
            assert shapes is not None
            known = np.flatnonzero((cells == index) & (shape > 0))
            uneven[known] = 0
            uneven[known, : shapes.shape[1]] = shapes[shape[known] - 1]
        if self.zone.inputs.storm and not self.zone.spare_trays:
            self._stretch(uneven, rows)
        return Levels(chains=(*domains, level(even)), queued=level(queued), queued_down=uneven)

    def _stretch(self, queues: Floats, rows: Ints) -> None:
        """Give the queues of some of the conditions their true shape."""
        cells = np.unique(self.cell[rows])
        for index, repairs in zip(cells, cell.repairs_of(self.zone.take(cells)), strict=True):
            if (stretches := courses.stretches_of(repairs)) is None:
                continue
            for regime, stretch in enumerate(stretches):
                own = (self.cell[rows] == index) & (self.table[STORM, rows] == regime)
                queues[own] = storm_queue.stretched(queues[own], stretch)


def solve(zone: Zone) -> Solution:
    """The conditions of each of a list of cells."""
    if late_queue.applies(zone):
        cells = list(cell.with_parts_at_hand(zone))
        away = np.array(list(map(late_queue.odds_away, cells)))
        tables = list(map(late_queue.table_of, cells, cell.shelves_of(zone)))
        return side_by_side(zone, tables, away / (1 + away))
    zone = steady.relieved(zone)
    tables, steady_out = tables_with_parts_at_hand(zone), None
    if not (zone.follows_history or zone.inputs.storm):
        steady_out = np.array([table[OUT, 0] for table in tables])
    if zone.inputs.stock:
        shelves, found = list(cell.shelves_of(zone)), backlogs(zone, tables)
        each = zip(shelves, tables, found, _round_the_week(zone, shelves, found), strict=True)
        tables = [joining.with_backlog(*parts) for parts in each]
        if zone.follows_history and zone.spare_trays and zone.tickets_may_wait:
            full = map(courses.table_of, cell.with_parts_at_hand(zone))
            tables = [
                swamped.bounded(shelf, table, at_hand, zone.blocks)
                for shelf, table, at_hand in zip(cell.shelves_of(zone), tables, full, strict=True)
            ]
    return side_by_side(zone, tables, steady_out)


def _round_the_week(
    zone: Zone, shelves: list[Shelf], found: list[stock.Backlog]
) -> list[late_week.Weekly | None]:
    if not zone.inputs.week:
        return [None] * len(shelves)
    return list(map(late_week.in_table, cell.repairs_of(zone), shelves, found))


def backlogs(zone: Zone, tables: list[Floats]) -> list[stock.Backlog]:
    """Each cell's backorders, given its table with parts at hand."""
    if zone.follows_history:
        return list(map(cell.backlog_of, cell.repairs_of(zone), cell.shelves_of(zone)))
    if late_queue.applies(zone):
        return list(
            map(late_queue.backlog_of, cell.with_parts_at_hand(zone), cell.shelves_of(zone))
        )
    shelves, inputs = list(cell.shelves_of(zone)), zone.inputs
    if zone.tickets_may_wait and inputs.cluster.unequal:
        tables = steady.site_tables_of(zone)
    full = tables
    if inputs.ticket_load is not None:
        full = steady.site_tables_of(zone.with_inputs(replace(inputs, ticket_load=None)))
    each = zip(shelves, tables, full, strict=True)
    found = [corrected_backlog(shelf, table, at_full_load=own) for shelf, table, own in each]
    return (
        list(map(joining.scaled_for, shelves, tables, found))
        if zone.inputs.cluster.unequal
        else found
    )


def side_by_side(zone: Zone, tables: list[Floats], steady_out: Floats | None = None) -> Solution:
    """One table for each of the zone's cells, joined."""
    cells = np.repeat(np.arange(len(tables)), [table.shape[1] for table in tables])
    return Solution(zone=zone, cell=cells, table=np.hstack(tables), steady_out=steady_out)


def tables_with_parts_at_hand(zone: Zone) -> list[Floats]:
    """Each cell's table of `outages` if the stock never ran out."""
    if zone.follows_history:
        return [courses.table_of(repairs) for repairs in cell.repairs_of(zone)]
    return steady.tables_of(zone)
