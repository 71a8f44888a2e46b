"""Spares against recorded history."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from strategies.report import words
from strategies.report.document import Block, Document, Table
from strategies.report.views.ledger import account, caption, columns_used, with_warnings
from strategies.studies.records.replay import Need, Replay

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_STEPS = 3000


def _percent(share: float) -> str:
    return (
        f"{share:.2%}"
        if share >= 0.01 or not share
        else "<0.001%"
        if share < 1e-5
        else f"{share:.3%}"
    )


def _finding(result: Replay) -> str:
    return (
        f"Covering {100 * result.target:g}% of the time took "
        f"{words.count(result.recorded.spares_for_target, 'spare')}; "
        f"independent failures would need {result.independent.spares_for_target:,}"
    )


def _reading_warnings(result: Replay) -> list[str]:
    """The doubts about the record itself, which go before everything else."""
    about_design = result.history.warnings if result.history else ()
    return [warning for warning in result.warnings if warning not in about_design]


def _back_test(result: Replay) -> list[Block]:
    test = result.back_test
    trials = {
        "From the record": test.recorded,
        "As if independent": test.independent,
        "With the fitted storm" if test.fitted_storm else "By the fit (no storm found)": test.storm,
        "In hindsight": test.hindsight,
    }
    table = Table(
        f"Back-test: spares chosen before {test.split} and scored after it",
        ["Chosen", "Spares", "Blocked later", "Unit-time in\na running job"],
        [
            [how, f"{t.spares:,}", _percent(t.blocked_share), f"{t.running_share:.1%}"]
            for how, t in trials.items()
        ],
    )
    fitted, needed = test.storm, test.hindsight
    verdict = (
        "No record can foresee a burst worse than any that it holds. The most units down at once "
        f"were {test.most_down_before:,} before the split and {test.most_down_after:,} after it. "
    )
    chosen = f"The fit chose {words.count(fitted.spares, 'spare')}"
    if fitted.spares < needed.spares:
        verdict += (
            f"{chosen} where {needed.spares:,} were needed, so a job was blocked "
            f"{_percent(fitted.blocked_share)} of the time, against a target of "
            f"{100 * (1 - result.target):.6g}%."
        )
    elif fitted.spares > needed.spares:
        verdict += f"{chosen} where {needed.spares:,} would have met the target."
        if (price := needed.running_share - fitted.running_share) > 0:
            verdict += f" That unneeded insurance cost {words.share(price)} of all unit-time."
    else:
        verdict += f"{chosen}, which is just what the target took."
    return [table, verdict]


def describe(result: Replay) -> Document:
    spares = result.independent.spares_for_target if result.spares is None else result.spares
    recorded, independent = result.recorded, result.independent

    def row(name: str, found: Need, expected: Need) -> list[str]:
        counts = [f"{need.spares_for_target:,}" for need in (found, expected)]
        return [
            name,
            f"{found.mean_down:,.2f}",
            *counts,
            *(_percent(n.blocked_with(spares)) for n in (found, expected)),
        ]

    periods = {"Whole record": (recorded, independent)}
    periods |= {f"{p.start} to {p.end}": (p.recorded, p.independent) for p in result.by_period}
    most = max(result.most_down, independent.spares_for_target)
    counts = np.unique(np.linspace(round(recorded.mean_down), most, 9).round().astype(int)).tolist()
    blocks: list[Block] = [
        f"{account(result.ledger)} Units down at once: mean {recorded.mean_down:,.2f}, variance "
        f"{recorded.variance_down:,.1f} ({independent.variance_down:,.1f} if "
        f"independent), most {result.most_down:,}.",
        columns_used(result.ledger),
        Table(
            "",
            ["Spares", "Blocked,\nrecorded", "Blocked,\nindependent"],
            [
                [
                    f"{n:,}",
                    _percent(recorded.blocked_with(n)),
                    _percent(independent.blocked_with(n)),
                ]
                for n in counts
            ],
        ),
        Table(
            "By period. A gap in one period is no general factor to apply elsewhere.",
            [
                "Period",
                "Mean\ndown",
                "Spares,\nrecorded",
                "Spares,\nindependent",
                f"Blocked with {spares:,},\nrecorded",
                f"Blocked with {spares:,},\nindependent",
            ],
            [row(name, *needs) for name, needs in periods.items()],
        ),
        *_back_test(result),
    ]
    headline = (
        f"{_finding(result)}. With {spares:,}, a job was blocked "
        f"{_percent(recorded.blocked_with(spares))} "
        f"of the time, against a predicted {_percent(independent.blocked_with(spares))}."
    )
    if result.history:
        from strategies.report.views import history

        headline += f" {history.finding(result.history)}"
        blocks += history.blocks(result.history)
    document = Document(
        headline=headline,
        blocks=blocks,
        notes=result.notes,
    )
    return replace(with_warnings(document, _reading_warnings(result)), warnings=result.warnings)


def records(result: Replay) -> list[dict[str, Any]]:
    recorded, independent = result.recorded, result.independent
    most = max(result.most_down, independent.spares_for_target)
    return [
        {
            "spares": n,
            "recorded": recorded.blocked_with(n),
            "independent": independent.blocked_with(n),
        }
        for n in range(most + 1)
    ]


def draw(result: Replay) -> Figure:
    from figures import style
    from figures.curves import Chart, Series, curve_figure

    times, counts = result._down.times, result._down.counts
    starts = np.arange(
        0, len(counts), 1 + len(counts) // _MOST_STEPS
    )  # Thinned, but keeping peaks.
    peaks = np.maximum.reduceat(counts, starts)
    down = Series(
        label="Units down",
        x=np.r_[times[starts], times[-1]] / 24,
        y=np.r_[peaks, peaks[-1]],
        colour=style.PALETTE[0],
        look="step",
    )
    needs = {"Recorded": result.recorded, "Independent": result.independent}
    floor = (1 - result.target) / 100
    curves = []
    for n, (name, need) in enumerate(needs.items()):
        blocked = np.maximum(need.blocked_by_spares, floor / 10)
        blocked = blocked[: np.argmax(blocked < floor) + 1]
        curves.append(
            Series(
                label=name,
                x=np.arange(len(blocked)),
                y=blocked,
                colour=style.PALETTE[n],
                look="dashed step" if n else "step",
            )
        )
    charts = [
        Chart(
            [down],
            "Days into the window",
            "Units down",
            "As recorded",
            y_limits=(0, None),
            y_rules=[
                (n.spares_for_target, f"{name}: {n.spares_for_target:,} spares")
                for name, n in needs.items()
            ],
        ),
        Chart(
            curves,
            "Spare units",
            "Share of time blocked",
            "Time blocked",
            y_log=True,
            y_ticks=style.percent,
            y_limits=(floor, 1.2),
            y_rules=[(1 - result.target, "Target")],
            whole_x=True,
        ),
    ]
    title, subtitle = _finding(result), caption(result.ledger, _reading_warnings(result))
    if result.history:
        from strategies.report.views import history

        charts[1], title = history.chart(result.history), history.title(result.history)
        if doubts := len(result.history.warnings):
            subtitle += (
                f" The text of this result has {words.count(doubts, 'warning')} about the model."
            )
    return curve_figure(charts, title=title, subtitle=subtitle)
