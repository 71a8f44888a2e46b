"""A range of one scenario key, as maps and sweeps take it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from strategies.arrays import Floats
from strategies.errors import InputError
from strategies.findings import Finding, Note, found
from strategies.result import NOT_IN_JSON
from strategies.scenario import keys
from strategies.scenario.cells import Cells
from strategies.scenario.fields import Kind
from strategies.scenario.growth import zone_step
from strategies.scenario.inputs import Inputs
from strategies.scenario.loading import load_scenario
from strategies.scenario.parts import failure_rate, own_outages
from strategies.scenario.ranges import ordered_ends
from strategies.scenario.schema import Scenario

_SPANS = {"failures.tray_mtbf": (1000.0, 50_000.0), "repair.mttr": (1.0, 40.0)}
_STORM_SPANS = {"failures.storm.share": (0.005, 0.5), "failures.storm.factor": (1.0, 50.0)}


@dataclass(frozen=True, slots=True, kw_only=True)
class Axis:
    """The range of one scenario key.

    Attributes
    ----------
    key, low, high
        The dotted key and the ends of its range, in hours for a time.
    log
        Whether values are spaced evenly in the logarithm.
    current
        The scenario's own value, if it has one.
    kind, step
        How the key is written and, for a count, the number that it must be a multiple of.
    """

    key: str
    low: float
    high: float
    log: bool
    current: float | None
    kind: Kind = field(metadata=NOT_IN_JSON)
    step: int = field(default=1, metadata=NOT_IN_JSON)

    def values(self, points: int) -> Floats:
        """Evenly spaced values; for a count, the distinct allowed ones among them."""
        spaced: Floats = (np.geomspace if self.log else np.linspace)(self.low, self.high, points)
        if self.kind is not Kind.COUNT:
            return spaced
        first, last = math.ceil(self.low / self.step), math.floor(self.high / self.step)
        return np.unique(np.clip(np.round(spaced / self.step), first, last)) * self.step


def parse_axis(scenario: Scenario, text: str, *, log: bool = True) -> Axis:
    """Read `KEY=LO:HI`, or a bare `KEY` for a range around the scenario's own value.

    A range that starts at zero is spaced evenly, since it has no logarithm.
    """
    name, _, span = text.partition("=")
    key = keys.numeric_key(scenario, name.strip())
    current = current_value(scenario, key)
    if span:
        ends = span.replace("..", ":").split(":")
        if len(ends) != 2:
            raise InputError(f"{text}: write the range as {key.name}=LOW:HIGH")
        try:
            low, high = ordered_ends(key.kind, *ends)
        except InputError as error:
            raise InputError(f"{text}: {error}") from None
    else:
        low, high = around(key, current)
        longest = {
            "repair.hands_on": scenario.repair.mttr,
            "maintenance.racks": scenario.cluster.least_racks - 1,
        }
        high = min(high, longest.get(key.name, high))
        if key.name.startswith("cluster.racks_per_zone") and scenario.maintenance:
            low = max(low, scenario.maintenance.racks + 1)
    step = zone_step(scenario) if key.name == "cluster.racks_per_zone" else 1
    if key.kind is Kind.COUNT and math.floor(high / step) <= math.ceil(low / step):
        raise InputError(f"{text}: the range holds fewer than two multiples of {step}; widen it")
    return Axis(
        key=key.name,
        low=low,
        high=high,
        log=log and low > 0,
        current=current,
        kind=key.kind,
        step=step,
    )


def current_value(scenario: Scenario, key: keys.NumericKey) -> float | None:
    """The key's value, or the one that it follows or is built up to."""
    inputs = Inputs.of(scenario)
    rack_rate = sum((rate for rate, _ in own_outages(Cells(scenario))), inputs.domains[0].rate)
    tray_rate = failure_rate(Cells(scenario), "tray", inputs.mttr_h)
    rates = {"failures.tray_mtbf": tray_rate, "failures.rack_mtbf": rack_rate}
    if key.value is None and key.name in rates and rates[key.name].item():
        return 1 / rates[key.name].item()
    if key.value is None and key.name in ("repair.rack_mttr", "repair.hands_on"):
        return scenario.repair.mttr
    return key.value if key.value != math.inf else None


def without_parts(scenario: Scenario, varied: Sequence[str]) -> tuple[Scenario, list[Finding]]:
    """An axis over a tray's or a rack's MTBF takes the place of its parts list."""
    notes = []
    for unit in ("tray", "rack"):
        key, parts = f"failures.{unit}_mtbf", f"failures.{unit}_part"
        if key in varied and getattr(scenario.failures, f"{unit}_part"):
            if within := [name for name in varied if name.startswith(parts)]:
                raise InputError(
                    f"{within[0]}: the {key} axis takes the place of all of {parts}; use a part's "
                    "own mtbf as that axis"
                )
            scenario = load_scenario(scenario, {parts: None, key: "1 y"})
            notes.append(found(Note.AXIS_REPLACES_PARTS, key=key, parts=parts))
    return scenario, notes


def around(key: keys.NumericKey, current: float | None) -> tuple[float, float]:
    """The ends of a key's range where none is given."""
    if key.name in _SPANS:  # The ranges of the published maps, widened to hold the scenario.
        low, high = _SPANS[key.name]
        if current is None or low * 1.25 <= current <= high / 1.25:
            return low, high
        return min(low, current / 3), max(high, current * 3)
    if key.name in _STORM_SPANS:
        low, high = _STORM_SPANS[key.name]
        return min(low, current or low), max(high, current or high)
    if key.kind in (Kind.SHARE, Kind.THRESHOLD):
        return (0.0 if key.kind is Kind.SHARE else 0.05), 1.0
    if not current:
        raise InputError(f"{key.name} has no value to centre on; write {key.name}=LOW:HIGH")
    return max(current / 10, 1) if key.kind is Kind.COUNT else current / 10, current * 10
