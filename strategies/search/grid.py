"""The evaluator for many cells at once, which maps and every study share.

Cells are given as arrays of values for scenario keys, which broadcast against each other. Smooth
keys go through the models as arrays; each distinct value of a count is a scenario of its own.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.errors import InputError
from strategies.model.schemes import scheme_of
from strategies.model.schemes.base import chunks
from strategies.scenario import keys
from strategies.scenario.candidates import candidates
from strategies.scenario.inputs import Inputs
from strategies.scenario.loading import load_scenario
from strategies.scenario.schema import Scenario
from strategies.search.design import Design
from strategies.search.layouts import Layout, Stage, layouts

MAX_DISTINCT_COUNTS = 20_000

Values = Mapping[str, Floats]
StrategyId = tuple[int, int]
"""Block GPUs and spare GPUs."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Podium:
    """The winner in each cell, as a position in `strategies`; −1 where nothing can run."""

    strategies: tuple[StrategyId, ...]
    winner: Ints
    reserved_blocks: Ints
    cett: Floats
    goodput_gpus: Floats
    margin: Floats
    """The winner's relative lead over the next strategy; infinite if there is none."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """One strategy's best design in the cells `where`."""

    strategy: StrategyId
    where: Any
    reserved_blocks: Ints
    log_cett: Floats
    log_goodput: Floats


def podium(scenario: Scenario, values: Values, stage: Stage = "placement") -> Podium:
    """The best strategy in each cell, with its reserve optimised there."""
    shape = shape_of(values)
    order = {(s.block_gpus, s.spare_gpus): n for n, s in enumerate(candidates(scenario))}
    winner, reserved = np.full(shape, -1), np.zeros(shape, dtype=np.int64)
    first, second, log_cett = (np.full(shape, -np.inf) for _ in range(3))
    for entry in entries(scenario, values, stage):
        at, score = entry.where, entry.log_goodput
        wins = score > first[at]
        second[at] = np.maximum(second[at], np.minimum(first[at], score))
        for held, new in (
            (first, score),
            (winner, order.setdefault(entry.strategy, len(order))),
            (reserved, entry.reserved_blocks),
            (log_cett, entry.log_cett),
        ):
            held[at] = np.where(wins, new, held[at])
    with np.errstate(over="ignore", invalid="ignore"):
        margin = np.where(second > -np.inf, np.expm1(first - second), np.inf)
    return Podium(
        strategies=tuple(order),
        winner=winner,
        reserved_blocks=reserved,
        cett=np.exp(log_cett),
        goodput_gpus=np.exp(first),
        margin=margin,
    )


def entries(scenario: Scenario, values: Values, stage: Stage = "placement") -> Iterator[Entry]:
    """Each strategy's best design in each cell where it fits."""
    if stage != "placement" and scenario.recovery.scheme != "synchronous":
        raise InputError(
            f"stage {stage} has no placement rule, which {scenario.recovery.scheme} recovery "
            "needs; use stage placement"
        )
    for where, varied in _parts(scenario, values):
        inputs = Inputs.of(varied)
        for strategy in candidates(varied):
            best: Entry | None = None
            for layout in layouts(varied, inputs, strategy, stage):
                reserved, output = scheme_of(layout.zone).search(layout.zone)
                cett, goodput = layout.log_cett(output), layout.log_goodput(output)
                if best is not None:
                    tied = (goodput == best.log_goodput) & (reserved < best.reserved_blocks)
                    wins = (goodput > best.log_goodput) | tied
                    reserved = np.where(wins, reserved, best.reserved_blocks)
                    cett = np.where(wins, cett, best.log_cett)
                    goodput = np.where(wins, goodput, best.log_goodput)
                best = Entry(
                    strategy=(strategy.block_gpus, strategy.spare_gpus),
                    where=where,
                    reserved_blocks=reserved,
                    log_cett=cett,
                    log_goodput=goodput,
                )
            if best is not None:
                yield best


def goodput_by_strategy(scenario: Scenario, values: Values) -> dict[StrategyId, Floats]:
    """Each strategy's goodput with its reserve optimised in each cell; 0 where it does not fit."""
    found: dict[StrategyId, Floats] = {}
    for entry in entries(scenario, values):
        goodput = found.setdefault(entry.strategy, np.zeros(shape_of(values)))
        goodput[entry.where] = np.exp(entry.log_goodput)
    return found


