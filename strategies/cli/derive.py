"""`sparing derive`."""

from __future__ import annotations

from typing import Any

import click

import strategies
from strategies.cli.common import emit, output_options, tell


@click.command("derive")
@click.argument("topic", type=click.Choice(["spare-tray", "spare-block", "checkpoint", "storm"]))
@click.option("--spare-trays", type=int, help="For spare-tray.  [default: 2]")
@click.option(
    "--discipline",
    type=click.Choice(["batch", "single", "independent"]),
    help="For spare-tray.  [default: batch]",
)
@click.option("--blocks", type=int, help="For spare-block and storm.  [default: 4]")
@click.option(
    "--model", type=click.Choice(["paper", "refined"]), help="For checkpoint.  [default: refined]"
)
@output_options("text", "latex")
def command(format: str, out: str | None, **options: Any) -> None:
    """Derive a closed form from its chain, with sympy.

    \b
    Examples:
      sparing derive spare-tray --spare-trays 3 --out chain.svg
      sparing derive storm --blocks 3 --out storm.svg
      sparing derive checkpoint --model paper --format latex
    """
    from strategies.report.views.derivation import latex

    result = strategies.derive(**options)
    if format != "latex":
        emit(result, "table" if format == "text" else format, out)
        return
    if out:
        strategies.plot(result, out)
        tell(f"Wrote {out}")
    click.echo(latex(result), nl=False)
