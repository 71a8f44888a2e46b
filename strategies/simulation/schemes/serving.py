"""Serving: replicas that never save and never wait for each other, and must meet a capacity."""

from __future__ import annotations

import math

from strategies.simulation.process import Process
from strategies.simulation.schemes.replica import ReplicaJob


class ServingJob(ReplicaJob):
    @classmethod
    def least_groups(cls, process: Process) -> int:
        capacity = process.inputs.scheme_settings["capacity_gpus"].item()
        trays = process.group_blocks * process.working_trays
        group_gpus = trays * process.inputs.cluster.gpus_per_tray
        return 1 if math.isnan(capacity) else math.ceil(capacity / group_gpus)

    def totals(self) -> dict[str, float]:
        unused = ("stall", "checkpoint_saves")
        return {name: hours for name, hours in super().totals().items() if name not in unused}


JOB = ServingJob
