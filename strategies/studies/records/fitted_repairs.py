"""The `[repair]` table of a fitted scenario, and what the user should know of it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from strategies.errors import InputError
from strategies.ledger.pipeline_fit import RepairKeys
from strategies.ledger.rates import Interval
from strategies.ledger.storm_fit import StormFit
from strategies.scenario.schema import Scenario
from strategies.scenario.units import short_duration
from strategies.studies.records.fit import Fit

_TIMED = "recorded repair times already include waiting and automatic repairs"
_NOTICEABLE = 0.02
_NEARLY_ALL = 0.9
"""With no shelf every ticket that needs a part waits, though a few may not say so."""


def as_range(value: float, interval: Interval) -> dict[str, str]:
    """A lognormal's far tail must stay a time that a scenario allows, so the ends are capped."""
    low, high = max(interval[0], value / 1e3), min(interval[1], value * 1e3)
    ends = {"value": value, "low": low, "high": high}
    return {**{end: f"{hours:.6g} h" for end, hours in ends.items()}, "distribution": "lognormal"}


def stock_without_shelf(result: Fit, base: Scenario) -> dict[str, object]:
    """`[repair.stock]` for a site that kept no parts, so that each wait was the supplier's."""
    found = result.pipeline.measured if result.pipeline else None
    if found is None or found.part_wait is None:
        raise InputError(
            f"--no-shelf (no_shelf= in Python): {result.ledger.source} shows too few waits for "
            "parts to give a lead time; name their column or state with --stage, or leave it out"
        )
    return {
        "trays": base.repair.stock.trays if base.repair.stock else 0,
        "lead_time": as_range(found.part_wait.mean_h, found.part_wait.interval_h),
        "share": float(f"{found.part_share:.6g}"),
    }


def _keys(result: Fit, base: Scenario) -> RepairKeys:
    if pipeline := result.pipeline:
        return (pipeline.keys_with_stock if base.repair.stock else None) or pipeline.keys
    assert result.mttr_h
    scale = result.units_down.mttr_h / result.mttr_h if result.units_down else 1.0
    low, high = result.mttr_interval_h
    return RepairKeys(
        mttr_h=result.mttr_h * scale,
        mttr_interval_h=(low * scale, high * scale),
        hands_on_h=None,
        hours=None,
    )


def _keeps_stock(result: Fit, base: Scenario) -> bool:
    return bool(base.repair.stock and result.pipeline and result.pipeline.keys_with_stock)


def with_own_storm(result: Fit, base: Scenario) -> Fit:
    """The fit with the storm that suits a scenario, whose stock may stand for part of it."""
    if not (result.pipeline and _keeps_stock(result, base)) or _had_no_shelf(result, base):
        return result
    return replace(result, storm=result.pipeline.storm_with_stock)


def _had_no_shelf(result: Fit, base: Scenario) -> bool:
    """Whether the recorded waits were as long and as common as the stock gives with no shelf.

    Waits that came together were then a stoppage, which only a storm can stand for.
    """
    stock, found = base.repair.stock, result.pipeline.measured if result.pipeline else None
    if not (stock and found and found.part_wait and found.part_share_interval):
        return bool(stock and stock.trays == 0)
    low, high = found.part_wait.interval_h
    all_waited = found.part_share_interval[1] >= _NEARLY_ALL * stock.share
    return stock.trays == 0 or (all_waited and low <= stock.lead_time <= high)


def _shelf_is_in_doubt(result: Fit, base: Scenario) -> bool:
    """Whether the storm rests on a guess that there was no shelf, and not on the user's word."""
    stock, pipeline = base.repair.stock, result.pipeline
    if not (stock and stock.trays and pipeline and (wait := pipeline.measured.part_wait)):
        return False
    is_written = math.isclose(stock.lead_time, wait.mean_h, rel_tol=1e-5)  # As `--no-shelf` does.
    matters = _is_much_milder(pipeline.storm_with_stock, result.storm)
    return matters and _had_no_shelf(result, base) and not is_written


def _stock_explains_storm(result: Fit, base: Scenario) -> bool:
    return _is_much_milder(with_own_storm(result, base).storm, result.storm)


def _is_much_milder(storm: StormFit | None, than: StormFit | None) -> bool:
    """Whether one storm varies the failure rate under half as much as another."""
    whole, left = (
        s.share * (1 - s.share) * ((s.factor - 1) / (1 + s.share * (s.factor - 1))) ** 2 if s else 0
        for s in (than, storm)
    )
    return left < whole / 2


def parts_left_in_mttr(result: Fit, base: Scenario) -> bool:
    """Whether the written MTTR holds a noticeable wait for parts."""
    if result.pipeline is None or not result.mttr_h or _keeps_stock(result, base):
        return False
    wait = result.pipeline.measured.stages.get("parts")
    return wait is not None and wait.mean_h > _NOTICEABLE * result.mttr_h


def dropped(result: Fit, base: Scenario) -> dict[str, str]:
    """The keys of `[repair]` that would count again what a record with repair times holds."""
    keys, own = _keys(result, base), base.repair.hands_on
    reasons = {"repair.crews": _TIMED}
    if not (result.pipeline and result.pipeline.measured.automatic_share):
        reasons["repair.automatic"] = _TIMED
    if keys.hours is None:
        reasons["repair.hours"] = _TIMED
    if not _keeps_stock(result, base):
        reasons["repair.stock"] = _TIMED
    if own and keys.hands_on_h is None and keys.hours:
        reasons["repair.hands_on"] = "the whole of a recorded repair keeps to the working hours"
    elif own and keys.hands_on_h is None and own > float(f"{keys.mttr_h:.6g}"):
        reasons["repair.hands_on"] = "it is longer than the whole of a recorded repair"
    return reasons


