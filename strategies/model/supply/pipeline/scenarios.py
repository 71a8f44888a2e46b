"""What `history` follows: the numbers of a cell, and the layout of its scenarios.

The scenarios are the columns of one array. Its rows are the states of a block's chain, and then
those named here, counted from the end.
"""

from __future__ import annotations

from typing import NamedTuple

EXCESS, UNQUEUED, ORDERS, EARLIER_STORM, WEIGHT, OTHER_ROWS = (-10, -7), -4, -3, -2, -1, 10
"""`EXCESS` has the first of three rows for the tickets of blocks that are out, and for all.
`UNQUEUED` has the tickets per block that would still need a crew if crews had no limit. It is
followed only for blocks with no spare trays."""
URGENT, ALL = range(2)


class Site(NamedTuple):
    """The numbers of one cell that the chain does not hold."""

    blocks: int
    queueing: float
    """The blocks that it would take to give the crews their tickets, if parts were never late."""
    spares: int
    crews: int
    """0 if there is no limit."""
    calm_rate: float
    storm_rate: float
    storm_share: float
    regime_h: float
    """The time in which the weather's correlation with the past falls by a factor of e."""
    work_rate: float
    tests_rate: float
    tested: float
    ticket_rate: float
    """By how much one more ticket slows the raising of others, per unit of the trays' rate."""
    undelayed: float
    """The share of the queue's variance that outages follow. A wait for parts averages it away."""
    repair_h: float
    lead_h: float
    """The supplier's lead time; infinite if there is no stock."""
    lasting: tuple[float, float]
    """What a tray in tests, and one under automatic repair, count for when scenarios are merged,
    beside any other. A long queue outlasts them, and so tells more of the future."""
    bins: int
    tolerance: float
