"""Whether a stock or crews that suit the central values fall short elsewhere in the ranges."""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats
from strategies.findings import Finding, Note, found
from strategies.scenario.cells import Cells, Values
from strategies.scenario.loading import load_scenario
from strategies.scenario.schema import Scenario
from strategies.search.best import best
from strategies.search.layouts import all_layouts
from strategies.search.waits import NOTICEABLE

_DRAWS = 128


def short_in_the_ranges(scenario: Scenario, drawn: Values, resize: bool) -> list[Finding]:
    """A note for each wait that costs noticeably more over some draws than at the central values.

    Both with the wait and without it, the design is the one with the most goodput on average. With
    `resize`, its job is sized for each draw.
    """
    phases = enumerate(scenario.failures.phase)
    own_crews = [f"failures.phase[{index}].crews" for index, phase in phases if phase.crews]
    limits = {
        "parts": ["repair.stock"] * bool(scenario.repair.stock),
        "crews": ["repair.crews"] * bool(scenario.repair.crews) + own_crews,
    }
    if not any(limits.values()):
        return []
    values, findings = {key: every[:_DRAWS] for key, every in drawn.items()}, []
    held, central = (_most(Cells(scenario, at), resize)[0] for at in (values, {}))
    for wait, keys in limits.items():
        if not keys:
            continue
        ample = load_scenario(scenario, dict.fromkeys(keys))
        others = {key: each for key, each in values.items() if not key.startswith(tuple(keys))}
        (most, label), (usual, _) = (_most(Cells(ample, at), resize) for at in (others, {}))
        if not (most > 0 and usual > 0):
            continue
        share, central_share = 1 - held / most, max(1 - central / usual, 0.0)
        if share > central_share + NOTICEABLE:
            shares = {"share_of_goodput": share, "central_share": central_share}
            findings.append(
                found(Note.SHORT_IN_THE_RANGES, label, most - held, wait=wait, **shares)
            )
    return findings


def _most(cells: Cells, resize: bool) -> tuple[float, str]:
    """The highest mean value of any layout, and its strategy."""

    def mean(goodput: Floats) -> Floats:
        return np.asarray(goodput.mean(axis=-1))

    objective = None if resize or not cells.values else mean
    means = (
        (float(np.exp(best([layout], objective).log_score).mean()), layout.strategy.label)
        for layout in all_layouts(cells)
    )
    return max(means, key=lambda pair: pair[0])
