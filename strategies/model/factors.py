"""What each model says about interruptions and checkpoints, behind one interface."""

from __future__ import annotations

from dataclasses import replace
from typing import Protocol

from strategies.arrays import Floats
from strategies.model import paper, refined, restarts
from strategies.model.zone import Held, Zone
from strategies.scenario.inputs import Checkpoints


class Factors(Protocol):
    def interruption_rate(self, zone: Zone, held: Held) -> Floats:
        """Interruptions per hour of a job."""

    def period_h(self, costs: Checkpoints, rate: Floats) -> Floats:
        """The checkpoint period: as given, or else the best for this interruption rate."""

    def log_efficiency(self, costs: Checkpoints, rate: Floats) -> Floats:
        """The logarithm of the share of unblocked time that ends up as kept work."""

    def overheads(self, costs: Checkpoints, rate: Floats) -> dict[str, Floats]:
        """Where the rest of the unblocked time goes."""


_MODELS: dict[str, Factors] = {"paper": paper, "refined": refined}


def factors(zone: Zone) -> Factors:
    return _MODELS[zone.inputs.model]


def planned_checkpoints(zone: Zone, held: Held) -> Checkpoints:
    """The checkpoints and the mean restart of a job.

    An optimal period is that of the mean rate.
    """
    inputs, costs = zone.inputs, zone.inputs.checkpoints
    if inputs.restarts or inputs.swap_h is not None:
        costs = replace(costs, restart_h=restarts.mean_restart_h(zone, held))
    if costs.period_h is not None or inputs.mean_tray_rate is None:
        return costs
    mean = replace(zone, inputs=replace(inputs, tray_rate=inputs.mean_tray_rate))
    period_h = factors(zone).period_h(costs, factors(zone).interruption_rate(mean, held))
    return replace(costs, period_h=period_h)
