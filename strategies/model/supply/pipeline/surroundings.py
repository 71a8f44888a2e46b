"""The weather and the site's orders, as one block meets them. Compiled.

The block's chances are found *given* the regime and the number of orders. Such chances are smooth,
so a grid of orders is enough. They obey the equations of the orders' chain run backwards in time
(Kelly, 1979), whose rates say where each point of the grid has just come from.
"""

from __future__ import annotations

from typing import NamedTuple

from strategies.arrays import Floats
from strategies.jit import inner, inner_loops
from strategies.model.supply.pipeline.claims import AUTOMATIC, CLAIM, FAILURE, TESTS
from strategies.model.supply.pipeline.orders import Shelf

CLAIMED, DELIVERED, BELOW, ABOVE, TURNED, OWN_CLAIM, SURPLUS = range(AUTOMATIC + 1, AUTOMATIC + 8)
TABLES = SURPLUS + 1
"""The rates are tables by regime and point. After one for each driver of `claims` up to
`AUTOMATIC`, they are those of having come:

- by a step of other blocks' claims, and by a step of deliveries;
- from the point below and from that above. These have the same drift as the first two, but as
  nearly as can be the variance of single claims. They serve wherever no place is being counted;
- from the other regime;
- by a claim of this block, per unit of its rate. `SURPLUS` is the mean rate of that, less the mean
  rate of making one.
"""


class Grid(NamedTuple):
    """Points that each stand for `step` numbers of orders in a row."""

    step: float
    lowest: float
    """The middle of the first point's orders."""
    stocked: int
    """The last point with no backorders."""
    places: int
    """The points above that one. Each is one more place in the queue for parts."""


class Stretch(NamedTuple):
    """Factors on a ticket's length that make up for working hours, which the chain lacks."""

    telling: float = 1.0
    """It gives a block with its parts at hand the true chance of being out."""
    mean: float = 1.0
    """It gives that block the true chance of having any failed tray."""


@inner_loops
def fill(
    shelf: Shelf,
    grid: Grid,
    stretch: Stretch,
    claims: Floats,
    orders: Floats,
    takes_part: bool,
    rates: Floats,
) -> None:
    """Set the rates, but for the crews', from the site's `claims` per hour and its `orders`.

    A block that does not take part has its parts at hand, and adds nothing to the orders.
    """
    block, own = shelf.block, takes_part / shelf.site_blocks
    for at in range(rates.shape[2]):
        count = max(grid.lowest + grid.step * at, 0.0)
        # The more of a repair is the wait, the lower is the moment of the visit that matters.
        wait_h = takes_part * max(count - shelf.trays_held, 0) * shelf.lead_h / max(count, 1)
        visit_h = stretch.telling * (shelf.visits.work_h + shelf.visits.tests_h)
        late = block.needing * wait_h / (block.needing * wait_h + block.ticketed * visit_h)
        for regime in range(2):
            point, rate = rates[:, regime, at], shelf.storm_rate if regime else shelf.calm_rate
            point[FAILURE], point[CLAIM], point[AUTOMATIC] = rate, rate, 1.0
            point[TESTS] = 1 / (stretch.telling + late * (stretch.mean - stretch.telling))
            point[CLAIMED:] = 0.0
            for near in range(int(count), int(count) + 2):
                share = 1 - abs(count - near)
                claimed, delivered, turned = _backwards(shelf, claims, orders, regime, near)
                # Where orders are far above the usual, the block has probably claimed lately. On
                # a coarse grid that would run away, since a claim leaves it at the same point.
                usual = claims[regime, near - 1] + 1e-100
                likelier = min(claimed / usual, 1.2 + 20 / grid.step**4)
                point[CLAIMED] += share * (claimed - own * likelier * usual) / grid.step * (at > 0)
                point[DELIVERED] += share * delivered / grid.step * (at < rates.shape[2] - 1)
                point[TURNED] += share * turned
                point[OWN_CLAIM] += share * rate * likelier
                point[SURPLUS] += share * own * (likelier * usual - claims[regime, near])
            spare = min(point[CLAIMED], point[DELIVERED])
            spare = min(spare, (point[CLAIMED] + point[DELIVERED]) * (1 - 1 / grid.step) / 2)
            point[BELOW], point[ABOVE] = point[CLAIMED] - spare, point[DELIVERED] - spare


@inner
def _backwards(
    shelf: Shelf, claims: Floats, orders: Floats, regime: int, count: int
) -> tuple[float, float, float]:
    """The rates of having come by a claim, by a delivery, and by a change of regime."""
    share, chance = shelf.storm_share or 0.5, orders[regime, count]
    entering = (share if regime else 1 - share) / shelf.regime_h
    if min(chance, orders[1 - regime, count]) < 1e-200:  # Too rare to know: take it as reversible.
        return count / shelf.lead_h, claims[regime, count], 1 / shelf.regime_h - entering
    return (
        orders[regime, count - 1] / chance * claims[regime, count - 1] * (count > 0),
        orders[regime, count + 1] / chance * (count + 1) / shelf.lead_h,
        orders[1 - regime, count] / chance * entering,
    )
