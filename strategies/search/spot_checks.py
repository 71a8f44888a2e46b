"""Warnings for a map or a sweep, from a few of its points. Checking them all would be slow."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from strategies.findings import Doubt, Finding, placed
from strategies.scenario.cells import Cells, with_values
from strategies.scenario.schema import Scenario
from strategies.search.axes import Axis
from strategies.search.design import Design, reserve_of
from strategies.search.ranking import pick
from strategies.search.validity import doubts
from strategies.search.winners import Winners, held_layouts, winners
from strategies.search.work_out import work_out

SWEEP_CHECKS = 11
"""The evenly spread points of a sweep that are checked. They are also the rows of its table."""


def corner_doubts(cells: Cells, won: Winners) -> list[Finding]:
    """Warnings for the winners in a map's corners, the likeliest to be outside the valid range."""
    corners = product((0, -1), repeat=won.winner.ndim)
    return _doubts("In a corner of this map", _winners_at(cells, won, corners))


def checked_points(axis: Axis, values: ArrayLike) -> list[int]:
    """The indices of up to `SWEEP_CHECKS` of a sweep's values, spread evenly on the axis's scale.

    That is not evenly by index for a count, whose low values are far apart in the logarithm.
    """
    places = np.log(values) if axis.log else np.asarray(values)
    indices = np.arange(len(places))
    if len(places) > SWEEP_CHECKS:
        wanted = np.linspace(places[0], places[-1], SWEEP_CHECKS)
        indices = np.interp(wanted, places, indices).round(6).round().astype(int)
    return sorted(set(indices.tolist()))


def sweep_doubts(sweep: Cells, axis: Axis, held: Design) -> list[Finding]:
    """Warnings for the winners along a sweep, and for the design that it holds fixed.

    The ends do not stand for the rest: the model is nearly exact with no stock or an ample one, but
    not in between. The paper's model is held to no tolerance, so only its ends are checked.
    """
    along, refined = sweep.values[axis.key], sweep.scenario.model == "refined"
    values = along[checked_points(axis, along) if refined else [0, -1]]
    cells, names = Cells(sweep.scenario, {axis.key: values}), list(map(axis.kind.show, values))
    won = winners(cells)
    best = [_winners_at(cells, won, [(n,)]) for n in range(len(values))]
    ends = _doubts("At an end of this range", best[0] + best[-1])
    if not refined:
        return ends
    inner = _at_worst("Inside this range", zip(names[1:-1], best[1:-1], strict=True))
    fixed = [_held_in(_scenario_at(cells, (n,)), held) for n in range(len(values))]
    if not any(map(doubts, map(_other_than, best, fixed))):
        return [*ends, *inner]
    return [*ends, *inner, *_at_worst("With the design held fixed", zip(names, fixed, strict=True))]


def _doubts(where: str, designs: Iterable[Design]) -> list[Finding]:
    return [placed(finding, where) for finding in doubts(list(designs))]


def _at_worst(subject: str, points: Iterable[tuple[str, list[Design]]]) -> list[Finding]:
    """For some named points, one warning that has an estimate and one that goes beyond any."""
    found = [(name, finding) for name, designs in points for finding in doubts(designs)]
    strained = [pair for pair in found if pair[1].cause is Doubt.STRAINED_PIPELINE]
    estimated = [pair for pair in found if pair not in strained]
    return _for_span(subject, estimated) + _for_span(subject, strained)


def _for_span(subject: str, found: list[tuple[str, Finding]]) -> list[Finding]:
    """The warning of the point with the most goodput in doubt, which stands for them all."""
    if not found:
        return []
    (first, _), (last, _) = found[0], found[-1]
    worst, finding = max(found, key=lambda pair: pair[1].goodput_gpus or 0)
    span = f"at {worst}" if first == last else f"from {first} to {last}, such as at {worst}"
    return [placed(finding, f"{subject}, {span}")]


def _held_in(scenario: Scenario, design: Design) -> list[Design]:
    """The design in another scenario, unless its job does not fit there."""
    return [work_out(layout, kept) for _, layout, kept in held_layouts(Cells(scenario), design)]


def _other_than(winner: list[Design], designs: list[Design]) -> list[Design]:
    """Those that are not also the winner at their point, which has its own warning."""
    known = [(each.label, reserve_of(each)) for each in winner]
    return [each for each in designs if (each.label, reserve_of(each)) not in known]


def _scenario_at(cells: Cells, index: tuple[int, ...]) -> Scenario:
    return with_values(cells.scenario, {key: v[index] for key, v in cells.values.items()})


def _winners_at(cells: Cells, won: Winners, indices: Iterable[tuple[int, ...]]) -> list[Design]:
    designs = []
    for index in indices:
        if won.winner[index] >= 0:
            there, named = _scenario_at(cells, index), won.strategies[won.winner[index]]
            one_number = not (there.failures.phase or there.cluster.unequal)
            reserved = int(won.reserved_blocks[index]) if one_number else None
            design, _ = pick(
                there,
                named.block_gpus,
                named.spare_gpus,
                reserved,
                solver="closed-form",
                degraded_gpus=named.degraded_gpus,
            )
            designs.append(design)
    return designs
