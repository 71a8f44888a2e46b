"""One block's chance of having a crew, given the weather and the orders outstanding. Compiled.

A zone's other blocks are like this one, so its chances give the length of the zone's queue. The
closure is that of `queueing`, and blocks that are out go first.
"""

from __future__ import annotations

from strategies.arrays import Floats
from strategies.jit import inner, inner_loops
from strategies.model.supply.pipeline import queue_places
from strategies.model.supply.pipeline.claims import FAILURE, ROUTINE, TESTS, URGENT, ClaimChain
from strategies.model.supply.pipeline.late_batch import BATCH, INDEPENDENT
from strategies.model.supply.pipeline.orders import Shelf
from strategies.model.supply.pipeline.queueing import crews_at_work

_URGENT_WAIT, ROUTINE_WAIT, _EXCESS, WAITING, TABLES = range(5)
"""A queue is tables by regime and point: each kind of ticket's wait for a crew, in units of its
time with one; the excess variance of the tickets; and the tickets per block that wait."""
_HASTE = 0.5


@inner_loops
def set_speeds(shelf: Shelf, queue: Floats, rates: Floats) -> None:
    """Set the rates of the crews' work. An `independent` visit is one stage, tests and all."""
    work_h, tests_h, _ = shelf.visits
    with_crew = work_h / (work_h + tests_h) if shelf.block.discipline == INDEPENDENT else 1.0
    for regime in range(2):
        for at in range(rates.shape[2]):
            point, waits = rates[:, regime, at], queue[:, regime, at]
            point[URGENT] = point[TESTS] / (1 + waits[_URGENT_WAIT])
            point[ROUTINE] = point[TESTS] / (1 + with_crew * waits[ROUTINE_WAIT])


@inner_loops
def update(
    shelf: Shelf,
    work_h: float,
    chain: ClaimChain,
    rates: Floats,
    chances: Floats,
    queue: Floats,
    work: Floats,
) -> None:
    """Find the waits afresh from a block's chances. A ticket holds a crew for `work_h`."""
    block, blocks = shelf.block, shelf.site_blocks / shelf.zones
    most = blocks * (block.spares if block.discipline == INDEPENDENT else 1)
    slowing = block.trays * block.ticketed / (1 + block.spares * (block.discipline != BATCH))
    crews = shelf.capacity * work_h
    for regime in range(2):
        for at in range(rates.shape[2]):
            point, waits = rates[:, regime, at], queue[:, regime, at]
            urgent = routine = 1e-100
            for state in range(len(chances)):
                chance = blocks * shelf.visits.work_h * chances[state, regime, at]
                urgent += chance * chain.leaving[state, URGENT]
                routine += chance * chain.leaving[state, ROUTINE]
            routine *= point[ROUTINE] / point[TESTS] * (1 + waits[ROUTINE_WAIT])
            tickets, excess = urgent + routine, max(waits[_EXCESS], 0.0)
            served, slope = _served(tickets, most, excess, crews)
            first = _served(urgent, most, excess * (urgent / tickets) ** 2, crews)[0]
            left = max(served * tickets - first * urgent, 1e-6 * served * tickets)
            # A queue that swamps the crews would grow only slowly from sweep to sweep.
            haste = 1 + _HASTE * (1 - slope / served)
            for kind, length in enumerate((1 / first, routine / left)):
                waits[kind] = max(
                    (1 + waits[kind]) * (length / (1 + waits[kind])) ** haste - 1, 0.0
                )
            waits[WAITING] = tickets * (1 - served) / blocks
            work[queue_places.INFLOW, regime, at] = (
                2 * (served - slope) / work_h * _variance(tickets, most)
            )
            work[queue_places.LEAVING, regime, at] = 2 * (slope / work_h + slowing * point[FAILURE])
    queue_places.solve_points(rates, work, queue[_EXCESS])


@inner
def _variance(tickets: float, most: float) -> float:
    """Of independent blocks."""
    return tickets * max(1 - tickets / most, 0.05)


@inner
def _served(tickets: float, most: float, excess: float, crews: float) -> tuple[float, float]:
    """`crews_at_work`, for a number of crews that need not be whole."""
    fewer, variance = max(int(crews), 1), _variance(tickets, most) + excess
    served, slope = crews_at_work(tickets, variance, fewer)
    if served < 1 and crews > fewer + 1e-9:
        more, steeper = crews_at_work(tickets, variance, fewer + 1)
        return served + (crews - fewer) * (more - served), slope + (crews - fewer) * (
            steeper - slope
        )
    return served, slope
