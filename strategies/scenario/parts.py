"""Units with redundant parts: how long one lasts, and a tray's or a rack's rate from its parts."""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats
from strategies.scenario.cells import Cells
from strategies.scenario.schema import Discipline


def first_passage_h(
    parts: int, spares: int, rate: Floats, mttr_h: Floats, discipline: Discipline
) -> Floats:
    """Mean time from no failed part until more have failed than there are spares.

    `step` is the mean time from some number of failed parts to one more. A repair on the way sets
    the unit back, to no failed part for a batch repair and otherwise by one. Every term is
    positive, so the result keeps its digits where a linear solve would lose them. It is infinite
    if parts never fail.
    """
    with np.errstate(divide="ignore", over="ignore"):
        total = step = 1 / (parts * rate)
        for failed in range(1, spares + 1):
            setback = {"batch": total, "single": step, "independent": failed * step}[discipline]
            step = (1 + setback / mttr_h) / ((parts - failed) * rate)
            total = total + step
    return total


def failure_rate(cells: Cells, unit: str, mttr_h: Floats) -> Floats:
    """Failures per hour of a `unit`, "tray" or "rack", from its MTBF or else from its parts.

    The unit stops when any kind of part has fewer than it needs. Redundant parts all run, and each
    is swapped on its own while the unit keeps going, in its own `mttr` or else in `mttr_h`. A part
    that stops its rack for an MTTR of its own is left out: `own_outages` has those.
    """
    total = 1 / cells.number(f"failures.{unit}_mtbf", np.inf)
    for index, part in enumerate(getattr(cells.scenario.failures, f"{unit}_part")):
        if unit == "rack" and _has_own_outage(cells, index):
            continue
        key, spares = f"failures.{unit}_part[{index}]", part.count - (part.needed or part.count)
        rate, swap_h = 1 / cells.number(f"{key}.mtbf"), cells.number(f"{key}.mttr", mttr_h)
        total = total + 1 / first_passage_h(part.count, spares, rate, swap_h, "independent")
    return total


def own_outages(cells: Cells) -> list[tuple[Floats, Floats]]:
    """The rate per rack and the MTTR of each kind of part that stops a rack for its own time."""
    return [
        (part.count / cells.number(f"{key}.mtbf"), cells.number(f"{key}.mttr"))
        for index, part in enumerate(cells.scenario.failures.rack_part)
        for key in [f"failures.rack_part[{index}]"]
        if _has_own_outage(cells, index)
    ]


def _has_own_outage(cells: Cells, index: int) -> bool:
    """As `Part.stops_its_rack`, where the MTTR may also come from the cells alone."""
    part = cells.scenario.failures.rack_part[index]
    has_mttr = cells.get(f"failures.rack_part[{index}].mttr") is not None
    return has_mttr and part.needed in (None, part.count)
