"""A check that every recommendation gets: does it survive hardware that is worse than assumed?"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from strategies.model.blocks_down import Solver, blocks_down
from strategies.model.schemes import scheme_of
from strategies.search.design import Design, layout_of

HOLDS_UP = 0.8
"""A design is on a cliff if it keeps less than this share of what a resized job would give."""
_RIVALS = 5


@dataclass(frozen=True, slots=True, kw_only=True)
class Cliff:
    """Goodput if the tray and rack MTBFs are half as long and the job keeps its size."""

    goodput_gpus: float
    resized_goodput_gpus: float
    safer_design: Design | None
    safer_goodput_gpus: float | None
    sentence: str


def find_cliff(designs: Sequence[Design], solver: Solver) -> Cliff | None:
    """The fall of the first design, if it is steep, and which of the next few holds up best."""
    first = designs[0]
    fallen, resized = _with_half_the_mtbf(first, solver)
    if not fallen < HOLDS_UP * resized:
        return None
    sentence = (
        f"Cliff: if tray and rack MTBF are half as long and the job keeps its size, {first.label} "
        f"falls from {first.goodput_gpus:,.0f} to {fallen:,.0f} goodput, because its "
        f"{first.reserved_blocks:,} spare blocks run out"
    )
    rivals = [(_with_half_the_mtbf(d, solver)[0], d) for d in designs[1 : 1 + _RIVALS]]
    held, safer = max(rivals, key=lambda rival: rival[0], default=(0.0, first))
    better = HOLDS_UP * held > fallen and held > resized / 2
    if better:
        sentence += f"; {safer.label} falls only to {held:,.0f}."
    else:
        sentence += f"; more spares would keep at least {resized:,.0f}."
    return Cliff(
        goodput_gpus=fallen,
        resized_goodput_gpus=resized,
        safer_design=safer if better else None,
        safer_goodput_gpus=held if better else None,
        sentence=sentence,
    )


def _with_half_the_mtbf(design: Design, solver: Solver) -> tuple[float, float]:
    """Goodput with the same reserve, and what more spare blocks could lift it to."""
    layout = layout_of(design)
    inputs = layout.zone.inputs
    racks, *larger = inputs.domains
    worse = replace(
        inputs,
        tray_rate=2 * inputs.tray_rate,
        domains=(replace(racks, rate=2 * racks.rate), *larger),
    )
    zone = replace(layout.zone, inputs=worse)
    scheme, down = scheme_of(zone), blocks_down(zone, solver)
    reserve = np.array([design.reserved_blocks])
    same = scheme.log_output(zone, down, reserve)
    # The ceiling keeps out what a smaller job gains merely by being interrupted less.
    best = np.minimum(scheme.choose(zone, down)[1], scheme.log_ceiling(zone, reserve))
    return np.exp(layout.log_goodput(same)).item(), np.exp(layout.log_goodput(best)).item()
