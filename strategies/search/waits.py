"""What waiting for crews and for parts costs, and whether it is why a design lacks blocks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from strategies.findings import Finding, Note, found
from strategies.model.supply.repair_times import crew_load
from strategies.scenario.reserves import Reserve
from strategies.search.best import best
from strategies.search.design import Design, in_each_phase, layout_of, schedule_of
from strategies.search.layouts import Layout

NOTICEABLE = 0.01
"""The share of goodput that a cause must take before it is worth a reader's attention."""


def long_waits(design: Design) -> list[Finding]:
    """Waiting for crews and waiting for parts, each if it is noticeable, with the costlier first.

    One stock serves for life, so it is judged in each phase: a mean would hide an empty shelf.
    """
    crews, parts = too_few_crews(design), in_each_phase(too_little_stock, design)
    for_crews, for_parts = (
        max((f.goodput_gpus or 0 for f in each), default=0) for each in (crews, parts)
    )
    return parts + crews if for_parts > for_crews else crews + parts


def too_few_crews(design: Design) -> list[Finding]:
    """The size is what unlimited crews would add."""
    layout = layout_of(design)
    inputs = layout.zone.inputs
    if inputs.crews is None or not (gain := _gain(design, "crews")):
        return []
    loads = [
        (load, phase.zone.inputs.crews or 0, index)
        for index, (_, phase) in enumerate(layout.phases)
        if (load := crew_load(phase.zone))
    ]
    load, crews, busiest = max(loads, key=lambda each: each[0].wanted / each[1])
    has_its_own = inputs.phases and inputs.phases[busiest].crews
    finding = found(
        Note.TOO_FEW_CREWS,
        design.label,
        gain.gpus,
        share_of_goodput=gain.share,
        at_best_reserves=gain.at_best_reserves,
        **_if_backfilled(design),
        crews=crews,
        crews_wanted=load.wanted,
        crew_utilisation=load.utilisation,
        **({"working_share": inputs.week.share} if inputs.week else {}),
        **({"key": f"failures.phase[{busiest}].crews"} if has_its_own else {}),
    )
    return [finding]


def too_little_stock(design: Design) -> list[Finding]:
    """The size is what an ample stock would add."""
    inputs, repair = layout_of(design).zone.inputs, design.repair
    if inputs.stock is None or repair is None or not (gain := _gain(design, "parts")):
        return []
    finding = found(
        Note.TOO_LITTLE_STOCK,
        design.label,
        gain.gpus,
        share_of_goodput=gain.share,
        at_best_reserves=gain.at_best_reserves,
        **_if_backfilled(design),
        stock_trays=round(inputs.stock.trays.item()),
        mean_on_order=repair.mean_on_order,
        empty_shelf_probability=repair.empty_shelf_probability,
    )
    return [finding]


def _if_backfilled(design: Design) -> dict[str, Any]:
    return {"with_backfill": True} if layout_of(design).backfill_value is not None else {}


class _Gain(NamedTuple):
    gpus: float
    share: float
    """Of the goodput with no such wait."""
    at_best_reserves: bool
    """Whether either side of the comparison has another reserve than the design's."""


def _gain(design: Design, wait: str) -> _Gain | None:
    """The goodput, with any backfill, that ending a wait would add; None if it is slight.

    With shorter waits the job could also be larger, so both sides have their best reserve, unless
    the design as it stands would gain more.
    """
    layout = layout_of(design)
    better = without_waits(layout, [wait])
    before, after = (np.exp(best([each]).log_score).item() for each in (layout, better))
    held = np.exp(better.log_value(schedule_of(design))).item()
    if held - design.value_gpus > after - before:
        before, after = design.value_gpus, held
    if not after - before > NOTICEABLE * after:
        return None
    as_it_stands = np.allclose((before, after), (design.value_gpus, held), rtol=1e-9)
    return _Gain(after - before, 1 - before / after, not as_it_stands)


def waits_behind(layout: Layout, reserved: Reserve, loss: float) -> tuple[str, ...]:
    """Which waits, of "parts" and "crews", are behind most of a `loss` to missing blocks.

    A wait is, if the same design would win back over half of the loss without it. Both are named
    if it takes the removal of both.
    """
    inputs = layout.zone.inputs
    waits = ("parts",) * (inputs.stock is not None) + ("crews",) * (inputs.crews is not None)

    def mends(*removed: str) -> bool:
        held, freed = (e.log_goodput(reserved) for e in (layout, without_waits(layout, removed)))
        return bool(np.exp(freed) - np.exp(held) > loss / 2)

    alone = tuple(filter(mends, waits))
    return waits if not alone and len(waits) == 2 and mends(*waits) else alone


def without_waits(layout: Layout, waits: Sequence[str]) -> Layout:
    """The layout with an ample stock if `waits` has "parts", and ample crews if it has "crews"."""
    inputs = layout.zone.inputs
    if "parts" in waits:
        inputs = replace(inputs, stock=None)
    if "crews" in waits:
        inputs = inputs.with_crews(None)
    return layout.with_inputs(inputs) if waits else layout
