"""Spans of time on numbered units: merging them, and counting them over time."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from strategies.arrays import Floats, Ints


@dataclass(frozen=True, slots=True)
class Spans:
    """Hours from the start of the window. An open end is infinite."""

    unit: Ints
    start: Floats
    end: Floats
    cause: Ints

    def __len__(self) -> int:
        return len(self.unit)

    def __getitem__(self, which: np.ndarray) -> Spans:
        return Spans(self.unit[which], self.start[which], self.end[which], self.cause[which])

    def hours_within(self, first: float, last: float) -> Floats:
        """How much of each span lies between two times."""
        return np.clip(self.end, first, last) - np.clip(self.start, first, last)

    def merged(self) -> Spans:
        """The unions of each unit's spans that overlap or touch, by unit and then by start.

        A union has the cause of its first span; of simultaneous ones, the lowest numbered.
        """
        if not len(self):
            return self
        # Ranks make the running maximum exact, and let it restart with each unit.
        times, ranks = np.unique(np.r_[self.start, self.end], return_inverse=True)
        starts, ends = ranks.reshape(2, -1) + self.unit * len(times)
        order = np.argsort(starts)
        spans, starts, ends = self[order], starts[order], ends[order]
        first = np.flatnonzero(np.r_[True, starts[1:] > np.maximum.accumulate(ends)[:-1]])
        end = np.maximum.reduceat(spans.end, first)
        together = np.flatnonzero(np.r_[True, starts[1:] != starts[:-1]])
        cause = np.minimum.reduceat(spans.cause, together)[np.searchsorted(together, first)]
        return Spans(spans.unit[first], spans.start[first], end, cause)


@dataclass(frozen=True)
class Steps:
    """A count that is `counts[i]` from `times[i]` until `times[i + 1]`."""

    times: Floats
    counts: Ints

    @classmethod
    def of(cls, start: Floats, end: Floats, hours: float, weight: Ints | None = None) -> Steps:
        """How many spans are open, from 0 to `hours`."""
        weight = np.ones(len(start), dtype=np.int64) if weight is None else weight
        times, at = np.unique(np.clip(np.r_[0, hours, start, end], 0, hours), return_inverse=True)
        changes = np.bincount(at, np.r_[0, 0, weight, -weight])
        return cls(times, np.cumsum(changes)[:-1].round().astype(np.int64))

    def integral(self, edges: Floats) -> Floats:
        """Count × hours between each edge and the next."""
        return np.diff(np.interp(edges, self.times, self._running))

    @cached_property
    def _running(self) -> Floats:
        return np.concatenate([[0], np.cumsum(self.counts * np.diff(self.times))])

    def shares(self, first: float, last: float) -> Floats:
        """The share of the time between two moments that is spent at each count."""
        hours = np.diff(np.clip(self.times, first, last))
        return np.bincount(self.counts[hours > 0], hours[hours > 0]) / (last - first)
