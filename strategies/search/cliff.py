"""The cliff: where a design loses much of its goodput because its spare blocks run out.

A design is over the cliff if it keeps under 80% of what more spares would restore. Goodput that is
lost to more frequent interruptions does not count, since no spare brings it back.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from strategies.arrays import Floats
from strategies.findings import Finding, Note, found
from strategies.result import NOT_IN_JSON, Result
from strategies.scenario.reserves import Reserve, reserve_from
from strategies.search.best import best
from strategies.search.design import Design, layout_of, reserve_of, steady_states
from strategies.search.layouts import Layout
from strategies.search.waits import waits_behind, without_waits

HOLDS_UP = 0.8
_RIVALS = 5
_MUCH_MORE = 1.05
_OF_OTHER_PHASES = ("goodput_gpus", "held_goodput_gpus", "waits_for")
NO_GOODPUT = 0.5
"""A job with fewer GPUs of goodput has nowhere to fall."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Cliff:
    """What happens if the tray and rack MTBFs are half as long and the job keeps its size.

    If the life has phases, the figures are for the one in which the fall costs the most.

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
    sentence: str
    finding: Finding = field(repr=False, metadata=NOT_IN_JSON)


def over_the_cliff(layout: Layout, reserved: Reserve) -> tuple[NDArray[np.bool_], Floats, Floats]:
    """In each cell: whether a design is over the cliff, its goodput, and what spares would restore.

    More spares can do no better than the best reserve, nor than a job that is never short. The
    second limit keeps out what a smaller job gains merely by being interrupted less.
    """
    held = np.exp(layout.log_goodput(reserved))
    restored = np.exp(layout.log_goodput(reserved, never_short=True))
    if (held < HOLDS_UP * restored).any():
        restored = np.minimum(restored, np.exp(best([layout.for_goodput]).log_score))
    return held < HOLDS_UP * restored, held, restored


def limited_by_crews(layout: Layout, reserved: Reserve, loss: float) -> bool:
    """Whether the crews keep spare racks from winning back most of a `loss` to missing blocks.

    Spares fail too, and crews that are always busy keep no more blocks up in a larger zone. So the
    same job is tried on twice the racks, both with its crews and with no limit on them.
    """
    zone, inputs = layout.zone, layout.zone.inputs
    if inputs.crews is None:
        return False
    racks = inputs.cluster.racks_per_zone
    doubled = zone.with_racks(
        tuple(2 * n for n in racks) if isinstance(racks, tuple) else 2 * racks
    ).inputs
    reserves = reserve_from(zone.blocks_by_zone + np.array(reserved))
    held = np.exp(layout.log_goodput(reserved)).item()
    with_crews, unlimited = (
        np.exp(layout.with_inputs(each).log_goodput(reserves)).item() - held
        for each in (doubled, doubled.with_crews(None))
    )
    return bool(with_crews < loss / 2 < unlimited)


def _restocked(layout: Layout, reserved: Reserve, restored: float) -> float | None:
    """What an ample stock and its best reserve would restore, if that is much more."""
    if layout.zone.inputs.stock is None:
        return None
    ample = without_waits(layout, ["parts"])
    limits = best([ample.for_goodput]).log_score, ample.log_goodput(reserved, never_short=True)
    restocked = float(min(np.exp(limit).item() for limit in limits))
    return restocked if restocked > _MUCH_MORE * restored else None


def find_cliff(designs: Sequence[Design]) -> Cliff | None:
    """Whether hardware twice as bad takes the first design over the cliff, and who holds up.

    Each phase is tried alone, since a mean over the life would hide a short one's collapse. The
    fall that costs the most is explained, and any others are given after it.
    """
    names = [phase.name for phase in designs[0].phases]
    by_phase = zip(*(steady_states(design) for design in designs[: 1 + _RIVALS]), strict=True)
    cliffs = []
    for name, states in zip_longest(names, by_phase):
        if cliff := _steady_cliff([design for _, design in states], name and f"In {name}"):
            cliffs.append((states[0][0] * (cliff.finding.goodput_gpus or 0), name, cliff))
    if not cliffs:
        return None
    worst = max(cliffs, key=lambda weighed: weighed[0])[2]
    others = [
        {"phase": name, **{key: cliff.finding.evidence[key] for key in _OF_OTHER_PHASES}}
        for _, name, cliff in cliffs
        if cliff is not worst
    ]
    if not others:
        return worst
    finding = replace(worst.finding, evidence={**worst.finding.evidence, "other_phases": others})
    return replace(worst, finding=finding, sentence=_sentence(finding))


def _sentence(finding: Finding) -> str:
    return str(Result._presenter().sentences([finding], "note")[0])


def _steady_cliff(designs: Sequence[Design], where: str | None) -> Cliff | None:
    first, worse = designs[0], with_half_the_mtbf(layout_of(designs[0]))
    over, fallen, restored = (a.item() for a in over_the_cliff(worse, reserve_of(first)))
    drained = worse.zone.drained_blocks
    if not over or first.goodput_gpus < NO_GOODPUT:
        return None
    rivals = [
        (np.exp(with_half_the_mtbf(layout_of(d)).log_goodput(reserve_of(d))).item(), d)
        for d in designs[1:]
    ]
    held, safer = max(rivals, key=lambda rival: rival[0], default=(0.0, first))
    better = HOLDS_UP * held > fallen and held > restored / 2
    waits_for = waits_behind(worse, reserve_of(first), restored - fallen)
    relieved = without_waits(worse, waits_for).log_goodput(reserve_of(first))
    finding = found(
        Note.SPARES_RUN_OUT,
        first.label,
        restored - fallen,
        reserved_blocks=reserve_of(first),
        goodput_gpus=first.goodput_gpus,
        held_goodput_gpus=fallen,
        restored_goodput_gpus=restored,
        restocked_goodput_gpus=_restocked(worse, reserve_of(first), restored),
        limited_by_crews=limited_by_crews(worse, reserve_of(first), restored - fallen),
        waits_for=waits_for,
        relieved_goodput_gpus=np.exp(relieved).item() if waits_for else None,
        drained_blocks=drained,
        safer_strategy=safer.label if better else None,
        safer_goodput_gpus=held if better else None,
    )
    finding = replace(finding, where=where)
    return Cliff(
        goodput_gpus=fallen,
        resized_goodput_gpus=restored,
        safer_design=safer if better else None,
        safer_goodput_gpus=held if better else None,
        sentence=_sentence(finding),
        finding=finding,
    )


def with_half_the_mtbf(layout: Layout) -> Layout:
    inputs = layout.zone.inputs
    domains = tuple(replace(d, rate=2 * d.rate) if d.racks == 1 else d for d in inputs.domains)
    kinds = inputs.slow, inputs.silent  # These have MTBFs of their own, which stay as they are.
    factor = 2 - sum((kind.share for kind in kinds if kind), np.zeros(1))
    slow, silent = (kind and replace(kind, share=kind.share / factor) for kind in kinds)
    worse = replace(inputs, tray_rate=factor * inputs.tray_rate, domains=domains)
    return layout.with_inputs(replace(worse, slow=slow, silent=silent))
