"""`sparing report`."""

from __future__ import annotations

from typing import Any

import click

import strategies
from strategies.cli import common


@click.command("report")
@common.takes_scenario
@common.design_options
@common.degraded_option
@common.choose_option
@click.option("--out", default="report.html", show_default=True, metavar="FILE.html")
@common.seed_option
def command(scenario: strategies.Scenario, out: str, seed: int, choose: Any, **named: Any) -> None:
    """Write one self-contained page for a design review.

    It presents the best design, over any ranges, or the one that the design flags name.

    \b
    Examples:
      sparing report paper --out report.html
      sparing report paper --block-gpus 72 --spare-gpus 0
    """
    from strategies.report.page import write_review

    with common.progress_bar() as progress:
        found = write_review(scenario, out, named, choose, seed, progress)
    decision = found.decision
    common.emit(
        found.evaluation if decision.is_named else decision.ranged or found.ranking, "table"
    )
    common.tell(f"Wrote {out}")
