"""`sparing validate`."""

from __future__ import annotations

import click

import strategies
from strategies.cli import common


@click.command("validate")
@click.option(
    "--random",
    type=int,
    metavar="N",
    help="Draw N plausible scenarios that combine features, in place of the chosen designs.",
)
@common.seed_option
@click.option(
    "--failures",
    default=4e7,
    help="Failures to simulate for each design; with --random, the most.  [default: 4e7]",
)
@common.workers_option
@common.output_options()
def command(
    random: int | None,
    seed: int,
    failures: float,
    workers: int | None,
    format: str,
    out: str | None,
) -> None:
    """Check both analytic models against the simulator, over some fifty designs.

    \b
    Examples:
      sparing validate --failures 1e5
      sparing validate --random 5
    """
    with common.progress_bar() as progress:
        result = strategies.validate(
            random=random, seed=seed, failures=failures, workers=workers, progress=progress
        )
    common.emit(result, format, out)
