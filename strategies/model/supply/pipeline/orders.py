"""The parts on order from the supplier: a birth-death chain that the weather modulates."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from strategies.arrays import Floats
from strategies.errors import InputError
from strategies.model.supply.pipeline.claims import Visits
from strategies.model.supply.pipeline.late_batch import Block
from strategies.model.supply.pipeline.modulated import steady_weights

MAX_ORDERS = 20_000_000
SMALL_SITE = 100
"""With fewer blocks than about this, one block's claims noticeably move the site's orders."""


class Shelf(NamedTuple):
    """The numbers of one cell."""

    trays_held: int
    lead_h: float
    zones: int
    blocks: int
    """In the largest zone."""
    site_blocks: int
    block: Block
    calm_rate: float
    storm_rate: float
    storm_share: float
    regime_h: float
    visits: Visits
    capacity: float
    """The tickets an hour that a zone's crews can finish, over the week; infinite if none waits."""

    @property
    def repair_h(self) -> float:
        """About how long a ticket takes if it has its parts."""
        return self.visits.work_h + self.visits.tests_h

    @property
    def changes(self) -> tuple[float, float]:
        """The rates at which storms begin and end. With no storms, two like regimes take turns."""
        share = self.storm_share or 0.5
        return share / self.regime_h, (1 - share) / self.regime_h

    @property
    def most_claims(self) -> Floats:
        """The site's claims per hour while no tray is failed, in a row for each regime."""
        per_rate = self.site_blocks * self.block.trays * self.block.needing
        return np.array([[per_rate * self.calm_rate], [per_rate * self.storm_rate]])

    @property
    def storminess(self) -> float:
        """From 0 to 1: how far storms, and not chance alone, make the orders vary."""
        share, (calm, stormy) = self.storm_share, self.most_claims[:, 0] * self.lead_h
        lasting = self.regime_h / (self.regime_h + self.lead_h)
        of_storms = (stormy - calm) ** 2 * share * (1 - share) * lasting
        return float(min(of_storms / (calm + share * (stormy - calm)), 1))

    def mean(self, by_regime: Floats) -> float:
        """Over all time."""
        return float(by_regime[0] + self.storm_share * (by_regime[1] - by_regime[0]))


def most_orders(shelf: Shelf) -> int:
    """A number of orders that is hardly ever passed."""
    peak = shelf.most_claims[1, 0] * shelf.lead_h
    every_claim = shelf.trays_held + shelf.site_blocks * (shelf.block.spares + 1)
    most = min(int(peak + 12 * math.sqrt(peak)) + 40, every_claim)
    if most > MAX_ORDERS:
        raise InputError(
            f"repair.stock: up to {most:,} trays could be on order at once, and the limit is "
            f"{MAX_ORDERS:,}; check repair.stock.lead_time and the trays' MTBF"
        )
    return most


def steady_orders(shelf: Shelf, sound: Floats) -> Floats:
    """The chance of each regime and number of orders, given the share of trays that can fail."""
    deliveries = np.arange(sound.shape[1]) / shelf.lead_h
    weights = steady_weights(shelf.most_claims * sound, deliveries, *shelf.changes)
    return np.asarray(weights / weights.sum())
