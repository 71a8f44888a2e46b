"""What a record showed that a scenario cannot hold, as sentences for the scenario's `caveats`."""

from __future__ import annotations

from collections.abc import Iterator

from strategies.scenario.schema import Scenario
from strategies.scenario.units import short_duration
from strategies.search.design import reserve_of
from strategies.search.ranking import best_design, pick
from strategies.studies.records.fit import Fit

UNFORESEEN = "No fit foresees a storm that is not in the record."
_NOTICEABLE = 0.01
_NOTICEABLE_PLANNED, _NOTICEABLE_BLOCKING = 0.001, 0.003
_FEW_STORMS, _FEW_FAILURES = 10, 10


def caveats(result: Fit, base: Scenario) -> list[str]:
    """Each with its size. A record that behaves as the model assumes has none."""
    own = *misfits(result), *_storm(result, base), *_left_out(result)
    return [*result.warnings, *_larger_units(result, base), *own]


def _larger_units(result: Fit, base: Scenario) -> Iterator[str]:
    """A record with far fewer units in a rack than the scenario has trays may be one of blocks."""
    trays = base.cluster.trays_per_rack
    if not (result.racks and result.racks.up_hours):
        return
    per_rack = (result.up_hours + result.down_hours) / result.racks.up_hours
    if round(per_rack) <= trays / 2:
        yield (
            f"A unit is taken to be a tray, but a rack holds about {per_rack:.0f} in the record "
            f"and {trays:,} in the scenario. If each unit is really several trays, "
            "failures.tray_mtbf is that many times too low."
        )


def parts_before_work(fitted: Scenario, with_no_shelf: Scenario) -> Iterator[str]:
    """What it hides that an MTTR puts the wait for parts after the work, where crews keep hours."""
    chosen = best_design(fitted, solver="closed-form")
    same, _ = pick(
        with_no_shelf,
        **chosen.strategy.fields,
        reserved_blocks=reserve_of(chosen),
        group_gpus=chosen.group_gpus,
        solver="closed-form",
    )
    if same.blocking_probability - chosen.blocking_probability > _NOTICEABLE_BLOCKING:
        yield (
            "Within repair.mttr the wait for parts follows the work, which hides part of the "
            "backlog after days off. With that wait first, as --no-shelf writes it, the best "
            f"design is blocked {same.blocking_probability:.1%} of the time and not "
            f"{chosen.blocking_probability:.1%}, so its reserve may be too small."
        )


def misfits(result: Fit) -> Iterator[str]:
    """Where the fitted model and the record disagree by a point or more."""
    if (down := result.units_down) is None:
        return
    chosen, best = down.modelled.best, down.recorded.best
    if max(abs(chosen.promised - chosen.recorded), best.recorded - chosen.recorded) > _NOTICEABLE:
        yield (
            f"The model fits the units down poorly. It would keep {chosen.spares:,} spare and "
            f"promise {chosen.promised:.1%} of unit-time in a running job, where the record gives "
            f"{chosen.recorded:.1%}, and at best {best.recorded:.1%} with {best.spares:,}. Check "
            "the design with `sparing replay`."
        )
    if abs(down.modelled_quiet - down.recorded_quiet) > _NOTICEABLE:
        yield (
            f"Interruptions are not spaced as the model has them. If a recovery takes "
            f"{short_duration(down.recovery_h)}, the record leaves {down.recorded_quiet:.1%} of "
            f"unit-time in a job that is not recovering, and the model {down.modelled_quiet:.1%}. "
            "Check the CETT with `sparing replay`."
        )
    if result.mttr_h and down.mttr_h > result.mttr_h:
        yield (
            "Units that were already down when the window opened hold much of the downtime. To "
            f"keep {down.recorded_mean:,.1f} down on average, as recorded, the scenario's MTTR is "
            f"{short_duration(down.mttr_h)} and not {short_duration(result.mttr_h)}."
        )
    elif result.open_repairs and down.modelled_mean > 1.1 * down.recorded_mean:
        yield (
            f"{result.open_repairs:,} of {result.failures:,} repairs had not ended, so the record "
            f"had not settled: the model keeps {down.modelled_mean:,.1f} units down on average, "
            f"against the recorded {down.recorded_mean:,.1f}."
        )


def _storm(result: Fit, base: Scenario) -> Iterator[str]:
    if (storm := result.storm) is None:
        return
    hours, units = result.ledger.window_hours, result.ledger.units
    if (storms := storm.share * hours / storm.lasts_h) < _FEW_STORMS:
        yield (
            f"The storm rests on little evidence, since a record this long holds only {storms:.2g} "
            "of them on average. The future may bring worse ones, or none, and leave the spares "
            f"unused. {UNFORESEEN}"
        )
    # The model changes the rate of interruptions with the regime, and so misses one recovery at
    # the end of each storm, at most.
    missed = storm.share / storm.lasts_h * (base.recovery.detect + base.recovery.least_restart_h)
    if missed > _NOTICEABLE:
        yield (
            f"Storms of {short_duration(storm.lasts_h)} stand for batches of failures. The fit "
            "matches the model to the record, and the model leaves out the recovery after each "
            f"storm, so `sparing simulate` may give up to {min(missed, 1):.0%} less goodput."
        )
    if (trays := base.cluster.racks * base.cluster.trays_per_rack) > 1.5 * units:
        yield (
            f"The storm was fitted to {units:,} units and is taken to strike all {trays:,} trays "
            "at once. Storms that strike only a part may need other spares; `sparing replay "
            "--scenario` gives both bounds."
        )


def _left_out(result: Fit) -> Iterator[str]:
    if result.failures < _FEW_FAILURES:
        yield f"The rates rest on few failures ({result.failures}), too few to test for storms."
    if phases := result.phases:
        factors = ", then ".join(f"{phase.factor:.2g}" for phase in phases)
        yield (
            f"The failure rate trends: it was {factors} times the mean that the scenario holds. "
            "`sparing fit` suggests [[failures.phase]] tables."
        )
    spread = result.dispersion
    if not result.repairs_recorded and spread and spread.widening > 1:
        yield (
            f"Counts of failures vary {spread.ratio:.1f} times as much as chance would make them, "
            "but no storm can be fitted without repair times, so the spares may be too few."
        )
    if (offenders := result.offenders).units:
        yield (
            f"Repeat offenders, {len(offenders.units):,} of {result.ledger.units:,} units, had "
            f"{offenders.share_of_failures:.0%} of the failures; the scenario spreads those over "
            "all trays."
        )
    planned = result.planned_hours / (result.up_hours + result.down_hours + result.planned_hours)
    if planned > _NOTICEABLE_PLANNED:
        yield f"Planned stops took {planned:.1%} of the unit-hours, and are not in the scenario."
