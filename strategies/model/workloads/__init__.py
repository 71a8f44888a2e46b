"""What a job makes of the blocks that are up.

Each recovery scheme in the schema has a module of its name here, whose `WORKLOAD` is a `Workload`.
"""

from __future__ import annotations

from importlib import import_module

from strategies.model.workloads.averaged import Averaged
from strategies.model.workloads.base import Workload
from strategies.model.workloads.drained import Drained
from strategies.model.workloads.impaired import Impaired
from strategies.model.zone import Zone


def workload_named(scheme: str) -> Workload:
    workload: Workload = import_module(f"{__name__}.{scheme}").WORKLOAD
    return workload


def steady_workload(zone: Zone) -> Workload:
    """The zone's workload in any one condition."""
    inputs, scheme = zone.inputs, workload_named(zone.inputs.scheme)
    drained = Drained(scheme) if inputs.drain else scheme
    return Impaired(drained) if inputs.slow or inputs.silent else drained


def workload_of(zone: Zone) -> Workload:
    """The zone's workload, averaged over its conditions if it has any."""
    steady = steady_workload(zone)
    return Averaged(steady) if zone.has_conditions else steady
