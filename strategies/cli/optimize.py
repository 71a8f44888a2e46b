"""`sparing optimize`."""

from __future__ import annotations

from typing import Any

import click

import strategies
from strategies.cli import common
from strategies.errors import InputError


@click.command("optimize")
@common.takes_scenario
@common.solver_option
@common.robust_options
@common.output_options()
def command(
    scenario: strategies.Scenario, solver: str | None, format: str, out: str | None, **robust: Any
) -> None:
    """Rank strategies by goodput, each with its best spares.

    SCENARIO is a file or the name of a preset. With --choose, the ranking is over the scenario's
    ranges, as in `sparing uncertainty`; without it, at their central values.

    \b
    Examples:
      sparing optimize paper
      sparing optimize paper --model refined --set repair.mttr=8h --format json
      sparing optimize paper --set repair.mttr=12h..72h --choose regret
    """
    robust = common.given(**robust)
    if robust and ("choose" not in robust or solver == "sparse"):
        raise InputError(
            f"--{next(iter(robust))} needs --choose, which uses the closed-form solver"
        )
    if robust:
        with common.progress_bar() as progress:
            result = strategies.uncertainty(scenario, progress=progress, **robust)
        common.emit(result, format, out)
    else:
        common.emit(strategies.optimize(scenario, **common.given(solver=solver)), format, out)