def changes(result: Fit, base: Scenario) -> dict[str, object]:
    """The fitted values, by key."""
    keys = _keys(result, base)
    found: dict[str, object] = {
        "repair.mttr": as_range(keys.mttr_h, keys.mttr_interval_h),
        "repair.rack_mttr": None,
        "repair.discipline": "independent",
    }
    if (racks := result.racks) and racks.mttr_h:
        found["repair.rack_mttr"] = as_range(racks.mttr_h, racks.mttr_interval_h)
    elif racks and racks.mtbf_h:
        # No rack's repair both ended and took time, so there is only a lower bound.
        found["repair.rack_mttr"] = f"{max(racks.mttr_interval_h[0], 1 / 3600):.6g} h"
    staged = _pipeline_changes(result, keys)
    shape = next((s.repair_time for s in result.repair_shapes if s.repair_time), None)
    if staged or _keeps_stock(result, base):  # The shape is that of a whole repair, waits and all.
        found |= {"simulation.repair_time": None} if base.simulation else {}
    elif shape and (shape["shape"] != "exponential" or base.simulation):
        found["simulation.repair_time"] = shape
    return found | staged


def _pipeline_changes(result: Fit, keys: RepairKeys) -> dict[str, object]:
    if result.pipeline is None:
        return {}
    measured = result.pipeline.measured
    found: dict[str, object] = {"repair.hours": keys.hours} if keys.hours else {}
    if keys.hands_on_h and (work := measured.hands_on or measured.working_time):
        low, high = (end * keys.hands_on_h / work.mean_h for end in work.interval_h)
        found["repair.hands_on"] = as_range(keys.hands_on_h, (low, high))
    if measured.automatic_share:
        found["repair.automatic"] = {
            "share": float(f"{measured.automatic_share:.6g}"),
            "mttr": f"{measured.automatic_mttr_h:.6g} h",
        }
    return found


def told(result: Fit, base: Scenario) -> Iterator[str]:
    """What was set or kept of the pipeline, in words."""
    keys = _keys(result, base)
    if staged := _pipeline_changes(result, keys):
        yield f"Set {', '.join(staged)} from the record."
    if keys.hours:
        yield "repair.mttr leaves out the wait for working hours, which repair.hours stands for."
    if _keeps_stock(result, base):
        yield "repair.mttr leaves out the recorded wait for parts, which [repair.stock] stands for."
        if _stock_explains_storm(result, base):
            yield "The backlogs for parts follow from [repair.stock], so no storm stands for them."
    if (
        base.repair.hands_on
        and not keys.hands_on_h
        and "repair.hands_on" not in dropped(result, base)
    ):
        yield "Kept repair.hands_on: the record does not measure it."


def caveats(result: Fit, base: Scenario) -> Iterator[str]:
    """Where the written pipeline is not the recorded one."""
    if result.pipeline is None or not result.mttr_h:
        return
    measured, keys = result.pipeline.measured, _keys(result, base)
    if measured.working_hours and not keys.hours:
        yield (
            f'Repairs end in "{measured.working_hours.hours}", but are too quick for failures that '
            "come at all hours, so repair.hours is not written. If failures are only noticed in "
            "those hours, units were down for longer than the record says."
        )
    if keys.hands_on_h and measured.hands_on is None:
        yield (
            "The record does not say when work started, so repair.hands_on holds any wait within "
            "working hours too. Shorten it before giving repair.crews."
        )
    elif measured.hands_on and (keys.hands_on_h or 0) < 0.9 * measured.hands_on.mean_h:
        yield (
            f"repair.hands_on is {short_duration(keys.hands_on_h or 0)} and not the recorded "
            f"{short_duration(measured.hands_on.mean_h)}, which would keep units down for longer "
            "than they were."
        )
    if _stock_explains_storm(result, base):
        yield (
            "Waits for parts came together, which is put down to an empty shelf. If the supplier "
            "itself stopped or slowed, this scenario leaves that out, and promises too much."
        )
    if _shelf_is_in_doubt(result, base):
        yield (
            "Waits for parts were as long and as common as [repair.stock] gives with no shelf, so "
            "those that came together are put down to the supplier, and stay in the storm. If a "
            "shelf ran empty instead, this scenario counts that twice, and promises too little."
        )
    recorded_h = measured.stages["parts"].mean_h if "parts" in measured.stages else 0.0
    if (stock := base.repair.stock) and _keeps_stock(result, base):
        written_h = (1 - measured.automatic_share) * stock.share * stock.lead_time
        if stock.trays != 0 or abs(written_h - recorded_h) > _NOTICEABLE * result.mttr_h:
            own = (
                "follows from [repair.stock]" if stock.trays else f"is {short_duration(written_h)}"
            )
            yield (
                f"Waiting for parts took {short_duration(recorded_h)} of the recorded MTTR, with "
                f"open waits cut short at the end of the window. In this scenario it {own}."
            )
    elif parts_left_in_mttr(result, base):
        yield (
            f"repair.mttr holds the recorded wait for parts, {short_duration(recorded_h)} of the "
            "mean repair. Before sizing a shelf, fit again with --no-shelf or with a base that has "
            "[repair.stock], or that wait counts twice."
        )
