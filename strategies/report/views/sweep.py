"""Goodput along one input."""

from __future__ import annotations

from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from strategies.report import export, words
from strategies.report.document import Document, Table
from strategies.scenario.fields import Kind
from strategies.scenario.strategy_id import id_of
from strategies.search.spot_checks import checked_points
from strategies.studies.sweep import Curve, Sweep

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_CURVES = 8
_CLOSE = 1.15


def _name(curve: Curve) -> str:
    return id_of(curve).label


def _leading(result: Sweep) -> list[Curve]:
    """The curves worth drawing: those that come closest to the best at some value, in order."""
    table = np.array([curve.goodput_gpus for curve in result.curves])
    if not table.size:
        return []
    closeness = (table / np.maximum(table.max(axis=0), 1e-300)).max(axis=1)
    return [result.curves[n] for n in sorted(np.argsort(-closeness, kind="stable")[:_MOST_CURVES])]


def _crossing(result: Sweep, first: int) -> str:
    """Where a strategy takes over, given the first point at which it wins."""
    axis, (before, after) = result.axis, result.values[first - 1 : first + 1]
    if axis.kind is Kind.COUNT and after - before <= axis.step:
        return axis.kind.show(after)
    if after > _CLOSE * before:
        return f"somewhere between {axis.kind.show(before)} and {axis.kind.show(after)}"
    if axis.kind is Kind.COUNT and after - before <= 2 * axis.step:
        return f"about {axis.kind.show(after)}"
    factor = words.axis_label(axis.key, axis.kind, after)[1]
    rounded = (float(f"{factor * (before + after) / 2:.{digits}g}") / factor for digits in (2, 3))
    return f"about {axis.kind.show(next((v for v in rounded if before < v <= after), after))}"


def _headline(result: Sweep) -> str:
    axis, table = result.axis, np.array([curve.goodput_gpus for curve in result.curves])
    winners = (
        [_name(result.curves[at.argmax()]) if at.any() else "nothing" for at in table.T]
        if table.size
        else ["nothing"]
    )
    runs = [(name, next(at)) for name, at in groupby(range(len(winners)), winners.__getitem__)]
    what = words.key_name(axis.key, result.scenario)
    what += " from" * what[-1].isdigit()  # As in "racks in zone 3 from 1 to 30".
    over = f"{what} {axis.kind.show(axis.low)} to {axis.kind.show(axis.high)}"
    if len(runs) == 1:
        return f"{runs[0][0]} wins throughout, over {words.mid_sentence(over)}"
    later = ", then ".join(f"{name} from {_crossing(result, at)}" for name, at in runs[1:4])
    more = ", and the winner changes again after that" if len(runs) > 4 else ""
    return f"Over {words.mid_sentence(over)}, {runs[0][0]} wins first, then {later}{more}"


def _rows_shown(result: Sweep) -> list[int]:
    """Evenly spread values, and the scenario's own if it is among them all."""
    even = checked_points(result.axis, result.values)
    return sorted(
        {*even, *(n for n, value in enumerate(result.values) if value == result.axis.current)}
    )


def describe(result: Sweep) -> Document:
    curves, held = _leading(result), result.held_goodput_gpus
    rows = [
        [result.axis.kind.show(result.values[n])]
        + [f"{goodput[n]:,.0f}" for goodput in (*(c.goodput_gpus for c in curves), held)]
        for n in _rows_shown(result)
    ]
    header = [words.key_name(result.axis.key, result.scenario), *map(_name, curves)]
    return Document(
        headline=f"{_headline(result)}.",
        blocks=[
            Table(
                f"{words.context(result.scenario)} Goodput, with spares optimised at each point.",
                [*header, f"{result.design.label}\nheld fixed"],
                rows,
            )
        ],
    )


def records(result: Sweep) -> list[dict[str, Any]]:
    return [
        {"value": v, **export.flat(id_of(c).fields), "goodput_gpus": g}
        for c in result.curves
        for v, g in zip(result.values, c.goodput_gpus, strict=True)
    ]


def draw(result: Sweep) -> Figure:
    from figures.curves import Chart, Series, curve_figure

    axis, design, scenario = result.axis, result.design, result.scenario
    x_label, factor = words.axis_label(axis.key, axis.kind, axis.high)
    x = np.array(result.values) * factor
    series = [
        Series(
            label=_name(c),
            x=x,
            y=c.goodput_gpus,
            colour=words.colour(scenario, id_of(c)),
        )
        for c in _leading(result)
    ]
    series.append(
        Series(
            label=f"{design.label} held fixed",
            x=x,
            y=result.held_goodput_gpus,
            colour=words.colour(scenario, id_of(design)),
            look="dashed",
        )
    )
    inside = axis.current is not None and axis.low <= axis.current <= axis.high
    rules = [(axis.current * factor, "This scenario")] if axis.current and inside else []
    return curve_figure(
        [Chart(series, x_label, "Goodput (GPUs)", x_log=axis.log, x_rules=rules)],
        title=_headline(result),
        subtitle=(
            f"{words.context(scenario)} {words.NOTATION} Solid curves "
            "optimise spares at each point."
        ),
    )
