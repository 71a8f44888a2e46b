"""The keys of the scenario schema: listing the numeric ones, looking one up, and setting one."""

from __future__ import annotations

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, get_args, get_origin

from strategies.errors import InputError, suggestion
from strategies.scenario.fields import Kind, Table
from strategies.scenario.paths import Path, join, split
from strategies.scenario.schema import Cost, Scenario

_INPUT_TABLES = (
    "cluster",
    "failures",
    "repair",
    "recovery",
    "maintenance",
    "job",
    "spares",
    "placement",
    "performance",
    "strategy",
)
_IDENTITIES = ("block_gpus", "spare_gpus", "degraded_gpus")


@dataclass(frozen=True, slots=True)
class NumericKey:
    """A key that takes a number; `value` is None where it is unset and no default applies."""

    name: str
    kind: Kind
    value: float | None


def numeric_keys(scenario: Scenario) -> dict[str, NumericKey]:
    """Every numeric input of the models, set or not."""
    found = (key for name in _INPUT_TABLES for key in _walk(getattr(scenario, name), [name], None))
    return {key.name: key for key in found}


def numeric_key(scenario: Scenario, key: str) -> NumericKey:
    """Look a key up; an entry of a list may go by its position or by its name."""
    known = numeric_keys(scenario)
    name = canonical(scenario.to_dict(), key)
    if scenario.cluster.unequal and name in ("cluster.zones", "cluster.racks_per_zone"):
        raise InputError(
            f"{key} cannot vary while the zones differ in size; vary one zone's racks, such as "
            "cluster.racks_per_zone[0] for the first, or grow them all with `sparing size`"
        )
    name = name if name in known or f"{name}[1]" in known else f"{name}[0]"
    if name not in known:
        endings = [full for full in known if full.endswith(f".{key}")]
        hint = f"did you mean {endings[0]}?" if endings else suggestion(key, known)
        table = split(key)[:-1]
        if kind_at(split(key)) and (len(table) > 1 or table[0] in ("maintenance", "job", "spares")):
            hint = f"add [{join(table)}] first"
        if key == "recovery.restart":
            hint = "it is a table here, so use recovery.restart_factor, which multiplies it"
        if key == "repair.hours":
            hint = "list several for `sparing plan`, or try one with `sparing compare --what-if`"
        if table == ("cost",) and key.removeprefix("cost.") in Cost.model_fields:
            raise InputError(
                f"{key} cannot vary here; try a value with `sparing compare --what-if`"
            )
        raise InputError(f"{key} is not a numeric key of this scenario; {hint}")
    return known[name]


def _walk(value: Any, path: list[str | int], kind: Kind | None) -> Iterator[NumericKey]:
    if isinstance(value, Table):
        for name in type(value).model_fields:
            if name not in _IDENTITIES:
                inner = _declared(Kind, type(value), name)
                yield from _walk(value.in_force(name), [*path, name], inner)
    elif isinstance(value, tuple):
        for index, item in enumerate(value):
            yield from _walk(item, [*path, index], kind)
    elif kind and not isinstance(value, dict) and path[-1] != "measured":
        yield NumericKey(join(path), kind, None if isinstance(value, str) else value)


@lru_cache(maxsize=1024)
def _declared(wanted: type, table: type[Table] | None, name: str) -> Any:
    """The `Kind` or the `Table` that a table's key is declared with, if it has that key."""
    field = table.model_fields.get(name) if table else None
    return _find(wanted, (*field.metadata, field.annotation)) if field else None


def _find(wanted: type, annotations: Sequence[Any]) -> Any:
    """The first instance or subclass of `wanted` anywhere inside some type annotations."""
    for item in annotations:
        if isinstance(item, wanted) or (isinstance(item, type) and issubclass(item, wanted)):
            return item
        if found := _find(wanted, get_args(item)):
            return found
    return None


def table_at(path: Path) -> type[Table] | None:
    """The table of the schema that a path leads to."""
    table: type[Table] | None = Scenario
    for part in path:
        if table and isinstance(part, str) and part in table.model_fields:
            table = _declared(Table, table, part)
    return table


def is_list(path: Path) -> bool:
    """Whether a path leads to a list, such as that of the phases."""
    table = table_at(path[:-1])
    field = table.model_fields.get(str(path[-1])) if table else None
    return field is not None and get_origin(field.annotation) is tuple


def kind_at(path: Path) -> Kind | None:
    """The kind of number that a path leads to, by the schema alone."""
    kind: Kind | None = _declared(Kind, table_at(path[:-1]), str(path[-1]))
    return kind


def canonical(tables: Mapping[str, Any], key: str) -> str:
    """The key with each named entry of a list replaced by its position."""
    path = list(split(key))
    node: Any = tables
    for depth, part in enumerate(path):
        if isinstance(node, list | tuple):
            names = [item.get("name") if isinstance(item, dict) else None for item in node]
            if names.count(part) == 1:
                path[depth] = part = names.index(part)
            if not isinstance(part, int) or part >= len(node):
                raise InputError(
                    f"{key}: {join(path[:depth])} has {len(node)} entries; pick one by its name, "
                    f"or by its position as in {join([*path[:depth], 0])}"
                )
            node = node[part]
        else:
            node = node.get(str(part)) if isinstance(node, Mapping) else None
    return join(path)


def typed_value(text: str) -> Any:
    """A value as it is typed outside a file: TOML if it parses, else text, and None if empty."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return text or None


def assign(tables: dict[str, Any], key: str, value: object) -> None:
    """Set a key in a scenario's raw tables, or remove it if `value` is None."""
    *parents, last = split(canonical(tables, key))
    node: Any = tables
    for part in parents:
        node = node[int(part)] if isinstance(node, list) else node.setdefault(str(part), {})
        if not isinstance(node, dict | list):
            raise InputError(f"{key}: {part} holds a value, not a table; set {part} itself")
    slot: Any = last if isinstance(node, list) else str(last)
    if value is not None:
        node[slot] = value
    elif isinstance(node, list) or slot in node:
        del node[slot]
    elif (table := table_at(parents)) and slot not in table.model_fields:
        raise InputError(f"{key}: unknown key; {suggestion(str(slot), table.model_fields)}")
