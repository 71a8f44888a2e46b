"""A scenario that carries a fit's estimates, with their intervals as ranges."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterable
from operator import attrgetter
from pathlib import Path

import tomli_w

from strategies.errors import InputError
from strategies.files import PathLike, write_whole
from strategies.ledger.rates import Interval
from strategies.scenario import placeholders
from strategies.scenario.loading import ScenarioSource, load_scenario
from strategies.scenario.schema import Scenario, Upgrade
from strategies.studies.records.fit import Fit
from strategies.studies.records.fit_caveats import UNFORESEEN, caveats

_MARK = "Fitted record: "
"""Starts each caveat that a fit wrote, so that the next fit replaces it."""
_IN_THE_RECORD = "any such outage in the window is already in the record"


def write_fitted_scenario(
    result: Fit, path: PathLike, *, base: ScenarioSource = "starter", force: bool = False
) -> Scenario:
    """Write `base` with the fitted rates in place of its own, taking a unit to be a tray.

    The equivalent storm is written too, and what the scenario cannot hold goes into its `caveats`.
    Keys of `base` that the record already holds are dropped, and the file's heading lists them.
    A record with no repair times gives only the MTBF, and `base` keeps its own repair times.

    Parameters
    ----------
    result : Fit
        The estimates. Their 95% intervals become the scenario's ranges.
    path : path
        The TOML file to write.
    base : Scenario, path or preset name
        The scenario that supplies every other input.
    force : bool
        Replace the file if it exists.

    Returns
    -------
    Scenario
        What was written.

    Examples
    --------
    >>> import strategies, tempfile
    >>> result = strategies.fit(strategies.read_ledger("example"))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     scenario = strategies.write_fitted_scenario(result, f"{folder}/fitted.toml")
    >>> round(scenario.failures.tray_mtbf) == round(result.mtbf_h)
    True
    """
    if Path(path).exists() and not force:
        raise InputError(f"{path}: it already exists; choose another name, or pass --force")
    scenario = fitted_scenario(result, load_scenario(base))
    ledger = result.ledger
    sentences = [
        f"Rates fitted to {result.failures:,} failures of {ledger.units:,} units, from "
        f"{ledger.start} to {ledger.end}. A unit is taken to be a tray, and each range is a 95% "
        "interval.",
        *base_changes(result, load_scenario(base)),
        f"All else is from the base scenario. {UNFORESEEN}",
    ]
    printable = ("".join(c if c.isprintable() else " " for c in text) for text in sentences)
    heading = "".join(f"# {line}\n" for text in printable for line in textwrap.wrap(text, 98))
    write_whole(path, heading + tomli_w.dumps(placeholders.recorded(scenario.to_dict())))
    return scenario


def fitted_scenario(result: Fit, base: Scenario) -> Scenario:
    """The one scenario that a record stands for. Applying it twice changes nothing more.

    The record takes the place of all that `base` says about how hardware fails and returns.
    Software faults take no unit out, so no record of outages holds them, and they are kept.
    `base_changes` says the same to the user.
    """
    if not result.mtbf_h or (result.repairs_recorded and not result.mttr_h):
        raise InputError(
            f"{result.ledger.source}: a scenario needs a failure and a finished repair that took "
            "some time; widen the window"
        )
    dropped = _dropped(result, base)
    changes: dict[str, object] = dict.fromkeys(dropped)
    changes["failures.tray_mtbf"] = _range(result.mtbf_h, result.mtbf_widened_interval_h)
    changes["failures.rack_mtbf"] = "never"
    if (racks := result.racks) and racks.mtbf_h:
        changes["failures.rack_mtbf"] = _range(racks.mtbf_h, racks.mtbf_widened_interval_h)
    if result.mttr_h:
        changes |= _repairs(result, result.mttr_h, base)
    if storm := result.storm:
        lasts = f"{storm.lasts_h:g} h"
        changes["failures.storm"] = {"share": storm.share, "lasts": lasts, "factor": storm.factor}
    if storm or changes.get("repair.rack_mttr"):
        changes["model"] = "refined"
    own = [text for text in base.caveats if not text.startswith(_MARK)]
    changes["caveats"] = [*own, *(_MARK + text for text in caveats(result, base))]
    if dead := [u for u in base.upgrade if _changes_any(u, dropped)]:
        changes["upgrade"] = [u.model_dump() for u in base.upgrade if u not in dead]
    return load_scenario(base, changes)


def base_changes(result: Fit, base: Scenario) -> list[str]:
    """What `fitted_scenario` drops from `base`, changes or keeps, beside the rates, in words."""
    fitted, reasons = fitted_scenario(result, base), _dropped(result, base)
    if base.failures.rack_mtbf != math.inf and fitted.failures.rack_mtbf == math.inf:
        reasons = {"failures.rack_mtbf": _IN_THE_RECORD, **reasons}
    said = [
        f"Dropped {', '.join(key for key in reasons if reasons[key] == reason)}: {reason}."
        for reason in dict.fromkeys(reasons.values())
    ]
    said += [
        f'Dropped the upgrade "{upgrade.name}": it changes a key that was dropped.'
        for upgrade in base.upgrade
        if upgrade not in fitted.upgrade
    ]
    if fitted.repair.discipline != base.repair.discipline:
        said.append(
            'Set repair.discipline = "independent": the MTTR is that of each unit, on its own.'
        )
    if result.storm and base.failures.storm not in (None, fitted.failures.storm):
        said.append("Replaced failures.storm with the record's equivalent storm.")
    if fitted.simulation != base.simulation:
        said.append("Set simulation.repair_time to the fitted shape, which only `simulate` uses.")
    if fitted.model != base.model:
        needs = "a storm" if result.storm else "a rack's own repair time"
        said.append(f'Set model = "refined": the paper\'s model cannot hold {needs}.')
    if base.failures.job_mtbf != math.inf:
        said.append(
            "Kept failures.job_mtbf: software faults take no unit out, so are not recorded."
        )
    if not result.repairs_recorded:
        kept = "[repair] and [failures.storm]" if base.failures.storm else "[repair]"
        said.append(f"The record has no repair times, so the scenario keeps its own {kept}.")
    return said


def _dropped(result: Fit, base: Scenario) -> dict[str, str]:
    """The keys of `base` that would count again what the record holds, each with its reason."""
    measured = "the record's own rates take their place"
    reasons = {
        "failures.domain": _IN_THE_RECORD,
        "failures.tray_part": measured,
        "failures.rack_part": measured,
        "failures.phase": "the fitted rate is that of the recorded time, whatever its phase",
    }
    if result.repairs_recorded:
        timed = "recorded repair times already include waiting and automatic repairs"
        reasons |= {"repair.crews": timed, "repair.automatic": timed}
        reasons |= dict.fromkeys(("repair.hands_on", "repair.hours", "repair.stock"), timed)
        if not result.storm:
            reasons["failures.storm"] = "the record shows no storm"
    return {key: why for key, why in reasons.items() if attrgetter(key)(base)}


def _changes_any(upgrade: Upgrade, keys: Iterable[str]) -> bool:
    return any(key.startswith(tuple(keys)) for key in upgrade.set)


def _repairs(result: Fit, mttr_h: float, base: Scenario) -> dict[str, object]:
    scale = result.units_down.mttr_h / mttr_h if result.units_down else 1.0
    low, high = result.mttr_interval_h
    changes: dict[str, object] = {
        "repair.mttr": _range(mttr_h * scale, (low * scale, high * scale)),
        "repair.rack_mttr": None,
        "repair.discipline": "independent",
    }
    if (racks := result.racks) and racks.mttr_h:
        changes["repair.rack_mttr"] = _range(racks.mttr_h, racks.mttr_interval_h)
    elif racks and racks.mtbf_h:
        # No rack's repair both ended and took time, so there is only a lower bound.
        changes["repair.rack_mttr"] = f"{max(racks.mttr_interval_h[0], 1 / 3600):.6g} h"
    shape = next((s.repair_time for s in result.repair_shapes if s.repair_time), None)
    if shape and (shape["shape"] != "exponential" or base.simulation):
        changes["simulation.repair_time"] = shape
    return changes


def _range(value: float, interval: Interval) -> dict[str, str]:
    """A lognormal's far tail must stay a time that a scenario allows, so the ends are capped."""
    low, high = max(interval[0], value / 1e3), min(interval[1], value * 1e3)
    ends = {"value": value, "low": low, "high": high}
    return {**{end: f"{hours:.6g} h" for end, hours in ends.items()}, "distribution": "lognormal"}
