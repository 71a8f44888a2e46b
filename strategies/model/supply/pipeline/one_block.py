"""One block followed together with the weather, the site's orders and its own place in the queue.

`stock` takes each wait for parts as constant. A real one grows in a storm and shrinks after it, a
block's own claims are part of it, and it keeps tickets out of the queue for crews. This chain has
all of that. It gives the mean outages and the demand for parts, but says nothing of how blocks go
out together.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from strategies.arrays import Floats
from strategies.jit import compiled, inner_loops
from strategies.model.supply.pipeline import block_crews, earlier_claims, queue_places, surroundings
from strategies.model.supply.pipeline.claims import AUTOMATIC, FAILURE, ClaimChain, claim_chain
from strategies.model.supply.pipeline.late_batch import BATCH, INDEPENDENT, Block
from strategies.model.supply.pipeline.orders import SMALL_SITE, Shelf, steady_orders
from strategies.model.supply.pipeline.surroundings import Grid, Stretch

MOST_PLACES = 48
"""A queue that can grow longer is followed in steps of several claims."""
_STEPS_IN_CALM, _FINEST = 40, 192
"""Steps must be small beside the orders of calm weather, so violent storms get more places."""
_STEPS_IN_PEAK, _SETTLING = 2.5, 4.0
"""The steps in a standard deviation of the calm's orders, and the lead times that those take to
settle after a storm."""
_FITS = 4
_SETTLED, _MOST_SWEEPS = 0.01, 60
"""The crews' queue starts empty, and one that storms swamp takes many sweeps to grow. They go on
until one changes the length of a visit by less than this share, or up to this number."""
_ROUNDS, _MORE_ROUNDS, _MOST_ROUNDS, _MOST_IN_ROUND = 6, 3, 60, 20
"""The smaller a site is, the more rounds it takes to settle. They must not depend on the crews:
what is left unsettled can outweigh a crew, and would make fewer of them look better. The last
figure limits the sweeps of one round."""
_RAREST_ORDERS, _MOST_STOCKED = 1e-6, 6
"""The grid leaves out the fewest orders, up to this chance. It has at most this many points with no
backorders for each place."""

SOUND, OUT, WAITING = range(3)
"""A block's figures: the share of its trays that can fail, its chance of being out, and its tickets
that wait for a crew."""


class Followed(NamedTuple):
    sound: Floats
    """The figure `SOUND` in each regime, at each number of orders."""
    means: Floats
    """Each figure's mean in each regime."""
    means_at_hand: Floats
    """The same for a block that has its parts at hand. The grid's error in the two is alike."""
    backorders: Floats
    """Some numbers of them."""
    out: Floats
    """The figure `OUT` in each regime at each of those; and then the same with parts at hand."""


