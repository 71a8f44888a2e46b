"""How to read a ledger: the arguments of `read_ledger`, and the file that keeps them."""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from datetime import date
from pathlib import Path
from typing import Any

import tomli_w

from strategies.errors import InputError, suggestion
from strategies.files import PathLike, decode, read_bytes, write_whole
from strategies.ledger.stages.names import STAGE_MEANINGS

MAX_UNITS = 20_000_000
ROLES = ("unit", "start", "end", "duration", "time", "event", "state", "rack", "cause", "planned")
MEANINGS = ("down", "failed", "planned", "up", "ignore", "open")
CHOICES = {
    "layout": ("outages", "events", "states", "lives", "failures"),
    "date_order": ("day-first", "month-first", "year-first"),
    "repeated_hour": ("first", "second"),
    "decimal": ("point", "comma"),
    "before_first_up": ("down", "up", "absent"),
    "unit_lists": ("expand", "keep"),
}

_JOINABLE = ("unit", "start", "end", "time")
_ARGUMENT_OF = {
    "--state": "states",
    "--stage": "stages",
    "--stage-column": "stage_columns",
    "--ignore-column": "ignore_columns",
    "--skip-row": "skip_rows",
}


@dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments of `read_ledger`, which describes them, each in one form."""

    units: int | None = None
    racks: int | None = None
    inventory: str | None = None
    start: str | float | None = None
    end: str | float | None = None
    layout: str | None = None
    columns: dict[str, list[str]] = field(default_factory=dict)
    stage_columns: list[str] = field(default_factory=list)
    stages: dict[str, str] = field(default_factory=dict)
    ignore_columns: list[str] = field(default_factory=list)
    where: list[tuple[str, str]] = field(default_factory=list)
    skip: list[tuple[str, str]] = field(default_factory=list)
    skip_rows: list[str] = field(default_factory=list)
    skip_unreadable: bool = False
    states: dict[str, str] = field(default_factory=dict)
    before_first_up: str | None = None
    unit_lists: str | None = None
    no_header: bool = False
    sheet: str | None = None
    records: str | None = None
    timezone: str | None = None
    time_unit: str | None = None
    duration_unit: str | None = None
    date_order: str | None = None
    repeated_hour: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        for flag, count in (("--units", self.units), ("--racks", self.racks)):
            if count is not None and not 1 <= count <= MAX_UNITS:
                raise InputError(f"{flag} {count}: use 1 to {MAX_UNITS:,}")
        for role, names in self.columns.items():
            if role not in ROLES:
                raise InputError(f"columns: {role} is not one of {', '.join(ROLES)}")
            if len(names) > 1 and role not in _JOINABLE:
                raise InputError(f"--{role}-column is given {len(names)} times; name one column")
        if {"event", "state"} <= self.columns.keys():
            raise InputError("--event-column and --state-column do the same job; give only one")
        for value, meaning in self.states.items():
            if meaning not in MEANINGS:
                raise InputError(f"--state {value}={meaning}: a state means {', '.join(MEANINGS)}")
        for name, meaning in self.stages.items():
            if meaning not in STAGE_MEANINGS:
                raise InputError(f"--stage {name}={meaning}: use {', '.join(STAGE_MEANINGS)}")
        for name, choices in CHOICES.items():
            if (chosen := getattr(self, name)) not in (None, *choices):
                raise InputError(f"--{name.replace('_', '-')} {chosen}: use {' or '.join(choices)}")
        self.skipped_rows()

    def titles(self) -> list[str]:
        """The titles that the header must hold, which helps to find it."""
        named = [name for names in self.columns.values() for name in names]
        return [name for name in (*named, *self.stage_columns) if not name.isdigit()]

    def skipped_rows(self) -> list[range]:
        """The numbers of the rows to skip."""
        ranges = []
        for text in (part for entry in self.skip_rows for part in entry.split(",")):
            span = re.fullmatch(r" *(\d{1,9})(?:-(\d{1,9}))? *", text)
            if not span or int(span[2] or span[1]) < int(span[1]):
                raise InputError(f"--skip-row {text}: write a row's number, or a range such as 1-3")
            ranges.append(range(int(span[1]), int(span[2] or span[1]) + 1))
        return ranges


def gather(saved: PathLike | None, **arguments: Any) -> Options:
    """The options in the file `saved`, if there is one, overridden by those that are given."""
    merged = {} if saved is None else _load(Path(saved))
    for name, value in _normalised(arguments).items():
        merged[name] = merged.get(name, {}) | value if isinstance(value, dict) else value
    return Options(**merged)


def save(options: Options, path: PathLike) -> None:
    """Write the options as TOML. Only an earlier file of options is ever replaced."""
    if Path(path).is_file():
        try:
            _load(Path(path))
        except InputError:
            raise InputError(f"{path}: it holds something else; choose another name") from None
    values = _normalised(asdict(options))
    if options.inventory and not Path(options.inventory).is_absolute():
        values["inventory"] = os.path.relpath(options.inventory, Path(path).parent)
    heading = "# How to read a ledger. Pass this file to `sparing fit --options`.\n"
    write_whole(path, heading + tomli_w.dumps(values))


def in_python(message: str) -> str:
    """A message that names flags, followed by the arguments that stand for them."""
    known, arguments = {option.name for option in fields(Options)}, {}
    for flag in re.findall(r"(?<![\w-])--[a-z][a-z-]*", message):
        name = _ARGUMENT_OF.get(flag, flag[2:].replace("-", "_"))
        if name in known:
            arguments[flag] = f"{name}="
        elif (role := name.removesuffix("_column")) in ROLES:
            arguments[flag] = f"columns={{{role!r}: …}}"
    pairs = ", ".join(f"{flag} is {argument}" for flag, argument in arguments.items())
    return f"{message} (in Python, {pairs})" if pairs else message


def _load(path: Path) -> dict[str, Any]:
    from pydantic import TypeAdapter, ValidationError

    try:
        content = tomllib.loads(decode(read_bytes(path, limit=10**6), path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}; see --save-options") from None
    known = [option.name for option in fields(Options)]
    for key in content:
        if key not in known:
            raise InputError(f"{path}: {key} is not an option; {suggestion(key, known)}")
    try:
        values = _normalised(content)
        checked = asdict(TypeAdapter(Options).validate_python(values))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        why = first["msg"].removeprefix("Value error, ")
        raise InputError(": ".join(map(str, (path, *first["loc"][:1], why)))) from None
    if checked["inventory"]:
        checked["inventory"] = str(path.parent / checked["inventory"])
    return {name: checked[name] for name in values}


def _normalised(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that are set, each in the form that `Options` holds."""
    values = {}
    for name, value in arguments.items():
        if (
            value is None
            or value is False
            or (isinstance(value, Mapping | list | tuple) and not value)
        ):
            continue
        try:
            values[name] = _in_one_form(name, value)
        except (TypeError, ValueError, AttributeError):
            raise InputError(f"{name} = {value!r}: see `read_ledger` for its form") from None
    return values


def _in_one_form(name: str, value: Any) -> Any:
    if name == "columns":
        return {role: _texts(names) for role, names in value.items()}
    if name == "states":
        return {str(key).strip().casefold(): word.casefold() for key, word in value.items()}
    if name == "stages":
        return {
            str(key).strip().casefold(): re.sub("[ _]", "-", word.strip().casefold())
            for key, word in value.items()
        }
    if name in ("where", "skip"):
        pairs = value.items() if isinstance(value, Mapping) else value
        return [(str(column), text) for column, texts in pairs for text in _texts(texts)]
    if name in ("stage_columns", "ignore_columns", "skip_rows"):
        return _texts(value)
    return str(value) if isinstance(value, os.PathLike | date) else value


def _texts(value: Any) -> list[str]:
    return [str(value)] if isinstance(value, str | int | float) else list(map(str, value))
