"""`sparing simulate`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

import strategies
from strategies.cli import common, interrupts


@contextmanager
def _progress() -> Iterator[Callable[[str, int, int], None]]:
    """Show progress, and let Ctrl-C ask for a partial result once two replications give one."""
    with common.progress_bar() as bar:

        def report(what: str, done: int, total: int) -> None:
            if done >= 2:
                interrupts.has_partial_result.set()
            if bar:
                bar(what, done, total)

        try:
            yield report
        finally:
            interrupts.has_partial_result.clear()


@click.command("simulate")
@common.takes_scenario
@common.design_options
@common.degraded_option
@common.seed_option
@click.option("--hours", type=float, help="Simulated hours, in total over all replications.")
@click.option(
    "--precision", type=float, help="Half-width of CETT's 95% interval.  [default: 0.001]"
)
@click.option("--work", "work_h", type=common.DURATION, help="Also time jobs of this much work.")
@click.option("--runs", type=int, help="Jobs to time, with --work.  [default: 1000]")
@click.option("--ledger", metavar="CSV", help="Also write a simulated year of outages.")
@common.workers_option
@common.output_options()
def command(
    scenario: strategies.Scenario,
    workers: int | None,
    ledger: str | None,
    format: str,
    out: str | None,
    **options: Any,
) -> None:
    """Simulate a design failure by failure, beside the analytic model.

    Whatever you leave out of the design is chosen for the most goodput. Ctrl-C reports what there
    is so far. --out draws a timeline of blocks down against spares, with any storms, empty shelf
    and hours off duty.

    \b
    Examples:
      sparing simulate paper --model refined --out timeline.png
      sparing simulate paper --block-gpus 72 --spare-gpus 0 --hours 100000 --work 30d --runs 200
    """
    from strategies.simulation import campaign

    with campaign.workers(None, workers) as executor, _progress() as progress:
        result = strategies.simulate(scenario, executor=executor, progress=progress, **options)
    if ledger:
        strategies.write_simulated_ledger(result, ledger)
        common.tell(f"Wrote {ledger}")
    common.emit(result, format, out)
    if result.interrupted:
        raise SystemExit(interrupts.EXIT_CODE)
