"""`sparing size`."""

from __future__ import annotations

from typing import Any

import click

import strategies
from strategies.cli import common
from strategies.errors import InputError


@click.command("size")
@common.takes_scenario
@click.option(
    "--goodput", type=common.AMOUNT, help="Find the fewest racks that give this many GPUs."
)
@click.option("--power", "power_kw", type=common.POWER, help="A limit such as 50MW; needs [cost].")
@click.option("--budget", type=common.AMOUNT, help="A purchase price such as 2.5B; needs [cost].")
@click.option("--max-racks", type=int, help="A limit on racks per zone.")
@click.option(
    "--job-gpus",
    type=int,
    multiple=True,
    help="Instead, find the fewest spares for a job of this size. Repeat it for several sizes.",
)
@click.option("--blocking", type=float, help="Its share of time blocked, at most.  [default: 1%]")
@common.output_options()
def command(
    scenario: strategies.Scenario,
    job_gpus: tuple[int, ...],
    blocking: float | None,
    format: str,
    out: str | None,
    **goal: Any,
) -> None:
    """Size the zones for a goodput, a budget or a job.

    With limits and no --goodput, it finds the most goodput within them.

    \b
    Examples:
      sparing size paper --goodput 50000 --out size.png
      sparing size gb200-nvl72 --power 50MW
      sparing size paper --job-gpus 64512 --blocking 0.1%
    """
    if not job_gpus and blocking is not None:
        raise InputError("--blocking goes with --job-gpus")
    if not job_gpus:
        with common.progress_bar() as progress:
            result = strategies.size(scenario, progress=progress, **goal)
        common.emit(result, format, out)
    elif common.given(**goal):
        raise InputError("--job-gpus fixes the size, so it takes no other goal or limit")
    else:
        from strategies.studies.fewest_spares import Jobs

        target = common.given(blocking=blocking)
        with common.progress_bar() as progress:
            jobs = [
                strategies.fewest_spares(scenario, job_gpus=gpus, progress=progress, **target)
                for gpus in job_gpus
            ]
        common.emit(jobs[0] if len(jobs) == 1 else Jobs.of(jobs), format, out)
