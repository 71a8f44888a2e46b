"""`sparing uncertainty`."""

from __future__ import annotations

from typing import Any

import click

import strategies
from strategies.cli import common


@click.command("uncertainty")
@common.takes_scenario
@common.robust_options
@common.output_options()
def command(scenario: strategies.Scenario, format: str, out: str | None, **options: Any) -> None:
    """Choose a design before the true rates are known.

    Give any rate or time a range, in the scenario or with --set. The default choice is by expected
    goodput.

    \b
    Example:
      sparing uncertainty paper --set placement= --set failures.tray_mtbf=10000h..40000h --choose p5
    """
    with common.progress_bar() as progress:
        result = strategies.uncertainty(scenario, progress=progress, **common.given(**options))
    common.emit(result, format, out)
