"""A scenario as plain numbers, with every default and shorthand resolved."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.scenario import parts
from strategies.scenario.cells import Cells
from strategies.scenario.hours import ALWAYS, Week, parse_week
from strategies.scenario.schema import SCHEMES, Cluster, Discipline, ModelName, Scenario, Scheme

_NEVER_H = 1e30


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
    """In `Inputs`, that of the smallest job with no swap. `model.restarts` adds the rest."""

    @property
    def recovery_h(self) -> Floats:
        return self.detect_h + self.restart_h


@dataclass(frozen=True, slots=True, kw_only=True)
class StormInputs:
    """For a `share` of the time, in spells of `lasts_h`, trays fail `factor` times as often."""

    share: Floats
    lasts_h: Floats
    factor: Floats

    def tray_rates(self, mean: Floats) -> tuple[Floats, Floats]:
        """The rates in calm and in a storm that have this long-run mean."""
        calm = mean / (1 + self.share * (self.factor - 1))
        return calm, calm * self.factor


@dataclass(frozen=True, slots=True, kw_only=True)
class PhaseInputs:
    """A `share` of the cluster's life, in which trays fail `factor` times as often."""

    name: str
    lasts_h: Floats
    share: Floats
    factor: Floats
    crews: int | None = None
    """The crews in this phase, if it has a number of its own."""


@dataclass(frozen=True, slots=True, kw_only=True)
class StockInputs:
    """The site's shelf of spare trays. A `share` of tickets take one, and order another."""

    trays: Floats
    lead_h: Floats
    share: Floats


@dataclass(frozen=True, slots=True, kw_only=True)
class DrainInputs:
    """Each zone has `racks` drained for maintenance, and moves on to others every `lasts_h`."""

    racks: int
    lasts_h: Floats


@dataclass(frozen=True, slots=True, kw_only=True)
class LatentInputs:
    """A `share` of the trays' faults go unnoticed for `found_h`, with the job at this `speed`."""

    share: Floats
    found_h: Floats
    speed: Floats
    following: Floats
    """How far their number follows a change between calm and storm, on average."""


