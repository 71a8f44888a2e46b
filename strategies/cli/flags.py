"""Rules that the flags of every command follow."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from copy import copy
from decimal import Decimal
from typing import Any

import click

from strategies.errors import InputError
from strategies.report.document import clean

_SHARES = {"--blocking", "--mfu", "--precision", "--split", "--target", "--tolerance"}
_ONE_VALUE_FOR_EACH_KEY = {"--range", "--state", "--what-if"}


class _Share(click.ParamType[float]):
    """A fraction such as 0.001, or a percentage such as 0.1%."""

    name = "share"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        text = str(value).strip()
        try:
            return float(Decimal(text[:-1]) / 100 if text.endswith("%") else text)
        except (ValueError, ArithmeticError):
            self.fail(f"{value}: write a share as 0.001 or as 0.1%", param, ctx)


class ByZone(click.ParamType[int | tuple[int, ...]]):
    """A whole number, or one for each zone."""

    name = "integer"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> int | tuple[int, ...]:
        try:
            counts = tuple(map(int, re.split("[,/]", str(value).strip("[]"))))
        except ValueError:
            self.fail(
                f"{value}: write a whole number, or one for each zone as 32,32,22", param, ctx
            )
        if re.fullmatch(r"\d{1,3},0\d\d", str(value)):
            self.fail(f"{value}: a comma separates zones; leave it out of a number", param, ctx)
        return counts if len(counts) > 1 else counts[0]


def accept_percentages(command: click.Command) -> None:
    """Let each of the command's numeric flags that is a share be written as a percentage too."""
    for param in command.params:
        if param.type is click.FLOAT and _SHARES.intersection(param.opts):
            param.type = _Share()


def check_repeats(command: click.Command, arguments: Sequence[str]) -> None:
    """Refuse a flag that is given two values and can use only one. click would take the last."""
    options = [param for param in command.params if isinstance(param, click.Option)]
    given = _all_values(command, options, arguments)
    for option in options:
        flag, values = option.opts[0], given.get(option.name or "")
        if not isinstance(values, list):
            continue
        if not option.multiple and len(distinct := list(dict.fromkeys(values))) > 1:
            if option.secondary_opts:
                raise InputError(f"{flag} and {option.secondary_opts[0]}: give only one")
            raise InputError(
                f"{flag} is given as {distinct[0]} and as {distinct[1]}, but takes one value; "
                "give it once, or run the command for each"
            )
        if flag in _ONE_VALUE_FOR_EACH_KEY and (clashes := _clashes(values)):
            first, second = clashes[0]
            raise InputError(f"{flag} {first} and {flag} {second}: give each key one value")
        if flag == "--set":  # Overriding is its purpose, so it may override itself, but not unseen.
            for first, second in _clashes(values):
                click.echo(clean(f"Warning: --set {second} replaces --set {first}."), err=True)


def _all_values(
    command: click.Command, options: Iterable[click.Option], arguments: Sequence[str]
) -> dict[str, Any]:
    """Every value given to each flag, from a parser in which all flags may be repeated."""
    repeatable = [copy(option) for option in options]
    for option in repeatable:
        option.multiple = True
    probe = click.Command(command.name, params=[*repeatable])
    try:
        return probe.make_parser(click.Context(probe)).parse_args(list(arguments))[0]
    except click.UsageError:  # The command's own parser will report it.
        return {}


def _clashes(pairs: Iterable[str]) -> list[tuple[str, str]]:
    """Each `KEY=VALUE` that a later one contradicts, with that later one."""
    latest: dict[str, str] = {}
    clashes = []
    for pair in pairs:
        key = pair.partition("=")[0].strip()
        if latest.get(key, pair) != pair:
            clashes.append((latest[key], pair))
        latest[key] = pair
    return clashes
