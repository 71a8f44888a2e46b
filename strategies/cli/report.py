"""`sparing report`."""

from __future__ import annotations

import click

import strategies
from strategies.cli import common


@click.command("report")
@common.takes_scenario
@click.option("--out", default="report.html", show_default=True, metavar="FILE.html")
@common.seed_option
def command(scenario: strategies.Scenario, out: str, seed: int) -> None:
    """Write one self-contained page for a design review.

    \b
    Example:
      sparing report paper --out report.html
    """
    with common.progress_bar() as progress:
        ranking = strategies.write_report(scenario, out, seed=seed, progress=progress)
    common.emit(ranking, "table")
    common.tell(f"Wrote {out}")
