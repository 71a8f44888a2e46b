"""`sparing explore`."""

from __future__ import annotations

import threading

import click

import strategies
from strategies.cli import common


@click.command("explore")
@common.takes_scenario
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    help="The port on 127.0.0.1.  [default: 0, which takes a free one]",
)
@click.option("--no-browser", is_flag=True, help="Print the address, but do not open it.")
def command(scenario: strategies.Scenario, port: int, no_browser: bool) -> None:
    """Open a live page to ask "what if?".

    The page is served to this machine alone, until Ctrl-C. It never changes SCENARIO.

    \b
    Examples:
      sparing explore paper
      sparing explore site --no-browser
    """
    import webbrowser

    from strategies.explore import server

    def ready(address: str) -> None:
        click.echo(address)
        common.tell("Press Ctrl-C to stop.")
        if not no_browser:  # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    with server.listen(port) as listener:
        server.serve(scenario, listener, ready)
