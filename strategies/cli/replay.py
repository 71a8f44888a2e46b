"""`sparing replay`."""

from __future__ import annotations

from typing import Any

import click

import strategies
from strategies.cli import common, ledgers


@click.command("replay")
@ledgers.takes_ledger
@click.option("--spares", type=int, help="Report the time blocked with this many spare units.")
@click.option("--target", default=0.99, show_default=True, help="The share of time to cover.")
@click.option("--split", default=0.5, show_default=True, help="The back-test's first share.")
@click.option("--stretch", default=1.0, show_default=True, help="Multiply every repair time.")
@click.option("--scenario", help="Also test this scenario's designs on the recorded outages.")
@common.override_options
@common.design_options
@common.seed_option
@common.output_options()
def command(
    ledger: strategies.Ledger,
    scenario: str | None,
    settings: tuple[str, ...],
    model: str | None,
    format: str,
    out: str | None,
    **options: Any,
) -> None:
    """Test spares against recorded history, beside independent failures.

    LEDGER is as for `sparing fit`.

    \b
    Examples:
      sparing replay example --spares 4 --stretch 1.5 --out replay.png
      sparing replay example --scenario starter
    """
    base = ledgers.base_scenario(scenario, settings, model)
    with common.progress_bar() as progress:
        result = strategies.replay(ledger, scenario=base, progress=progress, **options)
    common.emit(result, format, out)
