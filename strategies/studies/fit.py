"""Rates from failure records, and whether the models' assumptions hold in them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from strategies.ledger import checks, shapes
from strategies.ledger.checks import Check, Offenders
from strategies.ledger.intervals import Spans
from strategies.ledger.rates import Dispersion, Interval, Rates, dispersion, rates
from strategies.ledger.records import Fleet, Ledger, Reading
from strategies.result import Result

MOST_CAUSES = 50


@dataclass(frozen=True, slots=True, kw_only=True)
class Period:
    start: str
    end: str
    rates: Rates


@dataclass(frozen=True, kw_only=True)
class Fit(Result):
    """The top-level rates are those of the units; `racks` has those of whole racks, if known."""

    _view = "fit"
    ledger: Reading
    failures: int
    up_hours: float
    down_hours: float
    planned_hours: float
    mtbf_h: float | None
    mtbf_interval_h: Interval
    mtbf_widened_interval_h: Interval
    mttr_h: float | None
    mttr_interval_h: Interval
    open_repairs: int
    dispersion: Dispersion | None
    racks: Rates | None
    by_cause: Mapping[str, Rates]
    by_period: tuple[Period, ...]
    lifetime_survival: shapes.Survival
    weibull: shapes.Weibull | None
    repair_survival: shapes.Survival
    repair_quantiles_h: Mapping[str, float | None]
    stage_quantiles_h: Mapping[str, Mapping[str, float | None]]
    repair_shapes: tuple[shapes.RepairShape, ...]
    checks: tuple[Check, ...]
    offenders: Offenders
    notes: tuple[str, ...]


def fit(ledger: Ledger, *, period_h: float | None = None) -> Fit:
    """Estimate MTBF and MTTR, overall, by cause and by period, and test what the models assume."""
    fleet, edges = ledger.trays, ledger.period_edges(period_h)
    failures, spread = fleet.failures, dispersion(fleet, fleet.failures)
    overall, widening = _rates(fleet, failures), spread.widening if spread else 1.0
    lives, repairs = shapes.lifetimes(fleet), shapes.repairs(fleet)
    weibull = shapes.weibull(lives)
    down = float(fleet.outages.hours_within(0, fleet.hours).sum())
    periods = [
        Period(
            start=ledger.when(first),
            end=ledger.when(last),
            rates=rates(
                failures[(failures.start >= first) & (failures.start < last)],
                up,
                fleet.hours,
                widening,
            ),
        )
        for (first, last), up in zip(
            pairwise(edges.tolist()), fleet.up_hours(edges).tolist(), strict=True
        )
    ]
    return Fit(
        ledger=ledger.reading,
        failures=overall.failures,
        up_hours=overall.up_hours,
        down_hours=down,
        planned_hours=max(0.0, float(fleet.stopped.hours_within(0, fleet.hours).sum()) - down),
        mtbf_h=overall.mtbf_h,
        mtbf_interval_h=overall.mtbf_interval_h,
        mtbf_widened_interval_h=overall.mtbf_widened_interval_h,
        mttr_h=overall.mttr_h,
        mttr_interval_h=overall.mttr_interval_h,
        open_repairs=overall.open_repairs,
        dispersion=spread,
        racks=_rates(ledger.racks, ledger.racks.failures) if ledger.racks else None,
        by_cause=_by_cause(ledger),
        by_period=tuple(periods),
        lifetime_survival=shapes.survival(lives),
        weibull=weibull,
        repair_survival=shapes.survival(repairs),
        repair_quantiles_h=shapes.quantiles(repairs),
        stage_quantiles_h={
            name: shapes.quantiles(shapes.Sample(hours, hours >= 0, np.ones(len(hours))))
            for name, hours in ledger.stage_hours.items()
        },
        repair_shapes=shapes.repair_shapes(repairs),
        checks=(
            checks.bursts(spread),
            checks.drift(fleet, edges),
            checks.heavy_tails(repairs),
            checks.ageing(weibull, len(failures)),
        ),
        offenders=checks.offenders(fleet),
        notes=ledger.notes,
    )


def _rates(fleet: Fleet, failures: Spans) -> Rates:
    spread = dispersion(fleet, failures)
    return rates(failures, fleet.up_hours().item(), fleet.hours, spread.widening if spread else 1.0)


def _by_cause(ledger: Ledger) -> dict[str, Rates]:
    """The commonest causes first. Past fifty, the rest are taken together."""
    fleet, names = ledger.trays, (*ledger.causes, "(none given)")
    causes, counts = np.unique(fleet.failures.cause, return_counts=True)
    if not ledger.causes:
        return {}
    common = causes[np.argsort(-counts, kind="stable")][:MOST_CAUSES]
    groups = {names[cause]: fleet.failures.cause == cause for cause in common}
    if len(causes) > MOST_CAUSES:
        groups["(all others)"] = ~np.isin(fleet.failures.cause, common)
    return {name: _rates(fleet, fleet.failures[chosen]) for name, chosen in groups.items()}
