"""The result of a Prometheus range query, `/api/v1/query_range`, for a series of 0 and 1.

Each series has `metric`, its labels, and `values`, a list of pairs of a time and a value.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from strategies.arrays import Floats
from strategies.errors import InputError
from strategies.ledger.columns.titles import find
from strategies.ledger.formats.table import MAX_ROWS, RawTable, Row, Source, too_many_rows
from strategies.ledger.options import Options
from strategies.ledger.vocabulary import Meaning, Vocabulary, listed

_UNIT_LABELS = ("node", "nodename", "node_name", "kubernetes_node", "hostname", "host", "instance")
_ONE_IS_UP = re.compile(r"(.*[_:])?(up|success|ready|healthy|available)")
_MISSING = "missing"
_MEANINGS = {"up": Meaning.UP, "down": Meaning.DOWN, _MISSING: Meaning.IGNORE}


@dataclass(frozen=True, slots=True)
class _Series:
    labels: dict[str, str]
    times: Floats
    values: np.ndarray


def is_result(documents: list[Any]) -> bool:
    first = documents[0] if documents else None
    if isinstance(first, dict) and ("errorType" in first or "resultType" in _data(first)):
        return True
    first = first[0] if isinstance(first, list) and first else first
    return isinstance(first, dict) and {"metric", "values"} <= first.keys()


def read_result(documents: list[Any], options: Options) -> RawTable:
    """A row for each change of a series' value. Several responses in a row are joined."""
    every = _series(documents)
    labels = sorted({label for series in every for label in series.labels})
    header = [*labels, "(time)", "(unit)", "(value)", "(series)"]
    chosen = _chosen(every, labels, options)
    unit_labels = _unit_labels(labels, options)
    names = [_unit_name(series, unit_labels) for series in chosen]
    gaps = np.concatenate([np.diff(series.times) for series in chosen])
    step = float(np.quantile(gaps, 0.25, method="lower")) if gaps.size else 0.0
    first, last = min(s.times[0] for s in chosen), max(s.times[-1] for s in chosen)

    rows: list[Row] = []
    missing_s = 0.0
    for number, (series, name) in enumerate(zip(chosen, names, strict=True), 1):
        changes, absent_s = _changes(series, _states(series, options), step, first, last)
        own = [series.labels.get(label, "") for label in labels]
        rows += [(number, [*own, repr(t), name, state, str(number)]) for t, state in changes]
        missing_s += absent_s
        if len(rows) > MAX_ROWS:
            raise too_many_rows()

    roles = {role: [len(labels) + n] for n, role in enumerate(("time", "unit", "event", "check"))}
    source = Source(name="Prometheus", layout="states", roles=roles, meaning=_MEANINGS.get)
    source.time_unit, source.fixed, source.shows_window, source.samples = "s", {"unit"}, True, True
    source.notes.append(
        f"Each row is a change in a series. Samples are {step:g} s apart, so shorter outages "
        "may be missed."
    )
    if missing_s and _MISSING not in options.states:
        if not any(cells[-2] == "up" or options.states.get(cells[-2]) == "up" for _, cells in rows):
            raise InputError(
                "the series have gaps and are never up, as from a query such as `up == 0`; if a "
                f"unit is up where it has no sample, pass --state {_MISSING}=up"
            )
        source.warnings.append(
            f"The series have no samples for {missing_s / 3600:,.1f} h, "
            f"{missing_s / len(chosen) / (last - first):.1%} of their time, and are taken to keep "
            f"their last state; pass --state {_MISSING}=down, =up, =planned or =ignore."
        )
    if (shared := sum(count > 1 for count in Counter(names).values())) and not options.columns:
        source.warnings.append(
            f"{shared:,} of {len(set(names)):,} units have several series, and count as down "
            "while any is; choose one with --where LABEL=VALUE, or pass --unit-column."
        )
    header[-3] = f"({' + '.join(unit_labels)})"
    return RawTable(header, iter(rows), "series", source=source)


def _data(response: dict[str, Any]) -> dict[str, Any]:
    data = response.get("data", response)
    return data if isinstance(data, dict) else {}


