"""The chain of one block that may have claims in the site's queue for parts.

A state counts the block's *late* claims, which are those still in the queue. `queue_places` adds
the place of the last of them.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.supply.pipeline.late_batch import BATCH, INDEPENDENT, Block

FAILURE, CLAIM, URGENT, ROUTINE, TESTS, AUTOMATIC, EARLIER_PART, LAST_PART = range(8)
"""What drives a move: a tray's failure that needs no part, or one that does; a crew, at a block
that is out or at one that runs; tests; an automatic visit; or the coming of the part for an earlier
claim, or for the last."""

_WORK, _TESTS, _AUTOMATIC = range(3)


class Visits(NamedTuple):
    """Mean hours of a ticket's two stages, with any wait for a crew, and of an automatic visit."""

    work_h: float
    tests_h: float
    automatic_h: float


class ClaimChain(NamedTuple):
    """Arrays over the moves, in order of their targets, and then arrays over the states.

    A failure that needs a part is listed twice, with the target for a part that is at hand and with
    that for a late one.
    """

    source: Ints
    target: Ints
    driver: Ints
    rate: Floats
    """Per hour, and per unit of the driver."""
    leaving: Floats
    """For each state, the total rate of its moves by each driver up to `AUTOMATIC`."""
    late: Ints
    failed: Ints


class _State(NamedTuple):
    failed: int
    stage: int = _WORK
    late: int = 0
    """Where one visit mends every tray only the last claim matters, and this is at most 1."""
    stalled: bool = False
    """Whether the open visit lacks a part. An automatic one goes on regardless."""
    automatic: int = 0
    """The automatic visits of a running block with `independent` repair."""


_Moves = Iterator[tuple[_State, int, float]]


@lru_cache(maxsize=256)
def claim_chain(block: Block, visits: Visits) -> ClaimChain:
    """State 0 is a block with no failed tray. Failures and parts lead to later states."""
    moves: list[tuple[_State, _State, int, float]] = []
    reached, waiting = {_State(0)}, [_State(0)]
    while waiting:
        state = waiting.pop()
        found = *_failures(state, block, visits), *_repairs(state, block, visits), *_parts(state)
        for target, driver, rate in found:
            if rate > 0:
                moves.append((state, target, driver, rate))
                waiting += [] if target in reached else [target]
                reached.add(target)

    states = sorted(reached, key=lambda s: (s.failed, -s.late, not s.stalled, s.stage, s.automatic))
    number = {state: index for index, state in enumerate(states)}
    moves.sort(key=lambda move: number[move[1]])
    leaving = np.zeros((len(states), AUTOMATIC + 1))
    for source, target, driver, rate in moves:
        if driver <= AUTOMATIC and (driver != CLAIM or target.late):
            leaving[number[source], driver] += rate
    return ClaimChain(
        source=np.array([number[move[0]] for move in moves]),
        target=np.array([number[move[1]] for move in moves]),
        driver=np.array([move[2] for move in moves]),
        rate=np.array([move[3] for move in moves]),
        leaving=leaving,
        late=np.array([state.late for state in states]),
        failed=np.array([state.failed for state in states]),
    )


def _failures(state: _State, block: Block, visits: Visits) -> _Moves:
    if state.failed > block.spares:
        return
    sound, after = block.trays - state.failed, state._replace(failed=state.failed + 1)
    automatic, unneeded = 1 - block.ticketed, max(block.ticketed - block.needing, 0.0)
    if after.failed > block.spares:
        after = _State(after.failed, _WORK, min(state.late, 1), state.late > 0)
    if block.discipline == BATCH or after.failed > block.spares:
        late = after._replace(late=1, stalled=True)
    else:
        first = not state.failed and block.discipline != INDEPENDENT
        late = after._replace(late=state.late + 1, stalled=state.stalled or first)
    yield late, CLAIM, sound * block.needing
    yield after, CLAIM, sound * block.needing * (not state.late)
    yield after, FAILURE, sound * unneeded
    if block.discipline == INDEPENDENT and after.failed <= block.spares:
        after = after._replace(automatic=state.automatic + 1)
    elif not state.failed or after.failed > block.spares:
        after = after._replace(stage=_AUTOMATIC)
    yield after, FAILURE, sound * automatic


def _repairs(state: _State, block: Block, visits: Visits) -> _Moves:
    if block.discipline == INDEPENDENT and state.failed <= block.spares:
        mended, tickets = state._replace(failed=state.failed - 1), state.failed - state.automatic
        yield mended, ROUTINE, (tickets - state.late) / (visits.work_h + visits.tests_h)
        if state.automatic:
            rate = state.automatic / visits.automatic_h
            yield mended._replace(automatic=state.automatic - 1), AUTOMATIC, rate
        return
    if not state.failed or (state.stalled and state.stage != _AUTOMATIC):
        return
    driver = (URGENT if state.failed > block.spares else ROUTINE, TESTS, AUTOMATIC)[state.stage]
    if state.stage == _WORK and visits.tests_h:
        yield state._replace(stage=_TESTS), driver, 1 / visits.work_h
        return
    for target, chance in _after_visit(state, block):
        yield target, driver, chance / visits[state.stage]


def _after_visit(state: _State, block: Block) -> Iterator[tuple[_State, float]]:
    """The states that a finished visit leads to, each with its chance."""
    failed, late = state.failed - 1, state.late - state.stalled
    if block.discipline == BATCH or not failed or state.failed > block.spares:
        yield _State(0), 1.0
        return
    # The next tray can lack its part only if each tray that does not lack one never needed one.
    # Of those that did need one, half are taken to have got it.
    unneeded = (1 - block.needing) / (1 - block.needing / 2)
    lacking = late / failed * unneeded ** (failed - late)
    for stage, chance in ((_WORK, block.ticketed), (_AUTOMATIC, 1 - block.ticketed)):
        yield _State(failed, stage, late, True), chance * lacking
        yield _State(failed, stage, late, False), chance * (1 - lacking)


def _parts(state: _State) -> _Moves:
    yield state._replace(late=state.late - 1, stalled=False), EARLIER_PART, state.late > 1
    yield state._replace(late=0, stalled=False), LAST_PART, state.late > 0
