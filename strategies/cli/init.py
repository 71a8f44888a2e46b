"""`sparing init`."""

from __future__ import annotations

import click

import strategies
from strategies.cli.common import tell
from strategies.errors import InputError


@click.command("init")
@click.argument("preset", required=False)
@click.option("--out", metavar="FILE", help="Where to write.  [default: scenario.toml]")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@click.option("--list", "only_list", is_flag=True, help="List the presets and write nothing.")
def command(preset: str | None, out: str | None, force: bool, only_list: bool) -> None:
    """Write a commented scenario to start from.

    \b
    Examples:
      sparing init --list
      sparing init paper --out cluster.toml
    """
    if only_list and (preset or out or force):
        raise InputError("--list writes nothing; give it alone")
    if not only_list:
        out = out or "scenario.toml"
        strategies.init_scenario(preset or "starter", out, force=force)
        tell(f"Wrote {out}. Edit it, then run: sparing optimize {out}")
    if preset is None:
        click.echo("Presets, for `sparing init PRESET` or in place of a scenario file:")
        for name, title in strategies.presets().items():
            click.echo(f"  {name:<14}{title}")
