"""A scenario that carries a fit's estimates, with their intervals as ranges."""

from __future__ import annotations

from pathlib import Path

import tomli_w

from strategies.errors import InputError
from strategies.files import PathLike, write_whole
from strategies.ledger.rates import Interval
from strategies.scenario.loading import ScenarioSource, load_scenario
from strategies.scenario.schema import Scenario
from strategies.studies.fit import Fit


def write_fitted_scenario(
    result: Fit, path: PathLike, *, base: ScenarioSource = "starter", force: bool = False
) -> Scenario:
    """Write `base` with the fitted rates in place of its own, taking a unit to be a tray.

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
    if base == "starter":
        guessed = ["cluster", "recovery", "performance"]
        guessed += [] if result.racks and result.racks.mtbf_h else ["failures.rack_mtbf"]
        guessed += [] if result.repairs_recorded else ["repair"]
        scenario = load_scenario(scenario, {"placeholders": guessed})
    ledger = result.ledger
    heading = (
        f"# Rates fitted to {result.failures:,} failures of {ledger.units:,} units, from "
        f"{ledger.start} to {ledger.end}.\n# A unit is taken to be a tray. Each range is a 95% "
        "interval. All else is from the base scenario.\n"
    )
    if not result.repairs_recorded:
        heading += "# The record has no repair times, so [repair] is the base scenario's too.\n"
    write_whole(path, heading + tomli_w.dumps(scenario.to_dict()))
    return scenario


def fitted_scenario(result: Fit, base: Scenario) -> Scenario:
    if not result.mtbf_h or (result.repairs_recorded and not result.mttr_h):
        raise InputError(
            f"{result.ledger.source}: a scenario needs a failure and a finished repair that took "
            "some time; widen the window"
        )
    changes: dict[str, object] = {
        "failures.tray_part": None,
        "failures.tray_mtbf": _range(result.mtbf_h, result.mtbf_widened_interval_h),
    }
    if result.mttr_h:
        changes["repair.automatic"] = None
        changes["repair.mttr"] = _range(result.mttr_h, result.mttr_interval_h)
    if (racks := result.racks) and racks.mtbf_h:
        changes["failures.rack_part"] = None
        changes["failures.rack_mtbf"] = _range(racks.mtbf_h, racks.mtbf_widened_interval_h)
        if racks.mttr_h:
            changes["repair.rack_mttr"] = _range(racks.mttr_h, racks.mttr_interval_h)
            changes["model"] = "refined"
    elif base.model == "paper":
        changes["repair.rack_mttr"] = None
    shape = next((s.repair_time for s in result.repair_shapes if s.repair_time), None)
    if shape and shape["shape"] != "exponential":
        changes["simulation.repair_time"] = shape
    return load_scenario(base, changes)


def _range(value: float, interval: Interval) -> dict[str, str]:
    """A lognormal's far tail must stay a time that a scenario allows, so the ends are capped."""
    low, high = max(interval[0], value / 1e3), min(interval[1], value * 1e3)
    ends = {"value": value, "low": low, "high": high}
    return {**{end: f"{hours:.6g} h" for end, hours in ends.items()}, "distribution": "lognormal"}