def held_log_goodput(scenario: Scenario, values: Values, design: Design) -> Floats:
    """ln goodput in each cell of a design whose strategy and working blocks are held fixed."""
    result = np.full(shape_of(values), -np.inf)
    working = design.blocks_per_zone - design.reserved_blocks
    for where, varied in _parts(scenario, values):
        fitting = [
            layout
            for layout in all_layouts(varied)
            if (layout.strategy.block_gpus, layout.strategy.spare_gpus)
            == (design.block_gpus, design.spare_gpus)
            and layout.zone.blocks - working in layout.zone.reserves
        ]
        if fitting:
            layout = max(fitting, key=lambda layout: layout.group_gpus == design.group_gpus)
            result[where] = log_goodputs(layout, np.array([layout.zone.blocks - working]))[0]
    return result


def all_layouts(scenario: Scenario) -> list[Layout]:
    """Every layout of every strategy; the scenario may hold arrays from `keys.vary`."""
    inputs = Inputs.of(scenario)
    return [found for s in candidates(scenario) for found in layouts(scenario, inputs, s)]


def log_goodputs(layout: Layout, reserves: Ints) -> Floats:
    """ln goodput at each reserve (first axis) in each cell."""
    zone, scheme = layout.zone, scheme_of(layout.zone)
    output = np.concatenate([scheme.log_output(*part, reserves).T for part in chunks(zone)], axis=1)
    return as_goodput(layout, output.reshape(len(reserves), *zone.inputs.shape))


def as_goodput(layout: Layout, log_output: Floats) -> Floats:
    """ln goodput from rows of ln output, whose cells may vary over fewer axes than the scales."""
    axes = max(layout.llm_scale.ndim, layout.hardware_scale.ndim, log_output.ndim - 1)
    padding = (1,) * (axes + 1 - log_output.ndim)
    return layout.log_goodput(log_output.reshape(len(log_output), *padding, *log_output.shape[1:]))


def shape_of(values: Values) -> tuple[int, ...]:
    return np.broadcast_shapes(*(array.shape for array in values.values()))


def with_values(scenario: Scenario, values: Mapping[str, float]) -> Scenario:
    """A checked scenario at one point."""
    changes: dict[str, object] = {}
    for name, value in values.items():
        key = keys.numeric_key(scenario, name)
        whole, *_ = key.name.rpartition("[0]")
        unset_list = key.value is None and key.name.endswith("[0]")
        changes[whole if unset_list else key.name] = key.kind.write(value)
    return load_scenario(scenario, changes)


def check_ranges(scenario: Scenario, ranges: Mapping[str, tuple[float, float]]) -> None:
    """Refuse ranges that leave what the scenario's rules allow, by trying their ends."""
    names = list(ranges)
    if len(names) <= 4:
        corners = list(product(*ranges.values()))
    else:  # No rule spans more than a few keys: set each end against the others' opposite ends.
        corners = [
            tuple(ranges[name][side if name == odd else 1 - side] for name in names)
            for odd in (*names, None)
            for side in (0, 1)
        ]
    for corner in corners:
        with_values(scenario, dict(zip(names, corner, strict=True)))


def _parts(scenario: Scenario, values: Values) -> Iterator[tuple[Any, Scenario]]:
    """Sets of cells that share their counts, each with a scenario that holds the rest as arrays."""
    known = keys.numeric_keys(scenario)
    counts = [name for name in values if not known[name].kind.smooth]
    if not counts:
        yield ..., keys.vary(scenario, values)
        return
    shape = shape_of(values)
    full = {name: np.broadcast_to(array, shape) for name, array in values.items()}
    table = np.stack([full[name].ravel() for name in counts], axis=1)
    distinct, group, sizes = np.unique(table, axis=0, return_inverse=True, return_counts=True)
    if len(distinct) > MAX_DISTINCT_COUNTS:
        raise InputError(
            f"{' and '.join(counts)}: {len(distinct):,} distinct values, and the limit is "
            f"{MAX_DISTINCT_COUNTS:,}; use fewer points"
        )
    members = np.split(np.argsort(group.ravel(), kind="stable"), np.cumsum(sizes)[:-1])
    for point, cells in zip(distinct, members, strict=True):
        where = np.unravel_index(cells, shape)
        base = with_values(scenario, dict(zip(counts, point, strict=True)))
        yield where, keys.vary(base, {k: v[where] for k, v in full.items() if k not in counts})