@dataclass(frozen=True, slots=True, kw_only=True)
class RestartTable:
    """Restart times by the job's size, in rising order. A `factor` multiplies them all."""

    gpus: tuple[int, ...]
    hours: tuple[float, ...]
    factor: Floats

    def beyond_least_h(self, gpus: Floats) -> Floats:
        """Linear in the size's logarithm; level below the table, and extended above it."""
        known, size = np.log(self.gpus), np.log(np.maximum(gpus, 1))
        slope = (self.hours[-1] - self.hours[-2]) / (known[-1] - known[-2])
        hours = np.interp(size, known, self.hours) + slope * np.maximum(size - known[-1], 0)
        return np.asarray(self.factor * (hours - self.hours[0]))


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """Rates per hour and times in hours, for one cell or for many.

    The arrays broadcast against each other over the cells. Each ends in an axis of length one,
    which formulas fill with reserve sizes.
    """

    model: ModelName
    cluster: Cluster
    tray_rate: Floats
    """Of faults of every kind, slow and silent ones included."""
    job_rate: Floats
    domains: tuple[DomainLevel, ...]
    """The levels of failure domain, from racks up to the largest."""
    mttr_h: Floats
    automatic_share: Floats
    automatic_mttr_h: Floats
    crews: int | None
    discipline: Discipline
    checkpoints: Checkpoints
    scheme: str
    scheme_settings: Mapping[str, Floats]
    hands_on_h: Floats | None = None
    """The part of `mttr_h` that needs a crew, and never more than it. None means all of it."""
    week: Week | None = None
    """When crews work. None means always."""
    stock: StockInputs | None = None
    drain: DrainInputs | None = None
    restarts: RestartTable | None = None
    swap_h: Floats | None = None
    degraded_overhead: Floats = field(default_factory=lambda: np.zeros(1))
    slow: LatentInputs | None = None
    silent: LatentInputs | None = None
    storm: StormInputs | None = None
    phases: tuple[PhaseInputs, ...] = ()
    mean_tray_rate: Floats | None = None
    """The long-run rate, where `tray_rate` holds only for a while."""
    spell_of: StormInputs | None = None
    """The storms that it then comes and goes with, if any."""

    @classmethod
    def of(cls, source: Scenario | Cells) -> Inputs:
        cells = source if isinstance(source, Cells) else Cells(source)
        scenario, number = cells.scenario, cells.number
        assert not scenario.repair.left_to_plan, "`plan` must first choose the open keys"
        crews, mttr_h = scenario.repair.crews, number("repair.mttr")
        rack_mttr_h = number("repair.rack_mttr", mttr_h)
        rack_rate = parts.failure_rate(cells, "rack", rack_mttr_h)
        domains = [DomainLevel(racks=1, rate=_column(rack_rate), mttr_h=_column(rack_mttr_h))]
        domains += [
            DomainLevel(racks=1, rate=_column(rate), mttr_h=_column(own_h))
            for rate, own_h in parts.own_outages(cells)
        ]
        domains += [
            DomainLevel(
                racks=domain.size(scenario.cluster),
                rate=_column(1 / number(f"failures.domain[{index}].mtbf")),
                mttr_h=_column(number(f"failures.domain[{index}].mttr")),
            )
            for index, domain in enumerate(scenario.failures.domain)
        ]
        tray_rate = parts.failure_rate(cells, "tray", mttr_h)
        for kind in ("slow", "silent"):
            if getattr(scenario.failures, kind):
                tray_rate = tray_rate + 1 / number(f"failures.{kind}.mtbf")
        swap_h = number("spares.swap_time", 0)
        own_keys = scenario.recovery.needs.keys
        return cls(
            model=scenario.model,
            cluster=scenario.cluster,
            tray_rate=_column(tray_rate),
            job_rate=_column(1 / number("failures.job_mtbf")),
            domains=tuple(sorted(domains, key=lambda level: level.racks)),
            mttr_h=_column(mttr_h),
            automatic_share=_column(number("repair.automatic.share", 0)),
            automatic_mttr_h=_column(number("repair.automatic.mttr", 1)),
            crews=crews if isinstance(crews, int) else None,
            discipline=scenario.repair.discipline,
            checkpoints=_checkpoints(cells),
            scheme=scenario.recovery.scheme,
            scheme_settings={key: _column(number(f"recovery.{key}")) for key in own_keys},
            hands_on_h=_hands_on(cells),
            week=_week(scenario),
            stock=_stock(cells),
            drain=_drain(cells),
            restarts=_restarts(cells),
            swap_h=_column(swap_h) if swap_h.shape or swap_h else None,
            degraded_overhead=_column(number("performance.degraded_overhead", 0)),
            slow=_latent(cells, "slow", tray_rate),
            silent=_latent(cells, "silent", tray_rate),
            storm=_storm(cells),
            phases=_phases(cells),
        )

    def in_phase(self, phase: PhaseInputs) -> Inputs:
        """One phase of the cluster's life, as a steady state."""
        crews = phase.crews or self.crews
        return replace(self, tray_rate=self.tray_rate * phase.factor, crews=crews, phases=())

    def with_crews(self, crews: int | None) -> Inputs:
        """This many crews in every phase; None for no limit."""
        return replace(self, crews=crews, phases=tuple(replace(p, crews=None) for p in self.phases))

    @property
    def work_h(self) -> Floats:
        """The mean time for which a ticket holds a crew."""
        return self.mttr_h if self.hands_on_h is None else self.hands_on_h

    @property
    def tests_h(self) -> Floats:
        """The mean time that a ticket spends in tests, after its crew has left."""
        return self.mttr_h - self.work_h

    def while_at(self, tray_rate: Floats) -> Inputs:
        """A spell of calm or of storm, in which trays fail at this rate."""
        mean, storm = self.tray_rate, self.storm
        return replace(self, tray_rate=tray_rate, mean_tray_rate=mean, storm=None, spell_of=storm)

    @property
    def needs(self) -> Scheme:
        return SCHEMES[self.scheme]

    @property
    def size(self) -> int:
        """The number of cells."""
        return math.prod(self.shape)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The shape of the cells; `()` for a single one."""
        return np.broadcast_shapes(*(array.shape for array in _arrays(self)))[:-1]

    def take(self, cells: Ints) -> Inputs:
        """The inputs of some cells, along one axis. `cells` are positions in the flattened grid."""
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


def _hands_on(cells: Cells) -> Floats | None:
    """Where a map or a study takes the MTTR below the hands-on time, that follows it down."""
    hands_on_h, mttr_h = cells.get("repair.hands_on"), cells.number("repair.mttr")
    if hands_on_h is None:
        return None
    if not hands_on_h.shape and (hands_on_h >= mttr_h).all():
        return None
    return _column(np.minimum(hands_on_h, mttr_h))


def _week(scenario: Scenario) -> Week | None:
    hours = scenario.repair.hours
    week = parse_week(hours) if isinstance(hours, str) else ALWAYS
    return None if week == ALWAYS else week


def _stock(cells: Cells) -> StockInputs | None:
    if cells.scenario.repair.stock is None:
        return None
    trays, lead_h, share = (
        _column(cells.number(f"repair.stock.{key}")) for key in ("trays", "lead_time", "share")
    )
    return StockInputs(trays=trays, lead_h=lead_h, share=share)


def _drain(cells: Cells) -> DrainInputs | None:
    maintenance = cells.scenario.maintenance
    if maintenance is None or not maintenance.racks:
        return None
    return DrainInputs(racks=maintenance.racks, lasts_h=_column(cells.number("maintenance.lasts")))


def _restarts(cells: Cells) -> RestartTable | None:
    if not isinstance(table := cells.scenario.recovery.restart, dict):
        return None
    factor = _column(cells.number("recovery.restart_factor"))
    return RestartTable(gpus=tuple(table), hours=tuple(table.values()), factor=factor)


def _latent(cells: Cells, kind: str, tray_rate: Floats) -> LatentInputs | None:
    if getattr(cells.scenario.failures, kind) is None:
        return None
    speed = cells.number("failures.slow.speed") if kind == "slow" else 0.0
    found_h = cells.number(f"failures.{kind}.found_after")
    regime_h = cells.number("failures.storm.lasts", 1) * (
        1 - cells.number("failures.storm.share", 0)
    )
    return LatentInputs(
        following=_column(regime_h / (regime_h + found_h)),
        share=_column(1 / cells.number(f"failures.{kind}.mtbf") / np.maximum(tray_rate, 1e-300)),
        found_h=_column(found_h),
        speed=_column(speed),
    )


def _storm(cells: Cells) -> StormInputs | None:
    if cells.scenario.failures.storm is None:
        return None
    share, lasts, factor = (
        _column(cells.number(f"failures.storm.{key}")) for key in ("share", "lasts", "factor")
    )
    return StormInputs(share=share, lasts_h=lasts, factor=factor)


def _phases(cells: Cells) -> tuple[PhaseInputs, ...]:
    names = cells.scenario.failures.phase_names
    lengths = [cells.number(f"failures.phase[{index}].lasts") for index in range(len(names))]
    return tuple(
        PhaseInputs(
            name=name,
            lasts_h=_column(lengths[index]),
            share=_column(lengths[index] / sum(lengths)),
            factor=_column(cells.number(f"failures.phase[{index}].factor")),
            crews=cells.scenario.failures.phase[index].crews,
        )
        for index, name in enumerate(names)
    )


def _checkpoints(cells: Cells) -> Checkpoints:
    def number(name: str, default: Floats | float = 0.0) -> Floats:
        return cells.number(f"recovery.{name}", default)

    size = number("model_parameters") * number("bytes_per_parameter")
    write_h = number("checkpoint_save", size / number("checkpoint_bandwidth", 1) / 3600)
    period, table = cells.get("recovery.checkpoint_period"), _restarts(cells)
    restart = table.hours[0] * number("restart_factor") if table else number("restart")
    save, lag, mode = write_h, np.zeros(()), cells.scenario.recovery.checkpoint_mode
    if mode == "asynchronous":
        save, lag = number("checkpoint_staging"), write_h
    elif mode == "just-in-time":  # Every finished step is safe, and each recovery includes a save.
        period, save, restart = number("step_time"), np.zeros(()), restart + write_h
    if not cells.scenario.recovery.needs.trains:
        period = np.asarray(_NEVER_H)
    return Checkpoints(
        period_h=None if period is None else _column(period),
        floor_h=_column(np.maximum(number("checkpoint_period_floor"), lag)),
        save_h=_column(save),
        lag_h=_column(lag),
        detect_h=_column(number("detect")),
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
    if is_dataclass(node) and not isinstance(node, type | Week):
        return replace(
            node, **{f.name: _mapped(getattr(node, f.name), change) for f in fields(node)}
        )
    return node


def _arrays(inputs: Inputs) -> Iterator[Floats]:
    found: list[Floats] = []
    _mapped(inputs, found.append)
    return iter(found)
