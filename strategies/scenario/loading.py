"""From a file, a preset or a dictionary to a checked scenario."""

from __future__ import annotations

import copy
import json
import re
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from strategies.errors import InputError, suggestion
from strategies.files import PathLike, decode, read_bytes, write_whole
from strategies.scenario import keys, paths, placeholders, rules
from strategies.scenario.fields import Kind
from strategies.scenario.ranges import lift_ranges
from strategies.scenario.schema import FORMAT_VERSION, Scenario

MAX_FILE_BYTES = 10_000_000

ScenarioSource = Scenario | PathLike | Mapping[str, Any]

_PRESETS = files("strategies.scenario") / "presets"


def load_scenario(
    source: ScenarioSource,
    overrides: Mapping[str, object] | None = None,
    *,
    model: str | None = None,
) -> Scenario:
    """Read and check a scenario. docs/scenario.md describes its keys.

    Parameters
    ----------
    source
        A TOML file, the JSON that a command printed, a preset's name, a dictionary of tables or
        another `Scenario`.
    overrides
        Dotted keys with values as a file would hold them; None removes a key. They apply before the
        checks.
    model
        "paper" or "refined", in place of the scenario's own model.

    Examples
    --------
    >>> import strategies
    >>> scenario = strategies.load_scenario("paper", {"repair.mttr": "2 d", "placement": None})
    >>> scenario.repair.mttr, scenario.placement
    (48.0, None)
    """
    changes = {**(overrides or {}), **({"model": model} if model else {})}
    if isinstance(source, Scenario):
        if not changes:
            rules.check(source)
            return source
        tables, where = source.to_dict(), ""
    elif isinstance(source, Mapping):
        tables, where = copy.deepcopy(_scenario_in(source)), ""
    else:
        tables, where = _read(source), f"{source}: "
    try:
        placeholders.resolve(tables)
        for key, value in changes.items():
            keys.assign(tables, key, copy.deepcopy(value))
            placeholders.strike(tables, key)
        return _validate(tables)
    except InputError as error:
        raise InputError(f"{where}{error}") from None


def presets() -> dict[str, str]:
    """The name and title of each bundled scenario.

    Examples
    --------
    >>> import strategies
    >>> strategies.presets()["paper"]
    'Published example (Meta Catalina)'
    """
    return {name: tomllib.loads(_preset_text(name))["name"] for name in _preset_names()}


def init_scenario(preset: str, path: PathLike, *, force: bool = False) -> None:
    """Write a commented preset to start from.

    Parameters
    ----------
    preset
        One of the names that `presets` gives.
    path
        The TOML file to write.
    force
        Whether to replace a file that exists. Otherwise that is an `InputError`.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> import strategies
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     strategies.init_scenario("paper", Path(folder, "cluster.toml"))
    ...     print(strategies.load_scenario(Path(folder, "cluster.toml")).cluster.zones)
    4
    """
    text = _preset_text(preset)
    if Path(path).exists() and not force:
        raise InputError(f"{path}: it already exists; choose another name, or pass --force")
    write_whole(path, text)


def _preset_names() -> list[str]:
    return sorted(entry.name[:-5] for entry in _PRESETS.iterdir() if entry.name.endswith(".toml"))


def _preset_text(name: str) -> str:
    if name not in _preset_names():
        raise InputError(f"{name}: no such preset; {suggestion(name, _preset_names())}")
    return (_PRESETS / f"{name}.toml").read_text(encoding="utf-8")


def _read(source: PathLike) -> dict[str, Any]:
    path = Path(source)
    if str(source) in _preset_names() and not path.is_file():
        return tomllib.loads(_preset_text(str(source)))
    if not path.suffix and not path.exists():
        hint = suggestion(str(source), _preset_names())
        raise InputError(f"{source}: no such file or preset; {hint}")
    text = decode(read_bytes(path, limit=MAX_FILE_BYTES), path)
    try:
        if text.lstrip().startswith("{"):
            return _scenario_in(json.loads(text))
        return tomllib.loads(text.replace("\xa0", " "))
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{source}: {_syntax_message(str(error), text)}") from None


def _scenario_in(tables: Mapping[str, Any]) -> dict[str, Any]:
    """The tables themselves, or those of the scenario if they are a saved result."""
    inner = tables.get("scenario")
    return dict(inner if isinstance(inner, Mapping) else tables)


