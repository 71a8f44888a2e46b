"""Rules for the repair pipeline and for maintenance. `rules.check` runs them."""

from __future__ import annotations

from strategies.errors import InputError
from strategies.scenario.schema import Scenario
from strategies.scenario.units import short_duration


def check(scenario: Scenario) -> None:
    """Raise `InputError` for the first rule that the scenario breaks."""
    repair = scenario.repair
    if repair.hands_on is not None and repair.hands_on > repair.mttr * (1 + 1e-12):
        raise InputError(
            f"repair.hands_on = {short_duration(repair.hands_on)}: it is a part of repair.mttr, "
            f"which is {short_duration(repair.mttr)}; shorten it, or make repair.mttr the hands-on "
            "time plus the tests"
        )
    for index, phase in enumerate(scenario.failures.phase):
        if phase.crews is not None and not isinstance(repair.crews, int):
            raise InputError(
                f"failures.phase[{index}].crews = {phase.crews}: it takes the place of "
                "repair.crews in one phase; give repair.crews as a number too, or remove it"
            )
    _check_maintenance(scenario)


def _check_maintenance(scenario: Scenario) -> None:
    maintenance, recovery = scenario.maintenance, scenario.recovery
    if maintenance is None or not maintenance.racks:
        return
    if maintenance.racks >= (racks := scenario.cluster.least_racks):
        raise InputError(
            f"maintenance.racks = {maintenance.racks}: a zone has {racks:,} racks, so none would "
            "be left for the job; drain fewer"
        )
    save_h = recovery.checkpoint_staging
    pause_h = recovery.least_restart_h + (recovery.write_h if save_h is None else save_h)
    pause_h += scenario.spares.swap_time if scenario.spares else 0
    if maintenance.lasts <= pause_h:
        raise InputError(
            f"maintenance.lasts = {short_duration(maintenance.lasts)}: each move costs a save and "
            f"a restart, which take {short_duration(pause_h)}, so the job would never run; use a "
            "longer time"
        )