def follow(
    shelf: Shelf, stretch: Stretch, sound: Floats, orders: Floats, longest: float
) -> Followed:
    """Improve a guess at `Followed.sound` and its `orders`, for at most `longest` backorders.

    The orders depend on the block's chances and those on the orders, so each is found in turn.
    """
    places = int(min(max(longest * _fineness(shelf, orders), MOST_PLACES), _FINEST))
    step = max(longest / places, 1.0)
    places = places if step > 1 else int(longest)
    fewest = int(np.searchsorted(np.cumsum(orders.sum(axis=0)), _RAREST_ORDERS))
    likely = max(shelf.trays_held - fewest, 0) / step + 2
    stocked = min(shelf.trays_held / step, likely, _MOST_STOCKED * places)
    grid = Grid(step, shelf.trays_held - step * int(stocked) - (step - 1) / 2, int(stocked), places)
    late, at_hand = (_Block(shelf, stretch, grid, takes_part) for takes_part in (True, False))
    counts, points = (
        np.arange(sound.shape[1]),
        grid.lowest + step * np.arange(late.figures.shape[2]),
    )
    rounds = min(_ROUNDS + _MORE_ROUNDS * (SMALL_SITE // shelf.site_blocks), _MOST_ROUNDS)
    sweeps = _sweeps(shelf.block, longest / shelf.site_blocks, rounds)
    for _ in range(rounds):
        claims, before = shelf.most_claims * sound, orders
        found = late.settle(claims, orders, sweeps)[SOUND]
        sound = np.array([np.interp(counts, points, row) for row in found])
        orders = steady_orders(shelf, sound)
    at_hand.settle(claims, before, rounds * _sweeps(shelf.block, 0.0, rounds))
    weights = _weights(grid, orders)
    means, means_at_hand = ((block.figures * weights).sum(axis=2) for block in (late, at_hand))
    out = np.array([block.figures[OUT, :, grid.stocked :] for block in (late, at_hand)])
    return Followed(sound, means, means_at_hand, points[grid.stocked :] - shelf.trays_held, out)


def _sweeps(block: Block, backorders: float, rounds: int) -> int:
    """The sweeps in each round, for up to so many `backorders` a block.

    A sweep follows one visit. Many `independent` ones may be automatic for each ticket, and a block
    that is mended a tray at a time has many before it is whole again if several wait for parts.
    """
    if block.discipline == BATCH:
        return 1
    visits = 1 / block.ticketed if block.discipline == INDEPENDENT else 1.0
    waiting = block.spares * min(backorders, block.spares) / block.needing
    return min(math.ceil(visits + waiting / rounds), _MOST_IN_ROUND)


def _fineness(shelf: Shelf, orders: Floats) -> float:
    """The places that the grid needs for each order.

    A backlog that stands in calm weather settles into a narrow peak if storms are far apart. Wider
    steps would mix that peak with what follows a storm, when most blocks have just been mended.
    """
    usual = _STEPS_IN_CALM / (shelf.most_claims[0, 0] * shelf.lead_h)
    if not shelf.storm_share:
        return float(usual)
    calm, (begins, _) = orders[0] / orders[0].sum(), shelf.changes
    settled = calm[shelf.trays_held :].sum() * math.exp(-_SETTLING * begins * shelf.lead_h)
    return float(max(usual, _STEPS_IN_PEAK * settled / math.sqrt(1 + np.argmax(calm))))


class _Block:
    """A block's chances on one grid. One that takes no part in the orders has its parts at hand."""

    def __init__(self, shelf: Shelf, stretch: Stretch, grid: Grid, takes_part: bool) -> None:
        self.shelf, self.stretch, self.grid, self.takes_part = shelf, stretch, grid, takes_part
        self.chain = _chain(shelf, takes_part)
        states, tables = len(self.chain.failed), (2, grid.stocked + grid.places + 1)
        self.chances, self.queue = (
            np.zeros((states, *tables)),
            np.zeros((block_crews.TABLES, *tables)),
        )
        self.chances[self.chain.late == 0] = _steady(_any_stock(shelf), stretch.telling).T[
            ..., None
        ]
        self.places = np.zeros((states, 2, *(3 + grid.places * takes_part,) * 2))
        self.figures = np.zeros((WAITING + 1, *tables))

    def settle(self, claims: Floats, orders: Floats, sweeps: int) -> Floats:
        """Sweep, given the site's claims and orders. Returns the figures by regime and point."""
        fixed = self.shelf, self.stretch, self.grid, self.chain, self.takes_part
        _settle(*fixed, claims, orders, sweeps, self.chances, self.places, self.queue, self.figures)
        if self.takes_part and self.shelf.block.discipline != BATCH:
            self._allow_for_younger_claims()
        return self.figures

    def _allow_for_younger_claims(self) -> None:
        """Correct the figures by `earlier_claims`. A site of one block has no gaps between them."""
        shelf, (sound, out) = self.shelf, self.figures[[SOUND, OUT]]
        orders = self.grid.lowest + self.grid.step * np.arange(out.shape[1])
        per_block = (orders - shelf.trays_held) / shelf.site_blocks
        rate = shelf.block.trays * shelf.mean(np.array([shelf.calm_rate, shelf.storm_rate]))
        known, *errors = earlier_claims.errors(
            shelf.block, rate * self.stretch.mean * shelf.repair_h
        )
        odds, running = (
            np.interp(per_block, known, each) ** (1 - 1 / shelf.site_blocks) for each in errors
        )
        total = 1 + (odds - 1) * out
        self.figures[[SOUND, OUT]] = sound * running / total, out * odds / total


@compiled(nogil=True)
def _settle(
    shelf: Shelf,
    stretch: Stretch,
    grid: Grid,
    chain: ClaimChain,
    takes_part: bool,
    claims: Floats,
    orders: Floats,
    sweeps: int,
    chances: Floats,
    places: Floats,
    queue: Floats,
    figures: Floats,
) -> None:
    """Make that number of sweeps, and any more that the crews' queue needs."""
    rates = np.empty((surroundings.TABLES, 2, chances.shape[2]))
    work = np.empty((queue_places.WORK_TABLES, 2, chances.shape[2]))
    surroundings.fill(shelf, grid, stretch, claims, orders, takes_part, rates)
    queues, waits = shelf.capacity < math.inf, queue[block_crews.ROUTINE_WAIT]
    time, before = _weights(grid, orders), np.empty(waits.shape)
    shares = orders[0].sum(), orders[1].sum()
    for done in range(1, sweeps + _MOST_SWEEPS):
        for regime, at in np.ndindex(waits.shape):
            before[regime, at] = waits[regime, at]
        block_crews.set_speeds(shelf, queue, rates)
        queue_places.sweep(chain, grid, rates, chances, places, work)
        if queues:
            work_h = stretch.mean * shelf.visits.work_h
            block_crews.update(shelf, work_h, chain, rates, chances, queue, work)
        if done < sweeps:
            continue
        _set_figures(shelf, chain, chances, queue, figures)
        if not queues:
            break
        moved = all_out = 0.0
        for regime, at in np.ndindex(waits.shape):
            out = shares[regime] * time[regime, at] * figures[OUT, regime, at]
            moved += out * abs(math.log((1 + waits[regime, at]) / (1 + before[regime, at])))
            all_out += out
        if moved <= _SETTLED * all_out:
            break


@inner_loops
def _set_figures(
    shelf: Shelf, chain: ClaimChain, chances: Floats, queue: Floats, figures: Floats
) -> None:
    for regime in range(2):
        for at in range(figures.shape[2]):
            figures[SOUND, regime, at] = figures[OUT, regime, at] = 0.0
            figures[WAITING, regime, at] = queue[block_crews.WAITING, regime, at]
        for state, failed in enumerate(chain.failed):
            is_out = failed > shelf.block.spares
            figure, share = (OUT, 1.0) if is_out else (SOUND, 1 - failed / shelf.block.trays)
            for at in range(figures.shape[2]):
                figures[figure, regime, at] += share * chances[state, regime, at]


@compiled(nogil=True)
def _weights(grid: Grid, orders: Floats) -> Floats:
    """In each regime, the chance of each number of orders, shared between the points beside it."""
    last = grid.stocked + grid.places
    weights = np.zeros((2, last + 2))
    for regime in range(2):
        total = orders[regime].sum()
        for count in range(orders.shape[1]):
            place = min(max((count - grid.lowest) / grid.step, 0.0), last)
            chance, above = orders[regime, count] / total, place - int(place)
            weights[regime, int(place)] += chance * (1 - above)
            weights[regime, int(place) + 1] += chance * above
    return weights[:, :-1]


def stretch_for(shelf: Shelf, out: float, damaged: float) -> Stretch:
    """For a block's mean chances with parts at hand and unlimited crews."""
    return _fitted(_any_stock(shelf), out, damaged)


@lru_cache(maxsize=256)
def _fitted(shelf: Shelf, out: float, damaged: float) -> Stretch:
    """The odds of more than n failed trays go with a power n + 1 of the factor, so a few steps
    find it."""
    failed, factors = _chain(shelf, False).failed, []
    for most, chance in ((shelf.block.spares, out), (0, damaged)):
        factor = 1.0
        for _ in range(_FITS):
            chances = chance, shelf.mean(_steady(shelf, factor) @ (failed > most))
            wanted, found = (max(each, 1e-100) / max(1 - each, 1e-9) for each in chances)
            factor = min(max(factor * (wanted / found) ** (1 / (most + 1)), 1e-3), 1e3)
        factors.append(factor)
    return Stretch(*factors)


def _any_stock(shelf: Shelf) -> Shelf:
    """What is remembered of a block with its parts at hand is the same for any stock and crews."""
    return shelf._replace(trays_held=0, capacity=math.inf)


def _chain(shelf: Shelf, takes_part: bool) -> ClaimChain:
    block = shelf.block if takes_part else shelf.block._replace(needing=0.0)
    return claim_chain(block._replace(automatic=0.0), shelf.visits)


@lru_cache(maxsize=256)
def _steady(shelf: Shelf, factor: float) -> Floats:
    """The chances by regime and state, with parts at hand and tickets this many times as long."""
    chain, (begins, ends) = _chain(shelf, False), shelf.changes
    states = len(chain.failed)
    generator = np.kron([[-begins, begins], [ends, -ends]], np.eye(states))
    for regime, rate in enumerate((shelf.calm_rate, shelf.storm_rate)):
        speeds = np.full(AUTOMATIC + 1, 1 / factor)
        speeds[[FAILURE, AUTOMATIC]] = rate, 1
        source, target = regime * states + chain.source, regime * states + chain.target
        np.add.at(generator, (source, target), chain.rate * speeds[chain.driver])
        np.add.at(generator, (source, source), -chain.rate * speeds[chain.driver])
    # The chances in each regime add up to its share, which replaces one balance in each.
    generator[:, ::states], shares = np.repeat(np.eye(2), states, axis=0), np.zeros(2 * states)
    shares[::states] = ends / (begins + ends), begins / (begins + ends)
    found = np.maximum(np.linalg.solve(generator.T, shares), 0).reshape(2, states)
    return np.asarray(found / found.sum(axis=1, keepdims=True))
