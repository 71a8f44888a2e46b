"""`sparing optimize`."""

from __future__ import annotations

from typing import Any

import click

import strategies
from strategies.cli.common import emit, output_options, solver_option, takes_scenario


@click.command("optimize")
@takes_scenario
@solver_option
@output_options()
def command(scenario: strategies.Scenario, format: str, out: str | None, **options: Any) -> None:
    """Rank strategies by goodput, each with its best spares.

    SCENARIO is a file or the name of a preset.

    \b
    Examples:
      sparing optimize paper
      sparing optimize paper --model refined --set repair.mttr=8h --format json
    """
    emit(strategies.optimize(scenario, **options), format, out)
