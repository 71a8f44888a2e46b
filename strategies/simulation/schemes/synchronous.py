"""Synchronous recovery: a checkpointing job that runs whole or not at all."""

from __future__ import annotations

from strategies.simulation.process import Process
from strategies.simulation.schemes.elastic import ElasticJob


class SynchronousJob(ElasticJob):
    @classmethod
    def least_groups(cls, process: Process) -> int:
        return process.groups

    def totals(self) -> dict[str, float]:
        return {name: hours for name, hours in super().totals().items() if name != "shrunk"}


JOB = SynchronousJob
