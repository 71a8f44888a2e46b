"""One block's states, given the weather and the orders outstanding. Compiled.

A block with late claims also has the place of its last one in the queue. Its earlier ones are taken
as spread evenly ahead of that. The `surroundings` have the equations' rates, on a grid of orders.
"""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats
from strategies.jit import inner, inner_loops
from strategies.model.supply.pipeline.claims import (
    AUTOMATIC,
    CLAIM,
    EARLIER_PART,
    LAST_PART,
    ClaimChain,
)
from strategies.model.supply.pipeline.surroundings import (
    ABOVE,
    BELOW,
    CLAIMED,
    DELIVERED,
    OWN_CLAIM,
    SURPLUS,
    TURNED,
    Grid,
)

INFLOW, LEAVING, _CALM_ROW, _STORM_ROW, WORK_TABLES = range(5)
"""The tables of `work`: the flow into one state, and the rate of leaving it; and the two rows of a
2 × 2 inverse."""


@inner_loops
def sweep(
    chain: ClaimChain, grid: Grid, rates: Floats, chances: Floats, places: Floats, work: Floats
) -> None:
    """One pass of Gauss-Seidel over the states, each of which is solved over the whole grid.

    `chances` and `work` hold tables by regime and point. For each state and regime, `places` splits
    the chances by the number of backorders and by the last claim's place among them.
    """
    inflow, leaving, move = work[INFLOW], work[LEAVING], 0
    for state in range(len(chances)):
        for regime in range(2):
            own = leaving[regime]
            for at in range(len(own)):
                inflow[regime, at], own[at] = 0.0, rates[SURPLUS, regime, at]
            for driver in range(AUTOMATIC + 1):
                _add(own, chain.leaving[state, driver], rates[driver, regime], len(own))
            for backorders in range(grid.places + 1 if chain.late[state] else 0):
                places[state, regime, backorders, : backorders + 1] = 0.0
        while move < len(chain.target) and chain.target[move] == state:
            source, into = chain.source[move], places[state]
            for regime in range(2):
                before = chances[source, regime], places[source, regime]
                if chain.late[state]:
                    _add_to_places(chain, grid, move, rates, regime, *before, into[regime])
                else:
                    _add_to_points(chain, grid, move, rates, regime, *before, inflow[regime])
            move += 1
        if chain.late[state]:
            _solve_places(grid, chain.late[state], rates, work, places[state], chances[state])
        else:
            solve_points(rates, work, chances[state])
        for regime in range(2):
            for at in range(chances.shape[2]):
                chances[state, regime, at] = max(chances[state, regime, at], 0.0)
    for regime in range(2):
        total = inflow[regime]
        total[:] = 1e-300
        for state in range(len(chances)):
            _add(total, 1.0, chances[state, regime], len(total))
        for state in range(len(chances)):
            for at in range(len(total)):
                chances[state, regime, at] /= total[at]


@inner
def _add(total: Floats, factor: float, values: Floats, count: int) -> None:
    if factor:
        for at in range(count):
            total[at] += factor * values[at]


@inner
def _one_fewer(grid: Grid, chances: Floats, at: int) -> float:
    """The chance at one order fewer than a point, where any claim that led to it was made."""
    return float(chances[at] + (chances[max(at - 1, 0)] - chances[at]) / grid.step)


@inner_loops
def _add_to_points(
    chain: ClaimChain,
    grid: Grid,
    move: int,
    rates: Floats,
    regime: int,
    chances: Floats,
    places: Floats,
    inflow: Floats,
) -> None:
    """Add a move's flow into a state with no late claim, from its source's chances and places."""
    driver, rate = chain.driver[move], chain.rate[move]
    if driver == LAST_PART:
        for backorders in range(grid.places):
            at, lean = grid.stocked + backorders, _lean(grid, backorders)
            arrived = (1 + 2 * lean) * places[backorders + 1, 1]
            arrived -= lean * (places[backorders + 2, 1] + places[backorders + 2, 2])
            inflow[at] += rates[DELIVERED, regime, at] * arrived
            inflow[at] += _mismatch(grid, rates[:, regime, at], chances, backorders)
    elif driver == CLAIM:
        for at in range(grid.stocked + 1):
            inflow[at] += rate * rates[OWN_CLAIM, regime, at] * _one_fewer(grid, chances, at)
    else:
        speed = rates[driver, regime]
        for at in range(len(inflow)):
            inflow[at] += rate * speed[at] * chances[at]


