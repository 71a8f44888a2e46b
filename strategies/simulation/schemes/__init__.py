"""Recovery schemes. Each is a module, named in the schema, whose `JOB` is a subclass of `Job`."""

from __future__ import annotations

from importlib import import_module

from strategies.simulation.process import Process
from strategies.simulation.schemes.base import Job


def job_type(process: Process) -> type[Job]:
    name = "resized" if process.shapes.resize else process.inputs.scheme
    job: type[Job] = import_module(f"{__name__}.{name}").JOB
    return job
