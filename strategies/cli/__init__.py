"""The `sparing` command. Each subcommand is a module, loaded only when it is asked for."""

from __future__ import annotations

import os
import warnings
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any

import click

from strategies.cli import flags, interrupts, streams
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
    "plan",
    "compare",
    "fit",
    "replay",
    "report",
    "explore",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            ctx.fail(f"No such command {cmd_name!r}; {suggestion(cmd_name, COMMANDS)}")
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        flags.accept_percentages(command)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, arguments = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            flags.check_repeats(command, arguments)
        return name, command, arguments

    def invoke(self, ctx: click.Context) -> Any:
        tell_once = cache(_tell_warning)
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: tell_once(str(message))
                return super().invoke(ctx)
        except InputError as error:
            click.echo(f"Error: {clean(str(error))}", err=True)
            ctx.exit(2)
        except KeyboardInterrupt:
            ctx.exit(interrupts.EXIT_CODE)


def _tell_warning(message: str) -> None:
    """Show a Python warning like any other, without its file and line of source."""
    click.echo(f"Warning: {clean(message)}", err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="sparing")
def sparing() -> None:
    """Decide how to spare an AI training cluster.

    \b
    Example:
      sparing optimize paper
    """


def main() -> None:
    """Run `sparing` as a whole process, whose signals and standard streams it takes over."""
    interrupts.watch()
    # No matrix product here is large enough to gain from BLAS threads, which are slow to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        streams.prepare()
        sparing(prog_name="sparing")
    except streams.OutputError as error:
        # A reader that has gone, such as `head`, needs no message.
        reader_left = isinstance(error.__cause__, BrokenPipeError)
        if not reader_left:
            with suppress(streams.OutputError):
                click.echo(f"Error: {error}", err=True)
        interrupts.exit_now(1 if reader_left else 2)  # A normal exit would try the write again.
    except SystemExit as ending:
        if ending.code == interrupts.EXIT_CODE:  # A normal exit would wait for running workers.
            interrupts.exit_now(interrupts.EXIT_CODE)
        raise
