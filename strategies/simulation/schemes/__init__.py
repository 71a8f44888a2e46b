"""Recovery schemes. Each is a module, named in the schema, whose `JOB` is a subclass of `Job`."""

from __future__ import annotations

from importlib import import_module

from strategies.simulation.process import Process
from strategies.simulation.schemes.base import Job


def job_type(process: Process) -> type[Job]:
    job: type[Job] = import_module(f"{__name__}.{process.inputs.scheme}").JOB
    return job
