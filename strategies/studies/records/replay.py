"""Spares against recorded history, beside what independent failures would need."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, pairwise
from typing import TYPE_CHECKING

import numpy as np
from scipy import stats

from strategies.arrays import Floats
from strategies.errors import InputError
from strategies.findings import Finding
from strategies.ledger.intervals import Spans, Steps
from strategies.ledger.records import Fleet, Ledger, Reading
from strategies.ledger.storm_fit import StormFit, fit_storm
from strategies.result import NOT_IN_JSON, Result
from strategies.scenario.loading import ScenarioSource, load_scenario

if TYPE_CHECKING:
    from strategies.studies.records.history import History

_MOST_STEPS = 7


@dataclass(frozen=True, slots=True, kw_only=True)
class Need:
    """The units that were down at once over a stretch of time.

    Attributes
    ----------
    spares_for_target
        The fewest spares that cover them for the target share of the time.
    blocked_by_spares, blocked_share
        The share of time with more units down than 0, 1, 2 … spares; and with the spares asked
        about, if any were.
    mean_down, variance_down
        The mean and the variance of their number.
    """

    spares_for_target: int
    blocked_share: float | None
    mean_down: float
    variance_down: float
    blocked_by_spares: tuple[float, ...]

    def blocked_with(self, spares: int) -> float:
        return self.blocked_by_spares[spares] if spares < len(self.blocked_by_spares) else 0.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Stretch:
    """One period of the record.

    Attributes
    ----------
    start, end
        Its ends, as the ledger would write them.
    recorded, independent
        Its `Need` as recorded, and by the binomial with that period's own mean.
    """

    start: str
    end: str
    recorded: Need
    independent: Need


@dataclass(frozen=True, slots=True, kw_only=True)
class Trial:
    """A number of spares, scored on the later part of the record.

    Attributes
    ----------
    spares, blocked_share
        The spare units, and the share of the time for which more than that were down.
    running_share
        The share of all unit-time that was in a running job: neither spare nor blocked.
    """

    spares: int
    blocked_share: float
    running_share: float


@dataclass(frozen=True, slots=True, kw_only=True)
class BackTest:
    """Spares chosen each way on the record before `split`, and scored on what came after.

    Attributes
    ----------
    split : str
        Where the record was divided.
    recorded, independent, storm : Trial
        Spares chosen from the earlier units down, from the binomial, and from the storm fit.
    fitted_storm : StormFit or None
        The earlier part's equivalent storm. If it has none, `storm` is the same as `independent`.
    hindsight_spares, hindsight
        The fewest spares that met the target in the later part, and their `Trial`.
    most_down_before, most_down_after : int
        The most units that were down at once in each part.
    """

    split: str
    recorded: Trial
    independent: Trial
    storm: Trial
    fitted_storm: StormFit | None
    hindsight_spares: int
    hindsight: Trial
    most_down_before: int
    most_down_after: int


@dataclass(frozen=True, kw_only=True)
class Replay(Result):
    """What `replay` returns.

    Attributes
    ----------
    ledger : Reading
        What was read: the window, the columns used, and what became of every row.
    target, spares, stretch
        The arguments of the same names.
    most_down : int
        The most units that were down at once.
    recorded : Need
        The spares that met the target in the record, and the time blocked with each number.
    independent : Need
        The same if units failed independently: the binomial with the record's mean.
    by_period : tuple of Stretch
        Both again, for each period.
    back_test : BackTest
        How spares chosen on the first part of the record fared on the rest.
    history : History or None
        With a scenario, what its design and the best in hindsight gave over the recorded outages.
    notes : tuple of str
        What was assumed.
    warnings : tuple of str
        Signs that the record was misread or is unusual, and then any about the design.
    findings : tuple of Finding
        With a scenario, the notes and warnings about its design, as data.

    Examples
    --------
    >>> import strategies
    >>> result = strategies.replay(strategies.read_ledger("example"), spares=3)
    >>> result.recorded.blocked_share > 0.01 > result.independent.blocked_share
    True
    """

    _view = "replay"
    ledger: Reading
    target: float
    spares: int | None
    stretch: float
    most_down: int
    recorded: Need
    independent: Need
    by_period: tuple[Stretch, ...]
    back_test: BackTest
    history: History | None
    notes: tuple[str, ...]
    warnings: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    _down: Steps = field(repr=False, compare=False, metadata=NOT_IN_JSON)


def replay(
    ledger: Ledger,
    *,
    spares: int | None = None,
    target: float = 0.99,
    period_h: float | None = None,
    split: float = 0.5,
    stretch: float = 1.0,
    scenario: ScenarioSource | None = None,
    block_gpus: int | None = None,
    spare_gpus: int | None = None,
    reserved_blocks: int | Sequence[int] | None = None,
    group_gpus: int | None = None,
    seed: int = 0,
    progress: Callable[[str, int, int], None] | None = None,
) -> Replay:
    """The spare units that cover the outages for a `target` share of the time.

    Parameters
    ----------
    ledger : Ledger
        Failure records with repair times, from `read_ledger`.
    spares : int, optional
        Also report the share of time blocked with this many spare units.
    target : float
        The share of time that the spares must cover.
    period_h : float, optional
        The length of each entry of `by_period`. By default, a round length that gives up to eight.
    split : float
        The share of the record on which the back-test chooses its spares.
    stretch : float
        A factor on every repair time.
    scenario : Scenario, path or preset name, optional
        Also run this scenario's job over the recorded outages.
    block_gpus, spare_gpus, reserved_blocks, group_gpus : int, optional
        The design to run. What is left out is optimized for the scenario as fitted to the record.
    seed : int
        The seed for laying the units onto the scenario's trays.
    progress : callable, optional
        Called as the work advances, with the step's name, the number done and the total.

    Examples
    --------
    >>> import strategies
    >>> result = strategies.replay(strategies.read_ledger("example"))
    >>> result.recorded.spares_for_target, result.independent.spares_for_target
    (8, 3)
    """
    named = (block_gpus, spare_gpus, reserved_blocks, group_gpus)
    for name, value in (("target", target), ("split", split)):
        if not 0 < value < 1:
            raise InputError(f"{name} = {value}: use a share between 0 and 1, such as 0.99")
    if not 0 < stretch <= 1000 or (spares or 0) < 0 or seed < 0:
        raise InputError(
            "use a stretch above 0 and up to 1,000, and spares and a seed of 0 or more"
        )
    if scenario is None and (seed or any(value is not None for value in named)):
        raise InputError("a design or a seed needs a scenario; pass --scenario")
    if not ledger.trays.repairs_recorded:
        raise InputError(
            f"{ledger.reading.source}: the record has no repair times, so how many units were down "
            "at once is unknown; name the end with --end-column, or use `sparing fit` for the MTBF"
        )
    notes = list(ledger.notes)
    if stretch != 1:
        racks = ledger.racks and _stretched(ledger.racks, stretch)
        ledger = replace(ledger, trays=_stretched(ledger.trays, stretch), racks=racks)
        notes.append(f"Every repair is taken to last {stretch:g} times as long as recorded.")
    if ledger.racks and len(ledger.racks.outages):
        notes.append(
            "Outages of whole racks are not among the units down; --scenario replays them."
        )
    fleet, history, steps = ledger.trays, None, count()

    def begin(step: str) -> None:
        if progress:
            progress(step, next(steps), 1 if scenario is None else _MOST_STEPS)

    if scenario is not None:
        from strategies.studies.records.history import drive

        history, assumed = drive(ledger, load_scenario(scenario), named, seed, begin)
        notes += assumed

    def needs(first: float, last: float) -> tuple[Need, Need]:
        shares = fleet.down.shares(first, last)
        mean = float(shares @ np.arange(len(shares)))
        units = max(
            round(fleet.size.integral(np.array([first, last])).item() / (last - first)),
            math.ceil(mean),
            1,
        )
        most = min(
            units, max(len(shares), spares or 0, math.ceil(mean + 12 * math.sqrt(mean) + 30))
        )
        binomial = stats.binom.pmf(np.arange(most + 1), units, min(mean / units, 1))
        return _need(shares, target, spares), _need(np.asarray(binomial), target, spares)

    recorded, independent = needs(0, fleet.hours)
    periods = [
        Stretch(
            start=ledger.when(first), end=ledger.when(last), recorded=found, independent=expected
        )
        for first, last in pairwise(ledger.period_edges(period_h).tolist())
        for found, expected in [needs(first, last)]
    ]
    begin("Back-testing")
    split_h = split * fleet.hours
    test = _back_test(ledger, split_h, target, needs(0, split_h), needs(split_h, fleet.hours)[0])
    return Replay(
        ledger=ledger.reading,
        target=target,
        spares=spares,
        stretch=stretch,
        most_down=len(recorded.blocked_by_spares) - 1,
        recorded=recorded,
        independent=independent,
        by_period=tuple(periods),
        back_test=test,
        history=history,
        notes=tuple(notes),
        warnings=(*ledger.warnings, *(history.warnings if history else ())),
        findings=history.findings if history else (),
        _down=fleet.down,
    )


def _back_test(
    ledger: Ledger, split_h: float, target: float, earlier: tuple[Need, Need], later: Need
) -> BackTest:
    fleet, (recorded, independent) = ledger.trays, earlier
    storm = fit_storm(fleet, 0, split_h)
    units = fleet.size.integral(np.array([split_h, fleet.hours])).item() / (fleet.hours - split_h)

    def trial(need: Need) -> Trial:
        spares = need.spares_for_target
        blocked, working = later.blocked_with(spares), max(1 - spares / max(units, 1), 0.0)
        return Trial(spares=spares, blocked_share=blocked, running_share=working * (1 - blocked))

    return BackTest(
        split=ledger.when(split_h),
        recorded=trial(recorded),
        independent=trial(independent),
        storm=trial(_need(storm.shares(), target, None) if storm else independent),
        fitted_storm=storm,
        hindsight_spares=later.spares_for_target,
        hindsight=trial(later),
        most_down_before=len(recorded.blocked_by_spares) - 1,
        most_down_after=len(later.blocked_by_spares) - 1,
    )


def _need(shares: Floats, target: float, spares: int | None) -> Need:
    counts, blocked = np.arange(len(shares)), np.r_[np.cumsum(shares[:0:-1])[::-1], 0]
    mean = float(shares @ counts)
    need = Need(
        spares_for_target=int(np.argmax(blocked <= (1 - target) * (1 + 1e-9))),
        blocked_share=None,
        mean_down=mean,
        variance_down=float(shares @ (counts - mean) ** 2),
        blocked_by_spares=tuple(blocked.tolist()),
    )
    return need if spares is None else replace(need, blocked_share=need.blocked_with(spares))


def _stretched(fleet: Fleet, factor: float) -> Fleet:
    """Outages that now run into each other become one. Planned time is dropped."""
    spans = fleet.outages
    start = np.where(np.isfinite(spans.start), spans.start, 0)
    outages = Spans(
        spans.unit, spans.start, start + (spans.end - start) * factor, spans.cause
    ).merged()
    return replace(fleet, outages=outages, stopped=outages)
