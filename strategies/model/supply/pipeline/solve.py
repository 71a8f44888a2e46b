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
    late_crews,
    late_queue,
    outages,
    steady,
    stock,
    storm_queue,
    swamped,
)
from strategies.model.supply.pipeline.correction import corrected_backlog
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
            if queues_at_each_wait(self.zone):
                return _with_late_queues(at_hand, level(out), out, queued > 0, excess)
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


def _with_late_queues(
    at_hand: Levels, level: Level, out: Floats, late: Floats, excess: Floats
) -> Levels:
    """The levels with parts at hand, with another queue in the conditions where parts are late."""
    assert at_hand.queued is not None and at_hand.queued_down is not None
    away = sum(each.rate * each.mttr_h for each in at_hand.chains if not each.racks)
    queued = np.maximum(out - (1 - out) * away, 0)
    down = outages.beta_binomial(level.count, queued.ravel(), excess.ravel(), _RAREST)
    rate = np.where(late, queued / (1 - queued) / level.mttr_h, at_hand.queued.rate)
    mttr_h = np.where(late, level.mttr_h, at_hand.queued.mttr_h)
    return replace(
        at_hand,
        queued=replace(at_hand.queued, rate=rate, mttr_h=mttr_h),
        queued_down=np.where(late, down, at_hand.queued_down),
    )


def solve(zone: Zone) -> Solution:
    """The conditions of each of a list of cells."""
    if late_queue.applies(zone):
        cells = list(cell.with_parts_at_hand(zone))
        away = np.array(list(map(late_queue.odds_away, cells)))
        tables = list(map(late_queue.table_of, cells, cell.shelves_of(zone)))
        return side_by_side(zone, tables, away / (1 + away))
    tables, steady_out = tables_with_parts_at_hand(zone), None
    if not (zone.follows_history or zone.inputs.storm):
        steady_out = np.array([table[OUT, 0] for table in tables])
    if zone.inputs.stock:
        tables = _followed_with_stock(zone) if zone.follows_history else _with_stock(zone, tables)
    return side_by_side(zone, tables, steady_out)


def _followed_with_stock(zone: Zone) -> list[Floats]:
    tables = []
    for repairs, shelf in zip(cell.repairs_of(zone), cell.shelves_of(zone), strict=True):
        both = cell.at_each_node(repairs, shelf)
        table = joining.flattened(shelf, cell.backlog_of(repairs, shelf), both)
        if repairs.spares and repairs.crews and not late_crews.applies(repairs):
            at_hand = courses.table_of(repairs._replace(load=1.0))
            table = swamped.bounded(shelf, table, at_hand, zone.blocks)
        tables.append(table)
    return tables


def _with_stock(zone: Zone, tables: list[Floats]) -> list[Floats]:
    """For cells whose history is not followed, from their tables with parts at hand."""
    shelves, found = cell.shelves_of(zone), backlogs(zone, tables)
    if not queues_at_each_wait(zone):
        return list(map(joining.with_backlog, shelves, tables, found))
    unqueued, joined = steady.tables_of(_with_no_queue(zone)), []
    for repairs, shelf, table, free, backlog in zip(
        cell.with_parts_at_hand(zone), shelves, tables, unqueued, found, strict=True
    ):
        both = joining.at_each_node(shelf, free, backlog)
        late_crews.add_queue(repairs, shelf, backlog, table, both)
        joined.append(joining.flattened(shelf, backlog, both))
    return joined


def backlog_of(zone: Zone) -> stock.Backlog:
    """The backorders of a single cell."""
    return backlogs(zone, tables_with_parts_at_hand(zone))[0]


def mean_courses(zone: Zone) -> tuple[late_crews.Pair, late_crews.Pair]:
    """`late_crews.mean_courses`, for a single cell that `queues_at_each_wait`."""
    (repairs,), (shelf,) = cell.with_parts_at_hand(zone), cell.shelves_of(zone)
    return late_crews.mean_courses(repairs, shelf, backlog_of(zone))


def queues_at_each_wait(zone: Zone) -> bool:
    """Whether `late_crews` solves the zone's first cell."""
    possible = zone.inputs.stock and zone.spare_trays and zone.tickets_may_wait
    return bool(possible) and late_crews.applies(next(cell.with_parts_at_hand(zone)))


def _with_no_queue(zone: Zone) -> Zone:
    return zone.with_inputs(zone.inputs.with_crews(None))


def backlogs(zone: Zone, tables: list[Floats]) -> list[stock.Backlog]:
    """Each cell's backorders, given its table with parts at hand."""
    if zone.follows_history:
        return list(map(cell.backlog_of, cell.repairs_of(zone), cell.shelves_of(zone)))
    if late_queue.applies(zone):
        return list(
            map(late_queue.backlog_of, cell.with_parts_at_hand(zone), cell.shelves_of(zone))
        )
    shelves, unequal = list(cell.shelves_of(zone)), zone.inputs.cluster.unequal
    if queues_at_each_wait(zone):
        free, tables = _with_no_queue(zone), steady.tables_of(_with_no_queue(zone))
        known = map(joining.scaled_for, cell.shelves_of(free), tables, backlogs(free, tables))
        cells = cell.with_parts_at_hand(zone)
        return list(map(late_crews.backlog_of, cells, shelves, tables, known))
    if zone.tickets_may_wait and unequal:
        tables = steady.site_tables_of(zone)
    found = list(map(corrected_backlog, shelves, tables))
    return list(map(joining.scaled_for, shelves, tables, found)) if unequal else found


def side_by_side(zone: Zone, tables: list[Floats], steady_out: Floats | None = None) -> Solution:
    """One table for each of the zone's cells, joined."""
    cells = np.repeat(np.arange(len(tables)), [table.shape[1] for table in tables])
    return Solution(zone=zone, cell=cells, table=np.hstack(tables), steady_out=steady_out)


def tables_with_parts_at_hand(zone: Zone) -> list[Floats]:
    """Each cell's table of `outages` if the stock never ran out."""
    if zone.follows_history:
        return [courses.table_of(repairs) for repairs in cell.repairs_of(zone)]
    return steady.tables_of(zone)
