"""The validation tables, and the figure of errors."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from strategies.report import export, words
from strategies.report.document import Document, Table
from strategies.scenario.strategy_id import id_of
from strategies.studies.validation import Check, Validation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_HEADER = (
    *("Design", "GPUs", "Block\n(spare)", "R", "Blocked", "Simulated\nCETT", "±"),
    *("Refined\nerror", "Estimated\nerror", "Paper\nerror"),
)
_LARGEST_SHOWN = 10
_SMALLEST_DRAWN = 1e-5


def describe(result: Validation) -> Document:
    return Document(
        headline=f"{_headline(result)}.",
        blocks=_drawn_designs(result.checks) if result.random else _chosen_designs(result.checks),
        notes=_notes(result),
        warnings=[
            f"{c.change}, {id_of(c).label}: the error is {c.refined_error:+.2%} "
            f"± {c.half_width:.2%}, beyond {c.tolerance:.1%}, and the model gave no warning."
            for c in result.checks
            if not c.passed
        ],
    )


def _headline(result: Validation) -> str:
    inside = [check for check in result.checks if not check.doubts]
    if not inside:
        return "Every design checked lies outside the refined model's range"
    designs = f"{len(inside):,} design{'s' * (len(inside) != 1)}"
    if failed := sum(not check.passed for check in inside):
        return f"Inside its range the refined model is past its tolerance for {failed} of {designs}"
    if result.random:
        return (
            f"Inside its range the refined model keeps to its tolerance over {designs}, allowing "
            "for sampling error"
        )
    largest = max(abs(check.refined_error) for check in inside)
    return (
        f"Inside its range the refined model is within {largest:.2%} of simulation, over {designs}"
    )


def _notes(result: Validation) -> list[str]:
    usable = [check for check in result.checks if check.blocking_probability < 0.5]
    warned, notes = sum(bool(check.doubts) for check in usable), []
    if result.random and usable:
        notes.append(
            f"Of the designs that are blocked under half the time, {warned:,} of {len(usable):,} "
            f"({warned / len(usable):.0%}) get a warning."
        )
    if rough := sum(not c.doubts and c.sampling_allowance > c.tolerance for c in result.checks):
        notes.append(
            f"For {rough:,} of the designs inside the range, the allowance for sampling error is "
            "larger than the tolerance itself; simulate more failures for a sharper check."
        )
    if result.random:
        notes.append("`--format json` has every design, with its scenario, seed and hours.")
    return notes


def _chosen_designs(checks: Sequence[Check]) -> list[Table]:
    parts = {
        0.005: "Synchronous recovery with unlimited crews, held to 0.5%",
        0.01: "Crews, the repair pipeline and other schemes, held to 1%",
        0.02: "Spare trays, a storm, working hours, stock and crews at once, held to 2%",
        None: "Outside the range",
    }
    return [
        Table(title, _HEADER, rows)
        for allowed, title in parts.items()
        if (rows := [_row(check) for check in checks if check.allowed_error == allowed])
    ]


def _drawn_designs(checks: Sequence[Check]) -> list[Table]:
    """A summary for each feature, and the designs with the largest errors."""
    having = defaultdict(list)
    for check in checks:
        for feature in check.features:
            having[feature].append(check)
    header = ("Feature", "Designs", "With a\nwarning", "Failed", "Largest error\nwith no warning")
    rows = [_summary(name, some) for name, some in (("all", checks), *sorted(having.items()))]
    tables = [Table("By feature; most designs have several", header, rows)]
    worst_first = sorted(checks, key=lambda check: -abs(check.refined_error) / check.tolerance)
    for warned, where in ((False, "inside"), (True, "outside")):
        if worst := [_row(c) for c in worst_first if bool(c.doubts) == warned][:_LARGEST_SHOWN]:
            tables.append(
                Table(f"Largest errors for their tolerance, {where} the range", _HEADER, worst)
            )
    return tables


def _summary(name: str, checks: Sequence[Check]) -> list[str]:
    inside = [check for check in checks if not check.doubts]
    worst = max(inside, key=lambda check: abs(check.refined_error), default=None)
    return [
        name,
        f"{len(checks):,}",
        f"{len(checks) - len(inside):,}",
        f"{sum(not check.passed for check in checks):,}",
        f"{worst.refined_error:+z.2%} ± {worst.half_width:.2%}" if worst else "–",
    ]


def _row(check: Check) -> list[str]:
    return [
        check.change,
        f"{check.cluster_gpus:,}",
        id_of(check).label,
        words.by_zone(check.reserves_by_zone)
        if check.reserves_by_zone
        else str(check.reserved_blocks),
        f"{check.blocking_probability:.0%}",
        f"{check.simulated_cett:.4f}",
        f"{check.half_width:.2%}",
        f"{check.refined_error:+z.2%}",
        f"{check.estimated_error:.2%}",
        "–" if check.paper_error is None else f"{check.paper_error:+z.1%}",
    ]


def _record(check: Check) -> dict[str, object]:
    """A row of CSV. The scenario, which would add dozens of sparse columns, is left to JSON."""
    lists = {"features": ", ".join(check.features), "doubts": ", ".join(check.doubts)}
    return {key: value for key, value in (export.plain(check) | lists).items() if key != "scenario"}


def records(result: Validation) -> list[dict[str, Any]]:
    return [_record(check) for check in result.checks]


def draw(result: Validation) -> Figure:
    from figures import style
    from figures.curves import Chart, Series, curve_figure

    def dots(points: list[tuple[Check, float, float]]) -> list[Series]:
        return [
            Series(
                label=name,
                x=[x for check, x, _ in points if bool(check.doubts) == warned],
                y=[y for check, _, y in points if bool(check.doubts) == warned],
                colour=style.PALETTE[warned],
                look="dots",
            )
            for name, warned in (("No warning", False), ("Warning", True))
        ]

    checks = result.checks
    sizes = [
        (c, c.simulated_cett, max(abs(c.refined_error) / c.tolerance, _SMALLEST_DRAWN))
        for c in checks
    ]
    refined = Chart(
        dots(sizes),
        "Simulated CETT",
        "Size of the error in CETT, over its tolerance",
        "Refined model",
        y_log=True,
        y_rules=[(1, "Tolerance")],
    )
    paper = [(c, c.simulated_cett, c.paper_error) for c in checks if c.paper_error is not None]
    title = "Paper's model, where it can express the design"
    published = Chart(dots(paper), "Simulated CETT", "Error in CETT", title, y_ticks=style.percent)
    return curve_figure(
        [refined, published] if paper else [refined],
        title=_headline(result),
        subtitle="Each dot is a design, coloured by whether the refined model warns of it. The "
        "tolerance is 0.5%, 1% or 2%. Errors include sampling error.",
    )
