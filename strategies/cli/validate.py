"""`sparing validate`."""

from __future__ import annotations

import click

import strategies
from strategies.cli import common


@click.command("validate")
@common.seed_option
@click.option(
    "--failures", default=4e7, help="Failures to simulate for each design.  [default: 4e7]"
)
@common.workers_option
@common.output_options()
def command(seed: int, failures: float, workers: int | None, format: str, out: str | None) -> None:
    """Check both analytic models against the simulator, over some fifty designs.

    \b
    Example:
      sparing validate --failures 1e5
    """
    from strategies.simulation import campaign

    with campaign.workers(None, workers) as executor, common.progress_bar() as progress:
        result = strategies.validate(
            seed=seed, failures=failures, executor=executor, progress=progress
        )
    common.emit(result, format, out)
