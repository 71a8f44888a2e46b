"""The fewest strategies that stay within a tolerance of the best in every cell: a set cover."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strategies.arrays import Floats, Ints
from strategies.errors import InputError

MAX_NEAR_TIES = 50_000_000


class Contenders:
    """Collects the scores that are within a tolerance of their cell's best, as a search finds them.

    The others are dropped on the way, so memory grows with the near ties and not with the number
    of strategies. Strategies are known by their positions, and scores are logarithms.
    """

    def __init__(self, shape: tuple[int, ...], tolerance: float) -> None:
        self.tolerance, self.best = tolerance, np.full(shape, -np.inf)
        self._slack = -math.log1p(-tolerance)
        self._places = np.arange(self.best.size, dtype=np.int32).reshape(shape)
        self._parts: list[tuple[int, NDArray[np.int32], Floats]] = []
        self._held, self._room = 0, 8 * self.best.size

    def add(self, at: Any, strategy: int, log_score: Floats) -> None:
        """Take a strategy's scores in the cells with the index `at`."""
        best = self.best[at] = np.maximum(self.best[at], log_score)
        if not self._slack:
            return
        near = np.flatnonzero((log_score >= best - self._slack) & (log_score > -np.inf))
        scores = np.broadcast_to(log_score, best.shape).take(near)
        self._parts.append((strategy, self._places[at].take(near), scores))
        self._held += len(near)
        if self._held > min(self._room, 2 * MAX_NEAR_TIES):
            self._drop_beaten()

    def fewest(self, winner: Ints, keep: int | None = None) -> tuple[Ints, float]:
        """Each cell's best among the fewest strategies that will do, and the most that this loses.

        `winner` holds the exact winners, and the strategy `keep` is taken in any case. Among
        equally small sets, the one that wins the most cells is chosen.
        """
        if not self._parts:  # The tolerance is 0, or no strategy fits.
            return winner, 0.0
        self._drop_beaten()
        won = np.bincount(winner.ravel() + 1)[1:] / winner.size
        chosen = self._cover(won, set() if keep is None else {keep})
        if chosen >= set(np.flatnonzero(won).tolist()):
            return winner, 0.0
        shown, score = np.full(winner.size, -1), np.full(winner.size, -np.inf)
        for strategy, cells, scores in self._parts:
            if strategy in chosen:
                better = scores > score[cells]
                shown[cells[better]], score[cells[better]] = strategy, scores[better]
        gap = self.best.ravel()[shown >= 0] - score[shown >= 0]
        return shown.reshape(winner.shape), -math.expm1(-gap.max())

    def _drop_beaten(self) -> None:
        least = self.best.ravel() - self._slack
        for n, (strategy, cells, scores) in enumerate(self._parts):
            near = np.flatnonzero(scores >= least.take(cells))
            self._parts[n] = strategy, cells.take(near), scores.take(near)
        self._held = sum(len(cells) for _, cells, _ in self._parts)
        self._room = max(self._room, 2 * self._held)
        if self._held > MAX_NEAR_TIES:
            raise InputError(
                f"tolerance: strategies come within it of the best over {MAX_NEAR_TIES:,} times "
                "on this map; use fewer points or a smaller tolerance"
            )

    def _cover(self, won: Floats, chosen: set[int]) -> set[int]:
        """A strategy that has a cell to itself must be taken. That often covers every cell."""
        every = np.concatenate([cells for _, cells, _ in self._parts])
        rivals = np.bincount(every, minlength=self.best.size)
        alone = rivals == 1
        chosen = chosen | {s for s, cells, _ in self._parts if alone.take(cells).any()}
        uncovered = rivals > 0
        for strategy, cells, _ in self._parts:
            if strategy in chosen:
                uncovered[cells] = False
        if not uncovered.any():
            return chosen
        count = 1 + max(strategy for strategy, _, _ in self._parts)
        row = np.cumsum(uncovered) - 1
        bits = np.zeros((row[-1] + 1, count // 8 + 1), dtype=np.uint8)
        for strategy, cells, _ in self._parts:
            bits[row[cells[uncovered[cells]]], strategy // 8] |= 128 >> strategy % 8
        distinct = np.unique(bits.view(f"V{bits.shape[1]}")).view(np.uint8)
        patterns = np.unpackbits(distinct.reshape(-1, bits.shape[1]), axis=1, count=count)
        return chosen | _smallest_cover(patterns, np.pad(won, (0, count - len(won))))


def _smallest_cover(patterns: NDArray[np.uint8], won: Floats) -> set[int]:
    """The fewest columns that leave no row without a 1, exactly, by integer programming.

    The shares in `won` sum to at most 1, so with a cost of 2 for a column they only break ties.
    """
    from scipy.optimize import Bounds, LinearConstraint, milp

    solution = milp(
        2 - won,
        integrality=np.ones(len(won), dtype=np.int64),
        bounds=Bounds(0, 1),
        constraints=LinearConstraint(patterns.astype(np.float64), lb=1),
        options={"mip_rel_gap": 0},
    )
    assert solution.x is not None  # Taking every column is always a cover.
    return set(np.flatnonzero(solution.x > 0.5).tolist())
