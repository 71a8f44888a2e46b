"""`sparing validate`."""

from __future__ import annotations

import click

import strategies
from strategies.cli import common


@click.command("validate")
@common.seed_option
@click.option(
    "--precision",
    default=0.0005,
    show_default=True,
    help="Half-width of each 95% interval, relative to its CETT.",
)
@common.workers_option
@common.output_options()
def command(seed: int, precision: float, workers: int | None, format: str, out: str | None) -> None:
    """Check both analytic models against the simulator, over some fifty designs.

    \b
    Example:
      sparing validate --precision 0.02
    """
    from strategies.simulation import campaign

    with campaign.workers(None, workers) as executor, common.progress_bar() as progress:
        result = strategies.validate(
            seed=seed, precision=precision, executor=executor, progress=progress
        )
    common.emit(result, format, out)
