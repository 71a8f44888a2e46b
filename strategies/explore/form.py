"""The form for a draft, as data for the page. It has a field for every key of the schema."""

from __future__ import annotations

import json
import math
import re
from contextlib import suppress
from typing import Any

from strategies.errors import InputError
from strategies.explore import outline, stops
from strategies.explore.draft import PARTS, SWITCHES, Draft
from strategies.report import words
from strategies.scenario import keys, paths, rules
from strategies.scenario.fields import Kind
from strategies.scenario.loading import load_scenario
from strategies.scenario.schema import Scenario
from strategies.scenario.units import unit_hours
from strategies.search.axes import current_value

DEFAULT_AXES = ("failures.tray_mtbf", "repair.mttr")
ESSENTIALS = (*DEFAULT_AXES, "failures.rack_mtbf", "recovery.restart", "model")
"""The fields that come first. All others are folded away, under their tables."""
_SPELLINGS = {"gpu": "GPU", "gpus": "GPUs", "kw": "kW"} | {
    word: word.upper() for word in ("mtbf", "mttr", "llm")
}

Node = dict[str, Any]


def as_opened(scenario: Scenario) -> dict[str, Any]:
    """The tables that a draft starts from, with times and ranges written briefly where exact."""
    tables = scenario.to_dict()
    for name, known in keys.numeric_keys(scenario).items():
        is_one_time = known.kind in (Kind.DURATION, Kind.DAYS) and name not in scenario.ranges
        if is_one_time and (text := _in_long_units(known.value or 0)):
            keys.assign(tables, name, text)
    for key, span in scenario.ranges.items():
        brief = f"{span.kind.write(span.low)} .. {span.kind.write(span.high)}"
        with suppress(InputError):
            if (
                load_scenario(scenario, {key: brief, "placeholders": scenario.placeholders})
                == scenario
            ):
                keys.assign(tables, key, brief)
    return tables


def describe(draft: Draft) -> dict[str, Any]:
    """The fields, the switches and the keys for a map's axes; and the error, if there is one."""
    try:
        scenario, error = draft.scenario(), None
    except InputError as problem:
        scenario, error = None, str(problem)
    form = _Form(draft, scenario)
    switched = [
        {"name": name, "label": switch.label, "on": draft.on[name], "nodes": form.switched(name)}
        for name, switch in SWITCHES.items()
    ]
    essentials = [node for key in ESSENTIALS for node in form.nodes(key)]
    return {
        "error": error,
        "name": scenario and scenario.name,
        "essentials": essentials,
        "switches": switched,
        "rest": [node for key in outline.children("") for node in form.nodes(key)],
        "axes": form.axes(),
        "default_axes": DEFAULT_AXES,
    }