@inner_loops
def _add_to_places(
    chain: ClaimChain,
    grid: Grid,
    move: int,
    rates: Floats,
    regime: int,
    chances: Floats,
    places: Floats,
    inflow: Floats,
) -> None:
    """The same for a state with late claims. A new one takes the last place."""
    driver, rate, late = chain.driver[move], chain.rate[move], chain.late[chain.source[move]]
    for backorders in range(1, grid.places + 1):
        at, into = grid.stocked + backorders, inflow[backorders]
        if driver == CLAIM:
            into[backorders] += rate * rates[OWN_CLAIM, regime, at] * _one_fewer(grid, chances, at)
        elif driver != EARLIER_PART:
            _add(into, rate * rates[driver, regime, at], places[backorders], backorders + 1)
        elif backorders < grid.places:
            lean, above, further = (
                _lean(grid, backorders),
                places[backorders + 1],
                places[backorders + 2],
            )
            for place in range(1, backorders + 1):
                once, twice = _earlier_shares(late, place, grid.step)
                met = (1 + 2 * lean) * once * above[place + 1] - lean * twice * further[place + 2]
                into[place] += rates[DELIVERED, regime, at] * met


@inner
def _mismatch(grid: Grid, rates: Floats, chances: Floats, backorders: int) -> float:
    """How much more of a late state would reach a point if it moved as other states do.

    It goes to the state that the last part leads to, so that no chance is lost between the two.
    """
    at, back, lean = grid.stocked + backorders, _lean(grid, 0), _lean(grid, backorders)
    here, last = chances[at], len(chances) - 1
    below, further_below = chances[max(at - 1, 0)] - here, chances[max(at - 2, 0)] - here
    above, further_above = chances[at + 1] - here, chances[min(at + 2, last)] - here
    claimed = rates[CLAIMED] * ((1 + 2 * back) * below - back * further_below)
    delivered = rates[DELIVERED] * ((1 + 2 * lean) * above - lean * further_above)
    return float(rates[BELOW] * below + rates[ABOVE] * above - claimed - delivered)


@inner
def _lean(grid: Grid, backorders: int) -> float:
    """The weight of a second step in a move, which would take it off the grid near the top.

    Moves of one step would be too noisy, as if claims and parts came in bunches. With 1 + 2·lean of
    those and −lean of two steps, they have the variance of single claims (second-order upwinding).
    """
    return (1 - 1 / grid.step) / 2 * (backorders < grid.places - 1)


@inner
def _earlier_shares(late: int, place: int, step: float) -> tuple[float, float]:
    """The chances that deliveries met an earlier claim, in one step to a place and in two."""
    own, ahead = (late - 1) * step, place * step + (step - 1) / 2
    return min(own / ahead, 1.0), min(2 * own / (ahead + step), 1.0)


