"""`sparing cost`."""

from __future__ import annotations

import click

import strategies
from strategies.cli import common


@click.command("cost")
@common.takes_scenario
@common.output_options()
def command(scenario: strategies.Scenario, format: str, out: str | None) -> None:
    """Price each loss, and rank the scenario's upgrades by goodput per dollar.

    \b
    Example:
      sparing cost gb200-nvl72 --out upgrades.png
    """
    common.emit(strategies.cost(scenario), format, out)
