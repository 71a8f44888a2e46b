"""`sparing evaluate`."""

from __future__ import annotations

from typing import Any

import click

import strategies
from strategies.cli import common


@click.command("evaluate")
@common.takes_scenario
@common.design_options
@common.degraded_option
@common.solver_option
@common.output_options()
def command(scenario: strategies.Scenario, format: str, out: str | None, **options: Any) -> None:
    """Explain one design, and where its GPU time goes.

    Whatever you leave out of the design is chosen for the most goodput.

    \b
    Example:
      sparing evaluate paper --block-gpus 72 --spare-gpus 0 --reserved-blocks 32 --out losses.png
    """
    common.emit(strategies.evaluate(scenario, **common.given(**options)), format, out)
