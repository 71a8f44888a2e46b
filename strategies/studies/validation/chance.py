"""What the functions that draw a scenario's features share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeVar

from numpy.random import Generator

from strategies.scenario.schema import Scenario

Keys = dict[str, Any]
T = TypeVar("T")

SECOND, MINUTE, WEEK = 1 / 3600, 1 / 60, 168


def tray_mtbf_h(scenario: Scenario) -> float:
    return scenario.failures.tray_mtbf or math.inf


def between(rng: Generator, low: float, high: float) -> float:
    """A log-uniform number."""
    return float(low * (high / low) ** rng.random())


def one_of(rng: Generator, options: Sequence[T]) -> T:
    return options[int(rng.integers(len(options)))]


def written(hours: float) -> str:
    """A time to three digits, as a file would hold it."""
    value, unit = (hours, "h") if hours >= 1 else (hours * 3600, "s")
    return f"{float(f'{value:.3g}'):g} {unit}"
