"""The one search: a strategy's best group size and reserve.

`optimize` runs it on one cell, a map or a sensitivity study on many, and `uncertainty` on many with
an objective that sums them up.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import cycle, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strategies.arrays import Floats, Ints
from strategies.model.backfill import backfill_gpus, most_backfill_gpus
from strategies.model.supply.blocks import Supply, conditions_per_cell
from strategies.search import backfilled, condition_scan, scan, storm_table
from strategies.search.branch_and_bound import maximize
from strategies.search.layouts import Layout
from strategies.search.objectives import Objective

_MOST_KEPT_ENTRIES = 100_000_000
_MOST_ROUNDS = 20


@dataclass(frozen=True, slots=True, kw_only=True)
class Choice:
    """The best of some layouts, by its position among them, and its best reserve.

    The arrays have the shape of the cells, or no axes if an objective has summed the cells up.
    """

    layout: Ints
    schedule: tuple[Ints, ...]
    """The reserve in each phase of the cluster's life."""
    reserved_blocks: Ints
    """The reserve in the longest phase."""
    log_score: Floats
    """ln goodput with the worth of any backfill, or the logarithm of the objective."""
    log_cett: Floats
    log_goodput: Floats
    """These two are not numbers where there is an objective."""

    def of(self, layouts: Sequence[Layout]) -> tuple[Layout, list[int]]:
        """The layout and its reserves, where a single design was chosen."""
        return layouts[int(self.layout)], [int(reserved) for reserved in self.schedule]

    def or_better(self, other: Choice) -> Choice:
        """The better of two in each cell. A tie goes to the smaller reserve, and then to this."""
        tied = (other.log_score == self.log_score) & (other.reserved_blocks < self.reserved_blocks)
        wins = (other.log_score > self.log_score) | tied

        def either(theirs: NDArray[Any], ours: NDArray[Any]) -> NDArray[Any]:
            return np.where(wins, theirs, ours)

        return Choice(
            layout=either(other.layout, self.layout),
            schedule=tuple(map(either, other.schedule, self.schedule)),
            reserved_blocks=either(other.reserved_blocks, self.reserved_blocks),
            log_score=either(other.log_score, self.log_score),
            log_cett=either(other.log_cett, self.log_cett),
            log_goodput=either(other.log_goodput, self.log_goodput),
        )


def best(
    layouts: Sequence[Layout], objective: Objective | None = None, among: Ints | None = None
) -> Choice:
    """Weigh every reserve that the placement rule allows, or those `among`, in every layout.

    With no objective, each cell gets the design with the most value there. The search is exact.
    Ties go to the smaller reserve, and then to the earlier layout.
    """
    choices = []
    for index, layout in enumerate(layouts):
        reserves = layout.zone.reserves if among is None else among
        shares, phases = zip(*layout.phases, strict=True)
        if objective is None and layout.backfill_value is not None and layout.backfill_value.any():
            schedule, *each = zip(
                *(backfilled.best_reserves(p, reserves) for p in phases), strict=True
            )
            log_cett, score = (_log_mean(logs, shares) for logs in each)
            log_goodput = log_cett + np.log(layout.peak_goodput)
        elif objective is None:
            schedule, logs = zip(*(_in_each_cell(phase, reserves) for phase in phases), strict=True)
            log_cett = _log_mean(logs, (share * p.throughput for share, p in layout.phases))
            score = log_goodput = log_cett + np.log(layout.peak_goodput)
        else:
            schedule, score = _over_life(layout, reserves, objective)
            log_cett = log_goodput = np.asarray(np.nan)
            shares = tuple(share.mean() for share in shares)
        longest = np.argmax(np.broadcast_arrays(*shares), axis=0)
        choices.append(
            Choice(
                layout=np.asarray(index),
                schedule=schedule,
                reserved_blocks=np.choose(longest, schedule) if len(phases) > 1 else schedule[0],
                log_score=score,
                log_cett=log_cett,
                log_goodput=log_goodput,
            )
        )
    return reduce(Choice.or_better, choices)


def _log_mean(logs: Iterable[Floats], shares: Iterable[Floats]) -> Floats:
    mean: Floats = reduce(np.logaddexp, map(np.add, logs, map(np.log, shares)))
    return mean


