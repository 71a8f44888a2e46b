"""`sparing map`."""

from __future__ import annotations

from typing import Any

import click

import strategies
from strategies.cli.common import (
    degraded_option,
    design_options,
    emit,
    given,
    output_options,
    progress_bar,
    takes_scenario,
    tell,
)
from strategies.errors import InputError
from strategies.files import write_whole

_DESIGN = ("block_gpus", "spare_gpus", "degraded_gpus", "reserved_blocks", "group_gpus")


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
@click.option(
    "--tolerance",
    type=float,
    help="Show the fewest strategies that stay this close to the best; 0 shows the exact winners."
    "  [default: 0.5%]",
)
@click.option(
    "--gives-up",
    is_flag=True,
    help="Also map what one design gives up: the recommended one, or the one named below.",
)
@design_options
@degraded_option
@click.option("--data", metavar="CSV", help="Write a row for each cell.")
@output_options()
def command(
    scenario: strategies.Scenario,
    format: str,
    out: str | None,
    data: str | None,
    gives_up: bool,
    **options: Any,
) -> None:
    """Draw which strategy wins where, over two inputs.

    The table format draws to map.png unless --out or --data names another file.

    \b
    Examples:
      sparing map paper --stage all --out maps.png
      sparing map paper --gives-up --block-gpus 72 --spare-gpus 0 --out robustness.png
      sparing map paper --x recovery.restart=30s:30min --y repair.mttr=1h:7d --data cells.csv
    """
    from strategies.report.views.regions import cells_csv

    if options["tolerance"] and format == "csv" and not out:
        raise InputError(
            "--tolerance: CSV holds the exact winners; add --out, or use another format"
        )
    if (named := given(**{name: options.pop(name) for name in _DESIGN})) or gives_up:
        options["design"] = strategies.evaluate(scenario, **named).design
    with progress_bar() as progress:
        result = strategies.map_regions(scenario, progress=progress, **given(**options))
    if data:
        write_whole(data, cells_csv(result))
    emit(result, format, out or ("map.png" if format == "table" and not data else None))
    if data:
        tell(f"Wrote {data}")
