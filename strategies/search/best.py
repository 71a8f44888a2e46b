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
from strategies.scenario.reserves import Reserve, listed
from strategies.search import backfilled, condition_scan, scan, storm_table
from strategies.search.branch_and_bound import maximize
from strategies.search.layouts import Layout
from strategies.search.objectives import Objective
from strategies.search.unequal import local
from strategies.search.unequal import reserves as unequal
from strategies.search.unequal.lattice import Lattice

_MOST_KEPT_ENTRIES = 100_000_000
_MOST_ROUNDS = 20


@dataclass(frozen=True, slots=True, kw_only=True)
class Choice:
    """The best of some layouts, by its position among them, and its best reserve.

    The arrays have the shape of the cells, or no axes if an objective has summed the cells up.
    """

    layout: Ints
    schedule: tuple[Ints, ...]
    """The reserve in each phase of the cluster's life, with a last axis if it is `by_zone`."""
    by_zone: bool
    reserved_blocks: Ints
    """The reserve in the longest phase and the largest zone."""
    log_score: Floats
    """ln goodput with the worth of any backfill, or the logarithm of the objective."""
    log_cett: Floats
    log_goodput: Floats
    """These two are not numbers where there is an objective."""

    def of(self, layouts: Sequence[Layout]) -> tuple[Layout, list[Reserve]]:
        """The layout and its reserves, where a single design was chosen."""
        return layouts[int(self.layout)], listed(np.array(self.schedule))

    def or_better(self, other: Choice) -> Choice:
        """The better of two in each cell. A tie goes to the smaller reserve, and then to this."""
        tied = (other.log_score == self.log_score) & (other.reserved_blocks < self.reserved_blocks)
        wins = (other.log_score > self.log_score) | tied

        def either(theirs: NDArray[Any], ours: NDArray[Any]) -> NDArray[Any]:
            return np.where(wins, theirs, ours)

        return Choice(
            layout=either(other.layout, self.layout),
            schedule=tuple(
                np.where(wins[..., None] if self.by_zone else wins, *pair)
                for pair in zip(other.schedule, self.schedule, strict=True)
            ),
            by_zone=self.by_zone,
            reserved_blocks=either(other.reserved_blocks, self.reserved_blocks),
            log_score=either(other.log_score, self.log_score),
            log_cett=either(other.log_cett, self.log_cett),
            log_goodput=either(other.log_goodput, self.log_goodput),
        )


def best(
    layouts: Sequence[Layout], objective: Objective | None = None, among: Ints | None = None
) -> Choice:
    """Weigh every reserve that the placement rule allows, or those `among`, in every layout.

    With no objective, each cell gets the design with the most value there. Ties go to the smaller
    reserve, and then to the earlier layout. The search is exact if zones are equal. Otherwise see
    `search.unequal`, which takes no `among`.
    """
    choices = []
    for index, layout in enumerate(layouts):
        reserves = layout.zone.reserves if among is None else among
        shares, phases = zip(*layout.phases, strict=True)
        by_zone, worth = layout.zone.unequal, layout.backfill_value
        if objective is None and (by_zone or (worth is not None and worth.any())):
            found = (
                unequal.best_reserves(p) if by_zone else backfilled.best_reserves(p, reserves)
                for p in phases
            )
            schedule, *each = zip(*found, strict=True)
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
        largest = [r[..., layout.zone.blocks_by_zone.argmax()] if by_zone else r for r in schedule]
        choices.append(
            Choice(
                layout=np.asarray(index),
                schedule=schedule,
                reserved_blocks=np.choose(longest, largest) if len(phases) > 1 else largest[0],
                by_zone=by_zone,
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
    tiled = not layout.zone.has_short_domain  # The fast paths take all domains to be whole.
    if tiled and scan.suits(layout, reserves):
        return scan.best_reserves(layout, reserves)
    if tiled and storm_table.suits(layout):
        return storm_table.best_reserves(layout, reserves)
    found = [_in_chunk(layout, supply, reserves) for supply in layout.supply.chunks()]
    index, log_cett = (
        np.concatenate(parts).reshape(layout.zone.inputs.shape)
        for parts in zip(*found, strict=True)
    )
    return reserves[index], log_cett


def _in_chunk(layout: Layout, supply: Supply, reserves: Ints) -> tuple[Ints, Floats]:
    """Search a list of cells: each one's best position in `reserves`, and its ln CETT."""
    if (
        condition_scan.suits(layout)
        and not layout.zone.has_short_domain
        and (found := condition_scan.best_positions(layout, supply.zone, reserves))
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
    schedule: list[Reserve] = [-1] * len(phases)
    goodputs = [np.zeros(())] * len(phases)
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
    return tuple(
        np.broadcast_to(r, layout.zone.zones) if layout.zone.unequal else np.asarray(r)
        for r in schedule
    ), score


def _over_all_cells(
    layout: Layout, reserves: Ints, objective: Objective, share: Floats, others: Floats
) -> tuple[Reserve, Floats]:
    """The one reserve that scores best over a list of cells, and its log score.

    The layout lasts for a `share` of the cluster's life, and the rest adds the goodput `others`.
    """
    workload, cells = layout.workload, layout.zone.inputs.size
    conditions = max(conditions_per_cell(layout.zone) // 4, 1)  # Each keeps only part of a row.
    fits_in_memory = cells * conditions * layout.zone.blocks <= _MOST_KEPT_ENTRIES
    solved = list(layout.supply.chunks()) if fits_in_memory else None

    def table(of: Callable[[Supply], Floats], columns: int) -> Floats:
        chunks: Iterable[Supply] = solved or layout.supply.chunks()
        rows = [np.broadcast_to(of(s), (s.zone.inputs.size, columns)) for s in chunks]
        return np.concatenate(rows).T

    def score(some: Ints, bound: bool = False) -> Floats:
        """Per unit of job size, which `maximize` multiplies back in."""
        log_kept = table(
            lambda s: workload.log_ceiling(s.zone, some) if bound else workload.log_kept(s, some),
            len(some),
        )
        goodput = share * layout.peak_goodput * layout.throughput * np.exp(log_kept)
        sizes = layout.job_share(some)[:, None]
        if layout.backfill_value is not None:
            idle = most_backfill_gpus(layout.zone, some)[:, None]
            idle = idle if bound else table(lambda s: backfill_gpus(s, some), len(some))
            goodput = goodput + share * layout.backfill_value * idle / sizes
        with np.errstate(divide="ignore"):
            return np.log(objective(goodput + others / sizes))[None]

    if layout.zone.unequal:

        def whole_score(_: Ints, some: Ints) -> Floats:
            some = some.reshape(-1, layout.zone.zones)
            return np.asarray(score(some) + np.log(layout.job_share(some)))

        lattice = Lattice.of(layout.zone)
        points, log_score = local.search(whole_score, lattice, 1, unequal.reach(layout.zone))
        return listed(lattice.reserves(points))[0], np.asarray(log_score[0])
    index, log_score = maximize(
        np.log(layout.job_share(reserves)),
        lambda _, some: score(reserves[some]),
        lambda _, some: score(reserves[some], bound=True),
        problems=1,
        monotone=workload.smaller_jobs_keep_more,
        batch=workload.batch // cells,
    )
    return int(reserves[index[0]]), np.asarray(log_score[0])
