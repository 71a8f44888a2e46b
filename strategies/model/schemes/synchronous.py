"""Synchronous recovery: any interruption stops the whole job, and any short zone blocks it."""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.blocks_down import log_covered
from strategies.model.crews import running_blocks_wait
from strategies.model.factors import factors
from strategies.model.schemes.base import CHUNK_ENTRIES, Operation, Scheme
from strategies.model.zone import Zone

_LONG_ROW = 128


class Synchronous(Scheme):
    assumption = "Any interruption stops the whole job, which waits while any zone is short."

    def operate(self, zone: Zone, down: Floats, reserved: int) -> Operation:
        model, costs = factors(zone), zone.inputs.checkpoints
        log_up = zone.zones * log_covered(down)[..., [reserved]] + _log_outer_up(zone)
        rate = model.interruption_rate(zone, np.array([zone.blocks - reserved], dtype=np.float64))
        return Operation(
            kept=np.exp(log_up + model.log_efficiency(costs, rate)),
            blocked=0.0 - np.expm1(log_up),
            losses={k: np.exp(log_up) * v for k, v in model.overheads(costs, rate).items()},
        )

    def log_ceiling(self, zone: Zone, reserves: Ints) -> Floats:
        """The output if no zone were ever short of blocks."""
        model, working = factors(zone), (zone.blocks - reserves).astype(np.float64)
        kept = model.log_efficiency(zone.inputs.checkpoints, model.interruption_rate(zone, working))
        result: Floats = kept + (np.log(working / zone.blocks) + _log_outer_up(zone))
        return result

    def log_output(self, zone: Zone, down: Floats, reserves: Ints) -> Floats:
        covered = log_covered(down)[..., reserves]
        return self.log_ceiling(zone, reserves) + zone.zones * covered

    def choose(self, zone: Zone, down: Floats) -> tuple[Ints, Floats]:
        values = self.log_output(zone, down, zone.reserves)
        return zone.reserves[values.argmax(axis=-1)], values.max(axis=-1)

    def search(self, zone: Zone) -> tuple[Ints, Floats]:
        """Cells that differ only in repair share a ceiling, which is then computed once."""
        from strategies.model import compiled

        if running_blocks_wait(zone):
            return super().search(zone)
        shape, reserves = zone.inputs.shape, zone.reserves
        counts, servers, odds = compiled.pack(factors(zone).levels(zone), shape)
        cells = _rows_alike(shape, self.log_ceiling(zone, reserves[:1]).shape[:-1])
        choice, best = np.empty(cells.size, dtype=np.int64), np.empty(cells.size)

        def scan(part: Ints, among: Ints) -> None:
            ceiling = np.atleast_2d(self.log_ceiling(zone.take(part[:, 0]), among))
            compiled.scan(counts, servers, odds, zone.zones, among, ceiling, part, choice, best)

        rows = max(1, CHUNK_ENTRIES // len(reserves))
        for start in range(0, len(cells), rows):
            part, among = cells[start : start + rows], reserves
            if len(reserves) > _LONG_ROW * part.shape[1] and part.size * len(reserves) > 20_000:
                # Ceilings are the main cost here, so first rule out most reserves from a few.
                knots, bounds = self.stretch_ceilings(zone.take(part[:, 0]))
                scan(part, knots)
                hopeful = (bounds >= best[part].min(axis=1, keepdims=True) - 1e-12).any(axis=0)
                first, last = np.flatnonzero(hopeful)[[0, -1]]
                stretch = np.searchsorted(knots, reserves)
                among = reserves[(first <= stretch) & (stretch <= last)]
            scan(part, among)
        return choice.reshape(shape), best.reshape(shape)


def _log_outer_up(zone: Zone) -> Floats:
    total = np.zeros(1)
    for domain in zone.outer_domains:
        count = zone.inputs.cluster.racks // domain.racks
        total = total - count * np.log1p(domain.rate * domain.mttr_h)
    return total


def _rows_alike(shape: tuple[int, ...], varying: tuple[int, ...]) -> Ints:
    """Flat positions in `shape`, with a row for each entry of the smaller shape `varying`."""
    varying = (1,) * (len(shape) - len(varying)) + varying
    axes = sorted(range(len(shape)), key=lambda axis: varying[axis] == 1)
    cells = np.arange(np.prod(shape, dtype=np.int64)).reshape(shape).transpose(axes)
    return np.ascontiguousarray(cells.reshape(np.prod(varying, dtype=np.int64), -1))


SCHEME = Synchronous()
