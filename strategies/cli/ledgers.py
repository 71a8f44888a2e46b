"""The options that `fit` and `replay` share."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import fields
from functools import wraps
from typing import Any

import click

import strategies
from strategies.cli import common
from strategies.errors import InputError
from strategies.ledger import options
from strategies.result import Result

_COLUMNS = {
    "unit": "Repeat it for a name made of several columns.",
    "start": "Repeat it for a date and a time of day.",
    "end": "Repeat it for a date and a time of day.",
    "duration": "Instead of an end.",
    "time": "The time of each row of a log.",
    "event": "Starts and ends, each start with an end of its own.",
    "state": "States, each of which holds until the next.",
    "rack": "A row with a rack and no unit is the whole rack's.",
    "cause": "Rates are also given for each cause.",
    "planned": "Yes for planned work.",
}
_CHOICES = {
    "layout": "What each row is.",
    "before_first_up": "What a unit was before its first event, if that is a return.",
    "unit_lists": "For cells such as 'a1, b2'.",
    "date_order": "For dates such as 01/02/03.",
    "repeated_hour": "For times in the hour when the clocks go back.",
    "decimal": "For numbers such as 1,234.",
}

_options = common.options(
    click.argument("path", metavar="LEDGER"),
    click.option("--units", type=int, help="Units in the fleet, with those that never failed."),
    click.option("--racks", type=int, help="Racks in the fleet, for outages of whole racks."),
    click.option("--inventory", metavar="FILE", help="Each unit's time in service."),
    click.option("--start", metavar="T", help="The first moment of the window."),
    click.option("--end", metavar="T", help="The window stops just before this."),
    click.option("--period", "period_h", type=common.DURATION, help="The length of a period."),
    click.option("--preview", is_flag=True, help="Show the first faults as read, and stop."),
    click.option("--options", "saved", metavar="FILE", help="Read these flags from a file."),
    click.option("--save-options", metavar="FILE", help="Write these flags to a file."),
    click.option("--where", multiple=True, metavar="COLUMN=VALUE", help="Keep only such rows."),
    click.option("--skip", multiple=True, metavar="COLUMN=VALUE", help="Leave out such rows."),
    click.option("--skip-row", "skip_rows", multiple=True, metavar="N[-M]", help="Leave out rows."),
    click.option("--skip-unreadable", is_flag=True, help="Leave out rows with unusable times."),
    *(
        click.option(f"--{role}-column", multiple=True, metavar="NAME", help=text)
        for role, text in _COLUMNS.items()
    ),
    click.option(
        "--stage-column",
        "stage_columns",
        multiple=True,
        metavar="NAME",
        help="A time within a repair, for its quantiles.",
    ),
    click.option(
        "--stage",
        "stages",
        multiple=True,
        metavar="NAME=STAGE",
        help="A column of times means part-ordered, part-arrived, work-started or work-finished. "
        "A column of durations, or a state, means parts, waiting, hands-on or tests. Or none.",
    ),
    click.option(
        "--ignore-column", "ignore_columns", multiple=True, metavar="NAME", help="Leave it unread."
    ),
    click.option(
        "--state",
        "states",
        multiple=True,
        metavar="VALUE=MEANING",
        help="A state or event means down, up, planned, ignore or open. * is every other value.",
    ),
    click.option("--no-header", is_flag=True, help="Columns go by their numbers, from 1."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--records", metavar="KEY", help="The list of records in a JSON file."),
    click.option("--timezone", help="Of times with no offset, such as Europe/Berlin."),
    click.option("--time-unit", help="Of times that are plain numbers: us, ms, s, min, h or d."),
    click.option("--duration-unit", help="Of durations that are plain numbers."),
    *(
        click.option(
            f"--{name.replace('_', '-')}", type=click.Choice(options.CHOICES[name]), help=text
        )
        for name, text in _CHOICES.items()
    ),
)


def takes_ledger(callback: common.Callback) -> common.Callback:
    """Add LEDGER and the flags for reading it, and pass on the ledger."""

    @_options
    @wraps(callback)
    def read(
        path: str, preview: bool, saved: str | None, save_options: str | None, **rest: Any
    ) -> None:
        from strategies.ledger import reading

        chosen = _chosen(saved, rest)
        inputs, outputs = (
            [path, chosen.inventory, rest.get("scenario")],
            [rest["out"], rest.get("write")],
        )
        common.protect([*inputs, saved], *outputs)
        common.protect(inputs, *outputs, save_options)
        if preview and any(outputs):
            raise InputError("--preview only shows the first faults; leave out --out and --write")
        found = reading.preview(path, chosen) if preview else reading.read(path, chosen)
        if save_options:
            options.save(chosen, save_options)
            common.tell(f"Wrote {save_options}. Use it again with: --options {save_options}")
        if isinstance(found, Result):
            common.emit(found, rest["format"])
        else:
            callback(found, **rest)

    return read


def _chosen(saved: str | None, flags: dict[str, Any]) -> options.Options:
    """Take the flags for reading out of `flags`."""
    columns = {role: names for role in _COLUMNS if (names := flags.pop(f"{role}_column"))}
    pairs: dict[str, Any] = {
        name: _pairs(f"--{name}", flags.pop(name)) for name in ("where", "skip")
    }
    pairs["states"] = dict(_pairs("--state", flags.pop("states"), split_at_last=True))
    pairs["stages"] = dict(_pairs("--stage", flags.pop("stages"), split_at_last=True))
    plain = {
        field.name: flags.pop(field.name)
        for field in fields(options.Options)
        if field.name in flags
    }
    return options.gather(saved, columns=columns, **pairs, **plain)


def _pairs(flag: str, texts: Iterable[str], split_at_last: bool = False) -> list[tuple[str, str]]:
    pairs = []
    for text in texts:
        name, equals, value = text.rpartition("=") if split_at_last else text.partition("=")
        if not equals:
            raise InputError(f"{flag} {text}: write it as NAME=VALUE")
        pairs.append((name.strip(), value.strip()))
    return pairs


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
