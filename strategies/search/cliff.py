"""The cliff: where a design loses much of its goodput because its spare blocks run out.

A design is over the cliff if it keeps under 80% of what more spares would restore. Goodput that is
lost to more frequent interruptions does not count, since no spare brings it back.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from strategies.arrays import Floats
from strategies.findings import Finding, Note, found
from strategies.result import NOT_IN_JSON, Result
from strategies.search.best import best
from strategies.search.design import Design, layout_of, schedule_of
from strategies.search.layouts import Layout, Schedule

HOLDS_UP = 0.8
_RIVALS = 5


@dataclass(frozen=True, slots=True, kw_only=True)
class Cliff:
    """What happens if the tray and rack MTBFs are half as long and the job keeps its size.

    Attributes
    ----------
    goodput_gpus
        The goodput that the design then falls to.
    resized_goodput_gpus
        What more spares would restore it to.
    safer_design, safer_goodput_gpus
        A runner-up that holds up much better, and its goodput then; None if there is none.
    finding, sentence
        The same as a `Finding`, and in words.
    """

    goodput_gpus: float
    resized_goodput_gpus: float
    safer_design: Design | None
    safer_goodput_gpus: float | None
    finding: Finding = field(repr=False, metadata=NOT_IN_JSON)

    @property
    def sentence(self) -> str:
        return str(Result._presenter().sentences([self.finding], "note")[0])


def over_the_cliff(layout: Layout, reserved: Schedule) -> tuple[NDArray[np.bool_], Floats, Floats]:
    """In each cell: whether a design is over the cliff, its goodput, and what spares would restore.

    More spares can do no better than the best reserve, nor than a job that is never short. The
    second limit keeps out what a smaller job gains merely by being interrupted less.
    """
    held = np.exp(layout.log_goodput(reserved))
    restored = np.exp(layout.log_goodput(reserved, never_short=True))
    if (held < HOLDS_UP * restored).any():
        restored = np.minimum(restored, np.exp(best([layout]).log_score))
    return held < HOLDS_UP * restored, held, restored


def limited_by_crews(layout: Layout, reserved: Schedule, loss: float) -> bool:
    """Whether the crews keep spare racks from winning back most of a `loss` to missing blocks.

    Spares fail too, and crews that are always busy keep no more blocks up in a larger zone. So the
    same job is tried on twice the racks, both with its crews and with no limit on them.
    """
    zone, inputs = layout.zone, layout.zone.inputs
    if inputs.crews is None:
        return False
    racks = 2 * inputs.cluster.racks_per_zone
    cluster = inputs.cluster.model_copy(update={"racks_per_zone": racks})
    outer = (replace(domain, racks=2 * domain.racks) for domain in zone.outer_domains)
    doubled = replace(inputs, cluster=cluster, domains=(*zone.inner_domains, *outer))
    reserves = [reserve + zone.blocks for *_, reserve in layout.in_phases(reserved)]
    held = np.exp(layout.log_goodput(reserved)).item()
    with_crews, unlimited = (
        np.exp(layout.with_inputs(each).log_goodput(reserves)).item() - held
        for each in (doubled, replace(doubled, crews=None))
    )
    return bool(with_crews < loss / 2 < unlimited)


def find_cliff(designs: Sequence[Design]) -> Cliff | None:
    """Whether hardware twice as bad takes the first design over the cliff, and who holds up."""
    first, worse = designs[0], _with_half_the_mtbf(designs[0])
    over, fallen, restored = (a.item() for a in over_the_cliff(worse, schedule_of(first)))
    if not over:
        return None
    rivals = [
        (np.exp(_with_half_the_mtbf(d).log_goodput(schedule_of(d))).item(), d)
        for d in designs[1 : 1 + _RIVALS]
    ]
    held, safer = max(rivals, key=lambda rival: rival[0], default=(0.0, first))
    better = HOLDS_UP * held > fallen and held > restored / 2
    return Cliff(
        goodput_gpus=fallen,
        resized_goodput_gpus=restored,
        safer_design=safer if better else None,
        safer_goodput_gpus=held if better else None,
        finding=found(
            Note.SPARES_RUN_OUT,
            first.label,
            restored - fallen,
            reserved_blocks=None if first.phases else first.reserved_blocks,
            goodput_gpus=first.goodput_gpus,
            held_goodput_gpus=fallen,
            restored_goodput_gpus=restored,
            limited_by_crews=limited_by_crews(worse, schedule_of(first), restored - fallen),
            safer_strategy=safer.label if better else None,
            safer_goodput_gpus=held if better else None,
        ),
    )


def _with_half_the_mtbf(design: Design) -> Layout:
    inputs = layout_of(design).zone.inputs
    racks, *larger = inputs.domains
    domains = (replace(racks, rate=2 * racks.rate), *larger)
    return layout_of(design).with_inputs(
        replace(inputs, tray_rate=2 * inputs.tray_rate, domains=domains)
    )
