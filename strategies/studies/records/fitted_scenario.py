"""A scenario that carries a fit's estimates, with their intervals as ranges."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterable
from contextlib import suppress
from operator import attrgetter
from pathlib import Path

import tomli_w

from strategies.errors import InputError
from strategies.files import PathLike, write_whole
from strategies.scenario import placeholders
from strategies.scenario.loading import ScenarioSource, load_scenario
from strategies.scenario.rules import beyond_paper
from strategies.scenario.schema import Scenario, Upgrade
from strategies.studies.records import fitted_repairs
from strategies.studies.records.fit import Fit
from strategies.studies.records.fit_caveats import UNFORESEEN, caveats, parts_before_work
from strategies.studies.records.fitted_repairs import as_range

_MARK = "Fitted record: "
"""Starts each caveat that a fit wrote, so that the next fit replaces it."""
_REFINED_ONLY = ("rack_mttr", "hands_on", "hours", "automatic")
_ONCE_FOUND = (
    "the record counts such trays once they are found; to add them back, lengthen the MTBF"
)
_IN_THE_RECORD = "any such outage in the window is already in the record"


def write_fitted_scenario(
    result: Fit,
    path: PathLike,
    *,
    base: ScenarioSource = "starter",
    force: bool = False,
    no_shelf: bool = False,
) -> Scenario:
    """Write `base` with the fitted rates in place of its own, taking a unit to be a tray.

    The equivalent storm, hands-on time and working hours are written too, if the record shows them.
    What the scenario cannot hold goes into its `caveats`.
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
    no_shelf : bool
        The site kept no spare parts, so its waits for them give the `lead_time` and the `share` of
        `[repair.stock]`. The number of `trays` is that of `base`, or else 0.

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
    scenario = fitted_scenario(result, load_scenario(base), no_shelf=no_shelf)
    ledger = result.ledger
    sentences = [
        f"Rates fitted to {result.failures:,} failures of {ledger.units:,} units, from "
        f"{ledger.start} to {ledger.end}. A unit is taken to be a tray, and each range is a 95% "
        "interval.",
        *base_changes(result, load_scenario(base), no_shelf=no_shelf),
        f"All else is from the base scenario. {UNFORESEEN}",
    ]
    printable = ("".join(c if c.isprintable() else " " for c in text) for text in sentences)
    heading = "".join(f"# {line}\n" for text in printable for line in textwrap.wrap(text, 98))
    write_whole(path, heading + tomli_w.dumps(placeholders.recorded(scenario.to_dict())))
    return scenario


def fitted_scenario(result: Fit, base: Scenario, *, no_shelf: bool = False) -> Scenario:
    """The one scenario that a record stands for. Applying it twice changes nothing more.

    The record takes the place of all that `base` says about how hardware fails and returns.
    Software faults take no unit out, so no record of outages holds them, and they are kept.
    `base_changes` says the same to the user.
    """
    if not (mtbf_h := result.mtbf_h) or (result.repairs_recorded and not result.mttr_h):
        raise InputError(
            f"{result.ledger.source}: a scenario needs a failure and a finished repair that took "
            "some time; widen the window"
        )
    base = _without_shelf(result, base) if no_shelf else base
    whole, result = result, fitted_repairs.with_own_storm(result, base)
    dropped = _dropped(result, base)
    changes: dict[str, object] = dict.fromkeys(dropped)
    changes["failures.tray_mtbf"] = as_range(mtbf_h, result.mtbf_widened_interval_h)
    changes["failures.rack_mtbf"] = "never"
    if (racks := result.racks) and racks.mtbf_h:
        changes["failures.rack_mtbf"] = as_range(racks.mtbf_h, racks.mtbf_widened_interval_h)
    if result.mttr_h:
        changes |= fitted_repairs.changes(result, base)
    if storm := result.storm:
        lasts = f"{storm.lasts_h:g} h"
        changes["failures.storm"] = {"share": storm.share, "lasts": lasts, "factor": storm.factor}
    if storm or any(changes.get(f"repair.{key}") for key in _REFINED_ONLY):
        changes["model"] = "refined"
    own = [text for text in base.caveats if not text.startswith(_MARK)]
    added = [*caveats(result, base), *fitted_repairs.caveats(whole, base)]
    changes["caveats"] = [*own, *(_MARK + text for text in added)]
    if dead := [u for u in base.upgrade if _changes_any(u, dropped)]:
        changes["upgrade"] = [u.model_dump() for u in base.upgrade if u not in dead]
    fitted = load_scenario(base, changes)
    if fitted.repair.hours and not no_shelf and fitted_repairs.parts_left_in_mttr(result, base):
        with suppress(InputError):  # There are too few waits for a lead time, or no design fits.
            gap = parts_before_work(fitted, fitted_scenario(whole, base, no_shelf=True))
            return load_scenario(fitted, {"caveats": [*fitted.caveats, *(_MARK + t for t in gap)]})
    return fitted


def _without_shelf(result: Fit, base: Scenario) -> Scenario:
    stock = fitted_repairs.stock_without_shelf(result, base)
    return load_scenario(base, {"repair.stock": stock, "model": "refined"})


def base_changes(result: Fit, base: Scenario, *, no_shelf: bool = False) -> list[str]:
    """What `fitted_scenario` drops from `base`, changes or keeps, beside the rates, in words."""
    model, base = base.model, _without_shelf(result, base) if no_shelf else base
    whole, result = result, fitted_repairs.with_own_storm(result, base)
    fitted, reasons = fitted_scenario(whole, base), _dropped(result, base)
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
    if no_shelf and base.repair.stock:
        trays = base.repair.stock.trays
        said.append(
            "Set repair.stock.lead_time and share from the recorded waits for parts. A ledger "
            "cannot size a shelf"
            + (
                f", so repair.stock.trays is the base's: {trays}."
                if trays
                else ': give repair.stock.trays a number, or "optimal".'
            )
        )
    if result.repairs_recorded:
        said += fitted_repairs.told(whole, base)
    if fitted.simulation != base.simulation:
        said.append(
            "Set simulation.repair_time to the fitted shape, which only `simulate` uses."
            if fitted_repairs.changes(result, base)["simulation.repair_time"]
            else "Dropped simulation.repair_time: the fitted stages take the place of one shape."
        )
    if fitted.model != model:
        needs = "a storm" if result.storm else "a rack's own repair time"
        if not result.storm and set(beyond_paper(fitted)) - {"repair.rack_mttr"}:
            needs = "the stages of a repair"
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
        "failures.slow": _ONCE_FOUND,
        "failures.silent": _ONCE_FOUND,
        "failures.phase": "the fitted rate is that of the recorded time, whatever its phase",
    }
    if result.repairs_recorded:
        reasons |= fitted_repairs.dropped(result, base)
        if not result.storm:
            reasons["failures.storm"] = "the record shows no storm"
    return {key: why for key, why in reasons.items() if attrgetter(key)(base)}


def _changes_any(upgrade: Upgrade, keys: Iterable[str]) -> bool:
    return any(key.startswith(tuple(keys)) for key in upgrade.set)
