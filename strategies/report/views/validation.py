"""The validation table."""

from __future__ import annotations

from typing import TYPE_CHECKING

from strategies.report import export
from strategies.report.document import Document, Table
from strategies.scenario.candidates import label
from strategies.studies.validation import Check, Validation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_HEADER = (
    *("Design", "GPUs", "Block\n(spare)", "R", "Blocked"),
    *("Domain\nfaults", "Crews\nbusy", "Simulated\nCETT", "±", "Refined\nerror", "Paper\nerror"),
)


def _row(check: Check) -> list[str]:
    return [
        check.change,
        f"{check.cluster_gpus:,}",
        label(check.block_gpus, check.spare_gpus),
        str(check.reserved_blocks),
        f"{check.blocking_probability:.0%}",
        f"{check.domain_share:.0%}",
        "–" if check.crew_utilisation is None else f"{check.crew_utilisation:.0%}",
        f"{check.simulated_cett:.4f}",
        f"{check.half_width:.2%}",
        f"{check.refined_error:+z.2%}",
        "–" if check.paper_error is None else f"{check.paper_error:+.1%}",
    ]


def _record(check: Check) -> dict[str, object]:
    """A row of CSV. The scenario, which would add dozens of sparse columns, is left to JSON."""
    record = {**export.plain(check), "doubts": " ".join(check.doubts)}
    return {key: value for key, value in record.items() if key != "scenario"}


def _headline(result: Validation) -> str:
    inside = [check for check in result.checks if check.allowed_error]
    if not inside:
        return "Every design checked lies outside the refined model's range"
    return (
        f"Inside its range the refined model is within "
        f"{max(abs(check.refined_error) for check in inside):.2%} of simulation, over "
        f"{len(inside)} designs"
    )


def describe(result: Validation) -> Document:
    parts = {
        0.005: "Synchronous recovery with unlimited crews, held to 0.5%",
        0.01: "Crews and other schemes, held to 1%",
        None: "Outside the range",
    }
    return Document(
        headline=f"{_headline(result)}.",
        blocks=[
            Table(title, _HEADER, [_row(c) for c in result.checks if c.allowed_error == allowed])
            for allowed, title in parts.items()
        ],
        warnings=[
            f"{c.change}, {label(c.block_gpus, c.spare_gpus)}: the error is {c.refined_error:+.2%} "
            f"± {c.half_width:.2%}, beyond {c.allowed_error:.1%}."
            for c in result.checks
            if not c.passed
        ],
        data=export.plain(result),
        records=[_record(check) for check in result.checks],
    )


def draw(result: Validation) -> Figure:
    from figures import style
    from figures.curves import Chart, Series, curve_figure

    def chart(title: str, errors: list[tuple[Check, float]]) -> Chart:
        series = [
            Series(
                label=name,
                x=[c.simulated_cett for c, _ in errors if bool(c.allowed_error) == inside],
                y=[error for c, error in errors if bool(c.allowed_error) == inside],
                colour=style.PALETTE[not inside],
                look="dots",
            )
            for name, inside in (("Inside the range", True), ("Outside it", False))
        ]
        return Chart(series, "Simulated CETT", "Error in CETT", title, y_ticks=style.percent)

    paper = [(c, c.paper_error) for c in result.checks if c.paper_error is not None]
    return curve_figure(
        [
            chart("Refined model", [(c, c.refined_error) for c in result.checks]),
            chart("Paper's model (note the scale)", paper),
        ],
        title=_headline(result),
        subtitle="Each dot is a design. The range: blocked under half the time, domains behind "
        "under a fifth of interruptions, crews at most 80% busy.",
    )
