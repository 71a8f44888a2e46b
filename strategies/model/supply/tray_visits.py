"""How long a block runs if each failed tray has its own visit, automatic or a ticket.

A state is the failed trays, and how many of their open visits are automatic. A failure or a repair
moves the block by one failed tray, so the chain is solved a level at a time (Gaver, Jacobs and
Latouche, 1984). It is `first_passage_h` with a small matrix in place of each number.
"""

from __future__ import annotations

import math

import numpy as np

from strategies.arrays import Floats
from strategies.model.zone import Zone

_CHUNK_ENTRIES = 500_000
_LEAST_LOAD = 1e-11
"""The fewest failures in one visit that leave the solves some digits."""


def mixed_first_passage_h(zone: Zone) -> Floats:
    """The mean time from no failed tray until the block is out, if no visit waits."""
    inputs, single = zone.inputs, zone.inputs.discipline == "single"
    columns = np.broadcast_arrays(
        inputs.tray_rate, inputs.automatic_share, inputs.automatic_mttr_h, inputs.mttr_h
    )
    rate, share, *visits_h = (column.reshape(-1, 1) for column in columns)
    loads = (np.maximum(rate * hours, _LEAST_LOAD) for hours in visits_h)
    cells = np.hstack([share, *loads])
    parts = np.array_split(cells, math.ceil(len(cells) * zone.spare_trays**2 / _CHUNK_ENTRIES))
    with np.errstate(divide="ignore", over="ignore"):
        found = [_in_lifetimes(zone.trays, zone.spare_trays, single, part) for part in parts]
        return np.asarray((np.concatenate(found) / rate.ravel()).reshape(columns[0].shape))


def _in_lifetimes(trays: int, spares: int, single: bool, cells: Floats) -> Floats:
    """In units of a tray's MTBF. A cell has the automatic share, and each kind of visit's length.

    From each state of a level, `step` is the mean time until one more tray has failed, and `onward`
    has the chances of the state that the block is then in. `entry` has those of its first arrival.
    """
    share, automatic, ticket = cells.T[:, :, None, None]

    def opening(visits: int) -> Floats:
        """The chances of each number of automatic visits, once one is opened beside these."""
        same, more = (np.eye(visits + 1, visits + 2, shift) for shift in (0, 1))
        return np.asarray((1 - share) * same + share * more)

    entry = onward = opening(0)
    total = step = np.full((len(cells), 1, 1), 1 / trays)
    for failed in range(1, spares + 1):
        visits = 1 if single else failed
        states, quick = np.eye(visits + 1), np.arange(visits + 1)[:, None]
        ending = quick / automatic * states[:, 1:] + (visits - quick) / ticket * states[:, :-1]
        if single and failed > 1:
            ending = ending @ opening(0)
        # The diagonal is the sum of the other rates, so that no digits are lost in a subtraction.
        back = ending @ onward * (1 - states)
        leaving = states * (trays - failed + back.sum(axis=2, keepdims=True)) - back
        times = np.linalg.inv(leaving)
        times /= (trays - failed) * times.sum(axis=2, keepdims=True)
        step = times @ np.minimum(1 + ending @ step, 1e280)
        total = total + entry @ step
        onward = (trays - failed) * (times if single else times @ opening(visits))
        entry = entry @ onward
    return total.ravel()
