"""What a recovery scheme must supply, and the exact search that it gets in return."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.factors import factors
from strategies.model.zone import Zone

_STRETCHES = 32
_CUTOFF = 1e-32
CHUNK_ENTRIES = 250_000
"""Cells are worked through in chunks whose tables fit the processor's cache."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Operation:
    """How the time of a job's own GPUs is spent. `kept`, `blocked` and `losses` sum to 1."""

    kept: Floats
    blocked: Floats
    losses: dict[str, Floats]


class Scheme(ABC):
    """A new scheme needs only `operate`. The other methods may be replaced for speed.

    `down` is the distribution of blocks down along its last axis. A job's *output* is its kept work
    as a share of the zone's blocks: CETT before spare trays are taken off.
    """

    assumption: str
    """The scheme in a sentence, shown to the user."""

    @abstractmethod
    def operate(self, zone: Zone, down: Floats, reserved: int) -> Operation:
        """The steady state of a job that leaves `reserved` blocks of each zone unused."""

    def log_ceiling(self, zone: Zone, reserves: Ints) -> Floats:
        """An upper bound on `log_output` that needs no distribution.

        Per working block it must not fall as the reserve grows: smaller jobs are no less efficient.
        """
        return np.log1p(-reserves / zone.blocks)

    def stretch_ceilings(self, zone: Zone) -> tuple[Ints, Floats]:
        """A few evenly spaced reserves, each with a bound on all since the one before."""
        reserves = zone.reserves
        stride = 1 + len(reserves) // _STRETCHES
        ends = np.arange((len(reserves) - 1) % stride, len(reserves), stride)
        knots, firsts = reserves[ends], reserves[np.r_[0, ends[:-1] + 1]]
        widening = np.log((zone.blocks - firsts) / (zone.blocks - knots))
        return knots, self.log_ceiling(zone, knots) + widening

    def log_output(self, zone: Zone, down: Floats, reserves: Ints) -> Floats:
        """The logarithm of the output at each reserve, along the last axis."""
        kept = np.concatenate([self.operate(zone, down, int(r)).kept for r in reserves], axis=-1)
        with np.errstate(divide="ignore"):
            result: Floats = np.log(kept) + np.log1p(-reserves / zone.blocks)
        return result

    def choose(self, zone: Zone, down: Floats) -> tuple[Ints, Floats]:
        """The best reserve in each cell, and its log output. Ties go to the smaller."""
        reserves = zone.reserves
        ceiling = self.log_ceiling(zone, reserves)
        ceiling = np.broadcast_to(ceiling, (*down.shape[:-1], len(reserves)))
        choice = np.full(down.shape[:-1], reserves[0])
        best = np.full(down.shape[:-1], -np.inf)
        promise = ceiling.reshape(-1, len(reserves)).max(axis=0)
        for index in np.argsort(-promise, kind="stable"):
            if promise[index] < best.min():
                break
            if (ceiling[..., index] >= best).any():
                value = self.log_output(zone, down, reserves[index : index + 1])[..., 0]
                wins = (value > best) | ((value == best) & (reserves[index] < choice))
                choice, best = np.where(wins, reserves[index], choice), np.maximum(value, best)
        return choice, best

    def search(self, zone: Zone) -> tuple[Ints, Floats]:
        """`choose` over all the cells of the zone's inputs, by the closed forms."""
        choices, values = zip(*(self.choose(*chunk) for chunk in chunks(zone)), strict=True)
        shape = zone.inputs.shape
        return np.hstack(choices).reshape(shape), np.hstack(values).reshape(shape)


def chunks(zone: Zone) -> Iterator[tuple[Zone, Floats]]:
    """The cells in flat order, a few at a time, each few with its rows of blocks down.

    Chances under 1e-32 of the likeliest are left out.
    """
    from strategies.model import compiled

    cells = np.arange(np.prod(zone.inputs.shape, dtype=np.int64))
    rows = max(1, CHUNK_ENTRIES // zone.blocks)
    for start in range(0, len(cells), rows):
        part = zone.take(cells[start : start + rows])
        yield (
            part,
            compiled.distributions(factors(part).levels(part), part.inputs.shape or (1,), _CUTOFF),
        )
