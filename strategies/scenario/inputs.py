"""A scenario as plain numbers, with every default and shorthand resolved."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.scenario import parts
from strategies.scenario.schema import (
    SCHEMES,
    Cluster,
    Discipline,
    ModelName,
    Recovery,
    Scenario,
)


@dataclass(frozen=True, slots=True, kw_only=True)
class DomainLevel:
    """Equal failure domains that tile the cluster. Racks are the first level."""

    racks: int
    rate: Floats
    mttr_h: Floats


@dataclass(frozen=True, slots=True, kw_only=True)
class Checkpoints:
    """Training pauses for `save_h` after each period; the save counts `lag_h` after that."""

    period_h: Floats | None
    """None asks for the best period, no shorter than `floor_h`."""
    floor_h: Floats
    save_h: Floats
    lag_h: Floats
    detect_h: Floats
    restart_h: Floats

    @property
    def recovery_h(self) -> Floats:
        return self.detect_h + self.restart_h


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """Rates per hour and times in hours, for one cell or for many.

    The arrays broadcast against each other over the cells. Each ends in an axis of length one,
    which formulas fill with reserve sizes.
    """

    model: ModelName
    cluster: Cluster
    tray_rate: Floats
    job_rate: Floats
    domains: tuple[DomainLevel, ...]
    """Smallest first."""
    mttr_h: Floats
    automatic_share: Floats
    automatic_mttr_h: Floats
    crews: int | None
    discipline: Discipline
    checkpoints: Checkpoints
    scheme: str
    scheme_settings: Mapping[str, Floats]

    @classmethod
    def of(cls, scenario: Scenario) -> Inputs:
        failures, repair, recovery = scenario.failures, scenario.repair, scenario.recovery
        rack_mttr = repair.mttr if repair.rack_mttr is None else repair.rack_mttr
        tray_rate, rack_rate = (
            _column(parts.failure_rate(listed, mttr) if mtbf is None else 1 / mtbf)
            for mtbf, listed, mttr in (
                (failures.tray_mtbf, failures.tray_part, repair.mttr),
                (failures.rack_mtbf, failures.rack_part, rack_mttr),
            )
        )
        domains = [DomainLevel(racks=1, rate=rack_rate, mttr_h=_column(rack_mttr))]
        domains += [
            DomainLevel(
                racks=d.size(scenario.cluster), rate=_column(1 / d.mtbf), mttr_h=_column(d.mttr)
            )
            for d in failures.domain
        ]
        return cls(
            model=scenario.model,
            cluster=scenario.cluster,
            tray_rate=tray_rate,
            job_rate=_column(1 / failures.job_mtbf),
            domains=tuple(sorted(domains, key=lambda level: level.racks)),
            mttr_h=_column(repair.mttr),
            automatic_share=_column(repair.automatic.share if repair.automatic else 0),
            automatic_mttr_h=_column(repair.automatic.mttr if repair.automatic else 1),
            crews=repair.crews,
            discipline=repair.discipline,
            checkpoints=_checkpoints(recovery),
            scheme=recovery.scheme,
            scheme_settings={k: _column(getattr(recovery, k)) for k in SCHEMES[recovery.scheme]},
        )

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The shape of the cells; `()` for a single one."""
        return np.broadcast_shapes(*(array.shape for array in _arrays(self)))[:-1]

    def take(self, cells: Ints) -> Inputs:
        """The cells at some flat positions, as a list."""
        index = np.unravel_index(cells, self.shape) if self.shape else ()

        def pick(array: Floats) -> Floats:
            if array.size == 1:
                return array.reshape(1)
            picked: Floats = np.broadcast_to(array, (*self.shape, 1))[index]
            return picked

        taken: Inputs = _mapped(self, pick)
        return taken


def _column(value: Floats | float) -> Floats:
    return np.asarray(value, dtype=np.float64)[..., None]


def _checkpoints(recovery: Recovery) -> Checkpoints:
    period, save, lag, restart = recovery.checkpoint_period, recovery.write_h, 0.0, recovery.restart
    if recovery.checkpoint_staging is not None:
        save, lag = recovery.checkpoint_staging, recovery.write_h
    elif recovery.step_time is not None:
        # Just in time: every finished step is safe, and the save is part of each recovery.
        period, save, restart = recovery.step_time, 0.0, restart + recovery.write_h
    floor = recovery.checkpoint_period_floor
    return Checkpoints(
        period_h=None if period is None or isinstance(period, str) else _column(period),
        floor_h=_column(np.maximum(0.0 if floor is None else floor, lag)),
        save_h=_column(save),
        lag_h=_column(lag),
        detect_h=_column(recovery.detect),
        restart_h=_column(restart),
    )


def _mapped(node: Any, change: Callable[[Floats], Any]) -> Any:
    """A copy of nested inputs with every array changed."""
    if isinstance(node, np.ndarray):
        return change(node)
    if isinstance(node, tuple):
        return tuple(_mapped(item, change) for item in node)
    if isinstance(node, dict):
        return {key: _mapped(item, change) for key, item in node.items()}
    if isinstance(node, Inputs | Checkpoints | DomainLevel):
        return replace(
            node, **{f.name: _mapped(getattr(node, f.name), change) for f in fields(node)}
        )
    return node


def _arrays(inputs: Inputs) -> Iterator[Floats]:
    found: list[Floats] = []
    _mapped(inputs, found.append)
    return iter(found)