class _Form:
    """Makes the node of each key, once: a later call passes over what an earlier one placed."""

    def __init__(self, draft: Draft, scenario: Scenario | None) -> None:
        self.draft, self.scenario = draft, scenario
        self.numeric = keys.numeric_keys(scenario) if scenario else {}
        self.placed = set(draft.set_aside)
        self.guessed = set(draft.tables["placeholders"])

    def nodes(self, key: str) -> list[Node]:
        if key in self.placed:
            return []
        self.placed.add(key)
        role = outline.role(key)
        if role == "value":
            return self._fields(key)
        entries = range(len(self.draft.get(key) or ()))
        inner = [f"{key}[{n}]" for n in entries] if role == "list" else outline.children(key)
        nodes = [node for each in inner for node in self.nodes(each)]
        return [{"role": role, "key": key, "label": _label(key), "nodes": nodes}]

    def switched(self, name: str) -> list[Node]:
        """One group with the fields of a switch, or none if it is off."""
        switch = SWITCHES[name]
        nodes = [node for key in switch.keys if "[]" not in key for node in self.nodes(key)]
        if len(nodes) == 1 and "nodes" in nodes[0]:
            return [{**nodes[0], "label": switch.label}]
        return [{"role": "table", "key": name, "label": switch.label, "nodes": nodes}] * bool(nodes)

    def axes(self) -> list[dict[str, Any]]:
        """The keys that have a value for a map to centre on."""
        values = {name: self._number(name, None) for name in self.numeric}
        return [
            {"key": name, "label": self._full_name(name), "value": value}
            for name, value in values.items()
            if value is not None or name in PARTS
        ]

    def _full_name(self, key: str) -> str:
        name = words.key_name(key, self.scenario)
        return _label(key) if name == key and len(paths.split(key)) == 2 else name

    def _fields(self, key: str) -> list[Node]:
        """A key's field. A list of numbers also has one for each, so that it can be dragged."""
        written = self.draft.get(key)
        if isinstance(written, list) and len(written) == 1:
            written = written[0]
        fields = [self._field(key, written)]
        kind = keys.kind_at(paths.split(key))
        if kind and isinstance(written, list) and all(type(n) in (int, float) for n in written):
            fields += [self._field(f"{key}[{n}]", item) for n, item in enumerate(written[:100])]
        return fields

    def _field(self, key: str, written: Any) -> Node:
        path, default = paths.split(key), outline.field(key).default
        kind = keys.kind_at(path[:-1] if isinstance(path[-1], int) else path)
        number = self._number(key, written) if kind else None
        if kind and written is None and number is not None:
            default = kind.show(number)
        node: Node = {
            "role": "value",
            "key": key,
            "label": _label(key),
            "text": _text(written),
            "default": default if isinstance(default, str) else "",
            "choices": outline.choices(key),
            "guessed": written is not None
            and any(paths.join(path[: n + 1]) in self.guessed for n in range(len(path))),
            "value": number,
            "stops": [],
            "remark": "",
        }
        if kind and number is not None:
            node["stops"] = stops.for_slider(keys.NumericKey(key, kind, number))
        if key in PARTS and self.draft.get(PARTS[key]):
            node["remark"] = (
                "This comes from the list of parts, unless you set it."
                if written is None
                else "This takes the place of the list of parts. Clear it to use them again."
            )
        if key == "model" and self.scenario and written == "paper" != self.scenario.model:
            beyond = ", ".join(rules.beyond_paper(self.scenario))
            node["text"] = self.scenario.model
            node["remark"] = f"The paper's model cannot honour {beyond}, so this one is in use."
        return node

    def _number(self, key: str, written: Any) -> float | None:
        """The finite value in force: as written, or else central, built up or by default."""
        number, path = None, paths.split(key)
        kind = keys.kind_at(path[:-1] if isinstance(path[-1], int) else path)
        with suppress(InputError):
            if known := self.numeric.get(key):
                number = known.value
                if number is None and self.scenario and not self.scenario.repair.left_to_plan:
                    number = current_value(self.scenario, known)
            elif kind and written is not None:
                number = kind.parse(written)
        return number if number is not None and math.isfinite(number) and number >= 0 else None


def _in_long_units(hours: float) -> str | None:
    """A time of two or more whole days, weeks, months or years, in the longest of those units."""
    counts = ((hours / unit_hours(unit), unit) for unit in ("years", "months", "weeks", "days"))
    exact = (f"{n:.0f} {unit}" for n, unit in counts if n >= 2 and n.is_integer())
    return next((text for text in exact if Kind.DURATION.parse(text) == hours), None)


def _label(key: str) -> str:
    if (name := words.key_name(key)) != key:
        return name
    *parents, last = paths.split(key)
    if isinstance(last, int):
        return f"{_label(paths.join(parents))} {last + 1}"
    name = " ".join(_SPELLINGS.get(word, word) for word in last.split("_"))
    return name[0].upper() + name[1:]


def _text(value: Any, inside: bool = False) -> str:
    """A value as it is typed: TOML, but with no quotes around plain text."""
    if isinstance(value, list):
        return f"[{', '.join(_text(item, True) for item in value)}]"
    if isinstance(value, dict):
        names = (
            name if re.fullmatch(r"[\w-]+", name, re.A) else json.dumps(name) for name in value
        )
        pairs = (
            f"{name} = {_text(v, True)}" for name, v in zip(names, value.values(), strict=True)
        )
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, bool) or (isinstance(value, str) and inside):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value).removesuffix(".0" * isinstance(value, float))
