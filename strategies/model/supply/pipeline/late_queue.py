"""Late parts and a queue for crews, for blocks with no spare trays, working hours or storms.

If every part is equally late, a zone is a closed product-form network. To the crews, the wait for a
part is only more time between a block's tickets, as tests and automatic repairs are. Times are
measured in a block's mean times between failures.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from strategies.arrays import Floats
from strategies.model.supply import product_form
from strategies.model.supply.levels import Level, Levels
from strategies.model.supply.pipeline import late_parts, outages, stock
from strategies.model.supply.pipeline.courses import Repairs
from strategies.model.supply.pipeline.orders import Shelf
from strategies.model.zone import Zone

_RAREST = 1e-20


def applies(zone: Zone) -> bool:
    plain = not (zone.spare_trays or zone.follows_history)
    return plain and zone.inputs.stock is not None and zone.tickets_may_wait


def backlog_of(repairs: Repairs, shelf: Shelf) -> stock.Backlog:
    """The site's backorders."""
    bare = _with_no_stock(repairs._replace(blocks=shelf.blocks), shelf._replace(trays_held=0))
    return stock.backlog_of(shelf, stock.with_stock(shelf, bare))


@lru_cache(maxsize=8)
def _with_no_stock(repairs: Repairs, shelf: Shelf) -> stock.ConstantWaits:
    """At each wait, a visit lasts as long as the site's queues then make it."""
    late, sizes = shelf.block.needing * stock.WAITS, repairs.site or (repairs.blocks,)
    tickets = {n: _lengths(repairs._replace(blocks=n), late) @ np.arange(n + 1) for n in set(sizes)}
    queued, away = sum(tickets[n] for n in sizes) / sum(sizes), odds_away(repairs)
    visits = (away + (1 + away + late) * queued / (1 - queued + 1e-12)) / shelf.block.ticketed
    waits = np.array([stock.WAITS] * 2)
    found = late_parts.outcomes(shelf.block, np.broadcast_to(visits, (2, *waits.shape)), waits)
    return stock.tabulated(shelf, np.array([visits[0], 0, visits[0], visits[0]]), found)


def table_of(repairs: Repairs, shelf: Shelf) -> Floats:
    """A table of `outages`, with a condition for each wait. `QUEUED` has all the tickets."""
    late, weight = _late_parts(repairs, shelf)
    table = np.zeros((outages.ROWS, len(late)))
    queued = _lengths(repairs, late) @ np.arange(repairs.blocks + 1) / repairs.blocks
    odds = odds_away(repairs) + late
    table[outages.OUT] = (queued + odds) / (1 + odds)
    table[outages.FLOW] = repairs.trays * repairs.calm_rate * (1 - table[outages.OUT])
    table[outages.QUEUED], table[outages.WEIGHT] = queued, weight
    return table


def mean_lengths(repairs: Repairs, shelf: Shelf) -> Floats:
    """P(n tickets have their parts and need a crew) over all time, for n from 0."""
    late, weight = _late_parts(repairs, shelf)
    return np.asarray(weight @ _lengths(repairs, late))


def odds_away(repairs: Repairs) -> float:
    """A block's time in tests and in automatic repairs, over the time for which it runs."""
    share = repairs.automatic_share
    away_h = share * repairs.automatic_h + (1 - share) * repairs.tests_h
    return repairs.trays * repairs.calm_rate * away_h


def _late_parts(repairs: Repairs, shelf: Shelf) -> tuple[Floats, Floats]:
    """A failure's mean wait for a part in each condition, and the condition's share of the time."""
    (nodes,) = backlog_of(repairs, shelf).nodes
    wait, weight = nodes[[stock.WAIT, stock.CHANCE]].compress(nodes[stock.CHANCE] > 0, axis=1)
    return shelf.block.needing * wait, weight / weight.sum()


def _lengths(repairs: Repairs, late: Floats) -> Floats:
    """P(n tickets) in the zone's finite-source queue, with a row for each mean wait."""
    raised = repairs.trays * repairs.calm_rate * (1 - repairs.automatic_share)
    rate, work_h = raised / (1 + odds_away(repairs) + late[:, None]), np.full(1, repairs.work_h)
    level = Level(count=repairs.blocks, rate=rate, mttr_h=work_h, crews=repairs.crews)
    return product_form.distributions(Levels(chains=(level,)), len(late), _RAREST)
