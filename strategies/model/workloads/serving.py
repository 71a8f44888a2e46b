"""Serving: replicas that never save and never wait for each other, and must meet a capacity."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.supply.blocks import Supply
from strategies.model.workloads.base import TimeBudget
from strategies.model.workloads.replica import Replica
from strategies.model.zone import Zone
from strategies.scenario.reserves import Reserve


class Serving(Replica):
    assumption = (
        "Each placement group serves alone. One that fails is gone until it has its blocks and has "
        "restarted. Time in which the rest fall short of the capacity counts as blocked."
    )

    def most_lost(self, zone: Zone, groups: Ints) -> Ints:
        group_gpus = zone.group_blocks * zone.working_trays * zone.inputs.cluster.gpus_per_tray
        capacity = int(np.nan_to_num(zone.inputs.scheme_settings["capacity_gpus"], nan=1).item())
        return groups + -capacity // group_gpus

    def operate(self, supply: Supply, reserved: Reserve) -> TimeBudget:
        budget = super().operate(supply, reserved)
        losses = {name: budget.losses[name] for name in ("shrunk", "detect", "restart")}
        return replace(budget, losses=losses)

    def log_ceiling(self, zone: Zone, reserves: Ints) -> Floats:
        """The largest job is nearly always the best, so the search needs no tighter bound."""
        return np.zeros(len(reserves))


WORKLOAD = Serving()
