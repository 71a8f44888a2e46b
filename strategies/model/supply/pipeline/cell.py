"""One cell's numbers, turned into what the compiled code takes, and its backlog of parts."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import lru_cache, partial

import numpy as np

from strategies.arrays import Floats
from strategies.model.supply.pipeline import (
    joining,
    late_batch,
    late_crews,
    late_trays,
    late_week,
    one_block,
    outages,
    series,
    stock,
    wandering,
)
from strategies.model.supply.pipeline.claims import Visits
from strategies.model.supply.pipeline.correction import corrected_backlog, lagging_sound
from strategies.model.supply.pipeline.courses import Repairs, repair_h_of, table_of
from strategies.model.supply.pipeline.orders import Shelf
from strategies.model.supply.pipeline.surroundings import Stretch
from strategies.model.zone import Zone

_LEAST_RATE = 1e-30
_SLIGHT_RELIEF, _SLIGHT_IF_KNOWN = 0.95, 0.995
"""Late parts that leave crews more of their work than this are taken to leave all of it, so that
all stocks that are nearly enough share one solution of the queue. The second is for blocks with no
spare trays and no storms, whose work is known closely enough for a few percent to matter."""
_DISCIPLINES = {
    "batch": late_batch.BATCH,
    "single": late_batch.SINGLE,
    "independent": late_batch.INDEPENDENT,
}


def repairs_of(zone: Zone) -> Iterator[Repairs]:
    """The numbers of each of a list of cells, with the load that late parts leave to the crews."""
    if not (zone.inputs.stock and zone.tickets_may_wait and zone.follows_history):
        yield from with_parts_at_hand(zone)
        return
    for repairs, shelf in zip(with_parts_at_hand(zone), shelves_of(zone), strict=True):
        if late_crews.applies(repairs):
            yield repairs
            continue
        visits = _visits_left(repairs._replace(blocks=shelf.blocks), shelf)
        slight = _SLIGHT_RELIEF if repairs.storm_share or repairs.spares else _SLIGHT_IF_KNOWN
        yield repairs._replace(load=min(visits / slight, 1.0))


@lru_cache(maxsize=2048)
def _visits_left(repairs: Repairs, shelf: Shelf) -> float:
    """The share of the crews' work that late parts leave."""
    table = _site_table(repairs)
    if not repairs.spares:
        # The wait for parts takes the place of a queue for crews, for as long as any is left.
        queued, unqueued = (
            stock.backlog_of(shelf, stock.constant_waits(shelf, each)).visits
            for each in (table, _unqueued_table(repairs))
        )
        return min(queued, max(unqueued, 2 - 1 / max(queued, 0.5)))
    # A queue for crews also lets a `batch` visit mend more trays, so the blocks are taken with no
    # queue. But one that is long enough to keep blocks out lowers the demand for parts.
    steady = stock.constant_waits(shelf._replace(capacity=math.inf), _unqueued_table(repairs))
    most_sound = stock.sound_with_parts_at_hand(shelf, table)
    return stock.backlog_of(shelf, steady, np.minimum(steady.sound, most_sound[:, None])).visits


@lru_cache(maxsize=2048)
def backlog_of(repairs: Repairs, shelf: Shelf) -> stock.Backlog:
    """The backorders of a cell whose history is followed."""
    if repairs.site and repairs.blocks != shelf.blocks:  # All zones share the largest one's.
        return backlog_of(repairs._replace(blocks=shelf.blocks), shelf)
    if late_crews.applies(repairs):
        free, ample = _with_no_queue(repairs, shelf)
        known = joining.scaled_for(ample, table_of(free), backlog_of(free, ample))
        return late_crews.backlog_of(repairs, shelf, table_of(free), known)
    table, full = _site_table(repairs), repairs._replace(load=1.0)
    unqueued = _unqueued_table(repairs) if repairs.crews and repairs.spares else None
    stretch = partial(_stretch, full, shelf)
    backlog = corrected_backlog(shelf, table, stretch, _site_table(full), unqueued)
    if repairs.load < 1 and not repairs.spares:
        visits = _visits_left(full, shelf)
        backlog = backlog._replace(uncounted=(1 - visits / repairs.load) / (1 - visits))
    if late_week.applies(repairs, shelf.block):
        return wandering.scaled(shelf, table, backlog)
    return joining.scaled_for(shelf, table, backlog) if repairs.site else backlog


def at_each_node(repairs: Repairs, shelf: Shelf) -> Floats:
    """The outages of a cell whose history is followed, by condition and by node of its backlog."""
    backlog, table = backlog_of(repairs, shelf), table_of(repairs)
    if not late_crews.applies(repairs):
        weekly = late_week.in_table(repairs, shelf, backlog)
        return joining.at_each_node(shelf, table, backlog, weekly)
    free, ample = _with_no_queue(repairs, shelf)
    both = joining.at_each_node(
        ample, table_of(free), backlog, late_week.in_table(free, ample, backlog)
    )
    late_crews.add_queue(repairs, shelf, backlog, table, both)
    return both


