"""The scenario as the page has it: the one that was opened, and the user's steps since.

The page sends all of its steps with each request, so the server keeps no state. A draft need not be
valid, and it keeps the values of whatever is switched off.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from strategies.errors import InputError
from strategies.explore import outline
from strategies.scenario import keys, paths, placeholders, rules
from strategies.scenario.fields import as_list
from strategies.scenario.loading import load_scenario
from strategies.scenario.schema import Scenario
from strategies.scenario.units import exact_duration, parse_duration
from strategies.search.typical_storm import TYPICAL


class Step(BaseModel):
    """Type `text` at a key, add to a list, remove an entry of one, or move a switch."""

    model_config = ConfigDict(extra="forbid")
    do: Literal["set", "add", "remove", "on", "off"]
    key: str = Field(max_length=200)
    text: str = Field(default="", max_length=10_000)


class Switch(NamedTuple):
    """A feature: the keys that it covers, and placeholders for a scenario that has none of them."""

    label: str
    keys: tuple[str, ...]
    start: Mapping[str, Any]


SWITCHES = {
    "storms": Switch("Storms", ("failures.storm",), {"failures.storm": TYPICAL}),
    "phases": Switch(
        "Life phases",
        ("failures.phase",),
        {
            "failures.phase": [
                {"name": "bring-up", "lasts": "6 months", "factor": 2},
                {"name": "mature", "lasts": "54 months"},
            ]
        },
    ),
    "pipeline": Switch(
        "Repair pipeline",
        (
            *("repair.hands_on", "repair.hours", "repair.crews", "repair.stock"),
            *("repair.automatic", "failures.phase[].crews"),
        ),
        {"repair.hands_on": "1 h", "repair.hours": "Mon-Fri 08:00-18:00"},
    ),
    "backfill": Switch("Backfill", ("spares.backfill_value",), {"spares.backfill_value": 0.2}),
}
PARTS = {f"failures.{unit}_mtbf": f"failures.{unit}_part" for unit in ("tray", "rack")}
"""An MTBF takes the place of its list of parts, as it does on a map's axis."""


class Draft:
    """Raises `InputError` for a step that the form could not have made."""

    def __init__(self, opened: Mapping[str, Any], steps: Iterable[Step] = ()) -> None:
        self.tables = copy.deepcopy(dict(opened))
        self.tables.setdefault("placeholders", [])
        self.on = {name: self._has_values(switch) for name, switch in SWITCHES.items()}
        self._insists_on_model = False
        for step in steps:
            if step.do == "set":
                self._set(step.key, step.text.strip())
            elif step.do == "add":
                self._entries(step.key).append({})
            elif step.do == "remove":
                self._remove(step.key)
            else:
                self._switch(step.key, step.do == "on")

    def get(self, key: str) -> Any:
        """What is written at a key, or None."""
        return _at(self.tables, paths.split(key))

    @property
    def set_aside(self) -> list[str]:
        """The keys that the draft keeps but the scenario does not have."""
        off = [key for name, on in self.on.items() if not on for key in SWITCHES[name].keys]
        replaced = [parts for mtbf, parts in PARTS.items() if self.get(mtbf) is not None]
        return [each for key in (*off, *replaced) for each in self._each(key)]

    def scenario(self) -> Scenario:
        """The checked scenario. The refined model steps in for what the paper's cannot honour."""
        tables = copy.deepcopy(self.tables)
        for key in self.set_aside:
            _clear(tables, key)
            placeholders.strike(tables, key)
        if tables.get("model") == "paper" and not self._insists_on_model:
            refined = load_scenario(tables, model="refined")
            if rules.beyond_paper(refined):
                return refined
        return load_scenario(tables)

    def _each(self, key: str) -> list[str]:
        """The key itself, or that of every entry if it has `[]`."""
        entries, each, rest = key.partition("[]")
        count = len(self.get(entries) or ()) if each else 0
        return [f"{entries}[{n}]{rest}" for n in range(count)] if each else [key]

    def _has_values(self, switch: Switch) -> bool:
        return any(self.get(k) not in (None, []) for key in switch.keys for k in self._each(key))

    def _set(self, key: str, text: str) -> None:
        *parents, last = paths.split(key)
        whole = paths.join(parents) if isinstance(last, int) else key
        self._require(whole, "value")
        value = (text or None) if outline.is_text(whole) else keys.typed_value(text)
        if isinstance(last, int):  # One number of a list. Clearing it does not shorten the list.
            items = list(as_list(self.get(whole)))
            items[last : last + 1] = [text if value is None else value]
            value = items
        if value is None:
            _clear(self.tables, whole)
        else:
            keys.assign(self.tables, whole, value)
        placeholders.strike(self.tables, whole)
        self._insists_on_model |= key == "model"

    def _require(self, key: str, role: outline.Role) -> None:
        path = paths.split(key)
        entries = (path[: n + 1] for n, part in enumerate(path) if isinstance(part, int))
        if outline.role(key) != role or any(_at(self.tables, at) is None for at in entries):
            raise InputError(f"{key}: the form has no such {role}; reload the page")

    def _entries(self, key: str) -> list[Any]:
        self._require(key, "list")
        if self.get(key) is None:
            keys.assign(self.tables, key, [])
        entries: list[Any] = self.get(key)
        return entries

    def _remove(self, key: str) -> None:
        self._require(key, "entry")
        *parents, position = paths.split(key)
        del self._entries(paths.join(parents))[int(position)]
        placeholders.strike(self.tables, key)
        depth, marked = len(parents), self.tables["placeholders"]
        for n, path in enumerate(list(paths.split(name)) for name in marked):
            index = path[depth] if path[:depth] == parents and path[depth:] else None
            if isinstance(index, int) and index > int(position):
                marked[n] = paths.join([*parents, index - 1, *path[depth + 1 :]])

    def _switch(self, name: str, on: bool) -> None:
        if name not in SWITCHES:
            raise InputError(f"{name}: the form has no such switch; reload the page")
        self.on[name] = on
        self._insists_on_model &= not on
        if not on or self._has_values(SWITCHES[name]):
            return
        start = copy.deepcopy(dict(SWITCHES[name].start))
        with suppress(InputError, KeyError):  # The hands-on time is a part of the MTTR.
            times = start["repair.hands_on"], self.get("repair.mttr")
            start["repair.hands_on"] = exact_duration(min(map(parse_duration, times)))
        for key, value in start.items():
            keys.assign(self.tables, key, value)
            self.tables["placeholders"] += _guesses(key, value)


def _at(node: Any, path: paths.Path) -> Any:
    for part in path:
        if isinstance(node, list) and isinstance(part, int) and part < len(node):
            node = node[part]
        else:
            node = node.get(part) if isinstance(node, dict) else None
    return node


def _clear(tables: dict[str, Any], key: str) -> None:
    """Remove a key, and any optional table that has nothing else."""
    *parents, last = paths.split(key)
    if isinstance(table := _at(tables, parents), dict) and table.pop(last, None) is not None:
        parent = paths.join(parents)
        if (
            not table
            and outline.role(parent) == "table"
            and not outline.field(parent).is_required()
        ):
            _clear(tables, parent)


def _guesses(key: str, value: Any) -> list[str]:
    """The keys of all the values under a key, names apart."""
    if isinstance(value, list):
        return [each for n, item in enumerate(value) for each in _guesses(f"{key}[{n}]", item)]
    if isinstance(value, dict):
        return [f"{key}.{name}" for name in value if name != "name"]
    return [key]