@inner_loops
def _solve_places(
    grid: Grid, late: int, rates: Floats, work: Floats, places: Floats, total: Floats
) -> None:
    """Turn the flows in `places` into chances. A claim's place only falls, and the claims behind it
    only grow, so each entry follows from ones that are known."""
    total[:], back = 0.0, _lean(grid, 0)
    for count in range(1, grid.places + 1):
        point = grid.stocked + count
        for regime in range(2):
            moving = (1 + back) * rates[CLAIMED, regime, point]
            work[LEAVING, regime, point] += (
                moving + (1 + _lean(grid, count)) * rates[DELIVERED, regime, point]
            )
        _invert(rates, work, point, (0.0, 0.0, 0.0, 0.0))
    for place in range(grid.places, 0, -1):
        calm = stormy = calm_before = stormy_before = 0.0
        once, twice = _earlier_shares(late, place, grid.step)
        for count in range(place, grid.places + 1):
            at, lean = np.uint64(grid.stocked + count), _lean(grid, count)
            weights = (1 + 2 * lean) * (1 - once), -lean * (1 - twice)
            claimed = (
                (1 + 2 * back) * calm - back * calm_before,
                (1 + 2 * back) * stormy - back * stormy_before,
            )
            calm_before, stormy_before = calm, stormy
            calm, stormy = _times_inverse(
                work,
                at,
                _into(places[0], count, place, weights, rates[DELIVERED, 0, at])
                + rates[CLAIMED, 0, at] * claimed[0],
                _into(places[1], count, place, weights, rates[DELIVERED, 1, at])
                + rates[CLAIMED, 1, at] * claimed[1],
            )
            places[0, count, place], places[1, count, place] = calm, stormy
            total[0, at] += calm
            total[1, at] += stormy


@inner
def _into(
    places: Floats, count: int, place: int, weights: tuple[float, float], rate: float
) -> float:
    """The flow into a place from other states, and by deliveries at this rate."""
    row, column = np.uint64(count), np.uint64(place)
    one, two = np.uint64(1), np.uint64(2)
    moved = (
        weights[0] * places[row + one, column + one] + weights[1] * places[row + two, column + two]
    )
    return float(places[row, column] + rate * moved)


@inner_loops
def solve_points(rates: Floats, work: Floats, found: Floats) -> None:
    """The steady level of something that the orders and the weather carry along with them.

    `work` has its `INFLOW`, and its rate of `LEAVING`. That is a
    tridiagonal system of 2 × 2 blocks, solved by elimination upwards and substitution downwards.
    """
    a = b = c = d = calm = stormy = 0.0
    for at in range(found.shape[1]):
        up_calm, up_storm = rates[BELOW, 0, at], rates[BELOW, 1, at]
        for regime in range(2):
            work[LEAVING, regime, at] += rates[BELOW, regime, at] + rates[ABOVE, regime, at]
        _invert(rates, work, at, (up_calm * a, up_calm * b, up_storm * c, up_storm * d))
        calm, stormy = work[INFLOW, 0, at] + up_calm * calm, work[INFLOW, 1, at] + up_storm * stormy
        calm, stormy = _times_inverse(work, at, calm, stormy)
        found[0, at], found[1, at] = calm, stormy
        a, c = _times_inverse(work, at, rates[ABOVE, 0, at], 0.0)
        b, d = _times_inverse(work, at, 0.0, rates[ABOVE, 1, at])
    for at in range(found.shape[1] - 2, -1, -1):
        calm, stormy = rates[ABOVE, 0, at] * calm, rates[ABOVE, 1, at] * stormy
        calm, stormy = _times_inverse(work, at, calm, stormy)
        calm, stormy = calm + found[0, at], stormy + found[1, at]
        found[0, at], found[1, at] = calm, stormy


@inner
def _invert(rates: Floats, work: Floats, at: int, less: tuple[float, float, float, float]) -> None:
    """Put in `work` the inverse of a point's balance, less a given matrix."""
    to_calm, to_storm = rates[TURNED, 0, at], rates[TURNED, 1, at]
    a = work[LEAVING, 0, at] + to_calm - less[0]
    d = work[LEAVING, 1, at] + to_storm - less[3]
    b, c = less[1] + to_calm, less[2] + to_storm
    scale = 1 / max(a * d - b * c, 1e-14 * a * d + 1e-200)
    work[_CALM_ROW, 0, at], work[_CALM_ROW, 1, at] = d * scale, b * scale
    work[_STORM_ROW, 0, at], work[_STORM_ROW, 1, at] = c * scale, a * scale


@inner
def _times_inverse(
    work: Floats, at: int | np.uint64, calm: float, stormy: float
) -> tuple[float, float]:
    return (
        work[_CALM_ROW, 0, at] * calm + work[_CALM_ROW, 1, at] * stormy,
        work[_STORM_ROW, 0, at] * calm + work[_STORM_ROW, 1, at] * stormy,
    )