def _with_no_queue(repairs: Repairs, shelf: Shelf) -> tuple[Repairs, Shelf]:
    free = repairs._replace(blocks=shelf.blocks, crews=None, site=())
    return free, shelf._replace(capacity=math.inf)


def shielded_tickets(repairs: Repairs, shelf: Shelf) -> float:
    """The mean tickets of a zone's queues in storms that an empty shelf keeps from the crews."""
    if not shelf.storm_share:
        return 0.0
    table = table_of(repairs)
    sound = lagging_sound(shelf, table, stock.constant_waits(shelf, table))
    left = series.rush_left(shelf, sound, stock.sound_with_parts_at_hand(shelf, table))
    return max(float(table[outages.SURGE] @ table[outages.WEIGHT]), 0) * repairs.blocks * (1 - left)


def _unqueued_table(repairs: Repairs) -> Floats:
    return table_of(repairs._replace(crews=None, site=(), load=1.0))


def _site_table(repairs: Repairs) -> Floats:
    if not repairs.site:
        return table_of(repairs)
    tables = [table_of(repairs._replace(blocks=blocks)) for blocks in repairs.site]
    return stock.of_whole_site(tables, repairs.site)


def _stretch(repairs: Repairs, shelf: Shelf) -> Stretch:
    if not repairs.week:
        return Stretch()
    unqueued = _unqueued_table(repairs)
    means = unqueued[[outages.OUT, outages.DAMAGED]] @ unqueued[outages.WEIGHT]
    return one_block.stretch_for(shelf, *means.tolist())


def with_parts_at_hand(zone: Zone) -> Iterator[Repairs]:
    """The numbers of each of a list of cells, with the crews' whole load."""
    inputs, storm = zone.inputs, zone.inputs.storm
    weather = [inputs.tray_rate, inputs.tray_rate, np.zeros(1), np.full(1, np.inf)]
    if storm:
        weather = [
            *storm.tray_rates(inputs.tray_rate),
            storm.share,
            storm.lasts_h * (1 - storm.share),
        ]
    stages = inputs.work_h, inputs.tests_h, inputs.automatic_share, inputs.automatic_mttr_h
    crews = inputs.crews if zone.tickets_may_wait else None
    # With no queue, a block fares the same in a zone of any size, so all sizes share one solution.
    blocks = zone.blocks if crews else zone.most_blocks
    # With one spare tray, a second failure takes the block out before the discipline can matter.
    discipline = inputs.discipline if zone.spare_trays > 1 else "batch"
    shape = zone.zones, blocks, zone.trays, zone.spare_trays, discipline
    site = tuple(zone.blocks_by_zone.tolist()) if crews and inputs.cluster.unequal else ()
    lead = inputs.stock.lead_h if inputs.stock and storm else np.full(1, np.inf)
    for calm, stormy, share, regime_h, *times in rows_of(zone, *weather, *stages, lead):
        if not (share > 0 and stormy > calm):
            stormy, share, regime_h = calm, 0.0, math.inf
        rates = max(calm, _LEAST_RATE), max(stormy, _LEAST_RATE)
        work_h, tests_h, quick, quick_h, lead_h = times
        lengths = work_h, tests_h, quick, quick_h, lead_h
        yield Repairs(*shape, crews, inputs.week, *rates, share, regime_h, *lengths, site)


def rows_of(zone: Zone, *columns: Floats) -> list[list[float]]:
    """Some inputs of a list of cells, as plain numbers with a row for each cell."""
    table = np.empty((zone.inputs.size, len(columns)))
    for index, column in enumerate(columns):
        table[:, index] = column.ravel()
    rows: list[list[float]] = table.tolist()
    return rows


def shelves_of(zone: Zone) -> Iterator[Shelf]:
    """The stock of each of a list of cells."""
    held = zone.inputs.stock
    assert held is not None
    rows = rows_of(zone, held.trays, held.lead_h, held.share)
    for repairs, (trays, lead_h, share) in zip(with_parts_at_hand(zone), rows, strict=True):
        followed = repairs.discipline == "batch" or repairs.spares <= late_trays.MOST_SPARES
        timed = repairs.spares > 0 and repairs.automatic_share > 0 and followed
        yield Shelf(
            trays_held=round(trays),
            lead_h=lead_h,
            zones=repairs.zones,
            blocks=zone.most_blocks,
            site_blocks=zone.site_blocks,
            block=late_batch.Block(
                trays=repairs.trays,
                spares=repairs.spares,
                discipline=_DISCIPLINES[repairs.discipline],
                needing=max(share * (1 - repairs.automatic_share), _LEAST_RATE),
                ticketed=max(1.0 - repairs.automatic_share, 1e-6),
                automatic=timed * repairs.trays * repairs.calm_rate * repairs.automatic_h,
            ),
            calm_rate=repairs.calm_rate,
            storm_rate=repairs.storm_rate,
            storm_share=repairs.storm_share,
            regime_h=repairs.regime_h if repairs.storm_share else 1.0,
            visits=Visits(
                repair_h_of(repairs) - repairs.tests_h, repairs.tests_h, repairs.automatic_h
            ),
            capacity=(repairs.crews or math.inf)
            * (repairs.week.share if repairs.week else 1.0)
            / repairs.work_h,
        )