def _syntax_message(problem: str, text: str) -> str:
    place = re.search(r"line (\d+)", problem)
    line = text.split("\n")[int(place[1]) - 1].strip()[:120] if place else ""
    if re.search("[“”‘’„]", line):
        remedy = 'replace the curly quotes with straight ones (")'
    elif bare := re.fullmatch(r"([\w.]+)\s*=\s*([^\"'\[{#=]+?)\s*(#.*)?", line):
        grouped = re.fullmatch(r"\d{1,3}(,\d{3})+", bare[2])
        if re.fullmatch(r"[\d,]+", bare[2]):
            value = bare[2].replace(",", "" if grouped else ".")
        else:
            value = f'"{bare[2]}"'
        remedy = f"write {bare[1]} = {value}"
    else:
        remedy = "compare it with a file from `sparing init`"
    if re.search("overwrite|twice", problem):
        remedy = "give each key and table once"
        if (table := re.match(r"\[([\w.]+)\]", line)) and keys.is_list(paths.split(table[1])):
            remedy = f"write each of several as [[{table[1]}]]"
    return f"{problem}{f': {line}' if line else ''}; {remedy}"


def _validate(tables: dict[str, Any]) -> Scenario:
    version = tables.get("version", FORMAT_VERSION)
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"version = {version}: this release reads up to version {FORMAT_VERSION}; "
            "upgrade ctmc-sparing"
        )
    if "ranges" in tables:
        raise InputError('ranges: unknown key; write a range at its own key, as "1 h .. 9 h"')
    try:
        ranges = lift_ranges(tables)
        _count_zones(tables.get("cluster"))
        scenario = Scenario.model_validate({**tables, "ranges": ranges})
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and the misspelling is the better clue.
        problems = sorted(
            error.errors(),
            key=lambda e: (e["type"] != "extra_forbidden", e["type"] == "tuple_type"),
        )
        raise InputError(_explain(problems[0])) from None
    rules.check(scenario)
    return scenario


def _count_zones(cluster: object) -> None:
    """A list of the zones' sizes says how many zones there are."""
    if isinstance(cluster, dict) and isinstance(
        sizes := cluster.get("racks_per_zone"), list | tuple
    ):
        zones = cluster.setdefault("zones", len(sizes) or 1)
        if sizes and str(zones) not in (str(len(sizes)), f"{len(sizes)}.0"):
            raise InputError(
                f"cluster.zones = {zones}: cluster.racks_per_zone lists {len(sizes)}; set "
                f"cluster.zones = {len(sizes)}, or list the racks of every zone"
            )


def _explain(problem: Mapping[str, Any]) -> str:
    # Pydantic adds the names of a union's members to the path; keys never look like those.
    *parents, last = problem["loc"]
    path = [part for part in parents if not re.search(r"\[|^[A-Z]", str(part))]
    if problem["type"] == "extra_forbidden":
        return f"{paths.join([*path, last])}: unknown key; {_where_it_belongs(str(last), path)}"
    key = paths.join(path if re.search(r"\[|^[A-Z]", str(last)) else [*path, last])
    if problem["type"] == "missing":
        return f"{key} is missing; add it (`sparing init` writes an example)"
    kind, value = keys.kind_at([*path, last]), problem["input"]
    too_large = problem["type"] == "less_than_equal" and isinstance(value, int | float)
    if too_large and kind in (Kind.SHARE, Kind.THRESHOLD) and value <= 100:
        return f'{key} = {value}: a share is at most 1; write "{value}%" or {value / 100:g}'
    remedy = {
        "float_parsing": "must be a plain number, such as 6 or 0.5",
        "model_type": f"must be a table, written [{key}]",
        "tuple_type": f"must be a list of tables, each written [[{key}]]",
    }.get(problem["type"], problem["msg"].removeprefix("Value error, ").replace("Input ", "", 1))
    return f"{key} = {json.dumps(problem['input'], default=str, ensure_ascii=False)[:80]}: {remedy}"


def _where_it_belongs(name: str, path: list[str | int]) -> str:
    here = keys.table_at(path)
    if name.endswith("mtbf") and here and "factor" in here.model_fields:
        return "give its factor, which multiplies the rate of failures.tray_mtbf"
    for inner in here.model_fields if here and path else ():
        table = keys.table_at([*path, inner])
        if table and name in table.model_fields and not keys.is_list([*path, inner]):
            return f"did you mean {paths.join([*path, inner, name])}?"
    for home in Scenario.model_fields:
        if (table := keys.table_at([home])) and name in table.model_fields:
            return f"did you mean {home}.{name}?"
    if name in Scenario.model_fields and path:
        return f"{name} goes at the top of the file, before any table"
    return suggestion(name, here.model_fields if here else ())