def _in_each_cell(layout: Layout, reserves: Ints) -> tuple[Ints, Floats]:
    """The best reserve in each cell, and its ln CETT."""
    if scan.suits(layout, reserves):
        return scan.best_reserves(layout, reserves)
    if storm_table.suits(layout):
        return storm_table.best_reserves(layout, reserves)
    found = [_in_chunk(layout, supply, reserves) for supply in layout.supply.chunks()]
    index, log_cett = (
        np.concatenate(parts).reshape(layout.zone.inputs.shape)
        for parts in zip(*found, strict=True)
    )
    return reserves[index], log_cett


def _in_chunk(layout: Layout, supply: Supply, reserves: Ints) -> tuple[Ints, Floats]:
    """Search a list of cells: each one's best position in `reserves`, and its ln CETT."""
    if condition_scan.suits(layout) and (
        found := condition_scan.best_positions(layout, supply.zone, reserves)
    ):
        return found
    workload = layout.workload
    return maximize(
        np.log(layout.job_share(reserves)),
        lambda cells, some: workload.log_kept(supply.take(cells), reserves[some]),
        lambda cells, some: workload.log_ceiling(supply.take(cells).zone, reserves[some]),
        problems=supply.zone.inputs.size,
        monotone=workload.smaller_jobs_keep_more,
        batch=workload.batch,
    )


def _over_life(
    layout: Layout, reserves: Ints, objective: Objective
) -> tuple[tuple[Ints, ...], Floats]:
    """Choose each phase's reserve in turn, given the others, until none changes.

    That is exact for one phase, and for a mean. For a quantile or a regret over several phases, it
    finds a schedule that no change of a single phase's reserve improves.
    """
    phases = layout.phases
    schedule, goodputs = [-1] * len(phases), [np.zeros(())] * len(phases)
    if len(phases) > 1:  # The other phases start from the best that they could give in each cell.
        goodputs = [
            share * np.exp(best([phase], among=reserves).log_score) for share, phase in phases
        ]
    settled = 0
    for index in islice(cycle(range(len(phases))), _MOST_ROUNDS * len(phases)):
        share, phase = phases[index]
        others = np.asarray(sum(goodputs[:index] + goodputs[index + 1 :]))
        reserved, score = _over_all_cells(phase, reserves, objective, share, others)
        settled = settled + 1 if reserved == schedule[index] else 1
        schedule[index] = reserved
        if settled >= len(phases):
            break
        goodputs[index] = share * np.exp(phase.log_value(reserved))
    return tuple(map(np.asarray, schedule)), score


def _over_all_cells(
    layout: Layout, reserves: Ints, objective: Objective, share: Floats, others: Floats
) -> tuple[int, Floats]:
    """The one reserve that scores best over a list of cells, and its log score.

    The layout lasts for a `share` of the cluster's life, and the rest adds the goodput `others`.
    """
    workload, cells = layout.workload, layout.zone.inputs.size
    conditions = max(conditions_per_cell(layout.zone) // 4, 1)  # Each keeps only part of a row.
    fits_in_memory = cells * conditions * layout.zone.blocks <= _MOST_KEPT_ENTRIES
    solved = list(layout.supply.chunks()) if fits_in_memory else None

    sizes = layout.job_share(reserves)

    def table(of: Callable[[Supply], Floats], some: slice) -> Floats:
        chunks: Iterable[Supply] = solved or layout.supply.chunks()
        rows = [np.broadcast_to(of(s), (s.zone.inputs.size, len(sizes[some]))) for s in chunks]
        return np.concatenate(rows).T

    def score(log_kept: Callable[[Supply], Floats], some: slice, bound: bool = False) -> Floats:
        """Per unit of job size, which `maximize` multiplies back in."""
        goodput = share * layout.peak_goodput * layout.throughput * np.exp(table(log_kept, some))
        if layout.backfill_value is not None:
            idle = most_backfill_gpus(layout.zone, reserves[some, None])
            idle = idle if bound else table(lambda s: backfill_gpus(s, reserves[some]), some)
            goodput = goodput + share * layout.backfill_value * idle / sizes[some, None]
        with np.errstate(divide="ignore"):
            return np.log(objective(goodput + others / sizes[some, None]))[None]

    index, log_score = maximize(
        np.log(sizes),
        lambda _, some: score(lambda s: workload.log_kept(s, reserves[some]), some),
        lambda _, some: score(lambda s: workload.log_ceiling(s.zone, reserves[some]), some, True),
        problems=1,
        monotone=workload.smaller_jobs_keep_more,
        batch=workload.batch // cells,
    )
    return int(reserves[index[0]]), np.asarray(log_score[0])
