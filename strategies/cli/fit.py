"""`sparing fit`."""

from __future__ import annotations

import click

import strategies
from strategies.cli import common, ledgers
from strategies.errors import InputError


@click.command("fit")
@ledgers.takes_ledger
@click.option(
    "--write", metavar="FILE", help="Write a scenario with the estimates, any storm, and caveats."
)
@click.option("--scenario", help="The scenario to put them in.  [default: starter]")
@common.override_options
@click.option(
    "--no-shelf",
    is_flag=True,
    help="The site kept no spare parts, so write its waits for them as the lead time.",
)
@click.option("--force", is_flag=True, help="Let --write replace a file.")
@common.output_options()
def command(
    ledger: strategies.Ledger,
    period_h: float | None,
    write: str | None,
    scenario: str | None,
    settings: tuple[str, ...],
    model: str | None,
    no_shelf: bool,
    force: bool,
    format: str,
    out: str | None,
) -> None:
    """Estimate MTBF, MTTR and storms from failure records, and test the models' assumptions.

    LEDGER is a CSV, TSV, xlsx or JSON file, Slurm's events or log, Kubernetes' node events, a
    Prometheus range result, or `example` for a synthetic one. Columns are recognised by their
    names and values; the --…-column flags name others, and --preview shows what was read.

    \b
    Examples:
      sparing fit example --out fit.png
      sparing fit example --where cause=GPU --scenario gb200-nvl72 --write fitted.toml
    """
    if write is None and (scenario or force):
        raise InputError("--scenario and --force go with --write")
    if write is None and no_shelf:
        raise InputError("--no-shelf goes with --write")
    base = ledgers.base_scenario(scenario, settings, model)
    result = strategies.fit(ledger, period_h=period_h)
    if write:
        strategies.write_fitted_scenario(
            result, write, base=base or "starter", force=force, no_shelf=no_shelf
        )
    common.emit(result, format, out)
    if write:
        from strategies.studies.records.fitted_scenario import base_changes

        base = base or strategies.load_scenario("starter")
        for change in base_changes(result, base, no_shelf=no_shelf):
            common.tell(change)
        common.tell(f"Wrote {write}. Check its [cluster], then run: sparing optimize {write}")
