"""`sparing map`."""

from __future__ import annotations

from typing import Any

import click

import strategies
from strategies.cli.common import emit, output_options, progress_bar, takes_scenario, tell
from strategies.files import write_whole


@click.command("map")
@takes_scenario
@click.option("--x", default="failures.tray_mtbf", metavar="KEY[=LO:HI]", show_default=True)
@click.option("--y", default="repair.mttr", metavar="KEY[=LO:HI]", show_default=True)
@click.option(
    "--points", type=int, help="Cells along each axis.  [default: 200; fewer for slow repairs]"
)
@click.option(
    "--stage",
    type=click.Choice(["cett", "llm", "hardware", "placement", "all"]),
    default="placement",
    show_default=True,
    help="The last factor that the objective counts.",
)
@click.option("--log/--linear", default=True, help="Spacing of the axes.  [default: log]")
@click.option("--data", metavar="CSV", help="Write a row for each cell.")
@output_options()
def command(
    scenario: strategies.Scenario, format: str, out: str | None, data: str | None, **options: Any
) -> None:
    """Draw which strategy wins where, over two inputs.

    The table format draws to map.png unless --out or --data names another file.

    \b
    Examples:
      sparing map paper --stage all --out maps.png
      sparing map paper --x recovery.restart=30s:30min --y repair.mttr=1h:7d --data cells.csv
    """
    from strategies.report.views.regions import cells_csv

    with progress_bar() as progress:
        result = strategies.map_regions(scenario, progress=progress, **options)
    if data:
        write_whole(data, cells_csv(result))
    emit(result, format, out or ("map.png" if format == "table" and not data else None))
    if data:
        tell(f"Wrote {data}")
