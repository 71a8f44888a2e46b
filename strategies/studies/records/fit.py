"""Rates from failure records, and whether the models' assumptions hold in them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from strategies.ledger import checks, distributions
from strategies.ledger.agreement import Agreement, agreement
from strategies.ledger.burst_test import Burstiness, burstiness
from strategies.ledger.checks import Check, Offenders
from strategies.ledger.intervals import Spans
from strategies.ledger.pipeline_fit import Pipeline, fit_pipeline, hours_for_storms, with_storms
from strategies.ledger.rates import Dispersion, Interval, Rates, dispersion, fleet_rates
from strategies.ledger.records import Fleet, Ledger, Reading
from strategies.ledger.repair_time import MeanTime
from strategies.ledger.storm_fit import StormFit, steady_model, storm_for
from strategies.ledger.tickets import for_storms
from strategies.ledger.trend import FittedPhase, fit_phases
from strategies.result import Result

MOST_CAUSES = 50


@dataclass(frozen=True, slots=True, kw_only=True)
class Period:
    """The estimates for one period of the window.

    Attributes
    ----------
    start, end, rates
        The period's ends as the ledger would write them, and its `Rates`.
    """

    start: str
    end: str
    rates: Rates


@dataclass(frozen=True, kw_only=True)
class Fit(Result):
    """What `fit` returns. Times are in hours, and intervals are 95% confidence intervals.

    Attributes
    ----------
    ledger : Reading
        What was read: the window, the columns used, and what became of every row.
    failures : int
        Outages of units that start in the window.
    up_hours, down_hours, planned_hours : float
        How the fleet's unit-hours were spent.
    mtbf_h : float or None
        A unit's mean time between failures; None if nothing failed.
    mtbf_interval_h, mtbf_widened_interval_h : tuple of float
        Its interval if failures are independent, and allowing for the bursts in the record.
    mttr_h : float or None
        The mean time to repair; None if no repair ended, or the record has no repair times.
    mttr_interval_h : tuple of float
        Its interval.
    open_repairs : int
        Failures that were not repaired by the end of the window.
    repairs_recorded : bool
        False if the record says only when units failed.
    dispersion : Dispersion or None
        How much more the counts of failures vary than a Poisson process's would.
    racks : Rates or None
        The same estimates for outages of whole racks, if the number of racks is known.
    by_cause, by_period
        The same estimates for each cause and each period.
    lifetime_survival, repair_survival : Survival
        Kaplan-Meier curves of the time to failure and the time to repair.
    weibull : Weibull or None
        The maximum-likelihood fit to the times to failure.
    repair_quantiles_h, stage_quantiles_h : mapping
        P50, P90 and P99 of the whole repair and of each of its stages.
    repair_shapes : tuple of RepairShape
        Distributions fitted to the repair times, best first.
    checks : tuple of Check
        Whether the record behaves as the models assume.
    offenders : Offenders
        Units that fail too often for chance.
    storm : StormFit or None
        The equivalent storm, if more units were down together than chance explains.
    burstiness : Burstiness or None
        The test of that; None with too few failures that took time to repair.
    units_down : Agreement or None
        The units down at once, as recorded and as the fitted scenario has them.
    phases : tuple of FittedPhase
        Life phases to consider, if the failure rate trends.
    pipeline : Pipeline or None
        Where a repair's time goes, any working hours, and the keys of `[repair]` for them. None,
        and left out of the JSON, if the record shows neither stages nor working hours.
    notes : tuple of str
        What was assumed in reading the record.
    warnings : tuple of str
        Signs that the record was misread or is unusual, each with its size.

    Examples
    --------
    >>> import strategies
    >>> result = strategies.fit(strategies.read_ledger("example"))
    >>> low, high = result.mtbf_widened_interval_h
    >>> result.ledger.units, low < result.mtbf_h < high
    (288, True)
    """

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
    repairs_recorded: bool = True
    dispersion: Dispersion | None
    racks: Rates | None
    by_cause: Mapping[str, Rates]
    by_period: tuple[Period, ...]
    lifetime_survival: distributions.Survival
    weibull: distributions.Weibull | None
    repair_survival: distributions.Survival
    repair_quantiles_h: Mapping[str, float | None]
    stage_quantiles_h: Mapping[str, Mapping[str, float | None]]
    repair_shapes: tuple[distributions.RepairShape, ...]
    checks: tuple[Check, ...]
    offenders: Offenders
    storm: StormFit | None = None
    burstiness: Burstiness | None = None
    units_down: Agreement | None = None
    phases: tuple[FittedPhase, ...] = ()
    pipeline: Pipeline | None = None
    notes: tuple[str, ...]
    warnings: tuple[str, ...] = ()


def fit(ledger: Ledger, *, period_h: float | None = None) -> Fit:
    """Estimate MTBF and MTTR, overall, by cause and by period, and test what the models assume.

    Parameters
    ----------
    ledger : Ledger
        Failure records, from `read_ledger`.
    period_h : float, optional
        The length of each entry of `by_period`. By default, a round length that gives up to eight.

    Examples
    --------
    >>> import strategies
    >>> result = strategies.fit(strategies.read_ledger("example"))
    >>> result.failures, round(result.mtbf_h), round(result.mttr_h)
    (214, 11756, 34)
    """
    fleet, edges = ledger.trays, ledger.period_edges(period_h)
    failures, spread = fleet.failures, dispersion(fleet, fleet.failures)
    overall, widening = _rates(fleet, failures), spread.widening if spread else 1.0
    lives, repairs = distributions.lifetimes(fleet), distributions.repairs(fleet)
    weibull = distributions.weibull(lives)
    down = float(fleet.outages.hours_within(0, fleet.hours).sum())
    periods = [
        Period(
            start=ledger.when(first),
            end=ledger.when(last),
            rates=fleet_rates(
                fleet, failures[(failures.start >= first) & (failures.start < last)], up, widening
            ),
        )
        for (first, last), up in zip(
            pairwise(edges.tolist()), fleet.up_hours(edges).tolist(), strict=True
        )
    ]
    steady, pipeline = steady_model(fleet, 0, fleet.hours), None
    if steady and overall.mttr_h:
        ended = overall.failures - overall.open_repairs
        mttr = MeanTime(mean_h=overall.mttr_h, interval_h=overall.mttr_interval_h, count=ended)
        pipeline, steady = fit_pipeline(ledger, mttr, steady)
    hours = hours_for_storms(pipeline) if pipeline else None
    evened = for_storms(ledger, hours) if hours else fleet
    test = burstiness(evened, 0, fleet.hours)
    storm = storm_for(evened, 0, fleet.hours, test)
    if pipeline and storm:
        pipeline = with_storms(pipeline, ledger, storm, bursts=widening > 1)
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
        repairs_recorded=fleet.repairs_recorded,
        dispersion=spread,
        racks=_rates(ledger.racks, ledger.racks.failures) if ledger.racks else None,
        by_cause=_by_cause(ledger),
        by_period=tuple(periods),
        lifetime_survival=distributions.survival(lives),
        weibull=weibull,
        repair_survival=distributions.survival(repairs),
        repair_quantiles_h=distributions.quantiles(repairs),
        stage_quantiles_h={
            name: distributions.quantiles(
                distributions.Sample(hours, hours >= 0, np.ones(len(hours)))
            )
            for name, hours in ledger.stage_hours.items()
        },
        repair_shapes=distributions.repair_shapes(repairs),
        checks=(
            checks.bursts(spread),
            checks.drift(fleet, edges),
            checks.heavy_tails(repairs),
            checks.ageing(weibull, len(failures)),
        ),
        offenders=checks.offenders(fleet),
        storm=storm,
        burstiness=test,
        units_down=agreement(fleet, steady, storm) if steady else None,
        phases=fit_phases(fleet),
        pipeline=pipeline,
        notes=ledger.notes,
        warnings=ledger.warnings,
    )


def _rates(fleet: Fleet, failures: Spans) -> Rates:
    spread = dispersion(fleet, failures)
    return fleet_rates(fleet, failures, fleet.up_hours().item(), spread.widening if spread else 1.0)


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
