"""What every layout is read into."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from strategies.arrays import Floats
from strategies.ledger.cells import Cells
from strategies.ledger.stages.spans import StageSpans


@dataclass(slots=True, kw_only=True)
class Downtime:
    """A span for each row that is left in the cells, in seconds by the ledger's clock."""

    start: Floats
    end: Floats
    planned: np.ndarray
    observed: Floats = field(default_factory=lambda: np.empty(0))
    """The times of rows that show a unit up, which also say how far the record reaches."""
    stages: StageSpans | None = None
    """Those of a log. Each belongs to a number in the cells' column `owner`."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def last_time(self) -> float:
        """The latest moment in the record, which the export cannot have come before."""
        return float(np.where(np.isfinite(self.end), self.end, self.start).max(initial=-np.inf))

    def keep(self, cells: Cells, wanted: np.ndarray, why_not: str) -> None:
        """Drop the other spans with their rows, and count them under a reason."""
        if not wanted.all():
            cells.keep(wanted, why_not)
            self.start, self.end = self.start[wanted], self.end[wanted]
            self.planned = self.planned[wanted]
