"""The distributions of lifetimes and repair times, fitted to right-censored samples."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, stats

from strategies.arrays import Floats
from strategies.ledger.records import Fleet

_MOST_FITTED = 5000
_FEWEST_FOR_SHAPES = 10
_CURVE_POINTS = 200


@dataclass(frozen=True, slots=True)
class Sample:
    """Durations in hours; whether each ended; and how many units each stands for."""

    hours: Floats
    ended: np.ndarray
    weight: Floats


@dataclass(frozen=True, slots=True, kw_only=True)
class Survival:
    """A Kaplan-Meier curve.

    Attributes
    ----------
    hours, share
        Some durations, and the share that lasts beyond each.
    """

    hours: tuple[float, ...]
    share: tuple[float, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Weibull:
    """A Weibull distribution fitted to the times to failure.

    Attributes
    ----------
    shape, shape_interval
        The shape and its 95% interval. Below 1 means early failures, and above 1 wear.
    scale_h
        The time by which 63% have failed.
    """

    shape: float
    shape_interval: tuple[float, float]
    scale_h: float


@dataclass(frozen=True, slots=True, kw_only=True)
class RepairShape:
    """A distribution fitted to the repair times.

    Attributes
    ----------
    name, aic
        Its name, and Akaike's information criterion, which is lower for a better fit.
    fitted_mean_h
        Its own mean. That may be far from the MTTR, which the simulator keeps instead.
    repair_time
        The value for `simulation.repair_time`, or None if it is beyond what that accepts.
    """

    name: str
    aic: float
    fitted_mean_h: float
    repair_time: dict[str, Any] | None


def lifetimes(fleet: Fleet) -> Sample:
    """Up hours from the window's start or a return, to the next failure or the window's end."""
    stopped, failures, count = fleet.stopped, fleet.failures, len(fleet.names)
    # Each unit's up hours before each failure, from its service and stopped hours until then.
    parts = [(fleet.service, 1), (stopped, -1)]
    unit = np.concatenate([failures.unit, *(np.tile(spans.unit, 2) for spans, _ in parts)])
    time = np.concatenate([failures.start, *(np.r_[spans.start, spans.end] for spans, _ in parts)])
    change = np.concatenate(
        [np.zeros(len(failures)), *(np.repeat([s, -s], len(spans)) for spans, s in parts)]
    )
    time = np.clip(time, 0, fleet.hours)
    # Complex numbers sort by unit and then by time, and a stable sort merges the sorted parts.
    order = np.argsort(unit + 1j * time, kind="stable")
    running = np.r_[0, np.cumsum(np.cumsum(change[order])[:-1] * np.diff(time[order]))]
    reached = np.empty(len(order))
    reached[order] = running
    totals = fleet.up_hours_by_unit()
    marks = np.r_[reached[: len(failures)], np.cumsum(totals)]
    order = np.lexsort((np.arange(len(marks)), np.r_[failures.unit, np.arange(count)]))
    hours, ended = np.diff(marks[order], prepend=0), order < len(failures)
    unnamed = fleet.units - count
    quiet_h = min(fleet.hours, (fleet.up_hours().item() - totals.sum()) / unnamed) if unnamed else 0
    sample = Sample(np.r_[hours, quiet_h], np.r_[ended, False], np.r_[np.ones(len(hours)), unnamed])
    real = sample.hours > 1e-6
    return Sample(sample.hours[real], sample.ended[real], sample.weight[real])


def repairs(fleet: Fleet) -> Sample:
    """The length of each outage that starts in the window; empty if the record gives none."""
    failures = fleet.failures[np.full(len(fleet.failures), fleet.repairs_recorded)]
    hours = failures.hours_within(0, fleet.hours)
    return Sample(hours, failures.end <= fleet.hours, np.ones(len(hours)))


def _kaplan_meier(sample: Sample) -> tuple[Floats, Floats]:
    """With weights, which `scipy.stats.ecdf` lacks and a fleet of quiet units needs."""
    times, at = np.unique(sample.hours, return_inverse=True)
    at_risk = np.cumsum(np.bincount(at, sample.weight)[::-1])[::-1]
    falls = np.bincount(at, sample.weight * sample.ended) / at_risk
    return times, np.cumprod(1 - falls, dtype=np.float64)


def survival(sample: Sample) -> Survival:
    """The curve, at no more than 200 of its steps."""
    times, share = _kaplan_meier(sample)
    steps = np.flatnonzero(
        (np.diff(share, prepend=1) < 0) | (np.arange(len(times)) == len(times) - 1)
    )
    if len(steps) > _CURVE_POINTS:  # Denser towards the end, where a log axis shows each step.
        ranks = np.r_[np.linspace(1, len(steps), 150), np.geomspace(1, len(steps), 50)]
        steps = steps[np.unique(len(steps) - ranks.round().astype(int))]
    return Survival(hours=tuple(times[steps].tolist()), share=tuple(share[steps].tolist()))


def quantiles(sample: Sample) -> dict[str, float | None]:
    """P50, P90 and P99; by Kaplan-Meier if any is open, and None where that does not reach."""
    levels = {"p50": 0.5, "p90": 0.9, "p99": 0.99}
    if len(sample.hours) and sample.ended.all():
        return {name: float(np.quantile(sample.hours, q)) for name, q in levels.items()}
    times, share = _kaplan_meier(sample)
    return {
        name: next(iter(times[share <= 1 - q + 1e-12].tolist()), None) for name, q in levels.items()
    }


def weibull(sample: Sample) -> Weibull | None:
    """The maximum-likelihood fit, with a 95% interval from the profile's curvature."""
    events = sample.weight * sample.ended
    if events.sum() < 2:
        return None
    longest = sample.hours.max()
    logs = np.log(sample.hours / longest)

    def moments(shape: float) -> tuple[float, float, float]:
        weights = sample.weight * np.exp(shape * logs)
        mean = weights @ logs / weights.sum()
        return (
            float(weights.sum()),
            float(mean),
            float(weights @ (logs - mean) ** 2 / weights.sum()),
        )

    def slope(shape: float) -> float:
        return 1 / shape + float(events @ logs / events.sum()) - moments(shape)[1]

    if slope(0.02) * slope(200) >= 0:
        return None
    shape = math.exp(optimize.brentq(lambda x: slope(math.exp(x)), math.log(0.02), math.log(200)))
    total, _, variance = moments(shape)
    factor = math.exp(1.96 / math.sqrt(events.sum() * (1 + shape**2 * variance)))
    scale = float(longest * math.exp(min(math.log(total / events.sum()) / shape, 600)))
    return Weibull(shape=shape, shape_interval=(shape / factor, shape * factor), scale_h=scale)


