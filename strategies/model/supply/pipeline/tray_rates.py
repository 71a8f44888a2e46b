"""The rates at which a running block with a visit for each tray gets tickets, or goes out.

`late_trays` counts only the failed trays that have tickets. With `independent` repair, automatic
visits come and go beside those, and for a moment they fill the spare trays that the tickets leave.
They are quick, so they are averaged out: at each number of tickets, the block's time is shared
among the numbers of automatic visits as it would be on its way to an outage. That is exact where
outages are rare. `late_parts` explains the units. Compiled.
"""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats
from strategies.jit import compiled
from strategies.model.supply.pipeline.late_batch import SINGLE, Block

TO_YOUNG, TO_OLD, GOING_OUT, IN_AUTOMATIC, NO_AUTOMATIC = range(5)
"""The rates of failures that add a young tray or an old one, and of outages; the mean trays in
automatic visits; and the share of time with none."""


@compiled(cache=False)
def rates_of(block: Block) -> Floats:
    """A row for each of the figures above, and a column for each number of tickets."""
    rates = np.zeros((NO_AUTOMATIC + 1, block.spares + 1))
    young, old = block.needing, max(block.ticketed - block.needing, 0.0)
    quick = block.automatic
    if block.discipline == SINGLE:  # Its automatic visits take their turn, as states of the chain.
        young, old, quick = 1.0, 0.0, 0.0
    for tickets in range(block.spares + 1):
        # From the block with no spare tray left, down to that with no automatic visit. The same
        # net flow passes each step. All is rescaled so that the time at the latest step is 1.
        out, time, failing = 1 - block.spares / block.trays, 1.0, 0.0
        visits = float(block.spares - tickets)
        for automatic in range(block.spares - tickets - 1, -1, -1):
            at_risk = 1 - (tickets + automatic) / block.trays
            opening = at_risk * (1 - block.ticketed) * quick
            scale = opening / (automatic + 1 + out * quick)
            out, time = out * scale, time * scale + 1
            failing, visits = failing * scale + at_risk, visits * scale + automatic
        rates[TO_YOUNG, tickets] = young * failing / time
        rates[TO_OLD, tickets] = old * failing / time
        rates[GOING_OUT, tickets] = out / time
        rates[IN_AUTOMATIC, tickets] = visits / time
        rates[NO_AUTOMATIC, tickets] = 1 / time
    return rates
