"""Uncertain inputs: a range or a distribution written where a number would stand."""

from __future__ import annotations

import math
import re
from typing import Any, get_args

from strategies.errors import InputError, suggestion
from strategies.scenario import keys, paths, units
from strategies.scenario.fields import Kind
from strategies.scenario.schema import Distribution, Range

_BETWEEN = re.compile(r"\.\.|\sto\s")
_TABLES = (
    *("failures", "repair", "recovery", "maintenance", "spares", "performance", "strategy"),
    *("cluster", "job", "cost"),
)
_FIELDS = ("low", "high", "value", "distribution")


def lift_ranges(tables: dict[str, Any]) -> dict[str, Range]:
    """Replace each range in a scenario's raw tables with its central value; return the ranges."""
    found: dict[str, Range] = {}

    def visit(node: Any, path: list[str | int]) -> None:
        items = node.items() if isinstance(node, dict) else enumerate(node)
        for name, value in list(items):
            kind = keys.kind_at([*path, name])
            ranged = isinstance(value, str) and _BETWEEN.search(value)
            if kind and ranged and (not kind.smooth or path[0] in ("cluster", "cost")):
                what, it = "counts and prices take", "a count"
                if name == "gpu_speed":
                    what, it = "a GPU's speed takes", "it"
                raise InputError(
                    f"{paths.join([*path, name])} = {value!r}: {what} no range; give one value, "
                    f"or sweep {it} with `sparing sensitivity --sweep`"
                )
            if (
                kind
                and kind.smooth
                and path[0] not in ("cluster", "cost")
                and not _is_by_size(name, value)
                and (spec := _spec(value))
            ):
                key = paths.join([*path, name])
                try:
                    node[name], found[key] = _read(spec, kind)
                except InputError as error:
                    raise InputError(f"{key} = {value!r}: {error}") from None
            elif isinstance(value, dict | list) and len(path) < 3:
                visit(value, [*path, name])

    for name in _TABLES:
        if isinstance(tables.get(name), dict | list):
            visit(tables[name], [name])
    return found


def _is_by_size(name: object, value: object) -> bool:
    """Whether a value is a table with an entry for each of some numbers of GPUs."""
    by_size = name == "restart" and isinstance(value, dict) and not value.keys() & set(_FIELDS)
    return by_size or name == "measured"


def ordered_ends(kind: Kind, low: object, high: object) -> tuple[float, float]:
    """Parse the ends of a range, and return the lower first.

    An MTBF may be written as a rate. A range of rising rates is one of falling MTBFs, so it is
    reversed.
    """
    unit = re.fullmatch(r"[\d.,]+ ?([A-Za-z]+)", str(high).strip())
    number = str(low).strip()
    if kind.is_time and unit and units.is_unit(unit[1]) and re.fullmatch(r"[\d.,]+", number):
        raise InputError(f'each end needs a unit; write the first as "{number} {unit[1]}"')
    first, last = kind.parse(low), kind.parse(high)
    if kind is Kind.MTBF and all(re.search("fit|/|per", str(end).lower()) for end in (low, high)):
        first, last = last, first
    if not 0 <= first < last < math.inf:
        raise InputError("the range must be finite and rise; put the lower end first")
    return first, last


def _spec(value: Any) -> dict[str, Any] | None:
    if isinstance(value, str) and _BETWEEN.search(value):
        value = _BETWEEN.split(value)
    if isinstance(value, list):
        return dict(zip(("low", "high"), value, strict=True)) if len(value) == 2 else None
    return value if isinstance(value, dict) else None


def _read(spec: dict[str, Any], kind: Kind) -> tuple[object, Range]:
    for name in spec:
        if name not in _FIELDS:
            raise InputError(f"{name} is not part of a range; {suggestion(str(name), _FIELDS)}")
    if "low" not in spec or "high" not in spec:
        raise InputError("a range needs low and high")
    low, high = ordered_ends(kind, spec["low"], spec["high"])
    shape = spec.get("distribution", "log-uniform" if low and kind is not Kind.SHARE else "uniform")
    if shape not in get_args(Distribution):
        raise InputError(f"unknown distribution; {suggestion(str(shape), get_args(Distribution))}")
    if shape.startswith("log") and low == 0:
        raise InputError(f'a {shape} range cannot start at zero; use "uniform"')
    middle = math.sqrt(low * high) if shape.startswith("log") else (low + high) / 2
    value = spec.get("value", kind.write(middle))
    if not low <= kind.parse(value) <= high:
        raise InputError("value lies outside low and high; move it, or widen the range")
    return value, Range(low=low, high=high, distribution=shape, kind=kind)
