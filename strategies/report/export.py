"""Strict JSON, and CSV that a spreadsheet reads as data."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

import numpy as np

from strategies.report.document import clean
from strategies.scenario.schema import Scenario
from strategies.version import VERSION


def plain(value: Any) -> Any:
    """Dictionaries, lists and numbers only. An infinite or undefined number becomes None."""
    if isinstance(value, Scenario):
        return value.to_dict()
    if is_dataclass(value):
        shown = (f.name for f in fields(value) if f.metadata.get("json", True))
        unused = [f.name for f in fields(value) if f.metadata.get("json_if_used")]
        unused = [name for name in unused if not getattr(value, name)]
        return {name: plain(getattr(value, name)) for name in shown if name not in unused}
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def versioned(data: Mapping[str, Any]) -> dict[str, Any]:
    """The JSON of a result: the version, the answer, any remarks, and the resolved scenario."""
    items = {key: plain(value) for key, value in data.items()}
    last = ("findings", "notes", "warnings", "assumptions", "scenario")
    ending = {key: items.pop(key) for key in last if key in items}
    return {"version": VERSION, **items, **ending}


def flat(value: Any, prefix: str = "") -> dict[str, Any]:
    """A record whose nested keys are joined with dots.

    Backfill, degraded GPUs and the parts of a design's `repair` get no column if they are unused.
    """
    value = plain(value)
    if isinstance(value, list):
        value = dict(enumerate(value))
    if isinstance(value, dict) and value.get("backfill_gpus", 0) is None:
        value = {k: v for k, v in value.items() if k not in ("backfill_gpus", "value_gpus")}
    if isinstance(value, dict) and value.get("degraded_gpus") == 0:
        value = {k: v for k, v in value.items() if k != "degraded_gpus"}
    if value is None and "repair" in prefix.split("."):
        return {}
    if not isinstance(value, dict):
        return {prefix.rstrip("."): value}
    return {k: v for key, item in value.items() for k, v in flat(item, f"{prefix}{key}.").items()}


def records_csv(records: Sequence[Mapping[str, Any]]) -> str:
    header = list(dict.fromkeys(key for record in records for key in record))
    return csv_text(header, ([record.get(key) for key in header] for record in records))


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)
    return buffer.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, str):  # A leading apostrophe keeps a spreadsheet from running it.
        return "'" * clean(value).lstrip().startswith(("=", "+", "-", "@")) + clean(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value
