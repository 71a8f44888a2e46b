"""The part of a fit's view that is about its equivalent storm and its phases."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from strategies.report.document import Block, Listing, Table
from strategies.scenario.units import short_duration
from strategies.studies.records.fit import Fit
from strategies.studies.records.fit_caveats import UNFORESEEN, misfits

if TYPE_CHECKING:
    from figures.curves import Chart

_LEAST_SHOWN = 1e-4


def headline(result: Fit) -> str:
    """A sentence to follow the rates, with its leading space; empty if there is no storm."""
    if (storm := result.storm) is None:
        return ""
    return (
        f" Its equivalent storm is {storm.factor:,.1f} times the calm rate, for "
        f"{short_duration(storm.lasts_h)} at a time and {100 * storm.share:.2g}% of the time."
    )


def blocks(result: Fit) -> list[Block]:
    return [_verdict(result), *_choices(result), *misfits(result), *_phases(result)]


def _has_hours(result: Fit) -> bool:
    return bool(result.pipeline and result.pipeline.keys.hours)


def _model_name(result: Fit, storm: str) -> str | None:
    """What the fitted model has beyond independent failures, if anything."""
    if _has_hours(result):
        return "Working hours and the storm" if result.storm else "Working hours"
    return storm if result.storm else None


def _verdict(result: Fit) -> Block:
    if not result.repairs_recorded:
        return "No storm can be fitted, since the record has no repair times."
    if (test := result.burstiness) is None or result.units_down is None:
        return f"Too few repairs took time and ended to test for storms. {UNFORESEEN}"
    subject = "Apart from their weekly cycle, the" if _has_hours(result) else "The"
    varied = (
        f"{subject} units down at once vary {test.variance_ratio:.1f} times as much as chance "
        f"would make them (p = {test.p_value:.2g})"
    )
    if (storm := result.storm) is None:
        return f"{varied}, which is too little evidence of a storm. {UNFORESEEN}"
    if not test.significant:
        varied = "Failures come in no bursts, but units that are not repaired pile up"
    return Listing(
        f"{varied}. This equivalent storm stands for that, whether its cause was a higher rate, "
        f"batches of failures or a backlog of repairs. {UNFORESEEN}",
        f'[failures.storm]\nshare = {storm.share:g}\nlasts = "{storm.lasts_h:g} h"\n'
        f"factor = {storm.factor:g}",
    )


def _choices(result: Fit) -> list[Block]:
    if (down := result.units_down) is None:
        return []
    curves = {"Independent failures": down.independent}
    if name := _model_name(result, "The equivalent storm"):
        curves[name] = down.modelled
    curves |= {"The record, in hindsight": down.recorded}
    rows = [
        [name, f"{c.best.spares:,}", f"{c.best.promised:.1%}", f"{c.best.recorded:.1%}"]
        for name, c in curves.items()
    ]
    title = "The best number of spare units, and the share of unit-time then in a running job."
    return [Table(title, ["Chosen by", "Spares", "Promised", "Recorded"], rows)]


def _phases(result: Fit) -> list[Block]:
    if not result.phases:
        return []
    tables = (
        f'[[failures.phase]]\nname = "phase {number}"\nlasts = "{phase.lasts_h:.6g} h"\n'
        f"factor = {phase.factor:.3g}"
        for number, phase in enumerate(result.phases, 1)
    )
    caption = (
        "The failure rate trends, though one long storm at either end of the record would look the "
        "same. If the change is for good, paste these into the fitted scenario, and lengthen the "
        "last to the rest of the cluster's life."
    )
    if result.storm:
        caption += " The equivalent storm includes the trend, so then fit it again on one phase."
    return [Listing(caption, "\n".join(tables))]


def charts(result: Fit) -> list[Chart]:
    """Recorded against modelled units down, if the record gives them."""
    from figures import style
    from figures.curves import Chart, Look, Series

    if (down := result.units_down) is None:
        return []

    def series(label: str, blocked: tuple[float, ...], colour: str, look: Look) -> Series:
        y = np.maximum(blocked, _LEAST_SHOWN / 10)
        return Series(label=label, x=down.spares, y=y, colour=colour, look=look)

    lines = [
        series("Recorded", down.recorded.blocked, style.PALETTE[0], "step"),
        series("Independent", down.independent.blocked, style.MUTED, "dashed step"),
    ]
    if name := _model_name(result, "Equivalent storm"):
        lines.append(series(name, down.modelled.blocked, style.PALETTE[1], "step"))
    chart = Chart(
        lines,
        "Spare units",
        "Time with more units down",
        "Units down at once",
        y_log=True,
        y_ticks=style.percent,
        y_limits=(_LEAST_SHOWN, 1.5),
        whole_x=True,
    )
    return [chart]
