"""`sparing plan`."""

from __future__ import annotations

import click

import strategies
from strategies.cli import common


@click.command("plan")
@common.takes_scenario
@common.output_options()
def command(scenario: strategies.Scenario, format: str, out: str | None) -> None:
    """Choose the spares, stock, crews and hours that give the cheapest goodput.

    It chooses repair.stock.trays and repair.crews where they are "optimal", and among repair.hours
    where that is a list. It needs prices in [cost].

    \b
    Example:
      sparing plan gb200-nvl72 --set repair.crews=optimal --set cost.crew_price=600000
    """
    with common.progress_bar() as progress:
        result = strategies.plan(scenario, progress=progress)
    common.emit(result, format, out)
