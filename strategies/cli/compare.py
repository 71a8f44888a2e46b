"""`sparing compare`."""

from __future__ import annotations

from typing import Any

import click

import strategies
from strategies.cli import common


@click.command("compare")
@click.argument("sources", metavar="SCENARIO...", nargs=-1, required=True)
@common.override_options
@click.option(
    "--equal",
    type=click.Choice(["gpus", "power", "cost", "goodput"]),
    help="Change racks per zone to make this equal.  [default: compare them as they are]",
)
@click.option("--target", help="That amount, such as 50k, 80MW or 3B.  [default: the first's]")
@click.option("--mfu", type=float, help="Model FLOPs utilisation at a throughput scale of 1.")
@click.option(
    "--what-if",
    multiple=True,
    metavar="KEY=VALUE",
    help="Price a change; x0.5 halves a value. If repeated, the changes are made together.",
)
@common.output_options()
def command(
    sources: tuple[str, ...],
    settings: tuple[str, ...],
    model: str | None,
    target: str | None,
    what_if: tuple[str, ...],
    format: str,
    out: str | None,
    **options: Any,
) -> None:
    """Put scenarios side by side, each with its own best design.

    --set and --model apply to all of them.

    \b
    Examples:
      sparing compare hgx-h100 gb200-nvl72 --equal power --target 60MW --mfu 0.4
      sparing compare hgx-h100 nvl576 --equal goodput --target 50k --what-if recovery.restart=x0.5
    """
    common.protect(sources, out)
    changes = common.overrides(settings)
    names = [s if sources.count(s) == 1 else f"{s} ({n})" for n, s in enumerate(sources, 1)]
    scenarios = [strategies.load_scenario(source, changes, model=model) for source in sources]
    kind = common.POWER if options["equal"] == "power" else common.AMOUNT
    with common.progress_bar() as progress:
        result = strategies.compare(
            dict(zip(names, scenarios, strict=True)),
            target=None if target is None else kind.convert(target, None, None),
            what_if=common.overrides(what_if),
            progress=progress,
            **options,
        )
    common.emit(result, format, out)
