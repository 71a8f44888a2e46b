"""A ledger, read and merged: who was in service, and who was down when."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.errors import InputError
from strategies.ledger.intervals import Spans, Steps
from strategies.ledger.preview import Preview
from strategies.ledger.stages.spans import StageSpans
from strategies.ledger.times.clock import Clock

_PERIODS_H = (1, 6, 24, 48, 168, 336, 720, 1440, 2160, 4380, 8760)
_USUAL_PERIODS = 8
MAX_PERIODS = 1000


@dataclass(frozen=True, kw_only=True)
class Fleet:
    """Units of one kind over a window from 0 to `hours`. Spans are merged, and sorted by unit.

    Only units that the ledger or the inventory names have a number; the others never failed.
    """

    hours: float
    names: tuple[str, ...]
    service: Spans
    """When each named unit was in service."""
    size: Steps
    """Units in service, named or not."""
    outages: Spans
    stopped: Spans
    """Outages and planned time together."""
    repairs_recorded: bool = True
    """False if the record says only when units failed. Every outage then has no length."""

    @property
    def units(self) -> int:
        return max(int(self.size.counts.max()), len(self.names))

    @cached_property
    def failures(self) -> Spans:
        return self.outages[(self.outages.start >= 0) & (self.outages.start < self.hours)]

    @cached_property
    def down(self) -> Steps:
        return Steps.of(self.outages.start, self.outages.end, self.hours)

    @cached_property
    def _stopped(self) -> Steps:
        return Steps.of(self.stopped.start, self.stopped.end, self.hours)

    def up_hours(self, edges: Floats | None = None) -> Floats:
        """Unit-hours in service, neither down nor planned, between edges or else in all."""
        edges = np.array([0, self.hours]) if edges is None else edges
        return np.maximum(self.size.integral(edges) - self._stopped.integral(edges), 0)

    def up_hours_by_unit(self) -> Floats:
        served, stopped = (
            np.bincount(spans.unit, spans.hours_within(0, self.hours), len(self.names))
            for spans in (self.service, self.stopped)
        )
        return np.asarray(np.maximum(served - stopped, 0.0))


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading:
    """What was read, and what became of every row.

    Attributes
    ----------
    source, start, end, window_hours
        The file, the ends of the window as the ledger would write them, and its length.
    units
        The units in the fleet, including those that never failed.
    layout
        What a row was taken for: one of `outages`, `events`, `states`, `lives` and `failures`.
    columns
        Which column was taken for what.
    rows, faults, skipped
        The rows read, the faults found in them, and the rows left out, by reason.
    merged
        Faults that overlap, touch or repeat another on the same unit, and so count with it.
    """

    source: str
    start: str
    end: str
    window_hours: float
    units: int
    layout: str = "outages"
    columns: Mapping[str, str]
    rows: int
    faults: int
    merged: int
    skipped: Mapping[str, int]


@dataclass(frozen=True, kw_only=True)
class Ledger:
    """Failure records, read and merged into outages: what `fit` and `replay` take.

    Attributes
    ----------
    reading : Reading
        What was read: `source`; the window's `start`, `end` and `window_hours`; the number of
        `units`; the `layout` and the `columns` used; and the counts of `rows`, `faults`, faults
        `merged` into another, and rows `skipped`, by reason.
    notes : tuple of str
        What was assumed.
    warnings : tuple of str
        Signs that the records were misread or are unusual, each with its size.
    preview : Preview
        The first faults as they were read. Print it to check the reading against the file.

    Its other attributes are internal.

    Examples
    --------
    >>> import strategies
    >>> ledger = strategies.read_ledger("example")
    >>> ledger.reading.rows, ledger.reading.columns["unit"], ledger.warnings
    (247, 'node', ())
    >>> first = ledger.preview.faults[0]
    >>> first.place, first.unit, first.start, first.end
    ('row 3', 'r12-t14', '2025-01-01 06:18', '2025-01-03 15:55')
    """

    reading: Reading
    notes: tuple[str, ...]
    warnings: tuple[str, ...] = ()
    preview: Preview | None = field(default=None, repr=False)
    trays: Fleet = field(repr=False)
    racks: Fleet | None = field(repr=False)
    rack_of: Ints = field(repr=False)
    """The rack of each named tray, or −1."""
    causes: tuple[str, ...] = field(repr=False)
    stage_hours: Mapping[str, Floats] = field(repr=False)
    repair_stages: StageSpans | None = field(default=None, repr=False)
    clock: Clock = field(repr=False)
    origin_s: float = field(repr=False)

    def when(self, hours: float) -> str:
        """A moment of the window as the ledger would write it."""
        return self.clock.show(self.origin_s + hours * 3600)

    def period_edges(self, period_h: float | None) -> Floats:
        """Periods of a given or else a round length. A short remainder joins the last."""
        hours = self.trays.hours
        if period_h is None:
            fits = (p for p in _PERIODS_H if hours / p <= _USUAL_PERIODS)
            period_h = next(fits, hours / _USUAL_PERIODS)
        if not period_h >= hours / MAX_PERIODS:
            raise InputError(f"period: that makes over {MAX_PERIODS:,} periods; use a longer one")
        return np.concatenate([[0], np.arange(period_h, hours - period_h / 4, period_h), [hours]])