def repair_shapes(sample: Sample) -> tuple[RepairShape, ...]:
    """Candidates, best first by AIC. Repairs of no length are left out, and over 5,000 thinned."""
    order = np.lexsort((sample.ended, sample.hours))
    order = order[sample.hours[order] > 0]
    if len(order) > _MOST_FITTED:
        order = order[((np.arange(_MOST_FITTED) + 0.5) * len(order) / _MOST_FITTED).astype(int)]
    hours, ended = sample.hours[order], sample.ended[order]
    if ended.sum() < _FEWEST_FOR_SHAPES:
        return ()
    if np.ptp(hours[ended]) < 1e-6 * hours.max():
        mean = float(hours[ended][0])
        return (
            RepairShape(
                name="fixed", aic=-math.inf, fitted_mean_h=mean, repair_time={"shape": "fixed"}
            ),
        )

    def judged(name: str, fitted: Any, spec: dict[str, Any], usable: bool) -> RepairShape:
        likelihood = fitted.logpdf(hours[ended]).sum() + fitted.logsf(hours[~ended]).sum()
        with np.errstate(over="ignore", invalid="ignore"):
            mean = float(fitted.mean())
        return RepairShape(
            name=name,
            aic=float(4 - 2 * likelihood),
            fitted_mean_h=mean,
            repair_time={"shape": name, **spec} if usable else None,
        )

    found = [_mixture(hours, ended, parts) for parts in (1, 2, 3)]
    logs = stats.CensoredData.right_censored(np.log(hours), ~ended)
    centre, sigma = map(float, stats.norm.fit(logs))
    found.append(
        judged(
            "lognormal",
            stats.lognorm(sigma, scale=math.exp(centre)),
            {"sigma": _rounded(sigma)},
            sigma <= 4,
        )
    )
    if fit := weibull(Sample(hours, ended, np.ones(len(hours)))):
        shaped = stats.weibull_min(fit.shape, scale=fit.scale_h)
        found.append(
            judged("weibull", shaped, {"k": _rounded(fit.shape)}, 0.15 <= fit.shape <= 100)
        )
    return tuple(sorted(found, key=lambda shape: shape.aic))


def _mixture(hours: Floats, ended: np.ndarray, parts: int) -> RepairShape:
    """A mix of exponentials by expectation-maximisation, which keeps the sample's mean."""
    means = np.array([chunk.mean() for chunk in np.array_split(hours, parts)])
    shares, likelihood = np.full(parts, 1 / parts), -math.inf
    for _ in range(500):
        logs = np.log(shares)[:, None] - np.outer(1 / means, hours) - np.outer(np.log(means), ended)
        top = logs.max(axis=0)
        density = np.exp(np.maximum(logs - top, -30))
        each = density.sum(axis=0)
        before, likelihood = likelihood, float((top + np.log(each)).sum())
        if likelihood - before < 1e-5:
            break
        belongs = density / each
        shares, means = belongs.mean(axis=1), belongs @ hours / (belongs @ ended)
    mean = float(shares @ means)
    spec: dict[str, Any] = {"shape": "exponential"}
    if parts > 1:
        spec = {"shape": "mixed-exponential", "shares": list(map(_rounded, shares))}
        spec["relative_means"] = list(map(_rounded, means / mean))
    name = f"mix of {parts} exponentials" if parts > 1 else "exponential"
    return RepairShape(
        name=name, aic=2 * (2 * parts - 1) - 2 * likelihood, fitted_mean_h=mean, repair_time=spec
    )


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")
