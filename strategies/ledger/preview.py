"""The first faults of a ledger as they were read, for checking against the file."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from strategies.result import Result

if TYPE_CHECKING:
    from strategies.ledger.faults import Faults
    from strategies.ledger.times.clock import Clock

SHOWN = 10


@dataclass(frozen=True, slots=True, kw_only=True)
class Fault:
    """One fault, before it is merged with others. None stands for what the record does not say.

    Attributes
    ----------
    place
        Where it stands in the file.
    unit, rack, cause, planned
        What was down, why, and whether that was planned.
    start, end, hours
        When it began and ended, and how long it lasted.
    """

    place: str
    unit: str
    rack: str
    start: str | None
    end: str | None
    hours: float | None
    planned: bool
    cause: str


@dataclass(frozen=True, kw_only=True)
class Preview(Result):
    """The first faults of a ledger as they were read, to check against the file.

    Attributes
    ----------
    source, layout, columns, rows, skipped
        As in a `Reading`.
    faults, total
        The first few, each as a `Fault`; and the number of all faults and planned stops.
    notes, warnings
        As in a `Ledger`.
    """

    _view = "ledger"
    source: str
    layout: str
    columns: Mapping[str, str]
    rows: int
    total: int
    skipped: Mapping[str, int]
    faults: tuple[Fault, ...]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]


def preview_of(source: str, faults: Faults, clock: Clock) -> Preview:
    def fault(n: int) -> Fault:
        start, end = float(faults.start[n]), float(faults.end[n])
        end = math.inf if faults.layout == "failures" else end
        return Fault(
            place=faults.place(n),
            unit=faults.units[n],
            rack=faults.racks[n],
            start=clock.show(start) if math.isfinite(start) else None,
            end=clock.show(end) if math.isfinite(end) else None,
            hours=(end - start) / 3600 if math.isfinite(end - start) else None,
            planned=bool(faults.planned[n]),
            cause=faults.causes[n],
        )

    # Of lives, the time out of service at either end of the record would crowd out the failures.
    shown = (
        np.flatnonzero(~faults.planned)
        if faults.layout == "lives"
        else np.arange(len(faults.start))
    )
    if faults.layout != "outages":
        shown = shown[np.argsort(np.array(faults.numbers, np.int64)[shown], kind="stable")]
    return Preview(
        source=source,
        layout=faults.layout,
        columns=faults.columns,
        rows=faults.rows,
        total=len(shown),
        skipped=dict(sorted((+faults.skipped).items())),
        faults=tuple(map(fault, shown[:SHOWN].tolist())),
        notes=tuple(faults.notes),
        warnings=tuple(faults.warnings),
    )
