"""What matters, and where the winner changes."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from strategies.report import export, words
from strategies.report.document import Block, Document, Table
from strategies.scenario import keys
from strategies.scenario.strategy_id import id_of
from strategies.search.cliff import HOLDS_UP
from strategies.search.directions import REACH
from strategies.studies.sensitivity import BreakEven, Edge, Sensitivity, Swing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_BARS = 14


def _show(result: Sensitivity, key: str, value: float) -> str:
    return keys.numeric_key(result.scenario, key).kind.show(value)


def _move(result: Sensitivity, point: BreakEven | Edge) -> str:
    name, verb = (
        words.key_name(point.key, result.scenario),
        "rises" if point.factor > 1 else "falls",
    )
    if point.value is None:
        return f"{words.mid_sentence(name)} both {verb[:-1]} by {abs(1 - point.factor):.0%}"
    return f"{words.mid_sentence(name)} {verb} to {_show(result, point.key, point.value)}"


def _span(result: Sensitivity, swing: Swing) -> str:
    return f"{_show(result, swing.key, swing.low)} to {_show(result, swing.key, swing.high)}"


def _is_scale(key: str) -> bool:
    return key.startswith(("spares.backfill", "strategy", "placement", "cluster", "performance"))


def what_matters(result: Sensitivity) -> str:
    key, slope = next(((k, v) for k, v in result.elasticities.items() if not _is_scale(k)), ("", 0))
    if abs(slope) < 1e-9:
        return f"No rate or time matters to {result.design.label}"
    return (
        "Of the rates and times, "
        f"{words.mid_sentence(words.key_name(key, result.scenario))} matters "
        f"most: 1% more of it {'adds' if slope > 0 else 'takes'} {abs(slope):.2g}% "
        f"{'to' if slope > 0 else 'from'} the goodput of {result.design.label}"
    )


def main_risk(result: Sensitivity) -> str:
    """The main risk to the design, in a sentence.

    It is the cliff, if half the MTBFs would reach it. Otherwise it is whichever is nearer: a cliff
    edge, or a point where another strategy wins.
    """
    if result.cliff:
        return result.cliff.sentence
    points: list[BreakEven | Edge] = [
        *result.cliff_edges[:1],
        *[p for p in result.break_even if not _is_scale(p.key)][:1],
    ]
    if not points:
        return f"No rate or time changes the answer, even if it is off by {REACH:.0f} times."
    point = min(points, key=lambda p: abs(math.log(p.factor)))
    if isinstance(point, BreakEven):
        return f"{id_of(point).label} wins if {_move(result, point)}."
    cause, remedy = "its spare blocks run out", "more spares"
    if point.waits_for:
        cause = f"{words.waiting(point.waits_for)} until {cause}"
    if point.limited_by_crews:
        cause, remedy = "its crews cannot keep up", "a smaller job"
        cause = "repairs wait for parts and " * ("parts" in point.waits_for) + cause
    cause += f" in {point.phase}" if point.phase else ""
    return f"If {_move(result, point)}, {cause}, and it gives a fifth less than {remedy} would."


def describe(result: Sensitivity) -> Document:
    return Document(
        headline=f"{what_matters(result)}. {main_risk(result)}",
        blocks=[swing_table(result), break_even(result), *edge_tables(result)],
    )


def swing_table(result: Sensitivity) -> Table:
    swings = [
        [
            words.key_name(swing.key, result.scenario),
            f"{result.elasticities[swing.key]:+z.3f}" if swing.key in result.elasticities else "–",
            _span(result, swing) + ("" if swing.stated else " *"),
            *(f"{g:,.0f}" for g in (*swing.held_goodput_gpus, *swing.reoptimized_goodput_gpus)),
        ]
        for swing in result.tornado
    ]
    header = ["Input", "Elasticity", "Range", "Held,\nlow", "Held,\nhigh"]
    header += ["Re-optimised,\nlow", "Re-optimised,\nhigh"]
    if not any(swing.key in result.elasticities for swing in result.tornado):
        for row in (header, *swings):
            del row[1]  # A report works out no elasticities where the scenario is slow to solve.
    design = result.design
    title = (
        f"{words.context(result.scenario)} Goodput is "
        f"{design.value_gpus:,.0f} with {design.label} "
        f"and {words.spares_of(design)}. * marks a default range."
    )
    return Table(title, header, swings)


def break_even(result: Sensitivity) -> Block:
    changes = [
        [
            words.key_name(p.key, result.scenario),
            _show(result, p.key, p.value),
            f"{p.factor:.3g}×" if p.factor < math.inf else "–",
            id_of(p).label,
        ]
        for p in result.break_even
    ]
    title = (
        "Where the winner changes; no other rate or time changes it within "
        f"{REACH:.0f} times either way"
    )
    return (
        Table(title, ["Input", "Breaks even at", "Factor", "Then"], changes)
        if changes
        else f"No rate or time changes the winner within {REACH:.0f} times either way."
    )


def edge_tables(result: Sensitivity) -> list[Table]:
    edges = [
        [
            words.key_name(e.key, result.scenario) + (f", in {e.phase}" if e.phase else ""),
            "–" if e.value is None else _show(result, e.key, e.value),
            f"{e.factor:.3g}×",
        ]
        for e in result.cliff_edges
    ]
    title = (
        f"Distance to the cliff, where the design keeps under {HOLDS_UP:.0%} of what a "
        "larger reserve would restore"
    )
    return [Table(title, ["Input", "Edge at", "Factor"], edges)] if edges else []


def records(result: Sensitivity) -> list[dict[str, Any]]:
    return [
        {**export.flat(swing), "elasticity": result.elasticities.get(swing.key)}
        for swing in result.tornado
    ]


def draw(result: Sensitivity) -> Figure:
    from figures.tornado import tornado_figure

    shown, design = result.tornado[:_MOST_BARS], result.design
    widest = words.mid_sentence(words.key_name(shown[0].key, result.scenario))
    worst = min(shown[0].held_goodput_gpus) / design.value_gpus
    return tornado_figure(
        [f"{words.key_name(s.key, result.scenario)}\n{_span(result, s)}" for s in shown],
        {
            "Design held fixed": [s.held_goodput_gpus for s in shown],
            "Design re-optimised": [s.reoptimized_goodput_gpus for s in shown],
        },
        base=design.value_gpus,
        x_label="Goodput (GPUs)",
        title=f"Over these ranges {widest} moves goodput most, and can cost {design.label} "
        f"{max(0, 1 - worst):.0%} of it",
        subtitle=(
            f"{words.context(result.scenario)} {words.NOTATION} One input moves at a "
            f"time{'' if all(s.stated for s in shown) else '; ranges not stated are defaults'}."
        ),
    )
