"""The one search: a strategy's best group size and reserve.

`optimize` runs it on one cell, a map or a sensitivity study on many, and `uncertainty` on many with
an objective that sums them up.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.supply.blocks import Supply
from strategies.search import scan
from strategies.search.branch_and_bound import maximize
from strategies.search.layouts import Layout
from strategies.search.objectives import Objective

_MOST_KEPT_ENTRIES = 100_000_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Choice:
    """The best of some layouts, by its position among them, and its best reserve.

    The arrays have the shape of the cells, or no axes if an objective has summed the cells up.
    """

    layout: Ints
    reserved_blocks: Ints
    log_score: Floats
    """ln goodput, or the logarithm of the objective."""
    log_cett: Floats
    """Not a number where there is an objective."""

    def of(self, layouts: Sequence[Layout]) -> tuple[Layout, int]:
        """The layout and the reserve, where a single design was chosen."""
        return layouts[int(self.layout)], int(self.reserved_blocks)


def best(
    layouts: Sequence[Layout], objective: Objective | None = None, among: Ints | None = None
) -> Choice:
    """Weigh every reserve that the placement rule allows, or those `among`, in every layout.

    With no objective, each cell gets the design with the most goodput there. The search is exact.
    Ties go to the smaller reserve, and then to the earlier layout.
    """
    choice = None
    for index, layout in enumerate(layouts):
        reserves = layout.zone.reserves if among is None else among
        if objective is None:
            reserved, log_cett = _in_each_cell(layout, reserves)
            score = log_cett + np.log(layout.peak_goodput)
        else:
            reserved, score = _over_all_cells(layout, reserves, objective)
            log_cett = np.asarray(np.nan)
        position = np.asarray(index)
        if choice is not None:
            tied = (score == choice.log_score) & (reserved < choice.reserved_blocks)
            wins = (score > choice.log_score) | tied
            position = np.where(wins, position, choice.layout)
            reserved = np.where(wins, reserved, choice.reserved_blocks)
            log_cett = np.where(wins, log_cett, choice.log_cett)
            score = np.where(wins, score, choice.log_score)
        choice = Choice(
            layout=position, reserved_blocks=reserved, log_score=score, log_cett=log_cett
        )
    assert choice is not None
    return choice


def _in_each_cell(layout: Layout, reserves: Ints) -> tuple[Ints, Floats]:
    """The best reserve in each cell, and its ln CETT."""
    if scan.suits(layout, reserves):
        return scan.best_reserves(layout, reserves)
    found = [_in_chunk(layout, supply, reserves) for supply in layout.supply.chunks()]
    index, log_cett = (
        np.concatenate(parts).reshape(layout.zone.inputs.shape)
        for parts in zip(*found, strict=True)
    )
    return reserves[index], log_cett


def _in_chunk(layout: Layout, supply: Supply, reserves: Ints) -> tuple[Ints, Floats]:
    """Branch and bound over a list of cells: each one's position in `reserves`, and its ln CETT."""
    workload = layout.workload
    return maximize(
        np.log(layout.job_share(reserves)),
        lambda cells, some: workload.log_kept(supply.take(cells), reserves[some]),
        lambda cells, some: workload.log_ceiling(supply.take(cells).zone, reserves[some]),
        problems=supply.zone.inputs.size,
        monotone=workload.smaller_jobs_keep_more,
        batch=workload.batch,
    )


def _over_all_cells(layout: Layout, reserves: Ints, objective: Objective) -> tuple[Ints, Floats]:
    """The one reserve that scores best over a list of cells, and its log score."""
    workload, cells = layout.workload, layout.zone.inputs.size
    fits_in_memory = cells * layout.zone.blocks <= _MOST_KEPT_ENTRIES
    solved = list(layout.supply.chunks()) if fits_in_memory else None

    def score(log_kept: Callable[[Supply], Floats], columns: int) -> Floats:
        chunks: Iterable[Supply] = solved or layout.supply.chunks()
        table = [np.broadcast_to(log_kept(s), (s.zone.inputs.size, columns)) for s in chunks]
        goodput = np.exp(np.concatenate(table).T) * layout.peak_goodput
        with np.errstate(divide="ignore"):
            return np.log(objective(goodput))[None]

    index, log_score = maximize(
        np.log(layout.job_share(reserves)),
        lambda _, some: score(lambda s: workload.log_kept(s, reserves[some]), len(reserves[some])),
        lambda _, some: score(lambda s: workload.log_ceiling(s.zone, reserves[some]), 1),
        problems=1,
        monotone=workload.smaller_jobs_keep_more,
        batch=workload.batch // cells,
    )
    return np.asarray(reserves[index[0]]), np.asarray(log_score[0])