def _series(documents: list[Any]) -> list[_Series]:
    samples: dict[tuple[tuple[str, str], ...], dict[float, str]] = {}
    try:
        for document in documents:
            if isinstance(document, dict) and "values" not in document:
                if "errorType" in document:
                    raise InputError(f"Prometheus answered with an error: {document.get('error')}")
                if _data(document)["resultType"] != "matrix":
                    raise InputError("this is an instant query's result; use /api/v1/query_range")
                document = _data(document)["result"]
            for entry in document if isinstance(document, list) else [document]:
                key = tuple(sorted((label, str(text)) for label, text in entry["metric"].items()))
                pairs = ((float(time), str(value)) for time, value in entry["values"])
                own = {t: value for t, value in pairs if value != "NaN" and abs(t) < 1e15}
                samples.setdefault(key, {}).update(own)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError):
        raise InputError("a Prometheus series is damaged; run the query again") from None
    found = [
        _Series(dict(key), np.array(times), np.array([own[time] for time in times]))
        for key, own in samples.items()
        if (times := sorted(own))
    ]
    if not found:
        raise InputError("the Prometheus result holds no samples; check the query and its range")
    return found


def _chosen(every: list[_Series], labels: list[str], options: Options) -> list[_Series]:
    """The series that the filters leave. Of a node's conditions, only Ready counts."""
    chosen = every
    for filters, flag in ((options.where, "--where"), (options.skip, "--skip")):
        for name in {name for name, _ in filters}:
            label = labels[find(labels, name)[0]]
            values = {value.casefold() for other, value in filters if other == name}
            matching = [s.labels.get(label, "").casefold() in values for s in chosen]
            chosen = [s for s, m in zip(chosen, matching, strict=True) if m == (flag == "--where")]
            if not chosen:
                seen = listed(sorted({series.labels.get(label, "") for series in every}))
                raise InputError(f"{flag} leaves no series; {label} holds {seen}")
    for label, wanted in (("condition", "Ready"), ("status", "true")):
        chosen = [series for series in chosen if series.labels.get(label) == wanted] or chosen
    return chosen


def _unit_labels(labels: list[str], options: Options) -> list[str]:
    if "unit" in options.columns:
        return [labels[n] for name in options.columns["unit"] for n in find(labels, name)]
    usual = [label for name in _UNIT_LABELS for label in labels if label.casefold() == name]
    if not usual:
        raise InputError(f"which of the labels {listed(labels)} is the unit? Pass --unit-column")
    return usual[:1]


def _unit_name(series: _Series, labels: list[str]) -> str:
    """An instance is `host:port`, and each exporter on a host has its own port."""
    return "/".join(re.sub(r":\d+$", "", series.labels.get(label, "")) for label in labels)


def _states(series: _Series, options: Options) -> dict[str, str]:
    """The word for each value: `up` or `down` if the metric says which, else the value itself."""
    name, labels = series.labels.get("__name__", ""), series.labels
    vocabulary = Vocabulary(options.states)
    if "*" in options.states or any(vocabulary.given(value) is not None for value in "01"):
        return {}
    if labels.get("condition") == "Ready" and labels.get("status") in ("false", "unknown"):
        return {"0": "up", "1": "down"}
    if _ONE_IS_UP.fullmatch(name) or labels.get("condition") == "Ready":
        return {"0": "down", "1": "up"}
    return {}


def _changes(
    series: _Series, words: dict[str, str], step: float, first: float, last: float
) -> tuple[list[tuple[float, str]], float]:
    """The samples that differ from the one before, with gaps marked; and the length of the gaps."""
    edges = np.r_[first - step, series.times, last + step]
    gaps = np.flatnonzero(np.diff(edges) > 1.5 * step)
    kept = np.r_[True, series.values[1:] != series.values[:-1]]
    kept[[*gaps[gaps < len(kept)], -1]] = True
    values = [words.get(value, value) for value in series.values[kept].tolist()]
    changes = list(zip(series.times[kept].tolist(), values, strict=True))
    changes += [(time + step, _MISSING) for time in edges[gaps].tolist()]
    return changes, float((np.diff(edges)[gaps] - step).sum())
