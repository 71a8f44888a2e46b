"""The queue of tray-repair tickets for a zone's crews, as a finite-source queue."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from strategies.arrays import Floats
from strategies.model.chains import step_rates
from strategies.model.zone import Zone

_CHUNK_ENTRIES = 500_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Wait:
    """The chance that a ticket waits, and the mean and gamma shape of the wait if it does."""

    chance: Floats
    mean_h: Floats
    shape: Floats


@dataclass(frozen=True, slots=True, kw_only=True)
class CrewLoad:
    """The share of time a crew is busy, and the crews that would be busy if no ticket waited."""

    utilisation: float
    wanted: float


def ticket_wait(zone: Zone) -> Wait | None:
    """What a new ticket faces, or None if there are crews for all."""
    crews = zone.inputs.crews
    sources, load = _demand(zone)
    if crews is None or crews >= sources:
        return None
    # A new ticket sees the queue as it would be without its own source.
    ahead = np.maximum(np.arange(sources) - crews + 1.0, 0)
    chance, first, second = _expected(sources - 1, load, crews, [ahead > 0, ahead, ahead**2])
    waits = chance > 1e-200
    turns, squared = (np.where(waits, m / np.maximum(chance, 1e-200), 1) for m in (first, second))
    return Wait(
        chance=chance,
        mean_h=turns * zone.inputs.mttr_h / crews,
        shape=turns**2 / (turns + squared - turns**2),
    )


def crew_load(zone: Zone) -> CrewLoad | None:
    """How hard the crews of a single cell work, or None if they are unlimited."""
    if (crews := zone.inputs.crews) is None:
        return None
    sources, load = _demand(zone)
    (busy,) = _expected(sources, load, crews, [np.minimum(np.arange(sources + 1.0), crews)])
    return CrewLoad(utilisation=busy.item() / crews, wanted=(sources * load / (1 + load)).item())


def _demand(zone: Zone) -> tuple[int, Floats]:
    """How many tickets can be open at once, and the ratio of repair time to time between them.

    A block has one visit that repairs all. Where each tray needs its own, it has one per spare.
    """
    inputs = zone.inputs
    per_block = 1 if inputs.discipline == "batch" else max(zone.spare_trays, 1)
    rate = zone.trays * inputs.tray_rate / per_block
    tickets = (1 - inputs.automatic_share) * rate
    load = tickets / (1 + rate * inputs.automatic_share * inputs.automatic_mttr_h) * inputs.mttr_h
    return zone.blocks * per_block, load


def _expected(
    sources: int, load: Floats, crews: int, functions: list[np.ndarray]
) -> tuple[Floats, ...]:
    """Means of functions of the number of open tickets, in each cell."""
    up, back = step_rates(np.arange(sources), sources, 1.0, 1.0, crews)
    base = np.r_[0.0, np.cumsum(np.log(up / back))]
    log_load = np.log(np.maximum(load, 1e-300)).reshape(-1, 1)
    table = np.stack(functions, axis=1, dtype=np.float64)
    means = np.empty((len(log_load), len(functions)))
    rows = max(1, _CHUNK_ENTRIES // (sources + 1))
    for start in range(0, len(log_load), rows):
        logs = base + log_load[start : start + rows] * np.arange(sources + 1)
        weights = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -600))
        means[start : start + rows] = weights @ table / weights.sum(axis=1, keepdims=True)
    return tuple(column.reshape(load.shape) for column in means.T)
