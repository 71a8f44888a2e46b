"""Rules for what the job needs of a block, its restarts, and slow and silent trays."""

from __future__ import annotations

from itertools import pairwise

from strategies.errors import InputError
from strategies.scenario.candidates import candidates, has_degraded
from strategies.scenario.schema import Recovery, Scenario
from strategies.scenario.units import short_duration


def check(scenario: Scenario) -> None:
    """Raise `InputError` for the first rule that the scenario breaks."""
    _check_restart(scenario.recovery)
    _check_latent_faults(scenario)
    if scenario.backfill_value and scenario.simulation and scenario.simulation.resize:
        raise InputError(
            "spares.backfill_value and simulation.resize: a job that is resized has no fixed "
            "reserve to fill; remove one"
        )
    _check_degraded(scenario)
    most = max(s.id.working_gpus - s.degraded_gpus for s in candidates(scenario))
    if scenario.job and scenario.job.working_gpus_per_block > most:
        raise InputError(
            f"job.working_gpus_per_block = {scenario.job.working_gpus_per_block}: no strategy has "
            f"more than {most:,} working GPUs in a block; lower it, or add a larger block"
        )


def _check_degraded(scenario: Scenario) -> None:
    performance, recovery, shapes = scenario.performance, scenario.recovery, scenario.simulation
    if not has_degraded(scenario):
        if performance and performance.degraded_overhead is not None:
            raise InputError(
                "performance.degraded_overhead has no effect, since no strategy has degraded_gpus; "
                "remove it"
            )
    elif not recovery.needs.rolls_back:
        raise InputError(
            f'degraded_gpus: a tray rejoins when the whole job restarts, which scheme = "'
            f'{recovery.scheme}" never does; use "synchronous" or "elastic", or spare_gpus'
        )
    elif shapes and shapes.resize:
        raise InputError(
            "degraded_gpus and simulation.resize: the simulator cannot run both; remove one"
        )


def _check_restart(recovery: Recovery) -> None:
    if not isinstance(recovery.restart, dict):
        if recovery.restart_factor is not None:
            raise InputError(
                "recovery.restart_factor multiplies a table of restart times; remove it, and "
                "change recovery.restart itself"
            )
        return
    for (small, shorter), (large, longer) in pairwise(sorted(recovery.restart.items())):
        if longer < shorter:
            raise InputError(
                f"recovery.restart: {large:,} GPUs restart in {short_duration(longer)}, but "
                f"{small:,} take {short_duration(shorter)}; give times that never fall as the job "
                "grows"
            )


def _check_latent_faults(scenario: Scenario) -> None:
    failures, shapes = scenario.failures, scenario.simulation
    if failures.silent and not scenario.recovery.needs.rolls_back:
        raise InputError(
            f'failures.silent: scheme = "{scenario.recovery.scheme}" never goes back to a '
            "checkpoint, so it cannot undo corrupted work; remove one of the two"
        )
    for key in ("slow", "silent"):
        for other in ("resize", "tray_lifetime"):
            if getattr(failures, key) and shapes and getattr(shapes, other):
                raise InputError(
                    f"failures.{key} and simulation.{other}: the simulator cannot run both; "
                    "remove one"
                )
