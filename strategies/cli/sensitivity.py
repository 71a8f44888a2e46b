"""`sparing sensitivity`."""

from __future__ import annotations

import click

import strategies
from strategies.cli import common
from strategies.errors import InputError


@click.command("sensitivity")
@common.takes_scenario
@click.option("--range", "ranges", multiple=True, metavar="KEY=LO:HI", help="A tornado range.")
@click.option("--sweep", metavar="KEY[=LO:HI]", help="Instead, sweep one key for every strategy.")
@click.option("--points", type=int, help="Points of a sweep.  [default: 101]")
@common.output_options()
def command(
    scenario: strategies.Scenario,
    ranges: tuple[str, ...],
    sweep: str | None,
    points: int | None,
    format: str,
    out: str | None,
) -> None:
    """Find what matters, where the winner changes, and how near the cliff is.

    \b
    Examples:
      sparing sensitivity paper --set placement= --range repair.mttr=8h:3d --out tornado.png
      sparing sensitivity paper --set placement= --sweep failures.tray_mtbf=2000h:100000h
    """
    if sweep is None and points is not None:
        raise InputError("--points goes with --sweep")
    if sweep is None:
        with common.progress_bar() as progress:
            result = strategies.sensitivity(scenario, ranges=ranges, progress=progress)
        common.emit(result, format, out)
    elif ranges:
        raise InputError("--range is for the tornado; give a sweep its range as --sweep KEY=LO:HI")
    else:
        with common.progress_bar() as progress:
            swept = strategies.sweep(
                scenario, sweep, progress=progress, **common.given(points=points)
            )
        common.emit(swept, format, out)
