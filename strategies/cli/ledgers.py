"""The options that `fit` and `replay` share."""

from __future__ import annotations

from collections.abc import Iterable
from functools import wraps
from typing import Any

import click

import strategies
from strategies.cli import common
from strategies.errors import InputError

_ROLES = ("unit", "start", "end", "time", "event", "rack", "cause", "planned")
_PLAIN = ("units", "racks", "inventory", "start", "end", "sheet", "timezone", "time_unit")
_DOUBTS = {
    "date_order": (["day-first", "month-first"], "For dates such as 01/02/2025."),
    "repeated_hour": (["first", "second"], "For times in the hour when the clocks go back."),
    "decimal": (["point", "comma"], "For numbers such as 1,234."),
}

_options = common.options(
    click.argument("path", metavar="LEDGER"),
    click.option("--units", type=int, help="Units in the fleet, with those that never failed."),
    click.option("--racks", type=int, help="Racks in the fleet, for outages of whole racks."),
    click.option("--inventory", metavar="FILE", help="Each unit's time in service."),
    click.option("--start", metavar="T", help="The first moment of the window."),
    click.option("--end", metavar="T", help="The window stops just before this."),
    click.option("--period", "period_h", type=common.DURATION, help="The length of a period."),
    click.option("--where", multiple=True, metavar="COLUMN=VALUE", help="Keep only such rows."),
    *(click.option(f"--{role}-column", metavar="NAME") for role in _ROLES),
    click.option("--stage-column", multiple=True, metavar="NAME", help="A repair stage's time."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--timezone", help="Of times with no offset, such as Europe/Berlin."),
    click.option("--time-unit", help="Of times that are plain numbers: s, min, h or d."),
    *(
        click.option(f"--{name.replace('_', '-')}", type=click.Choice(choices), help=text)
        for name, (choices, text) in _DOUBTS.items()
    ),
    click.option("--state", multiple=True, metavar="STATE=failed|planned|up", help="For Slurm."),
)


def takes_ledger(callback: common.Callback) -> common.Callback:
    """Add LEDGER and the flags for reading it, and pass on the ledger."""

    @_options
    @wraps(callback)
    def read(path: str, **rest: Any) -> None:
        inputs = [path, rest["inventory"], rest.get("scenario")]
        common.protect(inputs, rest.get("out"), rest.get("write"))
        ledger = strategies.read_ledger(
            path,
            columns=common.given(**{role: rest.pop(f"{role}_column") for role in _ROLES}),
            stage_columns=rest.pop("stage_column"),
            where=_pairs("--where", rest.pop("where")),
            states=dict(_pairs("--state", rest.pop("state"))),
            **{name: rest.pop(name) for name in (*_PLAIN, *_DOUBTS)},
        )
        callback(ledger, **rest)

    return read


def _pairs(flag: str, texts: Iterable[str]) -> list[tuple[str, str]]:
    for text in texts:
        if "=" not in text:
            raise InputError(f"{flag} {text}: write it as NAME=VALUE")
    return [(name.strip(), value.strip()) for name, _, value in (t.partition("=") for t in texts)]


def base_scenario(
    source: str | None, settings: Iterable[str], model: str | None
) -> strategies.Scenario | None:
    """`--scenario` with its overrides."""
    if source is None and (settings or model):
        raise InputError("--set and --model need --scenario")
    return (
        None
        if source is None
        else strategies.load_scenario(source, common.overrides(settings), model=model)
    )
