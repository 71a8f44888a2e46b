"""The failed trays of one cell's running blocks, where rates change or parts are late.

Each result has a row for calm and one for storm, of the figures in `running.Running`.
"""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats
from strategies.model.supply.pipeline import (
    cell,
    courses,
    history,
    late_parts,
    outages,
    solve,
    stock,
)
from strategies.model.supply.pipeline.stages import FAILURE, StageTimes, block_chain
from strategies.model.zone import Zone


def followed(zone: Zone) -> Floats:
    """With parts at hand, for a cell whose history is followed."""
    (repairs,) = cell.repairs_of(zone)
    return _in_course(courses.course_of(repairs).table)


def _in_course(table: Floats) -> Floats:
    means = stock.regime_means(table)
    return _while_running(*means[[outages.OUT, outages.FLOW, history.MISSING, outages.DAMAGED]])


def in_storms(zone: Zone) -> Floats:
    """Where no repair waits, from the steady state of the regime and one block's chain."""
    (repairs,) = cell.repairs_of(zone)
    stages = StageTimes(
        work_h=repairs.work_h,
        tests_h=0.0,
        automatic_h=repairs.automatic_h,
        automatic_share=repairs.automatic_share,
        shortest_tests_h=repairs.work_h * 1e-6,
    )
    chain = block_chain(repairs.trays, repairs.spares, repairs.discipline, stages)
    states, failing = len(chain.failed), chain.driver == FAILURE
    rates, share = np.array([[repairs.calm_rate], [repairs.storm_rate]]), repairs.storm_share
    moves = chain.rate * np.where(failing, rates, 1)
    changes = np.array([[-share, share], [1 - share, share - 1]]) / repairs.regime_h
    generator = np.kron(changes, np.eye(states))
    for regime in range(2):
        source, target = regime * states + chain.source, regime * states + chain.target
        np.add.at(generator, (source, target), moves[regime])
        np.add.at(generator, (source, source), -moves[regime])
    # The chances in each regime add up to its share, which replaces one balance in each.
    totals = np.zeros(2 * states)
    generator[:, ::states] = np.kron(np.eye(2), np.ones((states, 1)))
    totals[::states] = 1 - share, share or 1.0
    chance = np.maximum(np.linalg.solve(generator.T, totals), 0).reshape(2, states)
    chance /= chance.sum(axis=1, keepdims=True)
    flow = (chance[:, chain.source] * moves) @ (failing * chain.out[chain.target])
    missing = chance @ (chain.failed * (1 - chain.out))
    return _while_running(chance @ chain.out, flow, missing, chance[:, 1:].sum(axis=1))


def from_late_parts(zone: Zone, from_queue: Floats | None = None) -> Floats:
    """What the wait for parts adds.

    `from_queue` is what the crews' queue was taken to add with parts at hand, unless that was found
    by following the zone. It gives way to the followed figure as late parts shorten the queue.
    """
    backlog = solve.backlog_of(zone)
    if not solve.queues_at_each_wait(zone):
        return np.maximum(_behind(zone, backlog), 0)
    before, after = (
        _in_course(pair.limited) - _in_course(pair.unlimited) for pair in solve.mean_courses(zone)
    )
    unqueued = _behind(zone.with_inputs(zone.inputs.with_crews(None)), backlog)
    counted = before if from_queue is None else from_queue
    left = np.clip(after / np.maximum(before, 1e-100), 0, 1) ** 2
    return np.maximum(unqueued + after - counted + left * (counted - before), 0)


def _behind(zone: Zone, backlog: stock.Backlog) -> Floats:
    (shelf,), (table,) = cell.shelves_of(zone), solve.tables_with_parts_at_hand(zone)
    means, added = stock.regime_means(table), np.empty((2, 3))
    for regime, nodes in enumerate(backlog.nodes):
        found = stock.behind(shelf, means[:, regime, None], backlog._replace(nodes=(nodes,)))[:, 0]
        found[late_parts.OUTAGES] *= zone.trays * (shelf.calm_rate, shelf.storm_rate)[regime]
        found = found[[late_parts.OUT, late_parts.OUTAGES, late_parts.MISSING, late_parts.DAMAGED]]
        added[regime:] = _while_running(*found @ nodes[stock.CHANCE]) - _while_running(*found[:, 0])
    return added


def _while_running(out: Floats, flow: Floats, missing: Floats, damaged: Floats) -> Floats:
    """From means over all of a block's time."""
    return np.asarray((np.array([flow, missing, damaged - out]) / np.maximum(1 - out, 1e-12)).T)
