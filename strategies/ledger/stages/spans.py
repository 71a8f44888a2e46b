"""The stages of repairs as spans of time, whichever way the ledger wrote them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.ledger.intervals import Spans
from strategies.ledger.stages.names import Stage


@dataclass(frozen=True, slots=True)
class StageSpans:
    """Each span's `cause` is its `Stage`, and its `unit` is what it belongs to.

    While a ledger is read that is a fault, and times are in seconds. In a `Ledger` it is the
    position of a failure in `trays.failures`, and times are hours of the window.
    """

    spans: Spans
    recorded: frozenset[Stage]
    """The stages that the ledger tells apart."""
    untimed: frozenset[Stage] = frozenset()
    """Those of which it gives only the length. They are laid out in their usual order."""
    no_arrivals: bool = False
    """Whether a wait for a part is only known to be over once work starts."""

    def of(self, stage: Stage) -> Spans:
        return self.spans[self.spans.cause == stage]

    def within(self, failures: Spans, unit_of_fault: Ints, origin_s: float) -> StageSpans | None:
        """The parts that lie in failures, which are sorted by unit and then by start."""
        if not len(failures):
            return None
        unit = unit_of_fault[self.spans.unit]
        start, end = (self.spans.start - origin_s) / 3600, (self.spans.end - origin_s) / 3600
        # Complex numbers sort by their real part, and then by their imaginary part.
        at = np.searchsorted(failures.unit + 1j * failures.start, unit + 1j * start, "right") - 1
        inside = (at >= 0) & (failures.unit[at] == unit) & (start <= failures.end[at])
        spans = Spans(at, start, np.minimum(end, failures.end[at]), self.spans.cause)[inside]
        return replace(self, spans=spans) if len(spans) else None


def gathered(by_stage: dict[Stage, tuple[Floats, Floats]]) -> Spans:
    """From the start and the end of each stage in each fault, which are NaN if it had none."""
    starts, ends = (np.array(times) for times in zip(*by_stage.values(), strict=True))
    stage, fault = np.nonzero(np.isfinite(starts) & (ends >= starts))
    return Spans(fault, starts[stage, fault], ends[stage, fault], np.array(list(by_stage))[stage])
