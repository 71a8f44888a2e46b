"""The `sparing` command. Each subcommand is a module, loaded only when it is asked for."""

from __future__ import annotations

import os
import sys
from importlib import import_module
from typing import Any

import click

from strategies.errors import InputError, suggestion
from strategies.report.document import clean
from strategies.version import VERSION

COMMANDS = (
    "init",
    "optimize",
    "evaluate",
    "map",
    "derive",
    "simulate",
    "validate",
    "sensitivity",
    "uncertainty",
    "size",
    "cost",
    "compare",
    "fit",
    "replay",
    "report",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            ctx.fail(f"No such command {cmd_name!r}; {suggestion(cmd_name, COMMANDS)}")
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            click.echo(f"Error: {clean(str(error))}", err=True)
            ctx.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="sparing")
def sparing() -> None:
    """Decide how to spare an AI training cluster.

    \b
    Example:
      sparing optimize paper
    """


def main() -> None:
    # No product here is large enough to gain from BLAS threads, which are slow to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    sparing(prog_name="sparing")
