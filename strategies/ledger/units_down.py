"""The model's distribution of the units down at once in a fleet, with or without a storm."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import special

from strategies.arrays import Floats, Ints
from strategies.ledger.records import Fleet
from strategies.model.supply.storm import storm_conditions
from strategies.model.zone import Zone
from strategies.scenario.inputs import Inputs, StormInputs
from strategies.scenario.loading import load_scenario

_MOST_SIZES = 6


@dataclass(frozen=True, slots=True, kw_only=True)
class UnitsDown:
    """Units that fail and return at these mean rates, in a fleet that has had several sizes."""

    mtbf_h: float
    mttr_h: float
    sizes: tuple[int, ...]
    size_shares: tuple[float, ...]
    """The share of the time at each size."""
    week: tuple[float, ...] = (1.0,)
    """The units down in equal parts of the week, over their mean. It scales a storm's too."""

    @property
    def units(self) -> float:
        return float(np.dot(self.sizes, self.size_shares))

    @property
    def mean(self) -> float:
        return self.units * self.mttr_h / (self.mtbf_h + self.mttr_h)

    def blocked(self, spares: Ints, storm: StormInputs | None = None) -> Floats:
        """The share of the time with more units down than each number of spares."""
        weight, chance = np.ones(1), np.array([[self.mttr_h / (self.mtbf_h + self.mttr_h)]])
        if storm:
            conditions = storm_conditions(self._zone(storm))
            weight, chance = conditions.weight[:, 0], conditions.chance_out
        weight = np.repeat(weight, len(self.week)) / len(self.week)
        chance = np.minimum(np.outer(chance, self.week), 1).reshape(-1, 1)
        tails = [weight @ special.bdtrc(np.minimum(spares, n), n, chance) for n in self.sizes]
        return np.asarray(np.clip(np.dot(self.size_shares, tails), 0, 1))

    def _zone(self, storm: StormInputs) -> Zone:
        """The fleet as one zone, in which each unit is a block."""
        inputs = replace(
            _one_unit(),
            cluster=_one_unit().cluster.model_copy(update={"racks_per_zone": max(self.sizes)}),
            tray_rate=np.array([1 / self.mtbf_h]),
            mttr_h=np.array([self.mttr_h]),
            storm=storm,
        )
        return Zone(inputs=inputs, trays=1, spare_trays=0)


def storm_inputs(share: float, lasts_h: float, factor: float) -> StormInputs:
    return StormInputs(
        share=np.array([share]), lasts_h=np.array([lasts_h]), factor=np.array([factor])
    )


def fleet_sizes(
    fleet: Fleet, first_h: float, last_h: float
) -> tuple[tuple[int, ...], tuple[float, ...]]:
    """A few sizes that stand for the fleet's over a stretch, and the share of the time at each."""
    shares = fleet.size.shares(first_h, last_h)
    sizes = np.flatnonzero(shares)
    shares = shares[sizes]
    # Sizes within 2% of each other make nearly the same distribution, and are taken together.
    width = max(np.ptp(sizes) / _MOST_SIZES, 0.02 * sizes[-1]) + 1e-6
    group = np.unique((sizes[-1] - sizes) // width, return_inverse=True)[1]
    weight = np.bincount(group, shares)
    means = np.bincount(group, shares * sizes) / weight
    return tuple(round(mean) for mean in means.tolist()), tuple(weight.tolist())


@cache
def _one_unit() -> Inputs:
    counts = ("zones", "racks_per_zone", "trays_per_rack", "gpus_per_tray")
    times = ("checkpoint_period", "checkpoint_save", "detect", "restart")
    tables = {
        "cluster": dict.fromkeys(counts, 1),
        "failures": {"tray_mtbf": "1 h", "rack_mtbf": "never"},
        "repair": {"mttr": "1 h"},
        "recovery": dict.fromkeys(times, "1 s"),
    }
    return Inputs.of(load_scenario(tables))
